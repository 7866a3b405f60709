import type { Machine } from '../plan/machine.js';
import type { Delta, PlannedService } from './delta.js';
import type { Workload } from './workload.js';

/** A refusal may have had a passing cause, so it is not kept for long. */
export const RECHECK_SECONDS = 300;

export async function firstRefusal(machine: Machine, services: readonly PlannedService[]): Promise<string | undefined> {
  for (const service of services) {
    const refusal = await service.check?.(machine);
    if (refusal !== undefined) return refusal;
  }
  return undefined;
}

/** Runs the checks of the services that a turn would restart, once for each content. */
export async function checkDelta(workload: Workload, { content, restart }: Delta): Promise<string | undefined> {
  const { journal, machine } = workload;
  if (!restart.some(({ check }) => check)) return undefined;
  const known = journal.record.checks.find((check) => check.content === content);
  if (known && (known.refusal === undefined || machine.now() - known.at < RECHECK_SECONDS * 1000)) return known.refusal;

  const refusal = await firstRefusal(machine, restart);
  journal.checked({ content, at: machine.now(), refusal });
  return refusal;
}
