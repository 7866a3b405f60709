import type { Delta, PlannedService } from './delta.js';
import type { Machine } from '../plan/machine.js';
import type { Workload } from './workload.js';

/** A refusal may have had a passing cause, so it is not kept for long. */
export const RECHECK_SECONDS = 300;
const CHECKS_KEPT = 4;

export async function firstRefusal(machine: Machine, services: readonly PlannedService[]): Promise<string | undefined> {
  for (const service of services) {
    const refusal = await service.check?.(machine);
    if (refusal !== undefined) return refusal;
  }
  return undefined;
}

/** Tries what a turn would restart, once for each content. */
export async function checkDelta(workload: Workload, delta: Delta): Promise<string | undefined> {
  const { journal, machine } = workload;
  const { content } = delta;
  if (!delta.restart.some(({ check }) => check)) return undefined;
  const known = journal.checks.find((check) => check.content === content);
  if (known && (known.refusal === undefined || machine.now() - known.at < RECHECK_SECONDS * 1000)) return known.refusal;

  const refusal = await firstRefusal(machine, delta.restart);
  const others = journal.checks.filter((check) => check !== known);
  journal.checks = [{ content, at: machine.now(), refusal }, ...others].slice(0, CHECKS_KEPT);
  return refusal;
}
