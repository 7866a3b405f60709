// What operators have asked for with `rollout-pause`, `rollout-retry` and `rollout-restart`.
import { digest } from '../plan/digest.js';
import type { RestartCounters } from '../workload/journal-format.js';
import type { Journal } from '../workload/journal.js';
import { namesService } from '../workload/ubuntu/rules.js';
import type { Participant } from './participant.js';
import type { Controls, Skips } from './protocol.js';
import { mergeSkips } from './skips.js';
import { controlsIn } from './wire.js';

/** The controls of this application and of those that it follows or reports to, taken together. */
export interface Orders {
  /** The application on which the rollout was paused. If it is paused on several, one that is not this one. */
  pausedBy?: string;
  /** Changes with each `rollout-retry`. */
  retry: string;
  skip: Skips;
  restarts: RestartCounters;
}

export const ownControls = (self: Participant): Controls => controlsIn(self.peer()?.app()) ?? { version: 1 };

export function ordersOf(self: Participant): Orders {
  const peer = self.peer();
  const orders: Orders = { retry: '', skip: {}, restarts: {} };
  for (const bags of [...(peer ? [peer] : []), ...self.related('follows'), ...self.related('reportsTo')]) {
    const controls = bags === peer ? ownControls(self) : controlsIn(bags.app());
    if (!controls) continue;
    if (controls.paused) orders.pausedBy = bags.application();
    if (controls.retries) orders.retry += `${bags.id}=${controls.retries} `;
    orders.skip = mergeSkips([orders.skip, controls.skip]);
    orders.restarts[bags.id] = controls.restarts ?? {};
  }
  return orders;
}

/** Marks the services of each `rollout-restart` that this unit has not seen. One from before it came does not count. */
export function noteRestarts(journal: Journal, { restarts }: Orders): void {
  const { restartsSeen } = journal.record;
  if (digest(restartsSeen) === digest({ ...restartsSeen, ...restarts })) return;
  const asked = Object.entries(restarts).flatMap(([source, counters]) =>
    Object.keys(counters).filter((name) => counters[name] !== (restartsSeen[source] ?? counters)[name]),
  );
  const isAsked = (service: string): boolean => asked.some((name) => namesService(name, service));
  const services = journal.services().filter((service) => journal.isInService(service) && isAsked(service));
  journal.restartsOrdered(restarts, services);
}
