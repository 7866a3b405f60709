// A unit's side of a turn: finding its grant, and taking it or handing it back.
import { askToSpare } from '../workload/spare.js';
import { beginTurn } from '../workload/turn.js';
import type { Workload } from '../workload/workload.js';
import type { Needs, TurnRequest } from './needs.js';
import type { Bags, Participant } from './participant.js';
import { KEYS, tokenOf, type Ledger } from './protocol.js';
import { ledgerIn } from './wire.js';

export interface Grant {
  token: string;
  id: string;
  cancelled: boolean;
  /** No unit has passed a turn with this id yet. */
  isCanary: boolean;
  /** Present if the turn was given because this unit was down: the services that are down on other units. */
  downElsewhere?: string[];
  /** The turn was given because this unit had long been down. */
  longDown?: boolean;
  /** The `turnOrder` that the unit had when it was chosen. */
  order?: number;
}

/** Where this unit's turns come from: the application that it follows, or else its own leader. */
export interface TurnSource {
  bags: Bags;
  following: boolean;
  /** As Juju has committed it, even on the leader that writes it. */
  ledger: Ledger;
  grant?: Grant;
}

export function turnSourceOf(self: Participant): TurnSource | undefined {
  const followed = self.related('follows').find((bags) => KEYS.ledger in bags.app());
  const bags = followed ?? self.peer();
  if (!bags) return undefined;
  const ledger = ledgerIn(bags.app());
  const { grants = {}, cancelled = false, scarce: downElsewhere, longDown, order } = ledger.batch ?? {};
  const id = grants[self.name];
  const token = tokenOf(bags.id, ledger);
  const grant =
    id === undefined
      ? undefined
      : { token, id, cancelled, downElsewhere, longDown, order, isCanary: !ledger.proven.includes(id) };
  return { bags, following: followed !== undefined, ledger, grant };
}

export function unansweredGrant({ journal }: Workload, source: TurnSource | undefined): Grant | undefined {
  return source?.grant?.token === journal.record.lastTurn?.token ? undefined : source?.grant;
}

/** The turn was given because this unit was down. If it has recovered since, its restart could stop the last copy. */
function hasRecovered({ journal }: Workload, { delta }: TurnRequest, { downElsewhere }: Grant): boolean {
  if (!downElsewhere) return false;
  const down = journal.servicesDown();
  return down.length === 0 || delta.restart.some(({ name }) => downElsewhere.includes(name) && !down.includes(name));
}

/** How the unit stands as it answers. */
interface Answering {
  paused: boolean;
  soakSeconds: number;
  order: number;
  longDown: boolean;
}

/** Begins the turn, and gives what it is for. Hands it back if it is no longer the one to take. */
export async function answerGrant(
  workload: Workload,
  grant: Grant,
  { change, repair }: Needs,
  { paused, soakSeconds, order, longDown }: Answering,
): Promise<TurnRequest | undefined> {
  const { token, id } = grant;
  const request = [change, repair].find((each) => each?.id === id);
  // A replica may have become the primary since it asked.
  const comesLater = order > (grant.order ?? Infinity);
  const isRecovering = grant.longDown && !longDown;
  if (!request || grant.cancelled || paused || comesLater || isRecovering || hasRecovered(workload, request, grant)) {
    workload.journal.turnHandedBack(token, id, 'not wanted');
    return undefined;
  }
  const { delta, settings } = request;
  // The turn is handed back and not kept, because the unit whose copy is down may need a turn to recover.
  if (await askToSpare(workload.machine, delta.restart)) {
    workload.journal.turnHandedBack(token, id, 'not spared');
    return undefined;
  }
  const soaks = grant.isCanary && delta.restart.length > 0;
  await beginTurn(workload, delta, { token, id, settings, soakSeconds: soaks ? soakSeconds : undefined });
  return request;
}
