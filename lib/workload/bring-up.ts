import { RECHECK_SECONDS } from './check.js';
import { inputsDigest, type Delta, type PlannedService } from './delta.js';
import { look, POLL_MS, withLastError } from './health.js';
import type { ServiceRecord, Watch } from './journal.js';
import { blocked, waiting, type Stop } from '../plan/outcome.js';
import type { WorkloadPlan } from '../plan/plan.js';
import { digestOf, kindOf, type Changes } from './resources.js';
import type { Steps } from './steps.js';
import type { Workload } from './workload.js';

/** Other units may be waiting for what this hook will publish, so a first start is watched only this long. */
const FIRST_LOOK_MS = 8000;
const SLOW_RETRY_SECONDS = 60;

export interface Progress {
  /** Something became ready, so the facts may have changed. */
  advanced: boolean;
  stops: Stop[];
}

export interface BringUpOptions {
  paused: boolean;
  /** False until the unit can see its peers' settings. */
  mayStart: boolean;
}

const pick = (changes: Changes, keys: string[]): Changes =>
  Object.fromEntries(keys.map((key) => [key, changes[key] ?? null]));

async function install(workload: Workload, plan: WorkloadPlan<never>, delta: Delta, paused: boolean): Promise<void> {
  const { journal, machine } = workload;
  const packages = (plan.packages ?? []).filter((name) => !journal.packages.includes(name));
  if (packages.length > 0) {
    await machine.installPackages(packages);
    journal.packages.push(...packages);
    workload.save();
  }
  for (const name of delta.stop) if (!journal.services[name]?.established) await workload.stop(name);
  // A snap's daemon is already trying to start, and would do so as soon as it had its options.
  const heldBack = (key: string): boolean =>
    kindOf(key) === 'snap-option' && delta.services.some(({ inputs }) => inputs.includes(key));
  const keys = delta.free.filter((key) => !heldBack(key) && !(paused && journal.resources[key]?.drifted));
  await workload.write(pick(delta.changes, keys));
}

async function start(workload: Workload, service: PlannedService, delta: Delta): Promise<Stop | undefined> {
  const { name, inputs } = service;
  const record = workload.journal.services[name];
  const changed = inputs.filter((key) => key in delta.changes);
  if (changed.some((key) => !delta.free.includes(key))) return undefined;
  if (changed.length === 0 && record?.digest === inputsDigest(inputs, workload.journal) && !record.dead)
    return undefined;

  const refusal = await service.check?.(workload.machine);
  if (refusal !== undefined) return blocked(refusal, RECHECK_SECONDS);
  await workload.write(pick(delta.changes, changed));
  await workload.restart(name, inputs);
  return undefined;
}

/** Starts a dead service on what it last ran with, first undoing any edit by hand. */
async function revive(workload: Workload, name: string, record: ServiceRecord, { changes }: Delta): Promise<void> {
  const edited = record.inputs.filter((key) => {
    const wanted = changes[key];
    return wanted && digestOf(wanted) === workload.journal.resources[key]?.digest;
  });
  await workload.write(pick(changes, edited));
  await workload.restart(name, record.inputs);
}

async function examine({ machine }: Workload, service: PlannedService, watch: Watch): Promise<Stop | undefined> {
  const { name } = service;
  const verdict = await look(machine, service, watch, 0);
  if (verdict.kind === 'healthy') return undefined;
  // What a service needs may itself still be starting, so its exits count only after a while.
  if (verdict.kind === 'pending' || machine.now() - watch.since < SLOW_RETRY_SECONDS * 1000) {
    return waiting(`waiting for ${name} to become healthy: ${verdict.reason}`, 2);
  }
  const reason = await withLastError(machine, name, watch.since, verdict.reason);
  return blocked(`${name} is unhealthy: ${reason}`, SLOW_RETRY_SECONDS);
}

/** Looks at each service that is starting or in trouble, and waits a little for the first to become healthy. */
async function watchStarts(workload: Workload, services: PlannedService[], wait: boolean): Promise<Progress> {
  const { journal, machine } = workload;
  if (!services.some(({ name }) => journal.services[name]?.watch)) return { advanced: false, stops: [] };
  for (;;) {
    const progress: Progress = { advanced: false, stops: [] };
    let fresh = false;
    for (const service of services) {
      const record = journal.services[service.name];
      if (!record?.watch) continue;
      const stop = await examine(workload, service, record.watch);
      if (stop) {
        progress.stops.push(stop);
        fresh ||= machine.now() - record.watch.since < FIRST_LOOK_MS;
      } else {
        Object.assign(record, { established: true, watch: undefined, dead: undefined });
        progress.advanced = true;
      }
    }
    if (progress.advanced || !wait || !fresh || workload.secondsLeft() === 0) {
      workload.save();
      return progress;
    }
    await machine.sleep(POLL_MS);
  }
}

/** Does all of a plan that needs no turn: packages, new files, steps, and services that are new or dead. */
export async function bringUp<Context>(
  workload: Workload,
  steps: Steps<Context>,
  plan: WorkloadPlan<Context>,
  { paused, mayStart }: BringUpOptions,
): Promise<Progress> {
  let delta = workload.delta(plan);
  await install(workload, plan, delta, paused);
  if (delta.free.length > 0) delta = workload.delta(plan);

  const ready = steps.readiness(plan.steps);
  const stops: Stop[] = [];
  for (const service of delta.services) {
    const record = workload.journal.services[service.name];
    if (record?.established) {
      if (record.dead && paused)
        stops.push(blocked(`${service.name} is not running, and stays so while the rollout is paused`));
      else if (record.dead) await revive(workload, service.name, record, delta);
    } else if (mayStart && ready(service.after)) {
      const refusal = await start(workload, service, delta);
      if (refusal) stops.push(refusal);
    }
  }

  const stepped = await steps.run(plan.steps ?? [], ready);
  const watched = await watchStarts(workload, delta.services, !stepped);
  return { advanced: stepped || watched.advanced, stops: [...stops, ...watched.stops, ...steps.stops(plan.steps)] };
}
