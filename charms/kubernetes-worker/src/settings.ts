import { isStop, type SettingsInput, type Stop } from 'charmkit';
import { withCgroupDriver } from '../../shared/kube-node/containerd/cgroups.js';
import { nodeSettings, type ClusterSettings, type NodeSettings } from '../../shared/kube-node/settings.js';
import type { Worker } from './declaration.js';
import type { Facts } from './facts.js';

export interface Settings extends NodeSettings, Pick<ClusterSettings, 'clusterKubelet'> {
  /** Undefined until the control plane has first published them. */
  cluster?: ClusterSettings;
}

export function settings({ config, facts }: SettingsInput<Worker, Facts>, previous?: Settings): Settings | Stop {
  const node = nodeSettings(config, facts, previous);
  if (isStop(node)) return node;
  const { cluster = previous?.cluster, clusterKubelet = previous?.clusterKubelet } = facts.controlPlane;
  return withCgroupDriver({ ...node, cluster, clusterKubelet: clusterKubelet ?? undefined }, facts, previous);
}
