import type { Flag } from './types.js';

export function commandLine(flags: readonly Flag[]): string[] {
  return flags.map(({ name, value }) => `--${name}=${value}`);
}

function quoteForBash(value: string): string {
  if (/^[\w@%+=:,./-]*$/.test(value)) return value;
  if (!/\p{Cc}/u.test(value)) return `'${value.replaceAll("'", `'\\''`)}'`;
  // Bash uses some control characters itself, and the snap's `args` file is better off with one line.
  const bytes = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '\\x$&');
  return `$'${value.replace(/[\p{Cc}'\\]/gu, bytes)}'`;
}

/** The value of a Kubernetes snap's `args` option. The snap has bash evaluate it, as root. */
export function snapArgs(flags: readonly Flag[]): string {
  return flags.map(({ name, value }) => `--${name}=${quoteForBash(value)}`).join(' ');
}

/** One flag a line, each with where it came from: for `show-config`. */
export function explainFlags(flags: readonly Flag[]): string {
  return flags.map((flag) => `${snapArgs([flag])}  (${flag.origins.join(', ')})`).join('\n');
}
