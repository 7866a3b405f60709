// Each unit joins by itself, as a learner, and asks for a vote once it has caught up. etcd admits one learner at a time.
import { waiting, keepTrying, type Stop } from 'charmkit';
import { ETCD_DATA } from '../../../shared/kubernetes/components/etcd.js';
import { initialCluster, memberName, peerUrl } from '../../../shared/kubernetes/etcd.js';
import type { StepContext } from '../types.js';
import { etcdOf, type Membership } from './client.js';
import { seatRecord } from './seat.js';

/** etcd takes a new member only 5 s after the last one connected. */
const PATIENCE_SECONDS = 10;

/** The leader founds the cluster. Another takes its place only when no unit is left that could hold the data. */
export async function chooseFounder(context: StepContext, { unit, peers }: Membership): Promise<Stop | void> {
  const founder = context.appState.etcdFounder;
  if (founder !== undefined) {
    const others = Object.keys(context.goalState().units).filter((name) => name !== unit);
    const mayHoldData = (name: string): boolean =>
      name === founder || (peers.find((peer) => peer.unit === name)?.voter ?? true);
    if (others.some(mayHoldData)) return waiting(`waiting for ${founder} to start etcd`, 10);
  }
  context.setAppState({ etcdFounder: unit });
}

export async function takeSeat(context: StepContext, membership: Membership, founder: boolean): Promise<Stop | void> {
  const { machine } = context;
  const own = { name: memberName(membership.unit), url: peerUrl(membership.address) };
  if (founder) return seatRecord.write(machine, { initialCluster: `${own.name}=${own.url}`, founder, voter: false });

  const etcd = etcdOf(machine, membership, 'last');
  return keepTrying(context, PATIENCE_SECONDS, async () => {
    let members = await etcd.list();
    const listed = members.value?.find(({ peerURLs }) => peerURLs.includes(own.url));
    if (listed?.name && listed.name !== own.name)
      return `waiting for ${listed.name}, which had this address, to leave etcd`;
    if (members.value && !listed) {
      // Data from an earlier try belongs to a member that etcd no longer knows.
      machine.remove(ETCD_DATA);
      members = await etcd.addLearner(own.url);
    }
    if (!members.value) return `waiting to join etcd: ${members.problem}`;
    seatRecord.write(machine, { initialCluster: initialCluster(members.value, own), founder, voter: false });
    return undefined;
  });
}

export function gainVote(context: StepContext, membership: Membership): Promise<Stop | void> {
  const { machine } = context;
  const etcd = etcdOf(machine, membership, 'last');
  const [name, url] = [memberName(membership.unit), peerUrl(membership.address)];
  return keepTrying(context, PATIENCE_SECONDS, async () => {
    const members = await etcd.list();
    const own = members.value?.find((member) => member.name === name || member.peerURLs.includes(url));
    if (!own) return `waiting for a vote in etcd: ${members.problem ?? 'this unit is not a member'}`;
    const moved = own.peerURLs.includes(url) ? undefined : await etcd.move(own, url);
    const problem = moved?.problem ?? (own.isLearner ? (await etcd.promote(own)).problem : undefined);
    if (problem !== undefined) return `waiting for a vote in etcd: ${problem}`;
    const seat = seatRecord.read(machine);
    if (seat && !seat.voter) seatRecord.write(machine, { ...seat, voter: true });
    return undefined;
  });
}
