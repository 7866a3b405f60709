import type { Taint } from '../node-marks.js';

/** Kubernetes' default is five minutes, for which an add-on with one or two pods would be down. */
const LOST_NODE_SECONDS = 30;

/** For a pod that may run on the control plane, whose Nodes have `taints`, and that soon leaves a Node that is down. */
export function tolerationsFor(taints: readonly Taint[]): object[] {
  const lost = ['not-ready', 'unreachable'].map((trouble) => ({
    key: `node.kubernetes.io/${trouble}`,
    operator: 'Exists',
    effect: 'NoExecute',
    tolerationSeconds: LOST_NODE_SECONDS,
  }));
  const keys = new Set([
    'CriticalAddonsOnly',
    'node-role.kubernetes.io/control-plane',
    ...taints.map(({ key }) => key),
  ]);
  return [...[...keys].map((key) => ({ key, operator: 'Exists' })), ...lost];
}
