// One turn on one machine: prepare, write, and restart each service in order. It may span hooks.
import { MachineError } from '../plan/machine.js';
import { waiting, type Stop } from '../plan/outcome.js';
import type { AnyPlan, ServicePlan, UnitPlan } from '../plan/plan.js';
import type { Delta } from './delta.js';
import { look, POLL_MS, withLastError } from './health.js';
import type { TurnRecord } from './journal-format.js';
import { kindOf, nameOf, readResource, type Changes } from './resources.js';
import { rollBack } from './rollback.js';
import { runStep } from './steps.js';
import { isRollingBack, turnStateOf, type TurnEvent } from './turn-state.js';
import { fetchesSnap, isDiskFull } from './ubuntu/rules.js';
import type { Workload } from './workload.js';

/** How long a service must stay healthy before the next one is touched. */
const STEADY_MS = 3000;
const MACHINE_PATIENCE_MS = 3 * 60_000;
const PREPARE_TIMEOUT_MS = 15 * 60_000;

/** The turn's content is fixed when it begins. The plans supply only probes, steps and the way back. */
export interface TurnPlans<Context> {
  target: UnitPlan<Context>;
  lastGood: UnitPlan<Context>;
  context: Context;
}

/** What came of one piece of work: a move, a wait for a later hook, a reason to roll back, or the turn's end. */
type Result = TurnEvent | { kind: 'later'; stop: Stop } | { kind: 'roll back'; reason: string } | { kind: 'end' };

export async function beginTurn(
  { journal, machine }: Workload,
  delta: Delta,
  grant: Pick<TurnRecord, 'token' | 'id' | 'settings'>,
): Promise<void> {
  const backup: Changes = {};
  for (const [key, to] of Object.entries(delta.changes)) {
    if (kindOf(key) === 'program') continue;
    const found = await readResource(machine, key);
    const { immediate, secret } = journal.record.resources[key] ?? to ?? {};
    backup[key] = found ? { ...found, immediate, secret, classic: to?.classic } : null;
  }
  journal.turnBegun({
    ...grant,
    content: delta.content,
    startedAt: machine.now(),
    phase: 'prepare',
    writes: delta.changes,
    backup,
    stop: delta.retire,
    restart: delta.restart.map(({ name, inputs }) => ({ name, inputs })),
    restarted: 0,
    stepsDone: [],
  });
}

/** Undefined once all the steps of that moment are done. */
async function runNextStep<Context>(
  turn: TurnRecord,
  { target, context }: TurnPlans<Context>,
  when: 'turn-start' | 'turn-end',
): Promise<Result | undefined> {
  const step = target.steps?.find((each) => each.when === when && !turn.stepsDone.includes(each.name));
  if (!step) return undefined;
  const stop = await runStep(step, context);
  return stop ? { kind: 'later', stop } : { kind: 'step done', name: step.name };
}

async function askToSpare({ machine }: Workload, turn: TurnRecord, plan: AnyPlan): Promise<Result | undefined> {
  for (const { name, spare } of plan.services ?? []) {
    const reason = turn.restart.some((each) => each.name === name) ? await spare?.(machine) : undefined;
    if (reason !== undefined) return { kind: 'later', stop: waiting(`${name} cannot be restarted now: ${reason}`, 10) };
  }
  return undefined;
}

async function prepare<Context>(workload: Workload, turn: TurnRecord, plans: TurnPlans<Context>): Promise<Result> {
  const result = (await askToSpare(workload, turn, plans.target)) ?? (await runNextStep(turn, plans, 'turn-start'));
  if (result?.kind !== 'later') return result ?? { kind: 'prepared' };
  const mayWait = result.stop.kind === 'waiting' && workload.machine.now() - turn.startedAt < PREPARE_TIMEOUT_MS;
  return mayWait ? result : { kind: 'failed', reason: workload.scrub(result.stop.message) };
}

async function write(workload: Workload, turn: TurnRecord): Promise<Result> {
  for (const name of turn.stop) await workload.stop(name);
  await workload.write(turn.writes);
  return { kind: 'written' };
}

async function awaitHealth(workload: Workload, service: ServicePlan): Promise<Result | undefined> {
  for (;;) {
    const health = await look(workload, service, STEADY_MS);
    if (health.kind === 'healthy') return undefined;
    if (health.kind === 'failed') {
      const reason = await withLastError(workload, service, health.reason);
      return { kind: 'roll back', reason: `${service.name} failed: ${reason}` };
    }
    if (workload.secondsLeft() === 0)
      return { kind: 'later', stop: waiting(`restarted ${service.name}; ${health.reason}`, 1) };
    await workload.machine.sleep(POLL_MS);
  }
}

async function restartNext(workload: Workload, turn: TurnRecord, plan: AnyPlan): Promise<Result> {
  const { journal, machine } = workload;
  const next = turn.restart[turn.restarted];
  if (!next) return { kind: 'all restarted' };
  const { name, inputs } = next;
  const service = plan.services?.find((each) => each.name === name) ?? { name };
  const record = journal.record.services[name];
  const restartedEarlier = record?.watch && !record.restartRequested && record.digest === journal.inputsDigest(inputs);
  if (!restartedEarlier) await workload.restart(name, inputs);

  const unhealthy = await awaitHealth(workload, service);
  if (unhealthy) return unhealthy;
  const refusal = isRollingBack(turnStateOf(turn)) ? undefined : await service.verify?.(machine);
  return refusal === undefined ? { kind: 'service done' } : { kind: 'roll back', reason: `${name} failed: ${refusal}` };
}

async function advance<Context>(workload: Workload, turn: TurnRecord, plans: TurnPlans<Context>): Promise<Result> {
  switch (turnStateOf(turn)) {
    case 'preparing':
      return prepare(workload, turn, plans);
    case 'writing':
    case 'rolling back files':
      return write(workload, turn);
    case 'restarting':
      return restartNext(workload, turn, plans.target);
    case 'rolling back services':
      return restartNext(workload, turn, plans.lastGood);
    case 'finishing':
      return (await runNextStep(turn, plans, 'turn-end')) ?? { kind: 'end' };
  }
}

/** Otherwise the unit blocks, and tries again. A full disk would stop the way back too, so it never ends a turn. */
function isReasonToRollBack(error: unknown, turn: TurnRecord, now: number): error is MachineError {
  const state = turnStateOf(turn);
  if (!(error instanceof MachineError) || isDiskFull(error) || state === 'preparing' || state === 'finishing')
    return false;
  return (!isRollingBack(state) && fetchesSnap(turn.writes)) || now - turn.startedAt > MACHINE_PATIENCE_MS;
}

/** If a file was edited by hand between two hooks, the health check would judge that edit in place of the change. */
function wasEdited({ machine }: Workload, turn: TurnRecord): boolean {
  if (turn.phase !== 'restart' || turn.rewritten) return false;
  return Object.entries(turn.writes).some(
    ([key, to]) => kindOf(key) === 'file' && to && machine.readFile(nameOf(key)) !== to.value,
  );
}

/** Carries the journal's turn on from wherever it stands. Gives a `Stop` unless it has ended, well or rolled back. */
export async function continueTurn<Context>(
  workload: Workload,
  plans: TurnPlans<Context>,
  retry: string,
): Promise<Stop | undefined> {
  const { journal, machine } = workload;
  if (journal.turn && wasEdited(workload, journal.turn)) journal.turnMoved({ kind: 'edited by hand' });
  while (journal.turn) {
    const { turn } = journal;
    const result = await advance(workload, turn, plans).catch((error: unknown): Result => {
      if (!isReasonToRollBack(error, turn, machine.now())) throw error;
      return { kind: 'roll back', reason: error.message };
    });
    if (result.kind === 'later') return result.stop;
    if (result.kind === 'roll back') rollBack(workload, turn, plans.lastGood, result.reason);
    else if (result.kind === 'end') journal.turnEnded(retry);
    else journal.turnMoved(result);
  }
  return undefined;
}
