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
import type { Membership } from './client.js';
import { chooseFounder, gainVote, takeSeat } from './join.js';
import { clearUp } from './leave.js';

/** The step after which the local member serves every request. */
export const ETCD_READY = 'etcd-vote';

/** Until it has a vote, a unit keeps its list of members fresh: etcd refuses to start on a stale one. */
const REFRESH_SECONDS = 30;

function joiningSteps({ unit, appState, relations, facts }: Input, membership: Membership): ControlPlaneStep[] {
  if (facts.seat?.voter) return [];
  const founder = appState.etcdFounder === unit.name;
  const voters = membership.peers.filter(({ voter }) => voter);
  if (founder || voters.length > 0) {
    const founds = founder && voters.length === 0;
    const run: ControlPlaneStep['run'] = (context) => takeSeat(context, membership, founds);
    return [{ name: 'etcd-seat', inputs: [membership.address, voters], everySeconds: REFRESH_SECONDS, run }];
  }
  if (!unit.leader || relations.peer.length === 0) return [];
  const inputs = [appState.etcdFounder, membership.peers];
  return [{ name: 'etcd-founder', inputs, run: (context) => chooseFounder(context, membership) }];
}

export function etcdPart(
  input: Input,
  address: string,
  identity: ClusterIdentity,
  certificates: Certificates,
): ControlPlanePart {
  const { unit, facts } = input;
  const { seat } = facts;
  const ca = identity.etcdCa.certificate;
  const membership = { unit: unit.name, address, peers: peersOf(input), ca, client: certificates.etcdClient };
  const steps = joiningSteps(input, membership);
  if (!seat) return { steps, waiting: ['waiting for etcd to start'] };

  steps.push({
    name: ETCD_READY,
    inputs: address,
    after: [ETCD_SERVICE],
    run: (context) => gainVote(context, membership),
  });
  if (unit.leader) {
    const inputs = input.relations.peer[0]?.units.map(({ name }) => name) ?? [];
    steps.push({ name: 'etcd-members', inputs, after: [ETCD_READY], run: (context) => clearUp(context, membership) });
  }
  const member = { name: memberName(unit.name), address, ca, pair: certificates.etcdMember };
  const timing = takesDefault(input.settings, 'patient-etcd') ? PATIENT_TIMING : undefined;
  return combine<ControlPlane>(
    etcd({ ...member, timing, initialCluster: seat.initialCluster, founds: seat.founder && !seat.voter }),
    { steps: [...steps, holdPackages('etcd-server')] },
  );
}
