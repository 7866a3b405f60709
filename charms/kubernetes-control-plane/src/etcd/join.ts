// Each unit joins etcd by itself as a learner, and is promoted to a voter once it has caught up. etcd admits one
// learner at a time. Joining needs no leader, which may be a unit that is waiting to hand its data over.
// https://etcd.io/docs/v3.5/learning/design-learner/
import { blocked, waiting, keepTrying, type Bag, type Stop } from 'charmkit';
import type { controlPlanePeers } from '../../../shared/interfaces/kubernetes-peers.js';
import { ETCD_SERVICE } from '../../../shared/kubernetes/components/etcd.js';
import { initialCluster, memberName, peerUrl, type Member } from '../../../shared/kubernetes/etcd.js';
import { otherPeerUrls, titleOf, unitOf, votersAmong } from './census.js';
import { fateOfOwnMember, findQuorum, hasQuorum, ownPeer, peerAt, type Quorum, type Site } from './client.js';
import { discardData, removeMembers } from './members.js';
import { ownMemberRecord, updateOwnMember } from './own-member.js';
import { restoreQuorum, votesIn } from './recover.js';

type PeerBag = Bag<typeof controlPlanePeers.provider, 'unit'>;

/** etcd takes a new member only 5 s after the last one connected. */
const RETRY_FOR_SECONDS = 10;
const LOOK_AGAIN_SECONDS = 15;

/**
 * Whether any data may have been stored. The founder starts no API server until Juju has committed its word that etcd
 * is up, and that word outlasts the unit. A founder whose bag cannot be read is taken to have given it.
 */
function isFounded({ context: { appState, relations }, units }: Site): boolean {
  const founder = appState.etcdFounder;
  const bagOf = (unit: string): PeerBag => relations.peer[0]?.bagOf(unit).data ?? {};
  const hasVoted = (bag: PeerBag): boolean => Boolean(bag['etcd-voter'] || bag['etcd-rejoining']);
  if (appState.restore || units.some(({ name }) => hasVoted(bagOf(name)))) return true;
  if (founder === undefined || units.some(({ name }) => name === founder)) return false;
  return bagOf(founder).address === undefined || hasVoted(bagOf(founder));
}

/** The leader names itself as the unit that starts etcd. It replaces a founder only once Juju has removed that one. */
function found({ context, units }: Site, url: string): Stop | void {
  const { machine, unit, appState } = context;
  const founder = units.find(({ name }) => name === appState.etcdFounder)?.name;
  if (founder === unit.name) {
    const cluster = `${memberName(unit.name)}=${url}`;
    return ownMemberRecord.write(machine, { initialCluster: cluster, founder: true, voter: false });
  }
  if (founder === undefined && unit.leader) return void context.setAppState({ etcdFounder: unit.name });
  return waiting(`waiting for ${founder ?? 'the leader'} to start etcd`, LOOK_AGAIN_SECONDS);
}

async function withoutQuorum(site: Site): Promise<Stop> {
  const { unit } = site.context;
  // The member may have been promoted just before the others were lost.
  if (votesIn((await ownPeer(site)?.members()) ?? [], unit.name)) return restoreQuorum(site);
  const others = site.units.filter(({ name }) => name !== unit.name);
  for (const { name, peerUrl: url } of others) {
    const seen = url === undefined ? undefined : await peerAt(site, url).members();
    if (votesIn(seen ?? [], name)) return waiting('waiting to join etcd, which has no quorum');
  }
  const holders = others.filter(({ mayHoldData }) => mayHoldData).map(({ name }) => name);
  if (holders.length === 0) {
    const problem = "no unit has etcd's data any more, and this unit starts no empty one";
    return blocked(
      `${problem}; run restore snapshot=PATH, or for a new cluster, remove the application and deploy it again`,
    );
  }
  const problem = `cannot reach etcd, whose data is on ${holders.join(', ')}`;
  return blocked(`${problem}; this unit starts no empty one, so bring that back, or run restore`, LOOK_AGAIN_SECONDS);
}

/** etcd says only "unhealthy cluster" or "too many learner members". */
async function whyNotAdmitted(site: Site, members: readonly Member[]): Promise<string | undefined> {
  for (const member of votersAmong(members)) {
    if (await hasQuorum(site, member.peerURLs[0] ?? '')) continue;
    return `it admits nobody while ${titleOf(member)} is down; repair that unit, or remove it with --force`;
  }
  const learner = members.find(({ isLearner }) => isLearner);
  return learner && `${titleOf(learner)} is joining first`;
}

async function takeSeat(site: Site, quorum: Quorum, url: string): Promise<string | undefined> {
  const { machine, unit } = site.context;
  const name = memberName(unit.name);
  const hasLostData = (await fateOfOwnMember(site)) === 'lost its data';
  const isUnwanted = (member: Member): boolean => !unitOf(member, site.units) || (hasLostData && member.name === name);
  let members = await removeMembers(site, quorum, isUnwanted);
  if (typeof members === 'string') return members;

  const listed = members.find((member) => member.name === name || member.peerURLs.includes(url));
  if (listed?.name && listed.name !== name) return `waiting for ${listed.name}, which had this address, to leave etcd`;
  if (!listed) {
    await discardData(site);
    const { value, problem } = await quorum.etcd.addLearner(url);
    if (!value) return `waiting to join etcd: ${(await whyNotAdmitted(site, members)) ?? problem}`;
    members = value;
  }
  const seat = { initialCluster: initialCluster(members, { name, url }), founder: false, voter: false };
  ownMemberRecord.write(machine, { ...ownMemberRecord.read(machine), ...seat });
  return undefined;
}

/** Gives this unit a member that can start: as the founder of etcd, or as a learner. */
export async function seekSeat(site: Site, address: string): Promise<Stop | void> {
  const { context, units } = site;
  const url = peerUrl(address);
  // The others know a member that has not started only by its unit's address, and remove any that they do not know.
  if (units.find(({ name }) => name === context.unit.name)?.peerUrl !== url) {
    return waiting("waiting for Juju to store this unit's address", 1);
  }
  if (!isFounded(site)) return found(site, url);

  const urls = [...otherPeerUrls(units, context.unit.name), url];
  if (!(await findQuorum(site, urls))) return withoutQuorum(site);
  return keepTrying(context, RETRY_FOR_SECONDS, async () => {
    const quorum = await findQuorum(site, urls);
    return quorum ? takeSeat(site, quorum, url) : 'waiting to join etcd, which has no quorum';
  });
}

export async function becomeVoter(site: Site, address: string): Promise<Stop | void> {
  const { context } = site;
  const { machine, unit } = context;
  const [name, url] = [memberName(unit.name), peerUrl(address)];
  const stop = await keepTrying(context, RETRY_FOR_SECONDS, async () => {
    const quorum = await findQuorum(site, [url, ...otherPeerUrls(site.units, unit.name)]);
    const own = quorum?.members.find((member) => member.name === name || member.peerURLs.includes(url));
    if (!quorum || !own) return `waiting for a vote in etcd: ${quorum ? 'this unit is not a member' : 'no quorum'}`;
    // A unit that joins again has stopped its member to discard the data.
    if (own.isLearner && !(await machine.serviceState(ETCD_SERVICE)).running)
      await machine.restartService(ETCD_SERVICE);
    const moved = own.peerURLs.includes(url) ? undefined : await quorum.etcd.move(own, url);
    const problem = moved?.problem ?? (own.isLearner ? (await quorum.etcd.promote(own)).problem : undefined);
    return problem && `waiting for a vote in etcd: ${problem}`;
  });
  if (stop) return stop;
  // The step runs again in the next plan, which is the first to publish the vote.
  if (!ownMemberRecord.read(machine)?.voter) return updateOwnMember(machine, { voter: true, rejoining: undefined });
  context.setState({ etcdAnnounced: true });
  return isFounded(site) ? undefined : waiting('waiting for Juju to store that etcd has started', 1);
}
