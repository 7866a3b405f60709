import { describeChange } from './diff.js';
import { UNSURE, type Journal, type Watch } from './journal.js';
import type { MachineReader } from '../plan/machine.js';
import type { WorkloadPlan } from '../plan/plan.js';
import { digestOf, kindOf, labelOf, readResource, type Resource } from './resources.js';
import type { Workload } from './workload.js';

const STARTING_MS = 60_000;

/** The managed files and snap options that are no longer as they were written, with what is there now. */
export async function findDrift(machine: MachineReader, journal: Journal): Promise<Map<string, Resource | undefined>> {
  const drift = new Map<string, Resource | undefined>();
  for (const [key, record] of Object.entries(journal.resources)) {
    if (record.digest === UNSURE || kindOf(key) === 'snap' || kindOf(key) === 'program') continue;
    const found = await readResource(machine, key);
    if (!found || digestOf(found) !== (record.found ?? record.digest)) drift.set(key, found);
  }
  return drift;
}

/** Compares the machine with the journal, and notes what has drifted, died or fallen ill. */
export async function inspect(workload: Workload, plan: WorkloadPlan<never>): Promise<void> {
  const { journal, machine } = workload;
  const drift = await findDrift(machine, journal);
  const resources = drift.size > 0 ? workload.resources(plan) : {};
  for (const [key, record] of Object.entries(journal.resources)) {
    if (drift.has(key) && !record.drifted) {
      const diff = await describeChange(key, resources[key], drift.get(key), record.secret);
      workload.log(`${labelOf(key)} was changed outside the charm:\n${diff}`, 'WARNING');
    }
    record.drifted = drift.has(key) || undefined;
  }

  for (const [name, record] of Object.entries(journal.services)) {
    if (record.watch && machine.now() - record.watch.since < STARTING_MS) continue;
    const { running, starting } = await machine.serviceState(name);
    const dead = !running && !starting;
    if (dead && !record.dead) workload.log(`${name} is not running`, 'WARNING');
    record.dead = dead || undefined;
    const health = plan.services?.find((service) => service.name === name)?.health;
    if (!dead && !record.watch && (await health?.(machine)) !== undefined) record.watch = freshWatch(machine);
  }
  workload.save();
}

const freshWatch = (machine: MachineReader): Watch => ({ since: machine.now(), old: '', exits: 0 });

/** After a reboot every service is starting again, and has its full time to do so. */
export function noteReboot(workload: Workload): void {
  for (const record of Object.values(workload.journal.services)) record.watch = freshWatch(workload.machine);
  workload.save();
}
