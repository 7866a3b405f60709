import { KEYS, type Controls, type Skips } from '../rollout/protocol.js';
import { mergeSkips } from '../rollout/skips.js';
import { parseVersioned } from '../plan/versioned.js';
import type { Databags } from './databags.js';
import type { Session } from './session.js';

/** What operators have asked for, on this application and on those that it follows or reports to. */
export interface Orders {
  /** The application on which the rollout was paused: another one before this one. */
  pausedBy?: string;
  retry: string;
  skip: Skips;
  /** By source, as in the journal. */
  restarts: Record<string, Record<string, number>>;
}

export function controlsIn(bags: Databags | undefined): Controls | undefined {
  return parseVersioned<Controls>(bags?.app()[KEYS.controls], 'the rollout controls', 1);
}

export const ownControls = (session: Session): Controls => controlsIn(session.peer()) ?? { version: 1 };

export function ordersOf(session: Session): Orders {
  const { follows, reportsTo } = session.charm.rollout ?? {};
  const peer = session.peer();
  const orders: Orders = { retry: '', skip: {}, restarts: {} };
  for (const bags of [...(peer ? [peer] : []), ...session.bags(follows), ...session.bags(reportsTo)]) {
    const controls = bags === peer ? ownControls(session) : controlsIn(bags);
    if (!controls) continue;
    if (controls.paused) orders.pausedBy = bags.application();
    if (controls.retries) orders.retry += `${bags.id}=${controls.retries} `;
    orders.skip = mergeSkips([orders.skip, controls.skip]);
    orders.restarts[bags.id] = controls.restarts ?? {};
  }
  return orders;
}

/** `kubelet` also names `snap.kubelet.daemon`. */
export const namesService = (name: string, service: string): boolean =>
  name === '*' ||
  service === name ||
  service.split('.').some((part) => part === name && part !== 'snap' && part !== 'daemon');

/** Marks the services of each `rollout-restart` that this unit has not seen. One from before it came does not count. */
export function noteRestarts({ workload }: Session, { restarts }: Orders): void {
  const { journal } = workload;
  for (const [source, counters] of Object.entries(restarts)) {
    const seen = journal.restartsSeen[source] ?? counters;
    const asked = Object.keys(counters).filter((name) => counters[name] !== seen[name]);
    for (const [service, record] of Object.entries(journal.services)) {
      if (record.established && asked.some((name) => namesService(name, service))) record.restartRequested = true;
    }
    journal.restartsSeen[source] = counters;
  }
}
