// A kubelet may not give its own Node a role, so the control plane labels every Node.
import { waiting, type Stop } from '../../../lib/index.js';
import { serviceOf } from '../../../lib/kubernetes/components/component.js';
import type { Taint } from '../../../lib/kubernetes/components/kubelet.js';
import { labelPatch, nodeRef, NODES, type Labels } from '../../../lib/kubernetes/nodes.js';
import { nodeLabels } from '../../../lib/node/plan.js';
import { declaration } from './declaration.js';
import { adminApi, type ClusterIdentity } from './identity.js';
import type { ControlPlanePart, Input, StepContext } from './types.js';

const ROLE = 'node-role.kubernetes.io/control-plane';

export const TAINTS: readonly Taint[] = [{ key: ROLE, effect: 'NoSchedule' }];
export const ownLabels = (): Labels => ({ [ROLE]: '' });

/** A Node that is not there is passed over, so that one lost worker holds nothing up. */
export async function labelNodes(
  context: StepContext,
  identity: ClusterIdentity,
  wanted: readonly { node: string; labels: Labels }[],
): Promise<Stop | void> {
  const [first] = wanted;
  if (!first) return;
  const api = adminApi(context.machine, identity);
  const listed = await api.list(NODES, {
    fieldSelector: wanted.length === 1 ? `metadata.name=${first.node}` : undefined,
  });
  if (!listed.ok) return waiting(`waiting to list the Nodes: ${listed.message}`);
  const nodes = new Map(listed.value.map((node) => [node.metadata.name, node]));
  for (const { node: name, labels } of wanted) {
    const node = nodes.get(name);
    const patch = node && labelPatch(node, labels);
    if (!patch) continue;
    if (context.secondsLeft() === 0) return waiting('labelling the Nodes', 1);
    const patched = await api.patch(nodeRef(name), patch);
    if (patched.ok) continue;
    if (patched.transient) return waiting(`waiting to label Node ${name}: ${patched.message}`);
    context.log(`Node ${name} was not labelled: ${patched.message}`, 'WARNING');
  }
}

export function ownNodePart({ unit, settings, facts }: Input, identity: ClusterIdentity): ControlPlanePart {
  const own = {
    node: facts.host.nodeName,
    labels: { ...nodeLabels(declaration.name, unit, settings), ...ownLabels() },
  };
  return {
    steps: [
      {
        name: 'label-node',
        inputs: own,
        after: [serviceOf('kubelet')],
        run: (context) => labelNodes(context, identity, [own]),
      },
    ],
  };
}
