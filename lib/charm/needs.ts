import { retryCommand } from '../rollout/protocol.js';
import { checkDelta, RECHECK_SECONDS } from '../workload/check.js';
import type { Delta } from '../workload/delta.js';
import { digest } from '../plan/digest.js';
import { servicesDown, type StoredSettings } from '../workload/journal.js';
import { blocked, waiting, type Stop } from '../plan/outcome.js';
import type { Steps } from '../workload/steps.js';
import type { Declaration, EffectContext, Step } from './definition.js';
import type { Session } from './session.js';
import { BROKEN_PLAN, type AnyPlan, type Survey } from './survey.js';

export type AnySteps = Steps<EffectContext<Declaration>>;

export interface TurnRequest {
  id: string;
  delta: Delta;
  settings?: StoredSettings;
}

/** The turns that a unit needs, and what keeps it from asking for one. */
export interface Needs {
  change?: TurnRequest;
  repair?: TurnRequest;
  failedRepair?: { id: string; reason: string };
  stops: Stop[];
}

export const aheadSteps = (plan: AnyPlan | undefined): Step<Declaration>[] =>
  plan?.steps?.filter(({ when }) => when === 'ahead') ?? [];

/** The settings to move to, if they are not the applied ones. */
export function pendingChange(session: Session, { target }: Survey): StoredSettings | undefined {
  return target?.id === session.applied()?.id ? undefined : target;
}

/** Why a change cannot be weighed yet: its plan lacks something that the running one has. */
export function postponement(plan: AnyPlan, delta: Delta, steps: AnySteps): Stop[] {
  if (plan.waiting?.includes(BROKEN_PLAN)) return (plan.blocked ?? []).map((message) => blocked(message));
  const [step] = steps.unfinished(aheadSteps(plan));
  if (step) return [...steps.stops(aheadSteps(plan)), waiting(`waiting to run ${step.name}`)];
  return delta.held.length > 0 ? (plan.waiting ?? []).map((message) => waiting(message)) : [];
}

function rolledBack({ hook, workload }: Session, reason: string, remedy: string): Stop {
  const retry = retryCommand(hook.unit);
  const [down] = servicesDown(workload.journal);
  const advice =
    down === undefined
      ? `${remedy}, or try again with: ${retry}`
      : `${down} is down on the last good config too; repair it and retry, or go on without it: ${retry} skip=${hook.unit}`;
  return blocked(`rolled back: ${reason}; ${advice}`);
}

export async function needsOf(session: Session, world: Survey, steps: AnySteps): Promise<Needs> {
  const { workload } = session;
  const { failures, turn, restartsSeen } = workload.journal;
  const needs: Needs = { stops: [] };
  const applied = session.applied();
  if (!applied || turn) return needs;

  async function checked(request: TurnRequest): Promise<TurnRequest | undefined> {
    const refusal = await checkDelta(workload, request.delta);
    if (refusal !== undefined) needs.stops.push(blocked(refusal, RECHECK_SECONDS));
    return refusal === undefined ? request : undefined;
  }

  const settings = pendingChange(session, world);
  if (settings && failures.change?.of === settings.id) {
    needs.stops.push(rolledBack(session, failures.change.reason, 'correct or revert the setting'));
  } else if (settings) {
    const plan = world.planFor(settings);
    const delta = workload.delta(plan);
    needs.stops.push(...postponement(plan, delta, steps));
    if (needs.stops.length === 0) needs.change = await checked({ id: settings.id, delta, settings });
  }

  const plan = world.planFor(applied);
  const delta = workload.delta(plan);
  // The same on every unit that repairs the same things, whatever its own addresses and keys.
  const id = delta.needsTurn ? digest([applied.id, restartsSeen, Object.keys(delta.changes).sort()]) : '';
  if (delta.needsTurn && plan.inherit?.hold !== undefined) {
    if (!settings) needs.stops.push(blocked(plan.inherit.hold));
  } else if (delta.needsTurn && failures.repair?.of === delta.content) {
    needs.failedRepair = { id, reason: failures.repair.reason };
    needs.stops.push(rolledBack(session, failures.repair.reason, 'put the cause right'));
  } else if (delta.needsTurn) {
    needs.repair = await checked({ id, delta });
  }
  return needs;
}
