import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const PARTS = ['commands', 'hooks', 'tools'] as const;
export type Part = (typeof PARTS)[number];

/** What the client printed, which hooks ran, and what the hook tools answered. */
export type Transcript = Record<Part, string>;

export function mapParts(make: (part: Part) => string): Transcript {
  return { commands: make('commands'), hooks: make('hooks'), tools: make('tools') };
}

export function readRecorded(name: Part | 'secret-gone'): string {
  return readFileSync(new URL(`juju-3.6-rc1/${name}.txt`, import.meta.url), 'utf8');
}

export function save(transcript: Transcript, directory: string): void {
  mkdirSync(directory, { recursive: true });
  for (const part of PARTS) writeFileSync(join(directory, `${part}.txt`), transcript[part]);
}
