import type { Machine } from '../plan/machine.js';
import { waiting, type Stop } from '../plan/outcome.js';
import type { ServicePlan } from '../plan/plan.js';
import { isServing } from './health.js';

const RECHECK_SECONDS = 10;

/** Says why one of these services must not be restarted at this moment. */
export async function askToSpare(machine: Machine, services: readonly ServicePlan[]): Promise<Stop | undefined> {
  for (const service of services) {
    const reason = await service.spare?.(machine);
    if (reason !== undefined && (await isServing(machine, service)))
      return waiting(`${service.name} cannot be restarted now: ${reason}`, RECHECK_SECONDS);
  }
  return undefined;
}
