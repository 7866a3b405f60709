import { option, schema, type Declaration } from 'charmkit';
import { kubeControl } from '../../shared/interfaces/kube-control.js';
import { controlPlanePeers } from '../../shared/interfaces/kubernetes-peers.js';
import { cniResource } from '../../shared/kube-node/cni-resource.js';
import { MODES } from '../../shared/kubernetes/reloader/config.js';
import { nodeDeclaration } from '../../shared/kube-node/declaration.js';
import { takeOverDeclaration } from '../../shared/migration/declaration.js';
import { upgradeDeclaration } from '../../shared/kube-node/upgrade/declaration.js';
import { declareUnsupported } from '../../shared/migration/unsupported.js';
import { adminActions } from './actions/declaration.js';
import { addonsDeclaration } from './addons/declaration.js';
import { backupDeclaration } from './backup/declaration.js';
import { optionsConfig } from './options/declaration.js';
import { podNetworkConfig } from './pod-network/declaration.js';
import { providersDeclaration } from './related/declaration.js';
import { restoreSchema } from './restore/state.js';
import { rotationDeclaration } from './rotation/declaration.js';
import { serviceRangeDeclaration } from './service-range/declaration.js';
import { unsupported } from './take-over/unsupported.js';

const python = declareUnsupported(unsupported);

export const declaration = {
  name: 'kubernetes-control-plane',
  summary: 'The Kubernetes control plane',
  description:
    'Runs etcd, the API server, the controller manager and the scheduler. A changed setting reaches one unit at a ' +
    'time, and is rolled back on the first unit if it fails.',
  bases: nodeDeclaration.bases,
  config: {
    ...nodeDeclaration.config,
    ...addonsDeclaration.config,
    ...serviceRangeDeclaration.config,
    ...rotationDeclaration.config,
    ...podNetworkConfig,
    'api-extra-args': option.string({
      description: 'Further flags for kube-apiserver, such as: v=3 runtime-config=batch/v2alpha1=true',
      default: '',
    }),
    ...optionsConfig,
    ...providersDeclaration.config,
    'reload-workloads': option.choice({
      description:
        'Which Deployments, StatefulSets and DaemonSets are rolled when a ConfigMap or Secret that they use changes: ' +
        "annotated (those with Reloader's annotations), all (also every other one outside kube-system), or off.",
      choices: MODES,
      default: 'annotated',
    }),
    'image-registry': option.string({
      description:
        'Where the pause image and the images of add-ons come from. Workers follow it. Empty means ' +
        'ghcr.io/canonical/cdk, except in a cluster that is still on rocks.canonical.com, which stays there.',
      default: '',
    }),
    ...backupDeclaration.config,
    ...python.config,
  },
  provides: {
    'kube-control': { interface: kubeControl, keepBags: true },
    ...nodeDeclaration.provides,
    ...python.provides,
  },
  requires: {
    ...nodeDeclaration.requires,
    ...addonsDeclaration.requires,
    ...providersDeclaration.requires,
    ...backupDeclaration.requires,
    ...python.requires,
  },
  peers: { peer: { interface: controlPlanePeers } },
  actions: {
    ...upgradeDeclaration.controlPlaneActions,
    ...serviceRangeDeclaration.actions,
    ...rotationDeclaration.actions,
    ...adminActions,
    ...backupDeclaration.actions,
    ...takeOverDeclaration.actions,
    ...python.actions,
  },
  state: {
    ...nodeDeclaration.state,
    ...addonsDeclaration.state,
    /** As Juju last gave it: an IP address or a host name. */
    publicAddress: schema.string(),
    /** On the leader: a worker that is being removed still has its token and its Node. */
    hasLeavingWorkers: schema.boolean(),
    /** The peers have been told that this unit's etcd member has a vote. */
    etcdAnnounced: schema.boolean(),
    /** A token is stored for this unit's monitoring agent. */
    hasScrapeToken: schema.boolean(),
    ...takeOverDeclaration.state,
  },
  appState: {
    ...addonsDeclaration.appState,
    ...providersDeclaration.appState,
    ...upgradeDeclaration.appState,
    ...serviceRangeDeclaration.appState,
    ...rotationDeclaration.appState,
    ...takeOverDeclaration.appState,
    /** Absent from a cluster of the first edition. */
    founding: schema.object({ edition: schema.integer(), flannel: schema.optional(schema.boolean()) }),
    /** Identifies the DNS settings that the Python charm's pods serve, while they do. */
    keptDns: schema.string(),
    /** The unit that starts etcd with no other member. */
    etcdFounder: schema.string(),
    restore: restoreSchema,
  },
  programs: {
    'token-webhook': '../shared/kubernetes/programs/token-webhook.ts',
    reloader: '../shared/kubernetes/reloader/main.ts',
    ...backupDeclaration.programs,
    exporter: '../shared/kubernetes/monitoring/exporter.ts',
  },
  metadata: { resources: cniResource },
} satisfies Declaration;

export type ControlPlane = typeof declaration;
