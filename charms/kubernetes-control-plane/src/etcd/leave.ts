// For the `stop` hook. By then the unit has left its relations and cannot find the secret, so it goes by the goal state
// and by the files on its machine.
import { blocked, waiting, type Machine, type Stop } from 'charmkit';
import { serviceOf } from '../../../shared/kubernetes/components/component.js';
import { ETCD_SERVICE } from '../../../shared/kubernetes/components/etcd.js';
import { memberName, type Member } from '../../../shared/kubernetes/etcd.js';
import type { StepContext } from '../types.js';
import { titleOf, unitOf, votersAmong } from './census.js';
import { fateOfOwnMember, findQuorum, hasQuorum, ownPeer, siteOf, tlsOnMachine } from './client.js';
import type { Quorum, Site } from './client.js';
import { discardData, removeMembers } from './members.js';
import { ownMemberRecord } from './own-member.js';
import { restoreQuorum, votesIn } from './recover.js';

const API_SERVER = serviceOf('kube-apiserver');

/** Gives the reason why the units at these addresses cannot take over from this one yet. */
type HandOver = (successors: readonly string[]) => Promise<Stop | undefined>;

const hostOf = ({ peerURLs: [url = ''] }: Member): string => new URL(url).hostname.replace(/^\[|\]$/g, '');

/** A founder that has told nobody of its etcd has stored nothing in it, and the next leader starts another. */
async function isUnused(site: Site): Promise<boolean> {
  return !site.context.state.etcdAnnounced && (await ownPeer(site)?.revision()) === 1;
}

/** No pass runs on a unit that is leaving, so nothing else would start a service that has died. */
export async function startIfDead(machine: Machine, service: string): Promise<void> {
  const { running, starting } = await machine.serviceState(service);
  if (!running && !starting) await machine.restartService(service);
}

async function giveUpVote(site: Site, quorum: Quorum, own: Member, handOver: HandOver): Promise<Stop | undefined> {
  const { machine } = site.context;
  const members = await removeMembers(site, quorum, (member) => !!member.name && !unitOf(member, site.units));
  if (typeof members === 'string') return waiting(members);
  const others = votersAmong(members).filter((member) => member !== own);
  if (others.length === 0 && (await isUnused(site))) return undefined;

  const up: Member[] = [];
  for (const member of others) if (await hasQuorum(site, member.peerURLs[0] ?? '')) up.push(member);
  const successors = up.filter((member) => unitOf(member, site.units)?.leaving === false);
  const hasHeirs = site.units.some(({ leaving }) => !leaving);
  // Without heirs the members still leave one by one, so that the last has a quorum for a unit that is added late.
  if (hasHeirs ? successors.length === 0 : up.length === 0) return blocked("no unit that stays has etcd's data");
  if (up.length <= others.length / 2) {
    const down = others.filter((member) => !up.includes(member)).map(titleOf);
    return waiting(`etcd would lose its quorum while ${down.join(', ')} is down`);
  }
  const obstacle = hasHeirs ? await handOver(successors.map(hostOf)) : undefined;
  if (obstacle !== undefined) return obstacle;

  // Stopped while it still has its etcd, an API server takes itself out of the Service `kubernetes`.
  await machine.stopService(API_SERVER);
  const { problem } = await quorum.etcd.remove(own);
  if (problem !== undefined) return waiting(problem);
  if (hasHeirs) await discardData(site);
  return undefined;
}

/** Takes this unit's member out of etcd, or gives the reason why that is not safe yet: `waiting` if seconds may cure it. */
export async function leaveEtcd(context: StepContext, handOver: HandOver): Promise<Stop | undefined> {
  const { machine, unit } = context;
  const site = siteOf(context, tlsOnMachine(machine));
  const peer = ownPeer(site);
  const seen = await peer?.members();
  const isOwn = ({ name }: Pick<Member, 'name'>): boolean => name === memberName(unit.name);
  const known = seen?.filter((member) => !isOwn(member)).flatMap(({ peerURLs }) => peerURLs);
  const urls = known ?? ownMemberRecord.read(machine)?.otherVoters ?? [];
  // A member that is asked to remove itself may exit before it answers, so the others are asked first.
  const quorum = await findQuorum(site, [urls, peer?.url ?? []].flat());
  if (quorum) {
    const own = quorum.members.find(isOwn);
    if (own && !own.isLearner) {
      const obstacle = await giveUpVote(site, quorum, own, handOver);
      // etcd admits no successor while a voter is down.
      if (obstacle) await startIfDead(machine, ETCD_SERVICE);
      return obstacle;
    }
    // If this fails, the others remove the learner once its unit is gone.
    if (own) await quorum.etcd.remove(own);
    return void (await discardData(site));
  }

  if (await fateOfOwnMember(site)) return undefined;
  if (seen && !votesIn(seen, unit.name)) return undefined;
  if (site.units.every(({ leaving }) => leaving)) return blocked('etcd has no quorum');
  await startIfDead(machine, ETCD_SERVICE);
  return restoreQuorum(site);
}
