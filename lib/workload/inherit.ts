import { inputsDigest } from './delta.js';
import type { Inheritance, WorkloadPlan } from '../plan/plan.js';
import { digestOf, kindOf, nameOf, readResource, type Resource } from './resources.js';
import type { Workload } from './workload.js';

/** Keeps the first copy only, so that running again cannot put our own file in its place. */
async function backUp({ machine, directory, journal }: Workload, key: string): Promise<void> {
  const path = `${directory}/inherited/${kindOf(key) === 'file' ? `files${nameOf(key)}` : key.replaceAll(':', '/')}`;
  if (journal.resources[key] || machine.fileMode(path) !== undefined) return;
  const found = await readResource(machine, key);
  if (found) machine.writeFile(path, found.value, 0o600);
}

function means(key: string, found: Resource, wanted: Resource, { effective }: Inheritance): boolean {
  if (found.value === wanted.value) return true;
  return effective !== undefined && effective(nameOf(key), found.value) === effective(nameOf(key), wanted.value);
}

/** Enters what is there in the journal, in memory only. `tighten` may change the mode of a file that stays. */
export async function recognise(workload: Workload, plan: WorkloadPlan<never>, tighten = false): Promise<void> {
  if (!plan.inherit) return;
  const { journal, machine } = workload;
  for (const [key, wanted] of Object.entries(workload.resources(plan))) {
    let found = journal.resources[key] ? undefined : await readResource(machine, key);
    if (!found) continue;
    const { immediate, secret, mode } = wanted;
    const stays = means(key, found, wanted, plan.inherit);
    if (tighten && stays && secret && mode !== undefined && found.mode !== mode) {
      machine.writeFile(nameOf(key), found.value, mode);
      found = { value: found.value, mode };
    }
    journal.resources[key] = { digest: digestOf(stays ? wanted : found), found: digestOf(found), immediate, secret };
  }

  const planned = workload.delta(plan).services;
  for (const name of plan.inherit.services) {
    const inputs = planned.find((service) => service.name === name)?.inputs;
    // One that the plan does not have yet is entered without inputs, so that it is protected meanwhile.
    if (journal.inherited?.includes(name) || (journal.services[name] && !inputs)) continue;
    journal.services[name] = { inputs: inputs ?? [], digest: inputsDigest(inputs ?? [], journal), established: true };
    if (inputs) (journal.inherited ??= []).push(name);
  }
}

/** Backs up what an earlier charm left on the machine, and counts it as this charm's own from then on. */
export async function inherit(workload: Workload, plan: WorkloadPlan<never>): Promise<void> {
  if (!plan.inherit) return;
  const { hold, backUp: further } = plan.inherit;
  const keys = [
    ...Object.keys(workload.resources(plan)),
    ...(further?.files ?? []).map((path) => `file:${path}`),
    ...(further?.snapOptions ?? []).map((name) => `snap-option:${name}`),
  ];
  for (const key of keys) await backUp(workload, key);
  await recognise(workload, plan, hold === undefined);
  // Nothing would ever look at a service that a held plan leaves out, and so it would count as down for good.
  for (const [name, record] of hold === undefined ? [] : Object.entries(workload.journal.services)) {
    if (!plan.services?.some((service) => service.name === name)) record.watch = record.dead = undefined;
  }
  workload.save();
}
