import { digestText } from '../plan/digest.js';
import { MachineError, type MachineReader, type ManagedMachine } from '../plan/machine.js';
import {
  parsePackage,
  programCommand,
  type AnyPlan,
  type ServicePlan,
  type SnapPlan,
  type UserPlan,
} from '../plan/plan.js';

/** One thing on the machine that has a value, such as a file's content, a snap's channel or a package's version. */
export interface Resource {
  value: string;
  mode?: number;
  owner?: string;
  /** Where an archive comes from. */
  source?: string;
  /** The services that reload for it, and need no restart. */
  reloadedBy?: readonly string[];
  classic?: boolean;
  start?: SnapPlan['start'];
  immediate?: boolean;
  secret?: true | readonly string[];
}

/** By key: `file:PATH`, `directory:PATH`, `archive:PATH`, `snap-option:NAME:KEY`, or else `KIND:NAME`. */
export type Resources = Record<string, Resource>;
/** `null` removes. */
export type Changes = Record<string, Resource | null>;

type Kind = 'file' | 'directory' | 'archive' | 'user' | 'package' | 'snap' | 'snap-option' | 'program';

/** The value of a package that is planned without a version. */
export const ANY_VERSION = '';

/** What the journal remembers of a resource, besides its digest. */
export type Traits = Pick<Resource, 'immediate' | 'secret' | 'owner' | 'reloadedBy'>;

export function traitsOf({ immediate, secret, owner, reloadedBy }: Traits = {}): Traits {
  return { immediate, secret, owner, reloadedBy };
}

export const kindOf = (key: string): Kind => key.slice(0, key.indexOf(':')) as Kind;
export const nameOf = (key: string): string => key.slice(key.indexOf(':') + 1);
export const labelOf = (key: string): string => (kindOf(key) === 'file' ? nameOf(key) : key.replaceAll(':', ' '));

export const pick = (changes: Changes, keys: readonly string[]): Changes =>
  Object.fromEntries(keys.map((key) => [key, changes[key] ?? null]));

const digests = new WeakMap<Resource, string>();

export function digestOf(resource: Resource): string {
  const { mode, owner, value } = resource;
  if (!digests.has(resource)) digests.set(resource, digestText(`${mode}${owner ? `,${owner}` : ''} ${value}`));
  return digests.get(resource) as string;
}

const optionOf = (key: string): [snap: string, option: string] => nameOf(key).split(':') as [string, string];

const withGroup = (owner: string): string => (owner.includes(':') ? owner : `${owner}:${owner}`);

export function packageResources(packages: readonly string[] = []): Resources {
  const entries = packages
    .map(parsePackage)
    .map(({ name, version }) => [`package:${name}`, { value: version ?? ANY_VERSION }]);
  return Object.fromEntries(entries) as Resources;
}

/** As apt is given it. */
export const packageText = (key: string, { value }: Resource): string =>
  value === ANY_VERSION ? nameOf(key) : `${nameOf(key)}=${value}`;

export function resourcesOf(plan: AnyPlan, programDigest: (name: string) => string): Resources {
  const resources = packageResources(plan.packages);
  for (const { name, home, groups } of plan.users ?? []) {
    resources[`user:${name}`] = { value: JSON.stringify({ home, groups }), immediate: true };
  }
  for (const { path, mode = 0o755, owner = 'root' } of plan.directories ?? []) {
    resources[`directory:${path}`] = { value: '', mode, owner: withGroup(owner) };
  }
  for (const { path, source, sha256, stripComponents } of plan.archives ?? []) {
    const value = sha256.trim().toLowerCase() + (stripComponents ? `-${Math.trunc(stripComponents)}` : '');
    resources[`archive:${path}`] = { value, source };
  }
  for (const { program } of plan.services ?? []) {
    if (program) resources[`program:${program}`] = { value: programDigest(program) };
  }
  for (const { path, content, secret, mode = secret ? 0o600 : 0o644, owner, immediate } of plan.files ?? []) {
    resources[`file:${path}`] = { value: content, mode, owner: owner && withGroup(owner), secret, immediate };
  }
  for (const { name, reloadOn = [] } of plan.services ?? []) {
    for (const file of reloadOn.flatMap((path) => resources[`file:${path}`] ?? resources[`archive:${path}`] ?? []))
      file.reloadedBy = [...(file.reloadedBy ?? []), name];
  }
  for (const { name, channel, classic, start, options } of plan.snaps ?? []) {
    resources[`snap:${name}`] = { value: channel, classic, start };
    for (const [option, value] of Object.entries(options ?? {})) resources[`snap-option:${name}:${option}`] = { value };
  }
  return resources;
}

/** Those of the `known` keys that the service reads. */
export function inputsOf(service: ServicePlan, known: readonly string[]): string[] {
  const { files = [], reloadOn = [], packages = [], snap, program } = service;
  const named = new Set([
    ...[...files, ...reloadOn].flatMap((path) => [`file:${path}`, `archive:${path}`]),
    ...packages.map((name) => `package:${name}`),
    ...[`snap:${snap}`, `program:${program}`],
  ]);
  return known.filter((key) => named.has(key) || key.startsWith(`snap-option:${snap}:`)).sort();
}

/** Whether `update-status` looks for edits by hand. */
export const canDrift = (key: string): boolean => ['file', 'directory', 'archive', 'snap-option'].includes(kindOf(key));

/**
 * What is really there. A program or a user reads as absent, since either can only be put in place from a plan.
 * The owner is read only if `traits` has one, because a plan without one takes any.
 */
export async function readResource(
  machine: ManagedMachine,
  key: string,
  traits?: Traits | null,
): Promise<Resource | undefined> {
  const name = nameOf(key);
  const found = (value: string | undefined): Resource | undefined => (value === undefined ? undefined : { value });
  async function onDisk(value: string | undefined): Promise<Resource | undefined> {
    const mode = machine.fileMode(name);
    if (value === undefined || mode === undefined) return undefined;
    return { value, mode, owner: traits?.owner && (await machine.ownerOf(name)) };
  }
  switch (kindOf(key)) {
    case 'file':
      return onDisk(machine.readFile(name));
    case 'directory':
      return onDisk('');
    case 'archive':
      return found(machine.archiveVersion(name));
    case 'package':
      return found(await machine.packageVersion(name));
    case 'snap':
      return found((await machine.snap(name))?.channel);
    case 'snap-option':
      return found(await machine.snapOption(...optionOf(key)));
    case 'program':
    case 'user':
      return undefined;
  }
}

export const isProgramCurrent = (machine: MachineReader, name: string, charmDir: string): boolean =>
  machine.readFile(programCommand(name)[1]) === machine.readFile(`${charmDir}/programs/${name}.cjs`);

function installProgram(machine: ManagedMachine, name: string, charmDir: string): void {
  const [node, script] = programCommand(name);
  const runtime = machine.readFile(`${charmDir}/bin/node.sha256`);
  if (machine.readFile(`${node}.sha256`) !== runtime || machine.fileMode(node) === undefined) {
    machine.copyFile(`${charmDir}/bin/node`, node, 0o755);
    machine.copyFile(`${charmDir}/bin/node.sha256`, `${node}.sha256`, 0o644);
  }
  machine.copyFile(`${charmDir}/programs/${name}.cjs`, script, 0o644);
}

/** Whatever else is at the path has no backup, so it is neither replaced nor removed. */
async function writeArchive(machine: ManagedMachine, path: string, to: Resource | null): Promise<void> {
  const isForeign = machine.fileMode(path) !== undefined && machine.archiveVersion(path) === undefined;
  if (isForeign && to) throw new MachineError(`${path} is in the way of an archive; move it elsewhere`);
  if (to) await machine.installArchive(path, to.value, to.source);
  else if (!isForeign) machine.remove(path);
}

/** A snap, a package, a user or a directory stays when it leaves the plan, since removing it would take its data. */
export async function writeResource(
  machine: ManagedMachine,
  key: string,
  to: Resource | null,
  charmDir: string,
): Promise<void> {
  const name = nameOf(key);
  switch (kindOf(key)) {
    case 'file':
      if (to?.owner) return machine.writeOwnedFile(name, to.value, to.mode ?? 0o644, to.owner);
      return to ? machine.writeFile(name, to.value, to.mode ?? 0o644) : machine.remove(name);
    case 'directory':
      return to ? machine.ensureDirectory(name, to.mode ?? 0o755, to.owner ?? 'root:root') : undefined;
    case 'archive':
      return writeArchive(machine, name, to);
    case 'user':
      return to ? machine.ensureUser({ ...(JSON.parse(to.value) as UserPlan), name }) : undefined;
    case 'package':
      return to ? machine.installPackages([packageText(key, to)]) : undefined;
    case 'snap':
      return to ? machine.installSnap(name, to.value, to.classic ?? false, to.start) : undefined;
    case 'snap-option':
      return machine.setSnapOption(...optionOf(key), to?.value);
    case 'program':
      return to ? installProgram(machine, name, charmDir) : machine.remove(programCommand(name)[1]);
  }
}
