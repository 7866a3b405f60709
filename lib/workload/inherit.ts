// Taking over a machine that another charm set up, with no restart.
import { freezeOf, type AnyPlan, type Inheritance } from '../plan/plan.js';
import type { ResourceRecord } from './journal-format.js';
import {
  ANY_VERSION,
  digestOf,
  kindOf,
  nameOf,
  readResource,
  traitsOf,
  writeResource,
  type Resource,
} from './resources.js';
import type { Workload } from './workload.js';

/** Keeps the first copy only, so that running again cannot put our own file in its place. */
async function backUp({ machine, directory, journal }: Workload, key: string): Promise<void> {
  const path = `${directory}/inherited/${kindOf(key) === 'file' ? `files${nameOf(key)}` : key.replaceAll(':', '/')}`;
  if (kindOf(key) === 'package' || kindOf(key) === 'directory') return;
  if (journal.record.resources[key] || machine.fileMode(path) !== undefined) return;
  const found = await readResource(machine, key);
  if (found) machine.writeFile(path, found.value, 0o600);
}

function meansTheSame(key: string, found: Resource, wanted: Resource, effective: Inheritance['effective']): boolean {
  if (kindOf(key) === 'package') return wanted.value === ANY_VERSION || wanted.value === found.value;
  if (found.owner !== wanted.owner) return false;
  if (found.value === wanted.value) return true;
  return effective !== undefined && effective(nameOf(key), found.value) === effective(nameOf(key), wanted.value);
}

/** Enters the planned resources that are on the machine. With `tighten`, a secret file that stays gets its planned mode. */
export async function recogniseResources(workload: Workload, plan: AnyPlan, tighten = false): Promise<void> {
  const { journal, machine } = workload;
  const records: Record<string, ResourceRecord> = {};
  for (const [key, wanted] of Object.entries(workload.resources(plan))) {
    let found = journal.record.resources[key] ? undefined : await readResource(machine, key, wanted);
    if (!found) continue;
    const { secret, mode } = wanted;
    const stays = meansTheSame(key, found, wanted, plan.inherit?.effective);
    if (tighten && stays && secret && mode !== undefined && found.mode !== mode) {
      found = { ...found, mode };
      await writeResource(machine, key, found, workload.charmDir);
    }
    records[key] = { digest: digestOf(stays ? wanted : found), found: digestOf(found), ...traitsOf(wanted) };
  }
  journal.found(records);
}

/** Enters the files and services of an earlier charm in the journal. */
export async function recognise(workload: Workload, plan: AnyPlan, tighten = false): Promise<void> {
  if (!plan.inherit) return;
  const { journal } = workload;
  await recogniseResources(workload, plan, tighten);
  const planned = workload.delta(plan).services;
  for (const name of plan.inherit.services) {
    const inputs = planned.find((service) => service.name === name)?.inputs;
    const isEntered = inputs ? journal.record.inherited?.includes(name) : journal.serviceState(name) !== 'new';
    if (!isEntered) journal.foundRunning(name, inputs);
  }
}

/** Backs up what an earlier charm left on the machine, and counts it as this charm's own from then on. */
export async function inherit(workload: Workload, plan: AnyPlan): Promise<void> {
  if (!plan.inherit) return;
  const { files = [], snapOptions = [] } = plan.inherit.backUp ?? {};
  const keys = [
    ...Object.keys(workload.resources(plan)),
    ...files.map((path) => `file:${path}`),
    ...snapOptions.map((name) => `snap-option:${name}`),
  ];
  for (const key of keys) await backUp(workload, key);
  const isFrozen = freezeOf(plan) !== undefined;
  await recognise(workload, plan, !isFrozen);
  // Nothing looks again at a service that a frozen plan leaves out, so it would count as down for good.
  for (const name of isFrozen ? workload.journal.servicesDown() : []) {
    if (!plan.services?.some((service) => service.name === name)) workload.journal.seen(name, 'healthy');
  }
}
