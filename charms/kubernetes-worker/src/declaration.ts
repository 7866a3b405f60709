import { schema, type Declaration } from 'charmkit';
import { kubeControl } from '../../shared/interfaces/kube-control.js';
import { workerPeers } from '../../shared/interfaces/kubernetes-peers.js';
import { cniResource } from '../../shared/kube-node/cni-resource.js';
import { nodeDeclaration } from '../../shared/kube-node/declaration.js';
import { takeOverDeclaration } from '../../shared/migration/declaration.js';
import { upgradeDeclaration } from '../../shared/kube-node/upgrade/declaration.js';
import { declareUnsupported } from '../../shared/migration/unsupported.js';
import { unsupported } from './unsupported.js';

const python = declareUnsupported(unsupported);

export const declaration = {
  name: 'kubernetes-worker',
  summary: 'A Kubernetes worker',
  description:
    'Runs the kubelet, kube-proxy and containerd. A changed setting reaches one canary first, and then the rest in ' +
    'batches.',
  bases: nodeDeclaration.bases,
  config: { ...nodeDeclaration.config, ...python.config },
  provides: { ...nodeDeclaration.provides, ...python.provides },
  requires: { 'kube-control': { interface: kubeControl, limit: 1 }, ...nodeDeclaration.requires, ...python.requires },
  peers: { coordinator: { interface: workerPeers } },
  state: {
    ...nodeDeclaration.state,
    /** The URI of this unit's credentials. No bag names it between one leader of the control plane and the next. */
    credentialsSecret: schema.string(),
    /** The minor version that was found to suit the API server, before the kubelet's first start. */
    suitableMinor: schema.integer(),
    ...takeOverDeclaration.state,
  },
  actions: { ...upgradeDeclaration.workerActions, ...takeOverDeclaration.actions, ...python.actions },
  appState: { ...takeOverDeclaration.appState, ...upgradeDeclaration.appState },
  programs: { 'api-proxy': '../shared/kubernetes/programs/api-proxy.ts' },
  metadata: { resources: cniResource },
} satisfies Declaration;

export type Worker = typeof declaration;
