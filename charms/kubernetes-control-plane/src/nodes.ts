// A kubelet may not give its own Node a role, so the control plane labels every Node.
import { blocked, waiting, type Stop } from 'charmkit';
import { serviceOf } from '../../shared/kubernetes/components/component.js';
import { marksPatch, type Marks, type Taint } from '../../shared/kubernetes/node-marks.js';
import { nodeRef, NODES } from '../../shared/kubernetes/nodes.js';
import { nodeLabels } from '../../shared/kube-node/plan.js';
import { declaration } from './declaration.js';
import { adminApi, type ClusterIdentity } from './identity.js';
import { RECHECK_SECONDS } from './steps.js';
import type { ControlPlanePart, Input, StepContext } from './types.js';

const ABSENT_RETRY_SECONDS = 30;

/** With `skip`, one lost worker does not hold up the others. */
export async function labelNodes(
  context: StepContext,
  identity: ClusterIdentity,
  wanted: readonly (Marks & { node: string })[],
  whenAbsent: 'skip' | 'wait' = 'skip',
): Promise<Stop | void> {
  const [first] = wanted;
  if (!first) return;
  const api = adminApi(context.machine, identity);
  const listed = await api.list<{ spec?: { taints?: Taint[] } }>(NODES, {
    fieldSelector: wanted.length === 1 ? `metadata.name=${first.node}` : undefined,
  });
  if (!listed.ok) return waiting(`waiting to list the Nodes: ${listed.message}`);
  const nodes = new Map(listed.value.map((node) => [node.metadata.name, node]));
  let refusal: Stop | undefined;
  for (const { node: name, ...marks } of wanted) {
    const node = nodes.get(name);
    if (!node && whenAbsent === 'wait') return waiting(`waiting for Node ${name} to register`, ABSENT_RETRY_SECONDS);
    const patch = node && marksPatch(node, marks);
    if (!patch) continue;
    if (context.secondsLeft() === 0) return waiting('labelling the Nodes', 1);
    const patched = await api.patch(nodeRef(name), patch);
    if (patched.ok) continue;
    if (patched.transient) return waiting(`waiting to label Node ${name}: ${patched.message}`);
    refusal ??= blocked(`the API server refuses the labels or taints of Node ${name}: ${patched.message}`);
  }
  return refusal;
}

export function ownNodePart({ unit, settings, facts }: Input, identity: ClusterIdentity): ControlPlanePart {
  const own = {
    node: facts.host.nodeName,
    labels: nodeLabels(declaration.name, unit, settings),
    extraLabels: settings.node.labels,
    taints: settings.plane.taints,
  };
  return {
    steps: [
      {
        name: 'label-node',
        inputs: own,
        after: [serviceOf('kubelet')],
        everySeconds: RECHECK_SECONDS,
        run: (context) => labelNodes(context, identity, [own], 'wait'),
      },
    ],
  };
}
