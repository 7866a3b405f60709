// When a unit forgets that a change or a repair failed on it.
// A failure is inconclusive, and so is tried again, in these cases:
// - A service was down when the turn began.
// - The failed service needs another one that is down, and that the turn did not touch or that was stopped later.
// - A comparison finds harm while a service that the turn did not touch is down.
// - The files from before do not run either.
// - A copy cannot be spared for three minutes, in the middle of the turn.
// - The plan lacks a restarted service or a comparison for ten minutes, so that nothing can judge the change.
// A turn that timed out before it wrote anything can have done no damage, so it is tried again without end.
import { msSince } from '../plan/machine.js';
import type { AnyPlan } from '../plan/plan.js';
import type { FailedInputs, Failure } from '../workload/journal-format.js';
import type { Journal } from '../workload/journal.js';
import { digestOf } from '../workload/resources.js';
import type { Workload } from '../workload/workload.js';
import type { Intent } from './participant.js';

/** A bad change can do damage that outlasts its rollback and so looks like another fault. It must not be tried for ever. */
const MAX_RETRIES = 3;

/** What a failed change did must wear off first, or the next baseline would excuse it. */
const RETRY_AFTER_SECONDS = 45;
/** A turn that keeps timing out holds up other turns, so its tries grow rarer. */
const LONGEST_PAUSE_SECONDS = 20 * 60;

/** Tries after a time-out are counted apart, so that a long wait does not use up the others. */
function retriesOf({ record: { retried } }: Journal, { of }: Failure): { times: number; timeOuts: number } {
  const { times = 0, timeOuts = 0 } = retried?.of === of ? retried : {};
  return { times, timeOuts };
}

/** Whether the unit will try again by itself. */
export const willRetry = (journal: Journal, failure: Failure): boolean =>
  !!failure.timedOut || (!!failure.inconclusive && retriesOf(journal, failure).times < MAX_RETRIES);

/** A turn that wrote nothing has no bearing on a service that is down, and may be its cure. */
export const retryAwaits = (journal: Journal, failure: Failure): string | undefined =>
  failure.timedOut ? undefined : journal.servicesDown()[0];

export function secondsUntilRetry({ journal, machine }: Workload, failure: Failure): number {
  const growth = failure.timedOut ? 2 ** retriesOf(journal, failure).timeOuts : 1;
  return Math.min(RETRY_AFTER_SECONDS * growth, LONGEST_PAUSE_SECONDS) - msSince(machine, failure.at ?? 0) / 1000;
}

function isRetryDue(workload: Workload, failure: Failure): boolean {
  const { journal } = workload;
  const isReady = !journal.turn && retryAwaits(journal, failure) === undefined;
  return willRetry(journal, failure) && isReady && secondsUntilRetry(workload, failure) <= 0;
}

/** Whether the plan would give the services the very inputs that they failed on, and no others. */
function repeats(workload: Workload, plan: AnyPlan, failed: FailedInputs = {}): boolean {
  const resources = workload.resources(plan);
  const { changes, restart } = workload.delta(plan);
  const involved = restart.filter(({ inputs }) => inputs.some((key) => key in failed));
  const keys = [...Object.keys(failed), ...involved.flatMap(({ inputs }) => inputs)];
  const isSame = (key: string): boolean => !!resources[key] && digestOf(resources[key]) === failed[key];
  return keys.some((key) => key in changes) && keys.every(isSame);
}

/**
 * A failure is forgotten when the operator asks for something else, or for a retry. It stands if only another
 * application's part of the settings has moved, such as a password, and the failed service would be given the same.
 * `config` is a digest of the application's own config.
 */
export function reviewFailures(workload: Workload, { target, planFor }: Intent, retry: string, config: string): void {
  const { journal } = workload;
  for (const kind of ['change', 'repair'] as const) {
    const failure = journal.record.failures[kind];
    if (!failure) continue;
    if (failure.retry !== retry) journal.failureRetried(kind, undefined);
    else if (isRetryDue(workload, failure)) {
      workload.log('trying again, since the change may not be why the last turn failed');
      const retries = retriesOf(journal, failure);
      retries[failure.timedOut ? 'timeOuts' : 'times'] += 1;
      journal.failureRetried(kind, { of: failure.of, ...retries });
    }
  }
  const { change } = journal.record.failures;
  if (!change || !target) return;
  const stands =
    change.of === target.id || (change.config === config && repeats(workload, planFor(target), change.suspects));
  journal.failureRevised('change', stands ? { ...change, of: target.id, config } : undefined);
}
