import { combine } from 'charmkit';
import { ETCD_SERVICE, etcd, PATIENT_TIMING } from '../../../shared/kubernetes/components/etcd.js';
import { memberName } from '../../../shared/kubernetes/etcd.js';
import { takesDefault } from '../../../shared/kube-node/editions.js';
import { holdPackages } from '../../../shared/kube-node/held-packages.js';
import type { Certificates } from '../certificates.js';
import type { ControlPlane } from '../declaration.js';
import type { ClusterIdentity } from '../identity.js';
import { peersOf } from '../peers.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from '../types.js';
import type { EtcdAccess } from './client.js';
import { chooseFounder, becomeVoter, joinEtcd } from './join.js';
import { removeStrayMembers } from './leave.js';

/** The step after which the local member serves every request. */
export const ETCD_READY = 'etcd-vote';

/**
 * Until it is a voter, a unit reads the list of members again this often, since etcd refuses to start with a stale
 * list.
 */
const REFRESH_SECONDS = 30;

function joiningSteps({ unit, appState, relations, facts }: Input, access: EtcdAccess): ControlPlaneStep[] {
  if (facts.ownMember?.voter) return [];
  const founder = appState.etcdFounder === unit.name;
  const voters = access.peers.filter(({ voter }) => voter);
  if (founder || voters.length > 0) {
    const role = founder && voters.length === 0 ? 'founder' : 'learner';
    const run: ControlPlaneStep['run'] = (context) => joinEtcd(context, access, role);
    return [{ name: 'etcd-seat', inputs: [access.address, voters], everySeconds: REFRESH_SECONDS, run }];
  }
  if (!unit.leader || relations.peer.length === 0) return [];
  const inputs = [appState.etcdFounder, access.peers];
  return [{ name: 'etcd-founder', inputs, run: (context) => chooseFounder(context, access) }];
}

export function etcdPart(
  input: Input,
  address: string,
  identity: ClusterIdentity,
  certificates: Certificates,
): ControlPlanePart {
  const { unit, facts } = input;
  const { ownMember } = facts;
  const ca = identity.etcdCa.certificate;
  const access = { unit: unit.name, address, peers: peersOf(input), ca, client: certificates.etcdClient };
  const steps = joiningSteps(input, access);
  if (!ownMember) return { steps, waiting: ['waiting for etcd to start'] };

  steps.push({
    name: ETCD_READY,
    inputs: address,
    after: [ETCD_SERVICE],
    run: (context) => becomeVoter(context, access),
  });
  if (unit.leader) {
    const inputs = input.relations.peer[0]?.units.map(({ name }) => name) ?? [];
    steps.push({
      name: 'etcd-members',
      inputs,
      after: [ETCD_READY],
      run: (context) => removeStrayMembers(context, access),
    });
  }
  const member = { name: memberName(unit.name), address, ca, pair: certificates.etcdMember };
  const timing = takesDefault(input.settings, 'patient-etcd') ? PATIENT_TIMING : undefined;
  return combine<ControlPlane>(
    etcd({
      ...member,
      timing,
      initialCluster: ownMember.initialCluster,
      founds: ownMember.founder && !ownMember.voter,
    }),
    { steps: [...steps, holdPackages('etcd-server')] },
  );
}
