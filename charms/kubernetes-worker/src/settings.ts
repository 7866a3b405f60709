import { isStop, type SettingsInput, type Stop } from 'charmkit';
import { readTaints, type Taint } from '../../shared/kubernetes/node-marks.js';
import { withCgroupDriver } from '../../shared/kube-node/containerd/cgroups.js';
import { nodeSettings, type ClusterSettings, type NodeSettings } from '../../shared/kube-node/settings.js';
import type { Worker } from './declaration.js';
import type { Facts } from './facts.js';

export interface Settings extends NodeSettings, Pick<ClusterSettings, 'clusterKubelet'> {
  /** Undefined until the control plane has first published them. */
  cluster?: ClusterSettings;
  /** Absent when there are none, as in the settings of a charm that had no such option. */
  taints?: Taint[];
}

export function settings({ config, facts }: SettingsInput<Worker, Facts>, previous?: Settings): Settings | Stop {
  const node = nodeSettings(config, facts, previous);
  if (isStop(node)) return node;
  const taints = readTaints(config['register-with-taints']);
  if (isStop(taints)) return taints;
  const own = { ...node, ...(taints.length > 0 && { taints }) };
  const { cluster = previous?.cluster, clusterKubelet = previous?.clusterKubelet } = facts.controlPlane;
  return withCgroupDriver({ ...own, cluster, clusterKubelet: clusterKubelet ?? undefined }, facts, previous);
}
