import type { Part } from './transcript.js';

/** One way in which a controller departs from the recordings. docs/reference/juju-local.md shows the same list. */
export interface Difference {
  /** juju-local, or the first version of Juju that does it. juju-local answers as a version too. */
  cause: 'juju-local' | `Juju ${number}.${number}.${number}`;
  what: string;
  reason: string;
  /** Turns the recording into exactly what is expected in its place, so that an entry fails once it is untrue. */
  edits: [part: Part, recorded: RegExp, instead: string][];
}

export const DIFFERENCES: Difference[] = [
  {
    cause: 'Juju 3.6.2',
    what: '`relation-model-get` exists',
    reason: 'That version added it',
    edits: [['tools', /exit 127\n.*relation-model-get: command not found/g, 'exit 0\n  out| {"uuid":"UUID"}']],
  },
  {
    cause: 'Juju 3.6.9',
    what: 'A secret holds 1 MB, not 8 KiB a value',
    reason: 'That version raised the limit',
    edits: [['tools', /exit 2\n.*too large: (9000|700010) bytes/g, 'exit 0\n  out| secret://UUID/SECRETID']],
  },
];

export interface Controller {
  local: boolean;
  /** Such as `3.6.9` or `3.6-rc1`. */
  version: string;
}

/** A pre-release, such as 3.6-rc1, comes before every patch release. */
export function isAtLeast(version: string, least: string): boolean {
  return version.replace(/-.*/, '.0').localeCompare(least, 'en', { numeric: true }) >= 0;
}

export function appliesTo({ cause }: Difference, { local, version }: Controller): boolean {
  return cause === 'juju-local' ? local : isAtLeast(version, cause.replace('Juju ', ''));
}

export function edited(part: Part, recorded: string, differences: Difference[]): string {
  return differences
    .flatMap(({ edits }) => edits)
    .filter(([where]) => where === part)
    .reduce((text, [, pattern, instead]) => text.replace(pattern, instead), recorded);
}
