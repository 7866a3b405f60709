import { inputsDigest } from './delta.js';
import type { WorkloadPlan } from './plan.js';
import { digestOf, kindOf, nameOf, readResource, type Resource } from './resources.js';
import type { Workload } from './workload.js';

/** Keeps the first copy only, so that running again cannot put our own file in its place. */
function backUp({ machine, directory }: Workload, key: string, found: Resource): void {
  const path = `${directory}/inherited/${kindOf(key) === 'file' ? `files${nameOf(key)}` : key.replaceAll(':', '/')}`;
  if (machine.fileMode(path) === undefined) machine.writeFile(path, found.value, 0o600);
}

/** Enters in the journal what an earlier charm left on the machine, as if this one had put it there. */
export async function inherit(workload: Workload, plan: WorkloadPlan<never>): Promise<void> {
  if (!plan.inherit) return;
  const { journal, machine } = workload;
  const { services, same } = plan.inherit;
  for (const [key, wanted] of Object.entries(workload.resources(plan))) {
    const found = journal.resources[key] ? undefined : await readResource(machine, key);
    if (!found) continue;
    backUp(workload, key, found);
    const equivalent = found.value === wanted.value || same?.(nameOf(key), found.value, wanted.value);
    const { immediate, secret } = wanted;
    journal.resources[key] = {
      digest: digestOf(equivalent ? wanted : found),
      found: digestOf(found),
      immediate,
      secret,
    };
  }

  const planned = workload.delta(plan).services;
  for (const name of services) {
    const inputs = planned.find((service) => service.name === name)?.inputs;
    // One that the plan does not have yet is entered without inputs, so that it is protected meanwhile.
    if (journal.inherited?.includes(name) || (journal.services[name] && !inputs)) continue;
    journal.services[name] = { inputs: inputs ?? [], digest: inputsDigest(inputs ?? [], journal), established: true };
    if (inputs) (journal.inherited ??= []).push(name);
  }
  workload.save();
}
