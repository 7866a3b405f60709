// When a unit forgets that a change or a repair failed on it.
import type { AnyPlan } from '../plan/plan.js';
import type { FailedInputs } from '../workload/journal-format.js';
import { digestOf } from '../workload/resources.js';
import type { Workload } from '../workload/workload.js';
import type { Intent } from './participant.js';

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
    if (failure && failure.retry !== retry) journal.failureRevised(kind, undefined);
  }
  const { change } = journal.record.failures;
  if (!change || !target) return;
  const stands =
    change.of === target.id || (change.config === config && repeats(workload, planFor(target), change.suspects));
  journal.failureRevised('change', stands ? { ...change, of: target.id, config } : undefined);
}
