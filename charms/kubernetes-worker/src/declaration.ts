import { option, schema, type Declaration } from 'charmkit';
import { kubeControl } from '../../shared/interfaces/kube-control.js';
import { workerPeers } from '../../shared/interfaces/kubernetes-peers.js';
import { cniResource } from '../../shared/kube-node/cni-resource.js';
import { nodeDeclaration } from '../../shared/kube-node/declaration.js';
import { taintsOption } from '../../shared/kube-node/options/declaration.js';
import { takeOverDeclaration } from '../../shared/migration/declaration.js';
import { upgradeDeclaration } from '../../shared/kube-node/upgrade/declaration.js';
import { declareUnsupported } from '../../shared/migration/unsupported.js';
import { unsupported } from './unsupported.js';

const python = declareUnsupported(unsupported);

const maintenanceActions = {
  pause: {
    description:
      "Cordons this unit's Node and evicts its pods within their disruption budgets, until resume. It succeeds once " +
      'the Node is empty.',
    params: {
      'delete-local-data': schema.boolean({
        description: 'Also evict pods with emptyDir volumes, whose data is lost.',
        default: false,
      }),
      force: schema.boolean({
        description: 'Also evict pods that no controller would make again, or that no other Node would take.',
        default: false,
      }),
    },
  },
  resume: { description: "Ends a pause, and uncordons this unit's Node." },
};

export const declaration = {
  name: 'kubernetes-worker',
  summary: 'A Kubernetes worker',
  description:
    'Runs the kubelet, kube-proxy and containerd. A changed setting reaches one canary first, and then the rest in ' +
    'batches.',
  bases: nodeDeclaration.bases,
  config: {
    ...nodeDeclaration.config,
    'register-with-taints': taintsOption(''),
    'drain-timeout': option.duration({
      description:
        'How long a unit that is being removed waits for its pods to leave, before it goes anyway. A pause ' +
        'that takes longer blocks the unit.',
      default: '10m',
    }),
    ...python.config,
  },
  provides: { ...nodeDeclaration.provides, ...python.provides },
  requires: { 'kube-control': { interface: kubeControl, limit: 1 }, ...nodeDeclaration.requires, ...python.requires },
  peers: { coordinator: { interface: workerPeers } },
  state: {
    ...nodeDeclaration.state,
    /** The URI of this unit's credentials. No bag names it between one leader of the control plane and the next. */
    credentialsSecret: schema.string(),
    /** The minor version that was found to suit the API server, before the kubelet's first start. */
    suitableMinor: schema.integer(),
    /** The unit is being removed, and its drain has ended. */
    hasDrained: schema.boolean(),
    ...takeOverDeclaration.state,
  },
  actions: {
    ...upgradeDeclaration.workerActions,
    ...maintenanceActions,
    ...takeOverDeclaration.actions,
    ...python.actions,
  },
  appState: { ...takeOverDeclaration.appState, ...upgradeDeclaration.appState },
  programs: {
    'api-proxy': '../shared/kubernetes/programs/api-proxy.ts',
    exporter: '../shared/kubernetes/monitoring/exporter.ts',
  },
  metadata: { resources: cniResource },
} satisfies Declaration;

export type Worker = typeof declaration;
