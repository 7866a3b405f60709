/** Juju limits the size of an action's results. */
const MAX_LISTED = 500;

/** One line for each, as a value of an action's results. */
export function listed(lines: readonly string[]): string {
  const more = lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} more`] : [];
  return [...lines.slice(0, MAX_LISTED), ...more].join('\n') || 'none';
}
