import { combine, waiting, type Stop } from 'charmkit';
import { ETCD_SERVICE, etcd, PATIENT_TIMING } from '../../../shared/kubernetes/components/etcd.js';
import { memberName } from '../../../shared/kubernetes/etcd.js';
import { takesDefault } from '../../../shared/kube-node/editions.js';
import { holdPackages } from '../../../shared/kube-node/held-packages.js';
import type { Certificates } from '../certificates.js';
import { copiesOf, spareCopy } from '../copies.js';
import type { ControlPlane } from '../declaration.js';
import { etcdCaBundle, type ClusterIdentity } from '../identity.js';
import { peersOf } from '../peers.js';
import { ownRestoreRecord } from '../restore/state.js';
import { RECHECK_SECONDS } from '../steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input, StepContext } from '../types.js';
import { siteOf, type Site } from './client.js';
import { becomeVoter, seekSeat } from './join.js';
import { tendMembers } from './members.js';
import { updateOwnMember } from './own-member.js';

/** The step after which the local member serves every request. */
export const ETCD_READY = 'etcd-vote';

/**
 * Until it is a voter, a unit reads the list of members again this often, since etcd refuses to start with a stale
 * list.
 */
const REFRESH_SECONDS = 30;

/** Hands the reason to the next plan. As a step's own it would show only after "etcd is unhealthy", which it explains. */
function noteTrouble({ machine }: StepContext, stop: Stop | void): Stop | void {
  updateOwnMember(machine, { trouble: stop?.kind === 'blocked' ? stop.message : undefined });
  return stop;
}

/**
 * A restore suspends a unit in an earlier step of the same plan. Juju may still give it the founder's old databag, so it
 * would join the new etcd, and then take the quorum away as it stops.
 */
const unlessSuspended = (step: ControlPlaneStep): ControlPlaneStep => ({
  ...step,
  run: async (context) =>
    ownRestoreRecord.read(context.machine)?.suspended ? waiting('restoring') : step.run(context),
});

function membershipSteps(input: Input, address: string, tls: Site['tls']): ControlPlaneStep[] {
  const { unit, appState, relations, facts } = input;
  const { ownMember } = facts;
  if (relations.peer.length === 0) return [];
  const peers = peersOf(input);
  const seat: ControlPlaneStep = {
    name: 'etcd-seat',
    inputs: [address, peers, appState.etcdFounder, unit.leader],
    everySeconds: REFRESH_SECONDS,
    run: async (context) => noteTrouble(context, await seekSeat(siteOf(context, tls), address)),
  };
  const members: ControlPlaneStep = {
    name: 'etcd-members',
    inputs: [peers, facts.etcdIsAiling],
    everySeconds: RECHECK_SECONDS,
    run: async (context) => noteTrouble(context, await tendMembers(siteOf(context, tls))),
  };
  return [ownMember?.voter ? members : seat];
}

export function etcdPart(
  input: Input,
  address: string,
  identity: ClusterIdentity,
  certificates: Certificates,
): ControlPlanePart {
  const { unit, facts } = input;
  const { ownMember } = facts;
  const ca = etcdCaBundle(identity);
  const tls = { ca, cert: certificates.etcdClient.certificate, key: certificates.etcdClient.key };
  const steps = membershipSteps(input, address, tls);
  if (!ownMember) return { steps, waiting: ['waiting for etcd to start'] };

  steps.push({
    name: ETCD_READY,
    inputs: [address, ownMember.voter],
    after: ownMember.voter || steps.length === 0 ? [ETCD_SERVICE] : [ETCD_SERVICE, 'etcd-seat'],
    run: (context) => becomeVoter(siteOf(context, tls), address),
  });
  const member = { name: memberName(unit.name), address, ca, pair: certificates.etcdMember };
  const timing = takesDefault(input.settings, 'patient-etcd') ? PATIENT_TIMING : undefined;
  return combine<ControlPlane>(
    etcd({
      ...member,
      timing,
      initialCluster: ownMember.initialCluster,
      founds: ownMember.founder && !ownMember.voter,
      spareApiServer: spareCopy('kube-apiserver', copiesOf(input, address, identity)),
    }),
    {
      steps: [...steps.map(unlessSuspended), holdPackages('etcd-server')],
      blocked: ownMember.trouble ? [ownMember.trouble] : [],
    },
  );
}
