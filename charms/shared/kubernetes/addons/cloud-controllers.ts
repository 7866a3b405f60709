import type { Stop } from 'charmkit';
import { refOf } from '../api.js';
import { NODES } from '../nodes.js';
import { leftovers, prune } from './addon.js';
import { handOver } from './cloud/hand-over.js';
import { forgetHistory } from './cloud/history.js';
import { ADDON, USUAL, type CloudControllers } from './cloud/manifests.js';
import { runControllers, tryBeforeTurn } from './cloud/roll.js';
import { endTrials } from './cloud/trial.js';
import { isReady, someNames, type Node, type NodeBody } from './objects.js';
import { withTitle, must, notYet, type Cluster } from './cluster.js';

export type { CloudControllers };

const TITLE = 'cloud controllers';
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
/** The share of the Nodes that may be closed to new pods at a time, should cloud-node-manager fail to open them. */
const BATCH_SHARE = 0.1;

const isUninitialized = ({ spec }: Node): boolean => spec?.taints?.some(({ key }) => key === UNINITIALIZED) ?? false;

async function setUninitialized({ api }: Cluster, node: Node, wanted: boolean): Promise<void> {
  const others = node.spec?.taints?.filter(({ key }) => key !== UNINITIALIZED) ?? [];
  const taints = wanted ? [...others, { key: UNINITIALIZED, value: 'true', effect: 'NoSchedule' }] : others;
  const patch = { metadata: { resourceVersion: node.metadata.resourceVersion }, spec: { taints } };
  must(await api.patch(refOf(node), patch), `change the taints of Node ${node.metadata.name}`);
}

export function tryCloudControllers(cluster: Cluster, cloud: CloudControllers): Promise<Stop | undefined> {
  return withTitle(TITLE, () => tryBeforeTurn(cluster, cloud));
}

export function convergeCloudControllers(cluster: Cluster, cloud: CloudControllers): Promise<Stop | undefined> {
  return withTitle(TITLE, () => runControllers(cluster, cloud, USUAL));
}

export function handOverCloudControllers(
  cluster: Cluster,
  successor: string,
  cloud: CloudControllers | undefined,
): Promise<Stop | undefined> {
  return withTitle(TITLE, () => handOver(cluster, successor, cloud));
}

/** cloud-node-manager sets a provider id only on a Node with the taint, which a kubelet adds only as it registers. */
export function initializeNodes(cluster: Cluster): Promise<Stop | undefined> {
  return withTitle(TITLE, async () => {
    const nodes = must(await cluster.api.list<NodeBody>(NODES), 'list the Nodes').filter(isReady);
    const pending = nodes.filter(isUninitialized);
    const room = Math.max(0, Math.ceil(nodes.length * BATCH_SHARE) - pending.length);
    const next = nodes.filter((node) => !node.spec?.providerID && !isUninitialized(node)).slice(0, room);
    for (const node of next) await setUninitialized(cluster, node, true);
    if (pending.length + next.length === 0) return undefined;
    const names = someNames([...pending, ...next]);
    return notYet(`cloud-node-manager has not initialised Node ${names}; if this lasts, read its log there`);
  });
}

/** Without a `successor` to initialise them, the Nodes that were still waiting are opened to pods. */
export function removeCloudControllers(cluster: Cluster, { successor = false } = {}): Promise<Stop | undefined> {
  return withTitle(TITLE, async () => {
    const addon = { name: ADDON, objects: [] };
    const unwanted = await leftovers(cluster, addon);
    // If we ran no controllers, a taint is for one of the operator's own to remove.
    if (unwanted.length > 0 && !successor) {
      const nodes = must(await cluster.api.list<NodeBody>(NODES), 'list the Nodes');
      for (const node of nodes.filter(isUninitialized)) await setUninitialized(cluster, node, false);
    }
    await endTrials(cluster, 'roll');
    await forgetHistory(cluster);
    return prune(cluster, addon, unwanted);
  });
}
