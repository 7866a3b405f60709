// The units that may have an etcd member. The peer relation does not tell: a unit departs from it as soon as it is told
// to go, while its member still runs, and a new unit never meets it.
import type { EffectContext } from 'charmkit';
import { memberName, peerUrl, type KnownMember } from '../../../shared/kubernetes/etcd.js';
import type { ControlPlane } from '../declaration.js';
import { isLeaving } from '../leaving.js';
import { ownRestoreRecord } from '../restore/state.js';

export interface Unit {
  name: string;
  /** Undefined until the unit has published its address, and in the `stop` hook, which has no relation to read. */
  peerUrl?: string;
  leaving: boolean;
  mayHoldData: boolean;
}

/** Every unit that Juju has. */
export function takeCensus(context: EffectContext<ControlPlane>): Unit[] {
  const [relation] = context.relations.peer;
  const restored = ownRestoreRecord.read(context.machine)?.data;
  return Object.entries(context.goalState().units).map(([name, { status }]) => {
    const published = relation?.bagOf(name).data;
    // A unit that has not followed the last restore is in another cluster, which may even have a quorum.
    const bag = published && published['etcd-restore'] !== restored ? {} : published;
    return {
      name,
      peerUrl: bag?.address === undefined ? undefined : peerUrl(bag.address),
      leaving: isLeaving(status),
      mayHoldData: bag ? bag['etcd-voter'] === true : status === 'active',
    };
  });
}

/** A member that has not started has no name, only an address. */
export function unitOf(member: KnownMember, units: readonly Unit[]): Unit | undefined {
  return units.find(({ name, peerUrl }) =>
    member.name ? member.name === memberName(name) : peerUrl !== undefined && member.peerURLs.includes(peerUrl),
  );
}

export const titleOf = ({ name, peerURLs }: KnownMember): string => name || peerURLs.join();

export const votersAmong = <M extends KnownMember>(members: readonly M[]): M[] =>
  members.filter(({ isLearner }) => !isLearner);

/** Where the other units' members would listen, those that are known to have data first. */
export function otherPeerUrls(units: readonly Unit[], own: string): string[] {
  return units
    .filter(({ name }) => name !== own)
    .toSorted((a, b) => Number(b.mayHoldData) - Number(a.mayHoldData))
    .flatMap(({ peerUrl }) => peerUrl ?? []);
}
