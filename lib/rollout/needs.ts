// Which turns a unit needs: a change, which brings new settings, or a repair, which keeps the applied ones.
import { digest } from '../plan/digest.js';
import { blocked, waiting, type Stop } from '../plan/outcome.js';
import { freezeOf, isBroken, type AnyPlan, type StepPlan, type UnitPlan } from '../plan/plan.js';
import { checkDelta, RECHECK_SECONDS } from '../workload/check.js';
import type { Delta } from '../workload/delta.js';
import type { Failure, StoredSettings } from '../workload/journal-format.js';
import type { StepProgress } from '../workload/steps.js';
import type { Workload } from '../workload/workload.js';
import type { Intent } from './participant.js';
import { retryCommand } from './protocol.js';
import { askToSpare } from '../workload/spare.js';
import { retryAwaits, secondsUntilRetry, willRetry } from './failures.js';

export interface TurnRequest {
  id: string;
  delta: Delta;
  settings?: StoredSettings;
}

/** The turns that a unit asks for, and what keeps it from asking. */
export interface Needs {
  change?: TurnRequest;
  repair?: TurnRequest;
  failedRepair?: { id: string; reason: string };
  stops: Stop[];
}

export interface Situation {
  unit: string;
  workload: Workload;
  intent: Intent;
  steps: StepProgress;
}

export const aheadSteps = <Context>(plan: UnitPlan<Context> | undefined): StepPlan<Context>[] =>
  plan?.steps?.filter(({ when }) => when === 'ahead') ?? [];

/** The settings to move to, if they are not the applied ones. */
export function pendingChange({ journal }: Workload, { target }: Intent): StoredSettings | undefined {
  return target?.id === journal.record.applied?.id ? undefined : target;
}

/** Why a change cannot be weighed yet: its plan lacks something that the running one has. */
function postponement(plan: AnyPlan, delta: Delta, steps: StepProgress): Stop[] {
  if (isBroken(plan)) return (plan.blocked ?? []).map((message) => blocked(message));
  const [step] = steps.unfinished(aheadSteps(plan));
  if (step) return [...steps.stops(aheadSteps(plan)), waiting(`waiting to run ${step.name}`)];
  return delta.omitted.length > 0 ? (plan.waiting ?? []).map((message) => waiting(message)) : [];
}

/** Settings that would disturb nothing are applied at once, with no turn. */
export function canApplyAtOnce(
  { workload, intent, steps }: Situation,
  change: StoredSettings,
  paused: boolean,
): boolean {
  const { journal } = workload;
  const plan = intent.planFor(change);
  const isRunning = journal.record.installed || journal.services().some((name) => journal.isInService(name));
  if (!isRunning || freezeOf(plan) !== undefined) return true;
  if (paused || journal.record.failures.change?.of === change.id) return false;
  const delta = workload.delta(plan);
  return !delta.needsTurn && postponement(plan, delta, steps).length === 0;
}

function rolledBack({ unit, workload }: Situation, failure: Failure, remedy: string): Stop {
  const retry = retryCommand(unit);
  const down = retryAwaits(workload.journal, failure);
  const isRetried = willRetry(workload.journal, failure);
  if (isRetried && down === undefined) {
    const why = failure.timedOut ? 'nothing was written' : 'another fault was present';
    const seconds = Math.max(1, Math.ceil(secondsUntilRetry(workload, failure)));
    return blocked(`rolled back: ${failure.reason}; ${why}, so it is tried again`, seconds);
  }
  const next = isRetried ? 'it is tried again once that is repaired' : 'repair it and retry';
  const advice =
    down === undefined
      ? `${remedy}, or try again with: ${retry}`
      : `${down} is down on the last good config too; ${next}, or go on without it: ${retry} skip=${unit}`;
  return blocked(`rolled back: ${failure.reason}; ${advice}`);
}

async function checked(workload: Workload, kind: 'change' | 'repair', request: TurnRequest): Promise<Needs> {
  const refusal = await checkDelta(workload, request.delta);
  if (refusal !== undefined) return { stops: [blocked(refusal, RECHECK_SECONDS)] };
  const unspared = workload.journal.record.awaitsSpare && (await askToSpare(workload.machine, request.delta.restart));
  return unspared ? { stops: [unspared] } : { [kind]: request, stops: [] };
}

async function changeNeeded(situation: Situation, settings: StoredSettings): Promise<Needs> {
  const { workload, intent, steps } = situation;
  const failure = workload.journal.record.failures.change;
  if (failure?.of === settings.id) return { stops: [rolledBack(situation, failure, 'correct or revert the setting')] };
  const plan = intent.planFor(settings);
  const delta = workload.delta(plan);
  const stops = postponement(plan, delta, steps);
  return stops.length > 0 ? { stops } : checked(workload, 'change', { id: settings.id, delta, settings });
}

async function repairNeeded(situation: Situation, applied: StoredSettings): Promise<Needs> {
  const { workload, intent } = situation;
  const { failures, restartsSeen } = workload.journal.record;
  const plan = intent.planFor(applied);
  const delta = workload.delta(plan);
  if (!delta.needsTurn) return { stops: [] };
  const freeze = freezeOf(plan);
  if (freeze !== undefined) return { stops: pendingChange(workload, intent) ? [] : [blocked(freeze)] };

  // The same on every unit that repairs the same things, whatever its own addresses and keys.
  const id = digest([applied.id, restartsSeen, Object.keys(delta.changes).sort()]);
  if (failures.repair?.of !== delta.content) return checked(workload, 'repair', { id, delta });
  const { reason } = failures.repair;
  return { failedRepair: { id, reason }, stops: [rolledBack(situation, failures.repair, 'put the cause right')] };
}

export async function needsOf(situation: Situation): Promise<Needs> {
  const { workload, intent } = situation;
  const { applied } = workload.journal.record;
  if (!applied || workload.journal.turn) return { stops: [] };
  const settings = pendingChange(workload, intent);
  const change = settings ? await changeNeeded(situation, settings) : { stops: [] };
  const repair = await repairNeeded(situation, applied);
  // The files may be those of a turn that was never judged. Going back first gives the change a fair trial.
  if (workload.journal.record.rebuild?.midTurn && repair.repair) return repair;
  return { ...change, ...repair, stops: [...change.stops, ...repair.stops] };
}
