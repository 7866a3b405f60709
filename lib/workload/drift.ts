import { msSince } from '../plan/machine.js';
import type { AnyPlan } from '../plan/plan.js';
import { describeChange } from './diff.js';
import { isServing, newWatch } from './health.js';
import { UNSURE } from './journal-format.js';
import {
  canDrift,
  digestOf,
  kindOf,
  labelOf,
  nameOf,
  readResource,
  writeResource,
  type Resource,
} from './resources.js';
import type { Workload } from './workload.js';

const STARTING_MS = 60_000;

/** The resources that are no longer as they were written, with what is there now. */
export async function findDrift({ machine, journal }: Workload): Promise<Map<string, Resource | undefined>> {
  const drift = new Map<string, Resource | undefined>();
  for (const [key, record] of Object.entries(journal.record.resources)) {
    if (record.digest === UNSURE || !canDrift(key)) continue;
    const found = await readResource(machine, key, record);
    if (!found || digestOf(found) !== (record.found ?? record.digest)) drift.set(key, found);
  }
  return drift;
}

export async function inspectResources(workload: Workload, plan: AnyPlan): Promise<void> {
  const drift = await findDrift(workload);
  for (const [key, found] of drift) {
    const record = workload.journal.record.resources[key];
    if (record?.drifted) continue;
    const diff = await describeChange(key, workload.resources(plan)[key], found, record?.secret);
    workload.log(`${labelOf(key)} was changed outside the charm:\n${diff}`, 'WARNING');
  }
  workload.journal.driftSeen([...drift.keys()]);
}

/** Notes the services that have died or become unhealthy. */
export async function inspectServices(workload: Workload, plan: AnyPlan): Promise<void> {
  const { journal, machine } = workload;
  for (const [name, { watch, dead = false }] of Object.entries(journal.record.services)) {
    if (watch && msSince(machine, watch.since) < STARTING_MS) continue;
    const { running, starting } = await machine.serviceState(name);
    const isDead = !running && !starting;
    if (isDead && !dead) workload.log(`${name} is not running`, 'WARNING');
    if (isDead !== dead) journal.seen(name, isDead ? 'dead' : 'running');
    const health = plan.services?.find((service) => service.name === name)?.health;
    if (!isDead && !watch && (await health?.(machine)) !== undefined) journal.seen(name, newWatch(machine));
  }
}

/** A new service may have begun to work since the last look. From then on, its restart needs a turn. Tells whether any has. */
export async function noteStartedServices({ journal, machine }: Workload, plan: AnyPlan): Promise<boolean> {
  let hasStarted = false;
  for (const service of plan.services ?? []) {
    const isStarting =
      journal.serviceState(service.name) === 'starting' && journal.record.services[service.name]?.watch;
    if (!isStarting || !(await isServing(machine, service))) continue;
    journal.seen(service.name, 'healthy');
    hasStarted = true;
  }
  return hasStarted;
}

/** After a reboot every service is starting again, and has its full time to do so. */
export function noteReboot({ journal, machine }: Workload): void {
  for (const name of journal.services()) journal.seen(name, newWatch(machine));
  // The monotonic clock has started again, from a wall clock that may have been wrong before.
  journal.backOffsEnded();
  journal.turnStalled(undefined);
}

/** A boot empties /run. That is no edit by hand, so a directory comes back at once, in a pause or a turn too. */
export async function restoreDirectories(workload: Workload, plan: AnyPlan): Promise<void> {
  const { journal, machine, charmDir } = workload;
  for (const [key, { digest }] of Object.entries(journal.record.resources)) {
    if (kindOf(key) !== 'directory' || machine.fileMode(nameOf(key)) !== undefined) continue;
    const versions = [workload.resources(plan)[key], journal.turn?.writes[key]];
    const written = versions.find((each) => each && digestOf(each) === digest);
    if (written) await writeResource(machine, key, written, charmDir);
  }
}
