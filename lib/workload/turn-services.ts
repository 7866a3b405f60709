// The middle of a turn: each service is restarted and must get healthy, and then all are watched together.
import { msSince } from '../plan/machine.js';
import { waiting, type Stop } from '../plan/outcome.js';
import { isComplete, type AnyPlan, type ServicePlan } from '../plan/plan.js';
import { compare, lacksComparison } from './comparisons.js';
import { isServing, look, newWatch, POLL_MS, withLastError, type Health, type Patience } from './health.js';
import type { TurnRecord } from './journal-format.js';
import { askToSpare } from './spare.js';
import { mayStall } from './stall.js';
import { isRollingBack, turnStateOf, type Result } from './turn-state.js';
import type { Workload } from './workload.js';

/** How long a service must stay healthy before the next one is touched. */
const STEADY_MS = 3000;
const SOAK_POLL_SECONDS = 5;

export const serviceIn = (plan: AnyPlan, name: string): ServicePlan =>
  plan.services?.find((each) => each.name === name) ?? { name };

/** A service that stays stopped is started once more, since somebody else may have stopped it. */
async function lookInTurn(workload: Workload, service: ServicePlan, patience: Patience): Promise<Health> {
  const { journal } = workload;
  const health = await look(workload, service, patience);
  const record = journal.record.services[service.name];
  if (health.kind !== 'stopped' || !record || record.watch?.startedAgain) return health;
  await workload.restart(service.name, record.inputs, { startedAgain: true });
  return { ...health, kind: 'pending' };
}

async function isDead({ machine }: Workload, name: string): Promise<boolean> {
  const { running, starting } = await machine.serviceState(name);
  return !running && !starting;
}

async function startIfDead(workload: Workload, name: string): Promise<void> {
  if (await isDead(workload, name)) await workload.restart(name, workload.journal.record.services[name]?.inputs ?? []);
}

/** The services in service that the turn does not restart. */
const untouched = ({ journal }: Workload, turn: TurnRecord): string[] =>
  journal.services().filter((name) => journal.isInService(name) && !turn.restart.some((each) => each.name === name));

/** Looks among these services for one that is down, though the turn left it alone. A dead one is started. */
async function findOtherFault(
  workload: Workload,
  turn: TurnRecord,
  plan: AnyPlan,
  names: readonly string[],
): Promise<boolean> {
  const { journal, machine } = workload;
  for (const name of untouched(workload, turn).filter((each) => names.includes(each))) {
    if (await isServing(machine, serviceIn(plan, name))) continue;
    await startIfDead(workload, name);
    if (journal.serviceState(name) === 'healthy') journal.seen(name, newWatch(machine));
    return true;
  }
  return false;
}

/** What a service comes after, also by way of steps and other services. */
function prerequisitesOf(plan: AnyPlan, service: ServicePlan): string[] {
  const parts = [...(plan.services ?? []), ...(plan.steps ?? [])];
  const names = new Set(service.after);
  for (const name of names) for (const next of parts.find((part) => part.name === name)?.after ?? []) names.add(next);
  return [...names];
}

/** Whether one of these has passed in this turn, and systemd no longer tries to run it. Somebody may have stopped it. */
async function hasStoppedSince(workload: Workload, turn: TurnRecord, names: readonly string[]): Promise<boolean> {
  for (const { name } of turn.restart.slice(0, turn.restarted))
    if (names.includes(name) && (await isDead(workload, name))) return true;
  return false;
}

async function failure(
  workload: Workload,
  turn: TurnRecord,
  plan: AnyPlan,
  service: ServicePlan,
  why: string,
): Promise<Result> {
  // What any restart cures, such as a deleted Node, says nothing about the change.
  const isStuck = service.stuckWhen?.test(why) ?? false;
  const needed = prerequisitesOf(plan, service);
  const otherFault =
    (await findOtherFault(workload, turn, plan, needed)) || (await hasStoppedSince(workload, turn, needed)) || isStuck;
  return { kind: 'roll back', reason: `${service.name} failed: ${why}`, otherFault };
}

/**
 * The unit whose copy is down may need a turn to bring it back, so this turn must end. A rollback then leaves the
 * service running, and a later repair restarts it.
 */
function whileUnspared(workload: Workload, turn: TurnRecord, stop: Stop): Result {
  if (mayStall(workload, 'spare')) return { kind: 'later', stop };
  return isRollingBack(turnStateOf(turn))
    ? { kind: 'service done' }
    : { kind: 'roll back', reason: stop.message, otherFault: true };
}

/** A plan that has lost a fact in mid-turn leaves out probes. The turn would then pass with nothing to judge it. */
export function awaitPlan(workload: Workload, turn: TurnRecord, plan: AnyPlan): Result | undefined {
  const lacksService = turn.restart.some(({ name }) => !plan.services?.some((service) => service.name === name));
  if (isComplete(plan) || !(lacksService || lacksComparison(plan, turn.baseline))) return undefined;
  const reason = `cannot judge the change: ${plan.blocked?.[0] ?? plan.waiting?.[0]}`;
  return mayStall(workload, 'plan')
    ? { kind: 'later', stop: waiting(reason, SOAK_POLL_SECONDS) }
    : { kind: 'roll back', reason, otherFault: true };
}

/** Gives the reason if a reload is refused. On the way back, a service that a reload does not suit is restarted. */
async function reloadOrRestart(
  workload: Workload,
  turn: TurnRecord,
  service: ServicePlan,
  { name, inputs, reload }: TurnRecord['restart'][number],
): Promise<string | undefined> {
  const { machine } = workload;
  if (reload && isRollingBack(turnStateOf(turn))) {
    if ((await isServing(machine, service)) && (await workload.reload(name, inputs)) === undefined) return undefined;
  } else if (reload && (await machine.serviceState(name)).running) return workload.reload(name, inputs);
  await workload.restart(name, inputs);
  return undefined;
}

export async function restartNext(workload: Workload, turn: TurnRecord, plan: AnyPlan): Promise<Result> {
  const { journal, machine } = workload;
  const next = turn.restart[turn.restarted];
  if (!next) return { kind: 'all restarted', at: machine.monotonic() };
  const { name, inputs } = next;
  const service = serviceIn(plan, name);
  const record = journal.record.services[name];
  const restartedEarlier = record?.watch && !record.restartRequested && record.digest === journal.inputsDigest(inputs);
  if (!restartedEarlier) {
    const stop = await askToSpare(machine, [service]);
    if (stop) return whileUnspared(workload, turn, stop);
    const refusal = await reloadOrRestart(workload, turn, service, next);
    if (refusal !== undefined)
      return failure(workload, turn, plan, service, await withLastError(workload, service, refusal));
  }

  for (;;) {
    const health = await lookInTurn(workload, service, { steadyMs: STEADY_MS });
    if (health.kind === 'healthy') break;
    if (health.kind !== 'pending')
      return failure(workload, turn, plan, service, await withLastError(workload, service, health.reason));
    if (workload.secondsLeft() === 0) return { kind: 'later', stop: waiting(`restarted ${name}; ${health.reason}`, 1) };
    await machine.sleep(POLL_MS);
  }
  const refusal = isRollingBack(turnStateOf(turn)) ? undefined : await service.verify?.(machine);
  return refusal === undefined ? { kind: 'service done' } : failure(workload, turn, plan, service, refusal);
}

/** Every unit makes the plan's comparisons. The canary keeps making them, and its services must stay healthy. */
export async function soak(workload: Workload, turn: TurnRecord, plan: AnyPlan): Promise<Result> {
  const { journal, machine } = workload;
  const { soakSeconds = 0, soakingSince = 0 } = turn;
  const soakMs = soakSeconds * 1000;
  let isOver = true;
  for (const { name } of soakMs > 0 ? turn.restart : []) {
    const service = serviceIn(plan, name);
    const health = await lookInTurn(workload, service, { soakMs });
    if (health.kind === 'pending') isOver = false;
    else if (health.kind !== 'healthy')
      return failure(workload, turn, plan, service, await withLastError(workload, service, health.reason));
  }

  if (turn.baseline) {
    const { verdict, baseline } = await compare(machine, plan, turn.baseline);
    if (verdict.kind === 'harmed') {
      const otherFault = await findOtherFault(workload, turn, plan, journal.services());
      return { kind: 'roll back', reason: verdict.reason, otherFault };
    }
    journal.turnMoved({ kind: 'compared', baseline });
    if (verdict.kind === 'unsure') return { kind: 'later', stop: waiting(verdict.reason, SOAK_POLL_SECONDS) };
  }
  if (isOver) return { kind: 'soaked' };
  // Nothing else looks after the other services until the turn has ended.
  for (const name of untouched(workload, turn)) await startIfDead(workload, name);
  const secondsLeft = soakSeconds - msSince(machine, soakingSince) / 1000;
  const wakeSeconds = secondsLeft > -1 ? Math.min(secondsLeft, SOAK_POLL_SECONDS) : SOAK_POLL_SECONDS;
  return { kind: 'later', stop: waiting(`as the canary, it is watched for ${soakSeconds} s`, wakeSeconds) };
}
