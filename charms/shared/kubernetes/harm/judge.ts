// Decides whether a turn has harmed a Node or its pods, from a look before it and a look after it.
import { blocked, waiting, type Stop } from 'charmkit';
import { isReady } from '../addons/objects.js';
import { movablePods } from '../drain.js';
import { hasEnded, servicesOf, titleOf, uidOf, type Endpoint, type Node, type Pod } from '../own-node.js';

/** The taints by which Kubernetes reports a Node's trouble. Any other is somebody's wish, a cordon included. */
const TROUBLE_TAINT = /^node\.kubernetes\.io\/(not-ready|unreachable|network-unavailable|[a-z]+-pressure)$/;
/** The reasons for which a kubelet ends a pod that have nothing to do with its settings. */
const OWN_ENDS = ['DeadlineExceeded', 'Preempting', 'Terminated', 'NodeShutdown'];
/** https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/kubelet/eviction/helpers.go */
const OVER_OWN_LIMIT = /local ephemeral storage limit|ephemeral local storage usage|Usage of EmptyDir volume/;
/** The longest pause between two starts of a crashing container is five minutes, and this is two of those. */
const RECENT_MS = 10 * 60_000;
/** A pod is unready for a while after it starts, and may be after its kubelet does. That is not flapping. */
const SETTLING_MS = 60_000;
const CRASH_LOOP_RESTARTS = 5;

/** One look at a Node. */
export interface Sight {
  node: Node;
  pods: Pod[];
  /** The endpoints of the Services that the pods may belong to. They are all that a Node can see of other Nodes' pods. */
  services: Endpoint[][];
  /** A date on the Node's own clock, as the times in its pods' statuses are. 0 if it is not known. */
  kubeletStartedAt: number;
}

/** What was so before the turn. Pods are named by their uids. */
export interface Baseline {
  pressures: string[];
  taints: string[];
  ready: string[];
  /** Those of `ready` that have been failing on and off. */
  flapping: string[];
  /** The ready pods' siblings on other Nodes that were failing already. */
  failingSiblings: string[];
  /** Whether a steadily ready pod is a user's, and not one that every Node has. */
  hasWorkload?: boolean;
}

const timeOf = (text: string | undefined): number => Date.parse(text ?? '') || 0;

/** When the pod last became ready or unready. 0 if it does not say, as a pod that was rejected may not. */
const readinessChangedAt = ({ status }: Pod): number =>
  timeOf(status?.conditions?.find(({ type }) => type === 'Ready')?.lastTransitionTime);

const pressuresOf = ({ status }: Node): string[] =>
  status?.conditions?.flatMap(({ type, status }) => (type.endsWith('Pressure') && status === 'True' ? type : [])) ?? [];

const troubleTaintsOf = ({ spec }: Node): string[] =>
  spec?.taints?.flatMap(({ key }) => (TROUBLE_TAINT.test(key) ? key : [])) ?? [];

/** Only what happened under the running kubelet counts, or the harm of a turn that was rolled back would excuse its retry. */
function isFlapping(pod: Pod, now: number, kubeletStartedAt: number): boolean {
  const containers = pod.status?.containerStatuses ?? [];
  const hasCrashed = containers.some(({ lastState, restartCount = 0 }) => {
    const exitedAt = timeOf(lastState?.terminated?.finishedAt);
    return now - exitedAt < RECENT_MS && (exitedAt > kubeletStartedAt || restartCount >= CRASH_LOOP_RESTARTS);
  });
  const startedAt = Math.max(kubeletStartedAt, ...containers.map(({ state }) => timeOf(state?.running?.startedAt)));
  const readyAt = readinessChangedAt(pod);
  return hasCrashed || (now - readyAt < RECENT_MS && readyAt > startedAt + SETTLING_MS);
}

/** The pods on other Nodes that share a Service with this one, apart from those that are being deleted. */
function siblingsOf(pod: Pod, { node, services }: Sight): { uid: string; isReady: boolean }[] {
  return servicesOf(pod, services)
    .flat()
    .filter(({ nodeName, conditions }) => nodeName !== node.metadata.name && !conditions?.terminating)
    .map(({ targetRef, conditions }) => ({ uid: targetRef?.uid ?? '', isReady: conditions?.ready !== false }));
}

export function baselineOf(sight: Sight, now: number): Baseline {
  const ready = sight.pods.filter((pod) => isReady(pod) && !hasEnded(pod) && !pod.metadata.deletionTimestamp);
  const failing = ready.flatMap((pod) => siblingsOf(pod, sight)).filter(({ isReady }) => !isReady);
  const flapping = ready.filter((pod) => isFlapping(pod, now, sight.kubeletStartedAt));
  return {
    pressures: pressuresOf(sight.node),
    taints: troubleTaintsOf(sight.node),
    ready: ready.map(uidOf),
    flapping: flapping.map(uidOf),
    failingSiblings: [...new Set(failing.map(({ uid }) => uid))],
    hasWorkload: movablePods(ready).some((pod) => !flapping.includes(pod) && pod.metadata.namespace !== 'kube-system'),
  };
}

/** Whether the kubelet evicted or rejected the pod, for a reason that was not there before and is not the pod's own. */
function wasTurnedOut({ status }: Pod, before: Baseline): boolean {
  const { phase, reason, message = '' } = status ?? {};
  if (phase !== 'Failed' || !reason || OWN_ENDS.includes(reason)) return false;
  return reason !== 'Evicted' || (before.pressures.length === 0 && !OVER_OWN_LIMIT.test(message));
}

/** The pods that were steadily ready, are not now, and are meant to be. A Job's pod is unready as it finishes. */
export function unreadyPods(before: Baseline, pods: readonly Pod[]): Pod[] {
  const wasSteady = (uid: string): boolean => before.ready.includes(uid) && !before.flapping.includes(uid);
  const isMeantToRun = (pod: Pod): boolean =>
    !hasEnded(pod) && !pod.metadata.deletionTimestamp && (pod.spec.restartPolicy ?? 'Always') === 'Always';
  return pods.filter((pod) => wasSteady(uidOf(pod)) && isMeantToRun(pod) && !isReady(pod));
}

/** The fault lies with the workload if at least half of its other pods have begun to fail too. */
function failsElsewhere(pod: Pod, sight: Sight, before: Baseline): boolean {
  const siblings = siblingsOf(pod, sight).filter(({ uid }) => !before.failingSiblings.includes(uid));
  return siblings.length > 0 && siblings.filter(({ isReady }) => !isReady).length * 2 >= siblings.length;
}

const andMore = (pods: readonly Pod[]): string => (pods.length > 1 ? ` (and ${pods.length - 1} more)` : '');

/** `blocked` is harm. `waiting` is what a restart can also cause for a moment, so it is harm only if it lasts. */
export function harmOf(before: Baseline, sight: Sight): Stop | undefined {
  const { node, pods } = sight;
  const { name } = node.metadata;
  const pressure = pressuresOf(node).find((each) => !before.pressures.includes(each));
  if (pressure) return blocked(`Node ${name} has come under ${pressure}`);

  // An evicted pod stays in the API. It is not held against a later kubelet, which may have the corrected settings.
  const isRecent = (pod: Pod): boolean => (readinessChangedAt(pod) || Infinity) >= sight.kubeletStartedAt;
  const lost = pods.filter((pod) => before.ready.includes(uidOf(pod)) && wasTurnedOut(pod, before) && isRecent(pod));
  if (lost[0]) {
    const { reason, message = '' } = lost[0].status ?? {};
    const what = reason === 'Evicted' ? 'evicted' : `rejected (${reason})`;
    return blocked(`the kubelet has ${what} pod ${titleOf(lost[0])}${andMore(lost)}: ${message.slice(0, 120).trim()}`);
  }

  // The taint of a pressure that was there before may come a moment after its condition.
  const isOld = (key: string): boolean =>
    before.taints.includes(key) ||
    before.pressures.some((each) => key.endsWith(`/${each.toLowerCase().replace('pressure', '-pressure')}`));
  const taint = troubleTaintsOf(node).find((key) => !isOld(key));
  if (taint) return waiting(`Node ${name} has the taint ${taint}`);

  const unready = unreadyPods(before, pods).filter((pod) => !failsElsewhere(pod, sight, before));
  return unready[0] && waiting(`pod ${titleOf(unready[0])}${andMore(unready)} is no longer ready`);
}
