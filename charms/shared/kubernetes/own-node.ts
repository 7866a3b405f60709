// A Node looks after itself. Its kubelet may cordon it, and list and evict its pods. kube-proxy may read the other
// Nodes and all endpoints. So no worker needs an administrator's token.
// https://github.com/kubernetes/kubernetes/blob/v1.34.3/plugin/pkg/auth/authorizer/node/node_authorizer.go
import type { MachineReader } from 'charmkit';
import { must } from './addons/cluster.js';
import { PODS, type Condition, type ContainerStatus, type NodeBody } from './addons/objects.js';
import { KubernetesApi, type KubeObject } from './api.js';
import { nodeRef, NODES } from './nodes.js';
import { PATHS } from './paths.js';
import { connectionFrom } from './upgrade/node-access.js';

export interface OwnNode {
  name: string;
  kubelet: KubernetesApi;
  proxy: KubernetesApi;
}

type Owner = { kind: string; uid: string; controller?: boolean };

interface PodBody {
  spec: {
    nodeName?: string;
    restartPolicy?: string;
    volumes?: { emptyDir?: object }[];
    tolerations?: { key?: string; operator?: string; value?: string; effect?: string; tolerationSeconds?: number }[];
  };
  status?: {
    phase?: string;
    /** Set when the kubelet itself has ended or rejected the pod. */
    reason?: string;
    message?: string;
    conditions?: (Condition & { lastTransitionTime?: string })[];
    containerStatuses?: ContainerStatus[];
  };
}
export type Pod = KubeObject<PodBody> & {
  metadata: { ownerReferences?: Owner[]; deletionGracePeriodSeconds?: number };
};
export type Node = KubeObject<NodeBody> & { spec?: { unschedulable?: boolean } };

export interface Endpoint {
  conditions?: { ready?: boolean; terminating?: boolean };
  targetRef?: { uid?: string };
  nodeName?: string;
}

export const titleOf = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;
export const uidOf = ({ metadata }: Pod): string => metadata.uid ?? '';
export const ownerOf = ({ metadata }: Pod): Owner | undefined =>
  metadata.ownerReferences?.find((each) => each.controller);
export const hasEnded = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

/** With the credentials that its programs are using now. Undefined until it has them. */
export function ownNodeOf(machine: MachineReader, name: string): OwnNode | undefined {
  const [kubelet, proxy] = [PATHS.kubeletKubeconfig, PATHS.proxyKubeconfig].map((path) => {
    const connection = connectionFrom(machine, path);
    return connection && new KubernetesApi(machine, connection);
  });
  return kubelet && proxy && { name, kubelet, proxy };
}

// The readers below use `must`, so they belong inside `withTitle`.

export async function readNode({ name, kubelet }: OwnNode): Promise<Node | undefined> {
  return must(await kubelet.get<NodeBody>(nodeRef(name)), 'read the Node');
}

export async function readAllNodes({ proxy }: OwnNode): Promise<Node[]> {
  return must(await proxy.list<NodeBody>(NODES), 'list the Nodes');
}

export async function readPods({ name, kubelet }: OwnNode): Promise<Pod[]> {
  return must(await kubelet.list<PodBody>(PODS, { fieldSelector: `spec.nodeName=${name}` }), 'list the pods');
}

/** The endpoints of each Service of a namespace. A large Service has several slices, which are joined here. */
export async function readServices({ proxy }: OwnNode, namespace: string | undefined): Promise<Endpoint[][]> {
  const collection = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', namespace };
  const slices = must(await proxy.list<{ endpoints?: Endpoint[] | null }>(collection), 'list the endpoints');
  const services = new Map<string, Endpoint[]>();
  for (const { metadata, endpoints } of slices) {
    const service = metadata.labels?.['kubernetes.io/service-name'] ?? metadata.name;
    services.set(service, [...(services.get(service) ?? []), ...(endpoints ?? [])]);
  }
  return [...services.values()];
}

export const servicesOf = ({ metadata }: Pod, services: readonly Endpoint[][]): Endpoint[][] =>
  services.filter((endpoints) => endpoints.some(({ targetRef }) => targetRef?.uid === metadata.uid));
