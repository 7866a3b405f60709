import { withExtraFiles } from '../../shared/kube-node/extra-files/plan.js';
import { combineParts } from '../../shared/kube-node/parts.js';
import { snapOf } from '../../shared/kubernetes/components/component.js';
import { API_PORT } from '../../shared/kubernetes/paths.js';
import { minorChangeProblem } from '../../shared/kubernetes/upgrade/skew.js';
import { idleOptionsPart } from '../../shared/kube-node/options/idle.js';
import { sysctlSteps } from '../../shared/kube-node/options/plan.js';
import { prerequisitesPart, versionPart } from '../../shared/kube-node/plan.js';
import { podNetworkPart } from '../../shared/kube-node/pod-network.js';
import { runtimePart } from '../../shared/kube-node/related/runtime.js';
import { followingRelease, upgradePart } from '../../shared/kube-node/upgrade/plan.js';
import { addonsPart } from './addons/plan.js';
import { importPart } from './backup/import.js';
import { backupPart } from './backup/plan.js';
import { certificatesOf } from './certificates.js';
import { clientsPart } from './clients/plan.js';
import type { ControlPlane } from './declaration.js';
import { etcdPart } from './etcd/plan.js';
import { foundingPart } from './founding.js';
import { identityAt, type ClusterIdentity } from './identity.js';
import { planeMonitoringPart } from './monitoring.js';
import { idleOptions } from './options/idle.js';
import { peerPart } from './peers.js';
import { flannelPart } from './pod-network/plan.js';
import { registryPart } from './registry.js';
import { relatedClientsPart } from './related/clients.js';
import { providersPart, balancersPart } from './related/plan.js';
import { withAuthority } from './related/providers.js';
import { reloaderPart } from './reloader.js';
import { restorePart, suspendedPart } from './restore/plan.js';
import { rotationPart } from './rotation/plan.js';
import { identitySecretPart } from './rotation/secret.js';
import { serviceRangePart } from './service-range/plan.js';
import { apiClientsPart, apiPart, type ApiAmendments } from './services.js';
import type { Settings } from './settings.js';
import type { ControlPlanePart, Input } from './types.js';
import { snapshotPart } from './upgrade.js';

const SNAPS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

/** The credentials that go with these settings. They differ from the facts' only during a rotation. */
function identityFor({ facts }: Input, { rotation }: Settings): ClusterIdentity | undefined {
  return facts.identity && withAuthority(identityAt(facts.identity.content, rotation), facts.providers);
}

/** The parts that need the cluster's identity, in the order in which their services restart. */
function clusterParts(input: Input, amendments: ApiAmendments): ControlPlanePart[] {
  const { host, providers } = input.facts;
  const identity = identityFor(input, input.settings);
  const { address } = host;
  if (address === undefined) return [{ waiting: ['waiting for Juju to learn its address'], wakeAfter: 10 }];
  if (!identity) return [{ waiting: ["waiting for the leader to make the cluster's CA"] }];
  const { part: issuing, certificates } = certificatesOf(input, identity, address);
  if (!certificates || (providers.store && !providers.store.access)) return [issuing];
  const suspended = suspendedPart(input, address);
  if (suspended) return [issuing, suspended];
  return [
    issuing,
    restorePart(input, identity),
    providers.store ? {} : etcdPart(input, address, identity, certificates),
    apiPart(input, address, identity, certificates, amendments),
    apiClientsPart(input, address, identity),
    clientsPart(input, address, identityFor(input, input.agreed) ?? identity),
    relatedClientsPart(input, identity),
    serviceRangePart(input, identity),
    rotationPart(input),
    snapshotPart(input),
    flannelPart(input, identity),
    addonsPart(input, identity),
    reloaderPart(input, identity),
    backupPart(input),
    planeMonitoringPart(input, address, identity),
  ];
}

export function plan(input: Input, amendments: ApiAmendments = {}): ControlPlanePart {
  const { settings, facts, state } = input;
  const whole = combineParts<ControlPlane>(
    {
      packages: facts.providers.store ? [] : ['etcd-server'],
      snaps: SNAPS.map((name) => snapOf(name, settings.channel)),
      ports: [`${API_PORT}/tcp`],
    },
    foundingPart(input),
    providersPart(input),
    runtimePart(input.unit.application, settings.runtime, facts.related.runtime, settings.imageRegistry),
    prerequisitesPart(settings, facts),
    podNetworkPart(input.unit.application, settings, settings, facts),
    { steps: sysctlSteps(input) },
    importPart(input) ?? identitySecretPart(input),
    facts.backup.s3Request,
    peerPart(input),
    ...clusterParts(input, amendments),
    balancersPart(input),
    registryPart(input.unit.application, settings.imageRegistry),
    versionPart(settings, state),
  );
  const { components = [] } = whole;
  const idle = idleOptionsPart(input, components, idleOptions(input, components));
  return followingRelease(
    input,
    combineParts<ControlPlane>(withExtraFiles(input, whole), idle, upgradePart(input, whole, minorChangeProblem)),
  );
}
