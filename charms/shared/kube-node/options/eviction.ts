// Keeps the kubelet's default eviction thresholds beside those that an operator names.
import { digest } from 'charmkit';
import type { Kubelet } from '../../kubernetes/components/kubelet.js';
import { partialThresholds } from '../../kubernetes/config/eviction.js';
import type { ClusterSettings, NodeFacts, NodeSettings } from '../settings.js';
import { extrasOf } from './plan.js';

export type KubeletSettings = Pick<NodeSettings, 'node'> & Pick<ClusterSettings, 'clusterKubelet'>;

const thresholdsIn = ({ clusterKubelet, node }: KubeletSettings): Kubelet['partialThresholds'] =>
  partialThresholds(extrasOf(clusterKubelet, node.kubelet));

/**
 * The thresholds to complete. A kubelet that an earlier charm started on a partial set must not restart for the rest:
 * it gets them when the operator next changes a threshold, and until then the status says so.
 */
export function evictionOf(
  settings: KubeletSettings,
  applied: KubeletSettings,
  { host, related }: NodeFacts,
): { partial?: Kubelet['partialThresholds']; message?: string } {
  const partial = thresholdsIn(settings);
  if (!partial) return {};
  const runsWithout = host.hasKubelet && (host.kubeletHasRun || related.inherited) && !host.hasAddedThresholds;
  if (!runsWithout || digest(partial) !== digest(thresholdsIn(applied) ?? null)) return { partial };
  const place = partial.source === 'flag' ? 'eviction-hard' : 'evictionHard';
  return { message: `no eviction threshold for ${Object.keys(partial.dropped).join(', ')}: add them to ${place}` };
}
