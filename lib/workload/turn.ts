// One turn on one machine: prepare, write, restart each service in order, and soak. It may span hooks.
import { MachineError } from '../plan/machine.js';
import type { Stop } from '../plan/outcome.js';
import type { UnitPlan } from '../plan/plan.js';
import { takeBaseline } from './comparisons.js';
import type { Delta } from './delta.js';
import type { TurnRecord } from './journal-format.js';
import { kindOf, nameOf, readResource, traitsOf, type Changes } from './resources.js';
import { hasLeftTraces, rollBack } from './rollback.js';
import { askToSpare } from './spare.js';
import { runStep } from './steps.js';
import { mayStall } from './stall.js';
import { awaitPlan, restartNext, serviceIn, soak } from './turn-services.js';
import { isRollingBack, turnStateOf, type Result } from './turn-state.js';
import { fetchesVersion, isDiskFull } from './ubuntu/rules.js';
import type { Workload } from './workload.js';

/** The turn's content is fixed when it begins. The plans supply only probes, steps and the way back. */
export interface TurnPlans<Context> {
  target: UnitPlan<Context>;
  lastGood: UnitPlan<Context>;
  context: Context;
}

export async function beginTurn(
  { journal, machine }: Workload,
  delta: Delta,
  grant: Pick<TurnRecord, 'token' | 'id' | 'settings' | 'soakSeconds'>,
): Promise<void> {
  const backup: Changes = {};
  for (const [key, to] of Object.entries(delta.changes)) {
    if (kindOf(key) === 'program') continue;
    const traits = traitsOf(journal.record.resources[key] ?? to ?? {});
    const found = await readResource(machine, key, traits);
    backup[key] = found ? { ...traits, ...found, classic: to?.classic } : null;
  }
  journal.turnBegun({
    ...grant,
    content: delta.content,
    startedAt: machine.monotonic(),
    phase: 'prepare',
    writes: delta.changes,
    backup,
    stop: delta.retire,
    restart: delta.restart.map(({ name, inputs }) => ({
      name,
      inputs,
      reload: delta.reload.includes(name) || undefined,
    })),
    restarted: 0,
    stepsDone: [],
    downBefore: journal.servicesDown(),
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

const mayWaitForStep = (workload: Workload, { kind }: Stop): boolean =>
  kind === 'waiting' && mayStall(workload, 'step');

async function prepare<Context>(workload: Workload, turn: TurnRecord, plans: TurnPlans<Context>): Promise<Result> {
  const { machine, scrub } = workload;
  const services = turn.restart.map(({ name }) => serviceIn(plans.target, name));
  const stop = await askToSpare(machine, services);
  if (stop)
    return mayStall(workload, 'spare') ? { kind: 'later', stop } : { kind: 'timed out', reason: scrub(stop.message) };
  const result = await runNextStep(turn, plans, 'turn-start');
  if (!result) return { kind: 'prepared', baseline: await takeBaseline(machine, plans.target) };
  if (result.kind !== 'later' || mayWaitForStep(workload, result.stop)) return result;
  return { kind: result.stop.kind === 'waiting' ? 'timed out' : 'failed', reason: scrub(result.stop.message) };
}

async function writeFiles(workload: Workload, turn: TurnRecord): Promise<void> {
  for (const name of turn.stop) await workload.stop(name);
  await workload.write(turn.writes);
}

const isFailedDownload = (error: unknown, turn: TurnRecord): error is MachineError =>
  error instanceof MachineError && !isDiskFull(error) && fetchesVersion(turn.writes);

async function write<Context>(workload: Workload, turn: TurnRecord, plans: TurnPlans<Context>): Promise<Result> {
  const before = workload.journal.draft();
  try {
    await writeFiles(workload, turn);
  } catch (error) {
    if (!isFailedDownload(error, turn) || (await hasLeftTraces(workload.machine, turn))) throw error;
    workload.journal.nothingWritten(before);
    workload.log(`nothing was written: ${error.message}`, 'WARNING');
    return { kind: 'failed', reason: workload.scrub(error.message) };
  }
  for (const step of plans.target.steps?.filter(({ when }) => when === 'turn-write') ?? []) {
    const stop = await runStep(step, plans.context);
    if (stop)
      return mayWaitForStep(workload, stop) ? { kind: 'later', stop } : { kind: 'roll back', reason: stop.message };
  }
  return { kind: 'written' };
}

/** An `undo` that keeps failing is given up, since the old files may be enough to bring the services back. */
async function writeBack<Context>(workload: Workload, turn: TurnRecord, plans: TurnPlans<Context>): Promise<Result> {
  for (const step of plans.target.steps?.toReversed() ?? []) {
    const stop = step.undo && (await runStep({ ...step, run: step.undo }, plans.context));
    if (!stop) continue;
    if (mayStall(workload, 'undo')) return { kind: 'later', stop };
    workload.log(`cannot undo ${step.name}: ${stop.message}`, 'WARNING');
  }
  await writeFiles(workload, turn);
  return { kind: 'written' };
}

async function advance<Context>(workload: Workload, turn: TurnRecord, plans: TurnPlans<Context>): Promise<Result> {
  switch (turnStateOf(turn)) {
    case 'preparing':
      return prepare(workload, turn, plans);
    case 'writing':
      return write(workload, turn, plans);
    case 'restarting':
      return awaitPlan(workload, turn, plans.target) ?? restartNext(workload, turn, plans.target);
    case 'soaking':
      return awaitPlan(workload, turn, plans.target) ?? soak(workload, turn, plans.target);
    case 'rolling back files':
      return writeBack(workload, turn, plans);
    case 'rolling back services':
      return restartNext(workload, turn, plans.lastGood);
    case 'finishing':
      return (await runNextStep(turn, plans, 'turn-end')) ?? { kind: 'end' };
  }
}

/**
 * Whether an error of the machine fails the turn. If it does not, the unit blocks and tries again later.
 * A full disk never fails a turn, because it would stop the rollback too.
 */
function isReasonToRollBack(error: unknown, turn: TurnRecord, workload: Workload): error is MachineError {
  const state = turnStateOf(turn);
  if (!(error instanceof MachineError) || isDiskFull(error) || state === 'preparing' || state === 'finishing')
    return false;
  return (!isRollingBack(state) && fetchesVersion(turn.writes)) || !mayStall(workload, 'machine');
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
      if (!isReasonToRollBack(error, turn, workload)) throw error;
      return { kind: 'roll back', reason: error.message };
    });
    if (result.kind === 'later') return result.stop;
    if (result.kind === 'roll back') rollBack(workload, turn, plans.lastGood, result);
    else if (result.kind === 'end') journal.turnEnded(retry, machine.monotonic());
    else journal.turnMoved(result);
  }
  return undefined;
}
