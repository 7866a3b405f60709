import { MachineError, msSince, type Machine } from '../plan/machine.js';
import type { Delta, PlannedService } from './delta.js';
import type { Workload } from './workload.js';

/** A refusal may have had a passing cause, so it is not kept for long. */
export const RECHECK_SECONDS = 300;

/** A check may need the disk, to write what it tries. */
async function refusalOf(machine: Machine, { name, check }: PlannedService): Promise<string | undefined> {
  try {
    return await check?.(machine);
  } catch (error) {
    if (!(error instanceof MachineError)) throw error;
    return `cannot check ${name}: ${error.message}; trying again every ${RECHECK_SECONDS / 60} minutes`;
  }
}

export async function firstRefusal(machine: Machine, services: readonly PlannedService[]): Promise<string | undefined> {
  for (const service of services) {
    const refusal = await refusalOf(machine, service);
    if (refusal !== undefined) return refusal;
  }
  return undefined;
}

/** Runs the checks of the services that a turn would restart, once for each content. */
export async function checkDelta(workload: Workload, { content, restart }: Delta): Promise<string | undefined> {
  const { journal, machine } = workload;
  if (!restart.some(({ check }) => check)) return undefined;
  const known = journal.record.checks.find((check) => check.content === content);
  if (known && (known.refusal === undefined || msSince(machine, known.at) < RECHECK_SECONDS * 1000))
    return known.refusal;

  const refusal = await firstRefusal(machine, restart);
  journal.checked({ content, at: machine.monotonic(), refusal });
  return refusal;
}
