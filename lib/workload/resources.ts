import { digestText } from '../plan/digest.js';
import type { Machine, MachineReader } from '../plan/machine.js';
import { programCommand, type AnyPlan, type ServicePlan, type SnapPlan } from '../plan/plan.js';

/** One thing on the machine that has a value: a file, a snap's channel, a snap's option, or a program. */
export interface Resource {
  value: string;
  mode?: number;
  classic?: boolean;
  start?: SnapPlan['start'];
  immediate?: boolean;
  secret?: true | readonly string[];
}

/** By key: `file:PATH`, `snap:NAME`, `snap-option:NAME:KEY` or `program:NAME`. */
export type Resources = Record<string, Resource>;
/** `null` removes. */
export type Changes = Record<string, Resource | null>;

type Kind = 'file' | 'snap' | 'snap-option' | 'program';

export const kindOf = (key: string): Kind => key.slice(0, key.indexOf(':')) as Kind;
export const nameOf = (key: string): string => key.slice(key.indexOf(':') + 1);
export const labelOf = (key: string): string => (kindOf(key) === 'file' ? nameOf(key) : key.replaceAll(':', ' '));

const digests = new WeakMap<Resource, string>();

export function digestOf(resource: Resource): string {
  if (!digests.has(resource)) digests.set(resource, digestText(`${resource.mode} ${resource.value}`));
  return digests.get(resource) as string;
}

const optionOf = (key: string): [snap: string, option: string] => nameOf(key).split(':') as [string, string];

export function resourcesOf(plan: AnyPlan, programDigest: (name: string) => string): Resources {
  const resources: Resources = {};
  for (const { program } of plan.services ?? []) {
    if (program) resources[`program:${program}`] = { value: programDigest(program) };
  }
  for (const { path, content, mode, secret, immediate } of plan.files ?? []) {
    resources[`file:${path}`] = { value: content, mode: mode ?? (secret ? 0o600 : 0o644), secret, immediate };
  }
  for (const { name, channel, classic, start, options } of plan.snaps ?? []) {
    resources[`snap:${name}`] = { value: channel, classic, start };
    for (const [option, value] of Object.entries(options ?? {})) resources[`snap-option:${name}:${option}`] = { value };
  }
  return resources;
}

/** Those of the `known` keys that the service reads. */
export function inputsOf({ files = [], snap, program }: ServicePlan, known: readonly string[]): string[] {
  const named = new Set([...files.map((path) => `file:${path}`), `snap:${snap}`, `program:${program}`]);
  return known.filter((key) => named.has(key) || key.startsWith(`snap-option:${snap}:`)).sort();
}

/** Whether `update-status` looks for edits by hand. */
export const canDrift = (key: string): boolean => kindOf(key) === 'file' || kindOf(key) === 'snap-option';

/** What is really there. A program reads as absent: only the charm's current copy can be installed. */
export async function readResource(machine: MachineReader, key: string): Promise<Resource | undefined> {
  const found = (value: string | undefined, mode?: number): Resource | undefined =>
    value === undefined ? undefined : { value, mode };
  switch (kindOf(key)) {
    case 'file':
      return found(machine.readFile(nameOf(key)), machine.fileMode(nameOf(key)));
    case 'snap':
      return found((await machine.snap(nameOf(key)))?.channel);
    case 'snap-option':
      return found(await machine.snapOption(...optionOf(key)));
    case 'program':
      return undefined;
  }
}

export const isProgramCurrent = (machine: MachineReader, name: string, charmDir: string): boolean =>
  machine.readFile(programCommand(name)[1]) === machine.readFile(`${charmDir}/programs/${name}.cjs`);

function installProgram(machine: Machine, name: string, charmDir: string): void {
  const [node, script] = programCommand(name);
  const runtime = machine.readFile(`${charmDir}/bin/node.sha256`);
  if (machine.readFile(`${node}.sha256`) !== runtime || machine.fileMode(node) === undefined) {
    machine.copyFile(`${charmDir}/bin/node`, node, 0o755);
    machine.copyFile(`${charmDir}/bin/node.sha256`, `${node}.sha256`, 0o644);
  }
  machine.copyFile(`${charmDir}/programs/${name}.cjs`, script, 0o644);
}

/** A snap that leaves the plan stays installed, since removing it would take its data. */
export async function writeResource(
  machine: Machine,
  key: string,
  to: Resource | null,
  charmDir: string,
): Promise<void> {
  const name = nameOf(key);
  switch (kindOf(key)) {
    case 'file':
      return to ? machine.writeFile(name, to.value, to.mode ?? 0o644) : machine.remove(name);
    case 'snap':
      return to ? machine.installSnap(name, to.value, to.classic ?? false, to.start) : undefined;
    case 'snap-option':
      return machine.setSnapOption(...optionOf(key), to?.value);
    case 'program':
      return to ? installProgram(machine, name, charmDir) : machine.remove(programCommand(name)[1]);
  }
}
