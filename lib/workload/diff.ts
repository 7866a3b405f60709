import type { Delta } from './delta.js';
import { digestText } from '../plan/digest.js';
import type { Inheritance } from '../plan/plan.js';
import { hideSecretLines } from './redact.js';
import { ANY_VERSION, digestOf, kindOf, labelOf, nameOf, readResource, type Resource } from './resources.js';
import type { Workload } from './workload.js';

const MAX_LINES = 200;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;

/** Spreads one-line JSON and flags over several lines, so that a diff shows the part that differs. */
function readable(key: string, value = ''): string {
  if (kindOf(key) === 'snap-option') return `${value.replace(/ (?=--)/g, '\n').trimEnd()}\n`;
  if (value.startsWith('-----')) return value.replace(CERTIFICATE, (pem) => `(certificate ${digestText(pem)})`);
  try {
    return value.startsWith('{') ? `${JSON.stringify(JSON.parse(value), null, 2)}\n` : value;
  } catch {
    return value;
  }
}

/** A redacted diff of one resource. */
export async function describeChange(
  key: string,
  from: Resource | undefined,
  to: Resource | undefined,
  secret: Resource['secret'],
): Promise<string> {
  const label = labelOf(key);
  if (!to)
    return `${label}: ${['package', 'user', 'directory'].includes(kindOf(key)) ? 'no longer planned' : 'removed'}`;
  if (kindOf(key) === 'package' || kindOf(key) === 'archive')
    return `${label}: ${from?.value ?? '(absent)'} -> ${to.value || 'the newest version'}`;
  if (kindOf(key) === 'directory' && !from) return `${label}: made`;
  if (kindOf(key) === 'program') return `${label}: installed from this charm`;
  const lines = [`${label}:`];
  if (from && from.mode !== to.mode) lines.push(`mode ${from.mode?.toString(8)} -> ${to.mode?.toString(8)}`);
  if (from && to.owner && from.owner !== to.owner) lines.push(`owner ${from.owner} -> ${to.owner}`);
  if (from?.value === to.value) return lines.join('\n');
  if (secret === true) return [...lines, '(secret content differs)'].join('\n');

  const { structuredPatch } = await import('diff');
  const patch = structuredPatch('', '', readable(key, from?.value), readable(key, to.value), '', '', {
    context: 0,
    timeout: 2000,
  });
  const changed = patch?.hunks.flatMap((hunk) => hunk.lines).filter((line) => !line.startsWith('\\')) ?? [];
  const shown = hideSecretLines(changed.slice(0, MAX_LINES).join('\n'), secret);
  const more = changed.length > MAX_LINES ? [`(${changed.length - MAX_LINES} more lines)`] : [];
  return [...lines, shown || '(differs in layout, or too widely to show)', ...more].join('\n');
}

/** The redacted diff from what is on the machine. */
export async function describeDelta(
  { machine, journal }: Workload,
  { changes }: Delta,
  effective?: Inheritance['effective'],
): Promise<string> {
  const parts: string[] = [];
  for (const [key, to] of Object.entries(changes)) {
    const found = await readResource(machine, key, to);
    if (found && to && digestOf(found) === digestOf(to)) continue;
    if (found && to?.value === ANY_VERSION && kindOf(key) === 'package') continue;
    const shown = (each?: Resource | null): Resource | undefined =>
      each ? { ...each, value: effective?.(nameOf(key), each.value) ?? each.value } : undefined;
    parts.push(await describeChange(key, shown(found), shown(to), to?.secret ?? journal.record.resources[key]?.secret));
  }
  return parts.join('\n') || 'none';
}
