// What a turn does when a service fails in it.
import type { ManagedMachine } from '../plan/machine.js';
import type { AnyPlan } from '../plan/plan.js';
import type { FailedInputs, TurnRecord } from './journal-format.js';
import { digestOf, kindOf, readResource, type Changes } from './resources.js';
import { isRollingBack, turnStateOf, type TurnFailure, type WayBack } from './turn-state.js';
import type { Workload } from './workload.js';

function sameContent(a: Changes, b: Changes): boolean {
  const content = (to: Changes[string] | undefined): string | undefined => (to ? digestOf(to) : undefined);
  return Object.keys(b).every((key) => content(a[key]) === content(b[key]));
}

/** Whether a turn whose write has failed may have changed the machine. A download that fails usually has not. */
export async function hasLeftTraces(machine: ManagedMachine, turn: TurnRecord): Promise<boolean> {
  if (turn.rewritten || turn.stop.length > 0) return true;
  const found: Changes = {};
  for (const key of Object.keys(turn.writes)) {
    // These cannot be read back.
    if (kindOf(key) === 'program' || kindOf(key) === 'user') return true;
    found[key] = (await readResource(machine, key, turn.backup[key])) ?? null;
  }
  return !sameContent(found, turn.backup);
}

/**
 * The first way back is the last good settings with today's facts, since an old credential may be revoked.
 * If those fail too, or are what failed, it is the very files from before.
 */
function writesBack(workload: Workload, turn: TurnRecord, lastGood: AnyPlan): Changes | undefined {
  if (isRollingBack(turnStateOf(turn))) return sameContent(turn.writes, turn.backup) ? undefined : turn.backup;
  const resources = workload.resources(lastGood);
  // A plan may name no version of a package, so only the backup knows the one that ran.
  const planned = (key: string): Changes[string] | undefined =>
    kindOf(key) === 'package' ? undefined : resources[key];
  const rendered = Object.fromEntries(Object.entries(turn.backup).map(([key, was]) => [key, planned(key) ?? was]));
  return sameContent(turn.writes, rendered) ? turn.backup : rendered;
}

function wayBack(workload: Workload, turn: TurnRecord, lastGood: AnyPlan): WayBack | undefined {
  const writes = writesBack(workload, turn, lastGood);
  if (!writes) return undefined;
  const lastGoodInputs = new Map(workload.delta(lastGood).services.map(({ name, inputs }) => [name, inputs]));
  const isInService = (name: string): boolean => workload.journal.isInService(name);
  return {
    writes,
    stop: turn.restart.map(({ name }) => name).filter((name) => !isInService(name)),
    restart: turn.restart
      .filter(({ name }) => isInService(name))
      .map((service) => ({ ...service, inputs: lastGoodInputs.get(service.name) ?? service.inputs })),
  };
}

function failedInputsOf({ journal }: Workload, turn: TurnRecord): FailedInputs | undefined {
  if (!['restarting', 'soaking'].includes(turnStateOf(turn))) return undefined;
  const inputs = turn.restart.slice(0, turn.restarted + 1).flatMap((service) => service.inputs);
  return Object.fromEntries(inputs.map((key) => [key, journal.record.resources[key]?.digest]));
}

/**
 * Starts the rollback, or its second try.
 * A service that fails with no way back left stays unhealthy, which stops other units' turns.
 */
export function rollBack(
  workload: Workload,
  turn: TurnRecord,
  lastGood: AnyPlan,
  { reason, otherFault }: TurnFailure,
): void {
  const back = wayBack(workload, turn, lastGood);
  workload.log(back ? `rolling back: ${reason}` : `the last good config does not run either: ${reason}`, 'WARNING');
  const failedInputs = failedInputsOf(workload, turn);
  // If the very files from before do not run either, the change was not the cause.
  const inconclusive = otherFault || !back || !!turn.downBefore?.length || undefined;
  workload.journal.turnMoved({
    kind: 'failed',
    reason: workload.scrub(reason),
    inconclusive,
    failedInputs,
    wayBack: back,
  });
}

/** Call it after stopping a service outside the open turn, which would else wait for that service or start it again. */
export function giveUpService(workload: Workload, name: string, lastGood: AnyPlan, reason: string): void {
  const { journal } = workload;
  const { turn } = journal;
  if (!turn?.restart.some((each) => each.name === name)) return;
  const state = turnStateOf(turn);
  if (state === 'preparing') journal.turnMoved({ kind: 'failed', reason, inconclusive: true });
  else if (isRollingBack(state)) {
    const restart = turn.restart.filter((each) => each.name !== name);
    journal.turnMoved({ kind: 'failed', reason, wayBack: { writes: turn.writes, stop: turn.stop, restart } });
  } else if (state !== 'finishing') rollBack(workload, turn, lastGood, { reason, otherFault: true });
}
