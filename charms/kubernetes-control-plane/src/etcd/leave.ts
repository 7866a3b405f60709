import { waiting, keepTrying, type Stop } from 'charmkit';
import { serviceOf } from '../../../shared/kubernetes/components/component.js';
import { ETCD_DATA, ETCD_SERVICE } from '../../../shared/kubernetes/components/etcd.js';
import {
  clientUrlOfPeer,
  Etcd,
  LOCAL_ETCD,
  memberName,
  peerUrl,
  type Member,
} from '../../../shared/kubernetes/etcd.js';
import { PATHS } from '../../../shared/kubernetes/paths.js';
import { stayingUnits } from '../peers.js';
import type { StepContext } from '../types.js';
import { etcdOf, type EtcdAccess } from './client.js';
import { ownMemberRecord } from './own-member.js';

/** The members that belong to none of `units`. One that has not started has no name, only an address. */
export function strayMembers(
  members: readonly Member[],
  units: readonly string[],
  addresses: ReadonlyMap<string, string>,
): Member[] {
  const names = new Set(units.map(memberName));
  const mayOwn = (member: Member, unit: string): boolean => {
    const address = addresses.get(unit);
    return address === undefined || member.peerURLs.includes(peerUrl(address));
  };
  return members.filter((member) =>
    member.name ? !names.has(member.name) : !units.some((unit) => mayOwn(member, unit)),
  );
}

/**
 * The leader removes the members of units that are gone. A dying unit removes its own member, but one that was removed
 * with `--force` cannot.
 */
export async function removeStrayMembers(context: StepContext, access: EtcdAccess): Promise<Stop | void> {
  const etcd = etcdOf(context.machine, access, 'first');
  const { value: members, problem } = await etcd.list();
  if (!members) return waiting(`waiting to list the etcd members: ${problem}`);
  const addresses = new Map([access, ...access.peers].map(({ unit, address }) => [unit, address]));
  for (const member of strayMembers(members, Object.keys(context.goalState().units), addresses)) {
    const { problem: refusal } = await etcd.remove(member);
    if (refusal !== undefined) return waiting(`waiting to take ${member.name ?? member.ID} out of etcd: ${refusal}`);
    context.log(`took ${member.name ?? member.ID} out of etcd`);
  }
  const [leaving] = strayMembers(members, stayingUnits(context), addresses);
  return leaving && waiting(`waiting for ${leaving.name ?? leaving.peerURLs.join()} to leave etcd`, 2);
}

/**
 * For the `stop` hook. By then the unit has left its relations and cannot find the secret, so it reads the TLS files on
 * its machine.
 */
export async function leaveEtcd(context: StepContext): Promise<void> {
  const { machine, unit } = context;
  const tls = {
    ca: machine.readFile(PATHS.etcdClientCa),
    cert: machine.readFile(PATHS.etcdClientCertificate),
    key: machine.readFile(PATHS.etcdClientKey),
  };
  if (!ownMemberRecord.read(machine) || !tls.key || stayingUnits(context).every((name) => name === unit.name)) return;

  const isOwn = ({ name }: Member): boolean => name === memberName(unit.name);
  const { value: members } = await new Etcd(machine, [LOCAL_ETCD], tls).list();
  // The leader clears up after a member that is down, or that is only a learner.
  if (!members?.some(isOwn)) return;
  const others = members.filter((member) => !isOwn(member) && !member.isLearner);
  // Leaving now would take the only copy of the data with this unit. The hook fails on purpose, so that Juju runs it
  // again.
  if (others.length === 0) throw new Error('this unit cannot leave etcd yet: no other unit has the data');

  // Stopped while it still has its etcd, an API server takes itself out of the Service `kubernetes`.
  await machine.stopService(serviceOf('kube-apiserver'));
  const etcd = new Etcd(machine, [...others.flatMap(({ peerURLs }) => peerURLs.map(clientUrlOfPeer)), LOCAL_ETCD], tls);
  const refusal = await keepTrying(context, 15, async () => {
    const listed = await etcd.list();
    const own = listed.value?.find(isOwn);
    return own ? (await etcd.remove(own)).problem : listed.problem;
  });
  if (refusal) throw new Error(`this unit cannot leave etcd yet: ${refusal.message}`);
  await machine.stopService(ETCD_SERVICE);
  machine.remove(ETCD_DATA);
}
