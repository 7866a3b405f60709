import type { Stop } from '../../workload/outcome.js';
import { template } from '../../workload/template.js';
import { refOf, type KubeObject } from '../api.js';
import { converge, leftovers, prune } from './addon.js';
import { azureImage } from './images.js';
import { MANIFEST } from './manifest.js';
import { isReady, NODES, someNames, type Node, type NodeBody } from './objects.js';
import { attempt, must, notYet, type Session } from './session.js';

export interface CloudControllers {
  minor: number;
  /** The content of `cloud-config.conf`. */
  config: Readonly<Record<string, unknown>>;
  clusterName: string;
  /** The control plane's Nodes have this as their label `juju-application`. */
  application: string;
  replicas: number;
}

const ADDON = 'cloud-controllers';
const TITLE = 'cloud controllers';
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
/** The share of the Nodes that may be closed to new pods at a time, should cloud-node-manager fail to open them. */
const BATCH_SHARE = 0.1;

type ControllerManagerValues = Record<'image' | 'config' | 'application' | 'clusterNameFlag', string> & {
  replicas: number;
};

const controllerManager = template<ControllerManagerValues>(
  import.meta.url,
  './templates/cloud-controller-manager.yaml.hbs',
  MANIFEST,
);
const nodeManager = template<{ image: string; useInstanceMetadata: boolean }>(
  import.meta.url,
  './templates/cloud-node-manager.yaml.hbs',
  MANIFEST,
);

function objectsOf({ minor, config, clusterName, application, replicas }: CloudControllers): KubeObject[] {
  return [
    controllerManager.parsed({
      image: azureImage('cloud-controller-manager', minor),
      // Unlike the in-tree provider, this one takes every VM for part of a scale set unless told otherwise.
      config: Buffer.from(JSON.stringify({ vmType: 'standard', ...config }, null, 2)).toString('base64'),
      clusterNameFlag: `--cluster-name=${clusterName}`,
      application,
      replicas,
    }),
    nodeManager.parsed({
      image: azureImage('cloud-node-manager', minor),
      useInstanceMetadata: config.useInstanceMetadata !== false,
    }),
  ].flat() as KubeObject[];
}

const isUninitialized = ({ spec }: Node): boolean => spec?.taints?.some(({ key }) => key === UNINITIALIZED) ?? false;

const isUnreachable = ({ status }: Node): boolean =>
  status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'Unknown') ?? false;

async function setUninitialized({ api }: Session, node: Node, wanted: boolean): Promise<void> {
  const others = node.spec?.taints?.filter(({ key }) => key !== UNINITIALIZED) ?? [];
  const taints = wanted ? [...others, { key: UNINITIALIZED, value: 'true', effect: 'NoSchedule' }] : others;
  const patch = { metadata: { resourceVersion: node.metadata.resourceVersion }, spec: { taints } };
  must(await api.patch(refOf(node), patch), `change the taints of Node ${node.metadata.name}`);
}

export function convergeCloudControllers(session: Session, cloud: CloudControllers): Promise<Stop | undefined> {
  return attempt(TITLE, async () => {
    // A pod that waits for a dead machine would use up the roll's one unavailable place.
    const labelSelector = `juju-application=${cloud.application}`;
    const nodes = must(await session.api.list<NodeBody>(NODES, { labelSelector }), 'list the Nodes');
    const replicas = Math.max(1, cloud.replicas - nodes.filter(isUnreachable).length);
    return converge(session, { name: ADDON, objects: objectsOf({ ...cloud, replicas }) });
  });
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
    return prune(session, addon, unwanted);
  });
}
