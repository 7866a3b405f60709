// A unit that is removed with `--force` takes its vote with it. Once half the voters are gone for good, etcd cannot
// even agree to forget them. The survivor with the newest data then carries on alone, and the others join it again.
// Each survivor works out by itself which one that is, since the leader may be a unit that is waiting to leave.
import { blocked, msSince, waiting, type Stop } from 'charmkit';
import { dropOtherMembers, ETCD_DATA } from '../../../shared/kubernetes/components/etcd.js';
import { dataFileIn } from '../../../shared/kubernetes/etcd-file/tools.js';
import { memberName, type KnownMember } from '../../../shared/kubernetes/etcd.js';
import { noteKeysIn } from '../rotation/borrowed.js';
import { titleOf, unitOf, votersAmong, type Unit } from './census.js';
import { hasQuorum, ownPeer, peerAt, type Site } from './client.js';
import { ownMemberRecord, updateOwnMember } from './own-member.js';

const RETRY_SECONDS = 10;
/** Longer than a member takes to restart, which costs one of two its quorum. */
const PATIENCE_MS = 30_000;

export interface Survivor {
  unit: string;
  revision: number;
}

export function isQuorumLost(members: readonly KnownMember[], units: readonly Unit[]): boolean {
  const voters = votersAmong(members);
  return voters.filter((member) => unitOf(member, units)).length <= voters.length / 2;
}

/** Every survivor must choose the same one. */
export function newestOf(survivors: readonly Survivor[]): string | undefined {
  return survivors.toSorted((a, b) => b.revision - a.revision || (a.unit < b.unit ? -1 : 1))[0]?.unit;
}

export const votesIn = (members: readonly KnownMember[], unit: string): boolean =>
  votersAmong(members).some(({ name }) => name === memberName(unit));

/** All the voters that are left. Any that does not answer may have the newest data, so it has to be waited for. */
async function survivorsOf(site: Site, members: readonly KnownMember[]): Promise<Survivor[] | Stop> {
  const survivors: Survivor[] = [];
  for (const unit of site.units) {
    const url = members.find((member) => unitOf(member, site.units) === unit)?.peerURLs[0] ?? unit.peerUrl;
    const peer = url === undefined ? undefined : peerAt(site, url);
    const [seen, revision] = [await peer?.members(), await peer?.revision()];
    if (peer && seen && revision !== undefined) {
      if (await hasQuorum(site, peer.url)) return waiting(`waiting to hear from the etcd of ${unit.name}`);
      if (votesIn(seen, unit.name)) survivors.push({ unit: unit.name, revision });
    } else if (unit.mayHoldData || votesIn(members, unit.name)) {
      const problem = `etcd has lost its quorum, and ${unit.name}, which may have the newest data, does not answer`;
      return blocked(
        `${problem}; bring it back, or remove it with --force, or run: ${restoreCommand(site)}`,
        RETRY_SECONDS,
      );
    }
  }
  return survivors;
}

const restoreCommand = ({ context }: Site): string =>
  `juju run ${context.unit.application}/leader restore confirm=true`;

/** The units that would make a quorum are still in Juju, so only an operator can tell whether they will come back. */
function withoutQuorum(site: Site): Stop {
  const { machine } = site.context;
  const since = ownMemberRecord.read(machine)?.noQuorumSince ?? machine.monotonic();
  updateOwnMember(machine, { noQuorumSince: since });
  const remedy = `bring the other units back, or if they are lost for good, run: ${restoreCommand(site)}`;
  return msSince(machine, since) < PATIENCE_MS
    ? waiting(`waiting for etcd to have a quorum; ${remedy}`)
    : blocked(`etcd has no quorum; ${remedy}`, RETRY_SECONDS);
}

/** For a unit that finds no quorum. It always gives a `Stop`, since only a later look can show that one is back. */
export async function restoreQuorum(site: Site): Promise<Stop> {
  const { machine, unit, log } = site.context;
  const members = await ownPeer(site)?.members();
  if (!members) return waiting("waiting for this unit's etcd member to answer");
  if (!votesIn(members, unit.name) || !isQuorumLost(members, site.units)) {
    return withoutQuorum(site);
  }
  const survivors = await survivorsOf(site, members);
  if (!Array.isArray(survivors)) return survivors;
  const chosen = newestOf(survivors);
  if (chosen !== unit.name) return waiting(`waiting for ${chosen}, which has the newest data, to restore etcd`);

  const lost = members.filter((member) => !unitOf(member, site.units)).map(titleOf);
  log(`etcd lost its quorum with ${lost.join(', ')}; carrying on from this unit's copy of the data`, 'WARNING');
  // This copy may have missed a rotation's rewrite. Without a quorum, nothing is being written to it.
  await noteKeysIn(site.context, dataFileIn(ETCD_DATA));
  const failure = await dropOtherMembers(machine);
  return failure === undefined
    ? waiting('waiting for the restored etcd to start', 2)
    : blocked(`cannot restore etcd's quorum: ${failure}`);
}
