import type { Stop } from 'charmkit';
import { refOf } from '../api.js';
import { leftovers, prune } from './addon.js';
import { handOver } from './cloud/hand-over.js';
import { forgetHistory } from './cloud/history.js';
import { ADDON, USUAL, type CloudControllers } from './cloud/manifests.js';
import { runControllers, tryBeforeTurn } from './cloud/roll.js';
import { endTrials } from './cloud/trial.js';
import { isReady, NODES, someNames, type Node, type NodeBody } from './objects.js';
import { attempt, must, notYet, type Session } from './session.js';

export type { CloudControllers };

const TITLE = 'cloud controllers';
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
/** The share of the Nodes that may be closed to new pods at a time, should cloud-node-manager fail to open them. */
const BATCH_SHARE = 0.1;

const isUninitialized = ({ spec }: Node): boolean => spec?.taints?.some(({ key }) => key === UNINITIALIZED) ?? false;

async function setUninitialized({ api }: Session, node: Node, wanted: boolean): Promise<void> {
  const others = node.spec?.taints?.filter(({ key }) => key !== UNINITIALIZED) ?? [];
  const taints = wanted ? [...others, { key: UNINITIALIZED, value: 'true', effect: 'NoSchedule' }] : others;
  const patch = { metadata: { resourceVersion: node.metadata.resourceVersion }, spec: { taints } };
  must(await api.patch(refOf(node), patch), `change the taints of Node ${node.metadata.name}`);
}

export function tryCloudControllers(session: Session, cloud: CloudControllers): Promise<Stop | undefined> {
  return attempt(TITLE, () => tryBeforeTurn(session, cloud));
}

export function convergeCloudControllers(session: Session, cloud: CloudControllers): Promise<Stop | undefined> {
  return attempt(TITLE, () => runControllers(session, cloud, USUAL));
}

export function handOverCloudControllers(
  session: Session,
  successor: string,
  cloud: CloudControllers | undefined,
): Promise<Stop | undefined> {
  return attempt(TITLE, () => handOver(session, successor, cloud));
}

/** cloud-node-manager sets a provider id only on a Node with the taint, which a kubelet adds only as it registers. */
export function initializeNodes(session: Session): Promise<Stop | undefined> {
  return attempt(TITLE, async () => {
    const nodes = must(await session.api.list<NodeBody>(NODES), 'list the Nodes').filter(isReady);
    const pending = nodes.filter(isUninitialized);
    const room = Math.max(0, Math.ceil(nodes.length * BATCH_SHARE) - pending.length);
    const next = nodes.filter((node) => !node.spec?.providerID && !isUninitialized(node)).slice(0, room);
    for (const node of next) await setUninitialized(session, node, true);
    if (pending.length + next.length === 0) return undefined;
    const names = someNames([...pending, ...next]);
    return notYet(`cloud-node-manager has not initialised Node ${names}; if this lasts, read its log there`);
  });
}

/** Without a `successor` to initialise them, the Nodes that were still waiting are opened to pods. */
export function removeCloudControllers(session: Session, { successor = false } = {}): Promise<Stop | undefined> {
  return attempt(TITLE, async () => {
    const addon = { name: ADDON, objects: [] };
    const unwanted = await leftovers(session, addon);
    // If we ran no controllers, a taint is for one of the operator's own to remove.
    if (unwanted.length > 0 && !successor) {
      const nodes = must(await session.api.list<NodeBody>(NODES), 'list the Nodes');
      for (const node of nodes.filter(isUninitialized)) await setUninitialized(session, node, false);
    }
    await endTrials(session, 'roll');
    await forgetHistory(session);
    return prune(session, addon, unwanted);
  });
}
