import { emptyLedger, KEYS, tokenOf, type Ledger } from '../rollout/protocol.js';
import { parseVersioned } from '../plan/versioned.js';
import type { Databags } from './databags.js';
import type { Session } from './session.js';

/** Where this unit's turns come from: the application that it follows, or else its own leader. */
export interface TurnSource {
  bags: Databags;
  following: boolean;
  /** As Juju has committed it, even on the leader that writes it. */
  ledger: Ledger;
  grant?: { token: string; id: string; cancelled: boolean; scarce?: string[] };
}

export const ledgerIn = (bag: Record<string, string>): Ledger =>
  parseVersioned<Ledger>(bag[KEYS.ledger], 'the rollout ledger', 1) ?? emptyLedger();

export function turnSourceOf(session: Session): TurnSource | undefined {
  const followed = session.bags(session.charm.rollout?.follows).find((bags) => KEYS.ledger in bags.app());
  const bags = followed ?? session.peer();
  if (!bags) return undefined;
  const ledger = ledgerIn(bags.app());
  const id = ledger.batch?.grants[session.hook.unit];
  const { cancelled = false, scarce } = ledger.batch ?? {};
  const grant = id === undefined ? undefined : { token: tokenOf(bags.id, ledger), id, cancelled, scarce };
  return { bags, following: followed !== undefined, ledger, grant };
}
