import { digest } from '../plan/digest.js';
import type { Suspects } from '../workload/journal.js';
import { digestOf } from '../workload/resources.js';
import type { Session } from './session.js';
import type { AnyPlan, Survey } from './survey.js';

/** Whether the plan would give the services the very inputs that they failed on, and no others. */
function repeats({ workload }: Session, plan: AnyPlan, suspects: Suspects = {}): boolean {
  const resources = workload.resources(plan);
  const { changes, restart } = workload.delta(plan);
  const involved = restart.filter(({ inputs }) => inputs.some((key) => key in suspects));
  const keys = [...Object.keys(suspects), ...involved.flatMap(({ inputs }) => inputs)];
  const isSame = (key: string): boolean => !!resources[key] && digestOf(resources[key]) === suspects[key];
  return keys.some((key) => key in changes) && keys.every(isSame);
}

/**
 * A failure is forgotten when the operator asks for something else, or for a retry. It stands if only another
 * application's part of the settings has moved, such as a password, and the failed service would be given the same.
 */
export function reviewFailures(session: Session, { target, planFor }: Survey, retry: string): void {
  const { failures } = session.workload.journal;
  for (const kind of ['change', 'repair'] as const) {
    if (failures[kind] && failures[kind].retry !== retry) delete failures[kind];
  }
  const { change } = failures;
  if (!change || !target) return;
  const config = digest(session.rawConfig());
  const stands =
    change.of === target.id || (change.config === config && repeats(session, planFor(target), change.suspects));
  if (stands) Object.assign(change, { of: target.id, config });
  else delete failures.change;
}
