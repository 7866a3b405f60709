// A Node drains itself. Its kubelet may cordon it and evict its pods, and kube-proxy may read Nodes and endpoints,
// so no worker needs an administrator's token.
import type { Machine } from 'charmkit';
import { isReady, PODS, type Node, type NodeBody, type PodBody } from '../addons/objects.js';
import { must } from '../addons/cluster.js';
import { pathOf, refOf, type KubeObject, type KubernetesApi } from '../api.js';
import { nodeRef, NODES } from '../nodes.js';
import { machineRecord } from '../records.js';

/** Tells our cordon from an operator's, which stays. */
const CORDONED = 'charmkit.io/cordoned';
/** How long the last pod of a workload waits for a replacement of the others, if no Service shows that one is ready. */
const REPLACEMENT_MS = 30_000;
/** A pod that is still there this long after its grace period is kept by a finalizer, and not running. */
const OVERDUE_MS = 60_000;

export interface Drain {
  startedAt: number;
  /** By the uid of their controller: when some of its pods were last evicted. */
  evictedAt: Record<string, number>;
}

/** The record exists from before the Node is cordoned until after it is uncordoned. */
export const drainRecord = machineRecord<Drain>('drain');

export interface OwnNode {
  name: string;
  kubelet: KubernetesApi;
  proxy: KubernetesApi;
}

type Owner = { kind: string; uid: string; controller?: boolean };
type Pod = KubeObject<PodBody> & { metadata: { ownerReferences?: Owner[] } };
type Schedulable = Node & { spec?: { unschedulable?: boolean } };
type Endpoint = { conditions?: { ready?: boolean }; targetRef?: { uid?: string }; nodeName?: string };

const titleOf = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;
const ownerOf = ({ metadata }: Pod): Owner | undefined => metadata.ownerReferences?.find((each) => each.controller);
const blockingTaints = ({ spec }: Node): string[] =>
  spec?.taints?.flatMap(({ key, effect }) => (effect === 'PreferNoSchedule' ? [] : key)) ?? [];

/** Whether another Node would take this one's pods. If none would, evicting them only makes an outage. */
export async function canPodsMove({ name, proxy }: OwnNode): Promise<boolean> {
  const nodes: Schedulable[] = must(await proxy.list<NodeBody>(NODES), 'list the Nodes');
  const tolerated = nodes.filter(({ metadata }) => metadata.name === name).flatMap(blockingTaints);
  return nodes.some(
    (node) =>
      node.metadata.name !== name &&
      isReady(node) &&
      !node.spec?.unschedulable &&
      blockingTaints(node).every((key) => tolerated.includes(key)),
  );
}

export async function setCordon({ name, kubelet }: OwnNode, wanted: boolean): Promise<void> {
  const node: Schedulable | undefined = must(await kubelet.get<NodeBody>(nodeRef(name)), 'read the Node');
  if (!node || (wanted ? node.spec?.unschedulable : !node.metadata.annotations?.[CORDONED])) return;
  const patch = {
    metadata: { annotations: { [CORDONED]: wanted ? 'upgrade' : null } },
    spec: { unschedulable: wanted },
  };
  must(await kubelet.patch(nodeRef(name), patch), wanted ? 'cordon the Node' : 'uncordon the Node');
}

/** Only a pod that its controller will make again elsewhere is moved. */
function mustLeave(pod: Pod, now: number): boolean {
  if (['Succeeded', 'Failed'].includes(pod.status?.phase ?? '')) return false;
  if (now - Date.parse(pod.metadata.deletionTimestamp ?? '') > OVERDUE_MS) return false;
  return !['DaemonSet', 'Node', undefined].includes(ownerOf(pod)?.kind);
}

async function isServedElsewhere({ name, proxy }: OwnNode, { metadata }: Pod): Promise<boolean> {
  const slices = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', namespace: metadata.namespace };
  const joined = must(await proxy.list<{ endpoints?: Endpoint[] | null }>(slices), 'list the endpoints')
    .map(({ endpoints }) => endpoints ?? [])
    .filter((endpoints) => endpoints.some(({ targetRef }) => targetRef?.uid === metadata.uid));
  const hasOther = (endpoints: Endpoint[]): boolean =>
    endpoints.some(({ conditions, nodeName }) => nodeName !== name && conditions?.ready !== false);
  return joined.length > 0 && joined.every(hasOther);
}

/** Gives the reason if a PodDisruptionBudget, or anything else, is against it. */
async function evict({ kubelet }: OwnNode, pod: Pod): Promise<string | undefined> {
  const { name, namespace } = pod.metadata;
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
  const result = await kubelet.call('POST', `${pathOf(refOf(pod))}/eviction`, { body });
  return result.ok || result.status === 404 ? undefined : `pod ${titleOf(pod)} stays: ${result.message}`;
}

/** Evicts what may go now, and says what is left. A workload never loses all its pods at once, budget or not. */
export async function evictPods(node: OwnNode, machine: Machine, drain: Drain): Promise<string | undefined> {
  const fieldSelector = `spec.nodeName=${node.name}`;
  const all: Pod[] = must(await node.kubelet.list<PodBody>(PODS, { fieldSelector }), 'list the pods');
  const leaving = all.filter((pod) => mustLeave(pod, machine.now()));
  // Ready pods are evicted last.
  const running = leaving
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .sort((a, b) => Number(isReady(a)) - Number(isReady(b)));
  const reasons: string[] = [];
  for (const [index, pod] of running.entries()) {
    const owner = ownerOf(pod)?.uid ?? '';
    const isLast = !running.slice(index + 1).some((each) => ownerOf(each)?.uid === owner);
    const isEarly = machine.now() - (drain.evictedAt[owner] ?? -Infinity) < REPLACEMENT_MS;
    if (isLast && isEarly && isReady(pod) && !(await isServedElsewhere(node, pod))) {
      reasons.push(`pod ${titleOf(pod)} stays until a replacement is ready`);
      continue;
    }
    const refusal = await evict(node, pod);
    if (refusal) {
      reasons.unshift(refusal);
    } else if (!isLast) {
      drain.evictedAt[owner] = machine.now();
      drainRecord.write(machine, drain);
    }
  }
  return reasons[0] ?? (leaving[0] && `pod ${titleOf(leaving[0])} is stopping`);
}
