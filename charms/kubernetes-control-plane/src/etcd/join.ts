// Each unit joins etcd by itself as a learner, and is promoted to a voter once it has caught up. etcd admits one
// learner at a time.
// https://etcd.io/docs/v3.5/learning/design-learner/
import { waiting, keepTrying, type Stop } from 'charmkit';
import { ETCD_DATA } from '../../../shared/kubernetes/components/etcd.js';
import { initialCluster, memberName, peerUrl } from '../../../shared/kubernetes/etcd.js';
import type { StepContext } from '../types.js';
import { etcdOf, type EtcdAccess } from './client.js';
import { ownMemberRecord } from './own-member.js';

/** etcd takes a new member only 5 s after the last one connected. */
const RETRY_FOR_SECONDS = 10;

/**
 * The leader names itself as the unit that starts etcd. A later leader replaces that choice only when no unit is left
 * that could hold the data.
 */
export async function chooseFounder(context: StepContext, { unit, peers }: EtcdAccess): Promise<Stop | void> {
  const founder = context.appState.etcdFounder;
  if (founder !== undefined) {
    const others = Object.keys(context.goalState().units).filter((name) => name !== unit);
    const mayHoldData = (name: string): boolean =>
      name === founder || (peers.find((peer) => peer.unit === name)?.voter ?? true);
    if (others.some(mayHoldData)) return waiting(`waiting for ${founder} to start etcd`, 10);
  }
  context.setAppState({ etcdFounder: unit });
}

export async function joinEtcd(
  context: StepContext,
  access: EtcdAccess,
  role: 'founder' | 'learner',
): Promise<Stop | void> {
  const { machine } = context;
  const founder = role === 'founder';
  const own = { name: memberName(access.unit), url: peerUrl(access.address) };
  if (founder)
    return ownMemberRecord.write(machine, { initialCluster: `${own.name}=${own.url}`, founder, voter: false });

  const etcd = etcdOf(machine, access, 'last');
  return keepTrying(context, RETRY_FOR_SECONDS, async () => {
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
    ownMemberRecord.write(machine, { initialCluster: initialCluster(members.value, own), founder, voter: false });
    return undefined;
  });
}

export function becomeVoter(context: StepContext, access: EtcdAccess): Promise<Stop | void> {
  const { machine } = context;
  const etcd = etcdOf(machine, access, 'last');
  const [name, url] = [memberName(access.unit), peerUrl(access.address)];
  return keepTrying(context, RETRY_FOR_SECONDS, async () => {
    const members = await etcd.list();
    const own = members.value?.find((member) => member.name === name || member.peerURLs.includes(url));
    if (!own) return `waiting for a vote in etcd: ${members.problem ?? 'this unit is not a member'}`;
    const moved = own.peerURLs.includes(url) ? undefined : await etcd.move(own, url);
    const problem = moved?.problem ?? (own.isLearner ? (await etcd.promote(own)).problem : undefined);
    if (problem !== undefined) return `waiting for a vote in etcd: ${problem}`;
    const ownMember = ownMemberRecord.read(machine);
    if (ownMember && !ownMember.voter) ownMemberRecord.write(machine, { ...ownMember, voter: true });
    return undefined;
  });
}
