// The part of a plan that needs no turn: packages, new files, steps, and services that are new or dead.
import { MachineError } from '../plan/machine.js';
import { blocked, HELD, waiting, type Stop } from '../plan/outcome.js';
import type { UnitPlan } from '../plan/plan.js';
import { RECHECK_SECONDS } from './check.js';
import type { Delta, PlannedService } from './delta.js';
import { look, POLL_MS, withLastError } from './health.js';
import { digestOf, kindOf, nameOf, pick } from './resources.js';
import type { Steps } from './steps.js';
import { machineTrouble } from './trouble.js';
import { isDiskFull, startsItsService } from './ubuntu/rules.js';
import type { Workload } from './workload.js';

/** Other units may be waiting for what this hook will publish, so a first start is watched only this long. */
const FIRST_LOOK_MS = 8000;
const SLOW_RETRY_SECONDS = 60;

export interface BringUpResult {
  /** Something became ready, so the facts may have changed. */
  advanced: boolean;
  stops: Stop[];
}

export interface BringUpOptions {
  paused: boolean;
  /** False until the unit can see its peers' settings. */
  mayStart: boolean;
}

const packagesIn = (keys: readonly string[]): string[] => keys.filter((key) => kindOf(key) === 'package');

/** The planned packages that have never been installed. They wait for a turn, or for a pause to end. */
const missingPackages = ({ journal }: Workload, { changes }: Delta): string[] =>
  packagesIn(Object.keys(changes)).filter((key) => !journal.record.resources[key]);

async function install(workload: Workload, delta: Delta, paused: boolean): Promise<void> {
  const { journal } = workload;
  for (const name of delta.retire) if (!journal.isInService(name)) await workload.stop(name);
  const waitsForItsService = (key: string): boolean =>
    startsItsService(key) && delta.services.some(({ inputs }) => inputs.includes(key));
  const isOperatorsEdit = (key: string): boolean => paused && !!journal.record.resources[key]?.drifted;
  const keys = delta.free.filter((key) => !waitsForItsService(key) && !isOperatorsEdit(key));
  // A package can upgrade libraries that a running service uses.
  const isRunning = journal.record.installed || journal.services().some((name) => journal.isInService(name));
  const held = paused && isRunning ? packagesIn(keys) : [];
  const lacksPackage = missingPackages(workload, delta).some((key) => held.includes(key) || !keys.includes(key));
  // A new file may belong to a user that the package brings.
  const waitsForPackage = (key: string): boolean =>
    held.includes(key) || (lacksPackage && !journal.record.resources[key]);
  await workload.write(
    pick(
      delta.changes,
      keys.filter((key) => !waitsForPackage(key)),
    ),
  );
}

/** A download may fail for good. That must not keep the unit from its dead services, or from the turn that corrects it. */
async function tryToInstall(workload: Workload, delta: Delta, paused: boolean): Promise<Stop | undefined> {
  try {
    await install(workload, delta, paused);
    return undefined;
  } catch (error) {
    if (!(error instanceof MachineError) || isDiskFull(error) || !workload.journal.record.installed) throw error;
    return machineTrouble(error);
  }
}

/** Starts a service that has never been healthy, unless it runs on these inputs already. */
async function start(workload: Workload, service: PlannedService, delta: Delta): Promise<Stop | undefined> {
  const { journal } = workload;
  const { name, inputs } = service;
  const record = journal.record.services[name];
  const changed = inputs.filter((key) => key in delta.changes);
  if (changed.some((key) => !delta.free.includes(key))) return undefined;
  if (changed.length === 0 && record?.digest === journal.inputsDigest(inputs) && !record.dead) return undefined;

  const refusal = await service.check?.(workload.machine);
  if (refusal !== undefined) return blocked(refusal, RECHECK_SECONDS);
  await workload.write(pick(delta.changes, changed));
  await workload.restart(name, inputs);
  return undefined;
}

/** Starts a dead service on what it last ran with, first undoing any edit by hand. */
async function revive(workload: Workload, name: string, { changes }: Delta): Promise<void> {
  const { services, resources } = workload.journal.record;
  const inputs = services[name]?.inputs ?? [];
  const edited = inputs.filter((key) => changes[key] && digestOf(changes[key]) === resources[key]?.digest);
  await workload.write(pick(changes, edited));
  await workload.restart(name, inputs);
}

async function examine(workload: Workload, service: PlannedService, watchedMs: number): Promise<Stop | undefined> {
  const health = await look(workload, service);
  if (health.kind === 'healthy') return undefined;
  // What a service needs may itself still be starting, so its exits count only after a while.
  if (health.kind === 'pending' || watchedMs < SLOW_RETRY_SECONDS * 1000) {
    return waiting(`waiting for ${service.name} to become healthy: ${health.reason}`, 2);
  }
  if (service.stuckWhen?.test(health.reason)) workload.journal.seen(service.name, 'dead');
  const reason = await withLastError(workload, service, health.reason);
  return blocked(`${service.name} is unhealthy: ${reason}`, SLOW_RETRY_SECONDS);
}

/** Looks at each service that is starting or unhealthy. With `wait`, it gives the first a few seconds to get healthy. */
async function watchServices(workload: Workload, services: PlannedService[], wait: boolean): Promise<BringUpResult> {
  const { journal, machine } = workload;
  for (;;) {
    const progress: BringUpResult = { advanced: false, stops: [] };
    let youngestMs = Infinity;
    for (const service of services) {
      const watch = journal.record.services[service.name]?.watch;
      if (!watch) continue;
      const wasDead = journal.serviceState(service.name) === 'dead';
      const stop = await examine(workload, service, machine.monotonic() - watch.since);
      if (stop) {
        progress.stops.push(stop);
        progress.advanced ||= !wasDead && journal.serviceState(service.name) === 'dead';
        youngestMs = Math.min(youngestMs, machine.monotonic() - watch.since);
      } else {
        journal.seen(service.name, 'healthy');
        progress.advanced = true;
      }
    }
    if (progress.advanced || !wait || youngestMs >= FIRST_LOOK_MS || workload.secondsLeft() === 0) return progress;
    await machine.sleep(POLL_MS);
  }
}

export async function bringUp<Context>(
  workload: Workload,
  steps: Steps<Context>,
  plan: UnitPlan<Context>,
  { paused, mayStart }: BringUpOptions,
): Promise<BringUpResult> {
  let delta = workload.delta(plan);
  const trouble = await tryToInstall(workload, delta, paused);
  if (delta.free.length > 0) delta = workload.delta(plan);

  const ready = steps.readiness(plan.steps);
  const stops = trouble ? [trouble] : [];
  const [missing] = missingPackages(workload, delta);
  const isInstalled = !missing && !trouble;
  if (missing && !trouble && !delta.needsTurn)
    stops.push(waiting(`${HELD}${nameOf(missing)} is not installed while the rollout is paused`));
  for (const service of delta.services) {
    switch (workload.journal.serviceState(service.name)) {
      case 'dead':
        if (paused) stops.push(blocked(`${service.name} is not running, and stays so while the rollout is paused`));
        else await revive(workload, service.name, delta);
        break;
      case 'new':
      case 'starting': {
        const refusal =
          mayStart && isInstalled && ready(service.after) ? await start(workload, service, delta) : undefined;
        if (refusal) stops.push(refusal);
      }
    }
  }

  // A step that has never run may need what is missing.
  const runnable = (plan.steps ?? []).filter((step) => isInstalled || steps.secondsUntilDue(step) !== undefined);
  const stepped = await steps.run(runnable, ready);
  const watched = await watchServices(workload, delta.services, !stepped);
  return { advanced: stepped || watched.advanced, stops: [...stops, ...watched.stops, ...steps.stops(plan.steps)] };
}
