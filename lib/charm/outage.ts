// For how long the unit has been down. Starting a dead service begins a new watch, so the journal cannot tell.
import { msSince } from '../plan/machine.js';
import type { Session } from './session.js';

/** Longer than any start or reboot takes. */
const LONG_DOWN_MS = 5 * 60_000;

/** Whether services have stayed down for minutes. One that recovers may bring others back, so the count starts anew. */
export function isLongDown({ workload: { journal }, store: { framework }, machine }: Session): boolean {
  const down = journal.turn ? [] : journal.servicesDown();
  const stayed = framework.outage?.services.filter((name) => down.includes(name)) ?? [];
  if (down.length === 0) framework.outage = undefined;
  else if (stayed.length !== framework.outage?.services.length)
    framework.outage = { since: machine.monotonic(), services: stayed.length > 0 ? stayed : down };
  return framework.outage !== undefined && msSince(machine, framework.outage.since) > LONG_DOWN_MS;
}
