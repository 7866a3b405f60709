// Every voter keeps etcd's members in step with Juju's units. It is not the leader's job, since a leader that is being
// removed stays the leader, and runs no step, for as long as it waits to leave.
import { waiting, type Stop } from 'charmkit';
import { ETCD_DATA, ETCD_SERVICE, ownPeerUrl } from '../../../shared/kubernetes/components/etcd.js';
import { memberName, type Member } from '../../../shared/kubernetes/etcd.js';
import { otherPeerUrls, titleOf, unitOf, votersAmong } from './census.js';
import { fateOfOwnMember, findQuorum, type Quorum, type Site } from './client.js';
import { updateOwnMember } from './own-member.js';
import { restoreQuorum } from './recover.js';

/** Gives the members that remain, or etcd's refusal. */
export async function removeMembers(
  { context }: Site,
  { etcd, members }: Quorum,
  isUnwanted: (member: Member) => boolean,
): Promise<Member[] | string> {
  for (const member of members.filter(isUnwanted)) {
    const { problem } = await etcd.remove(member);
    if (problem !== undefined) return `waiting to take ${titleOf(member)} out of etcd: ${problem}`;
    context.log(`took ${titleOf(member)} out of etcd`);
  }
  return members.filter((member) => !isUnwanted(member));
}

/** Only for a unit that has seen a quorum which does not count on its data. */
export async function discardData({ context: { machine } }: Site): Promise<void> {
  if (machine.fileMode(ETCD_DATA) === undefined) return;
  await machine.stopService(ETCD_SERVICE);
  machine.remove(ETCD_DATA);
}

/** A unit removes its own member as it leaves. One that was removed with `--force` could not. */
export async function tendMembers(site: Site): Promise<Stop | void> {
  const { units, context } = site;
  const { machine, unit } = context;
  const isOwn = ({ name }: Member): boolean => name === memberName(unit.name);
  const others = otherPeerUrls(units, unit.name);
  const quorum = await findQuorum(site, [ownPeerUrl(machine) ?? [], others].flat());
  if ((await fateOfOwnMember(site)) || (quorum && !quorum.members.some(isOwn))) {
    context.log("this unit's etcd member cannot serve any more, so the unit joins again", 'WARNING');
    return updateOwnMember(machine, { founder: false, voter: false, rejoining: true });
  }
  if (!quorum) return restoreQuorum(site);
  updateOwnMember(machine, { noQuorumSince: undefined });

  const members = await removeMembers(site, quorum, (member) => !unitOf(member, units));
  if (typeof members === 'string') return waiting(members);
  const voters = votersAmong(members).filter((member) => !isOwn(member));
  updateOwnMember(machine, { otherVoters: voters.flatMap(({ peerURLs }) => peerURLs).sort() });
  // No hook tells if a unit that has departed is then removed with `--force`.
  const leaving = members.find((member) => unitOf(member, units)?.leaving);
  return leaving && waiting(`waiting for ${titleOf(leaving)} to leave etcd`);
}
