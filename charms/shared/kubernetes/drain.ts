// Cordons a Node and evicts its pods: for an upgrade, for the `pause` action, and before its unit is removed.
import { msSince, type MachineReader } from 'charmkit';
import { must } from './addons/cluster.js';
import { isReady } from './addons/objects.js';
import { pathOf, refOf } from './api.js';
import { nodeRef } from './nodes.js';
import { hasEnded, ownerOf, readNode, readPods, readServices, servicesOf, titleOf, uidOf } from './own-node.js';
import type { Node, OwnNode, Pod } from './own-node.js';
import { machineRecord } from './records.js';

/** Tells our cordon from an operator's, which stays. Its value is the `Purpose`. */
const CORDONED = 'charmkit.io/cordoned';
const CORDON_TAINT = 'node.kubernetes.io/unschedulable';
/** How long the last pod of a workload waits for a replacement of the others, if no Service shows that one is ready. */
export const REPLACEMENT_MS = 30_000;
/** A pod that is still there this long after its grace period is kept by a finalizer, and not running. */
const OVERDUE_MS = 60_000;

export type Purpose = 'upgrade' | 'pause' | 'removal';

/** What one drain remembers between two rounds of evictions. Its times are readings of the monotonic clock. */
export interface Drain {
  startedAt: number;
  /** By the uid of their controller: when some of its pods were last evicted. */
  evictedAt: Record<string, number>;
  /** Also evicts the pods that no controller would make again. */
  takesOwnerless?: boolean;
  /** Other Nodes are draining too, so each workload's last pod here waits this long from the start for one elsewhere. */
  yieldMs?: number;
  /** The uids of the pods that tolerate a cordon and were here at the start. Their replacements may come back. */
  tolerant?: string[];
  /** By uid: when each pod that is stopping was first seen to be. */
  stoppingSince?: Record<string, number>;
}

/** Of an upgrade. The record exists from before the Node is cordoned until after it is uncordoned. */
export const drainRecord = machineRecord<Drain>('drain');

export interface Pause {
  drain: Drain;
  /** Why the Node is not empty yet. Absent once it is. */
  remaining?: string;
}

/** The record exists from the `pause` action until the `resume` action. */
export const pauseRecord = machineRecord<Pause>('pause');

export const cordonPurpose = ({ metadata }: Node): string | undefined => metadata.annotations?.[CORDONED];

const blockingTaints = ({ spec }: Node): string[] =>
  spec?.taints?.flatMap(({ key, effect }) => (effect === 'PreferNoSchedule' ? [] : key)) ?? [];

/** Whether another of the Nodes would take this one's pods. If none would, evicting them only makes an outage. */
export function canPodsMove(name: string, nodes: readonly Node[]): boolean {
  // The pods are taken to tolerate what their Node was given, but not what Kubernetes says of its condition.
  const own = nodes.filter(({ metadata }) => metadata.name === name).flatMap(blockingTaints);
  const tolerated = own.filter((key) => !key.startsWith('node.kubernetes.io/'));
  return nodes.some(
    (node) =>
      node.metadata.name !== name &&
      isReady(node) &&
      !node.spec?.unschedulable &&
      blockingTaints(node).every((key) => tolerated.includes(key)),
  );
}

async function setCordon({ name, kubelet }: OwnNode, purpose: Purpose | null): Promise<void> {
  const patch = { metadata: { annotations: { [CORDONED]: purpose } }, spec: { unschedulable: purpose !== null } };
  must(await kubelet.patch(nodeRef(name), patch), purpose ? 'cordon the Node' : 'uncordon the Node');
}

export async function cordon(own: OwnNode, purpose: Purpose): Promise<void> {
  const node = await readNode(own);
  if (node && !node.spec?.unschedulable) await setCordon(own, purpose);
}

export async function uncordon(own: OwnNode, whose: 'ours' | "anyone's"): Promise<void> {
  const node = await readNode(own);
  if (node && (cordonPurpose(node) || (whose === "anyone's" && node.spec?.unschedulable))) await setCordon(own, null);
}

/** The pods that a drain is about: not those that have ended, and not those that belong to the Node. */
export function movablePods(pods: readonly Pod[]): Pod[] {
  const belongsHere = (pod: Pod): boolean => ['DaemonSet', 'Node'].includes(ownerOf(pod)?.kind ?? '');
  return pods.filter((pod) => !hasEnded(pod) && !belongsHere(pod));
}

export const isStopping = ({ metadata }: Pod): boolean => metadata.deletionTimestamp !== undefined;

const toleratesCordon = ({ spec }: Pod): boolean =>
  spec.tolerations?.some(
    ({ key, operator, effect }) =>
      (key ? key === CORDON_TAINT : operator === 'Exists') && (!effect || effect === 'NoSchedule'),
  ) ?? false;

function leavingPods(pods: readonly Pod[], drain: Drain, machine: MachineReader): Pod[] {
  const movable = movablePods(pods).filter((pod) => drain.takesOwnerless || ownerOf(pod));
  const tolerant = (drain.tolerant ??= movable.filter(toleratesCordon).map(uidOf));
  const sinceOf = (pod: Pod): number => drain.stoppingSince?.[uidOf(pod)] ?? machine.monotonic();
  drain.stoppingSince = Object.fromEntries(movable.filter(isStopping).map((pod) => [uidOf(pod), sinceOf(pod)]));
  const isOverdue = (pod: Pod): boolean =>
    msSince(machine, sinceOf(pod)) > (pod.metadata.deletionGracePeriodSeconds ?? 0) * 1000 + OVERDUE_MS;
  return movable.filter((pod) => !isOverdue(pod) && (!toleratesCordon(pod) || tolerant.includes(uidOf(pod))));
}

/** `doomed` names the Nodes whose pods are about to go too. */
async function isServedElsewhere(node: OwnNode, pod: Pod, doomed: readonly string[]): Promise<boolean> {
  const joined = servicesOf(pod, await readServices(node, pod.metadata.namespace));
  const isElsewhere = (name = ''): boolean => name !== node.name && !doomed.includes(name);
  return (
    joined.length > 0 &&
    joined.every((endpoints) =>
      endpoints.some(({ conditions, nodeName }) => isElsewhere(nodeName) && conditions?.ready !== false),
    )
  );
}

/** Gives the reason if a PodDisruptionBudget, or anything else, is against it. */
async function evict({ kubelet }: OwnNode, pod: Pod): Promise<string | undefined> {
  const { name, namespace } = pod.metadata;
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
  const result = await kubelet.call('POST', `${pathOf(refOf(pod))}/eviction`, { body });
  return result.ok || result.status === 404 ? undefined : `pod ${titleOf(pod)} stays: ${result.message}`;
}

/**
 * Evicts what may go now, notes that in `drain`, and says what is left. A workload never loses all its pods at once,
 * budget or not.
 */
export async function evictPods(
  node: OwnNode,
  machine: MachineReader,
  drain: Drain,
  doomed: readonly string[] = [],
): Promise<string | undefined> {
  const leaving = leavingPods(await readPods(node), drain, machine);
  // Ready pods are evicted last.
  const running = leaving.filter((pod) => !isStopping(pod)).sort((a, b) => Number(isReady(a)) - Number(isReady(b)));
  const reasons: string[] = [];
  for (const [index, pod] of running.entries()) {
    const owner = ownerOf(pod)?.uid;
    const isLast = !running.slice(index + 1).some((each) => ownerOf(each)?.uid === owner);
    const isEarly =
      owner !== undefined &&
      (msSince(machine, drain.startedAt) < (drain.yieldMs ?? 0) ||
        msSince(machine, drain.evictedAt[owner] ?? -Infinity) < REPLACEMENT_MS);
    if (isLast && isEarly && isReady(pod) && !(await isServedElsewhere(node, pod, doomed))) {
      reasons.push(`pod ${titleOf(pod)} stays until a replacement is ready`);
      continue;
    }
    const refusal = await evict(node, pod);
    if (refusal) reasons.unshift(refusal);
    else if (owner && !isLast) drain.evictedAt[owner] = machine.monotonic();
  }
  return reasons[0] ?? (leaving[0] && `pod ${titleOf(leaving[0])} is stopping`);
}
