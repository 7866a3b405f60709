import { blocked, type Stop } from 'charmkit';
import { NODES } from '../nodes.js';
import { NAMESPACE } from './manifest.js';
import { isReady, PODS, titleOf } from './objects.js';
import type { ContainerStatus, Exit, NodeBody, Pod, PodBody, KubeWorkload } from './objects.js';
import { must, notYet, type Cluster } from './cluster.js';

/** A pod that has not been ready for this long needs an operator, whatever the cause. */
export const STARTUP_MS = 5 * 60_000;
const LASTING_REASONS = ['ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull'];
/** A crash or two is normal while a new cluster's network comes up. */
const RESTARTS_ALLOWED = 2;

interface Trouble {
  reason: string;
  lasting: boolean;
}

function progress({ kind, metadata, spec, status = {} }: KubeWorkload): { wanted: number; done: number } {
  const isCurrent = (status.observedGeneration ?? 0) >= (metadata.generation ?? 1);
  const isDaemonSet = kind === 'DaemonSet';
  const wanted = isDaemonSet ? (status.desiredNumberScheduled ?? 0) : (spec.replicas ?? 1);
  const all = (isDaemonSet ? status.desiredNumberScheduled : status.replicas) ?? 0;
  const updated = (isDaemonSet ? status.updatedNumberScheduled : status.updatedReplicas) ?? 0;
  const available = (isDaemonSet ? status.numberAvailable : status.availableReplicas) ?? 0;
  if (!isCurrent) return { wanted: Math.max(wanted, 1), done: 0 };
  // The count of available pods includes old ones.
  return { wanted, done: Math.max(0, Math.min(updated, available - (all - updated))) };
}

/** How a container ended, with the line that says why: a stack trace, or Azure's answer, may follow that one. */
export function exitText({ exitCode, message = '' }: Exit): string {
  const lines = message.trim().split('\n');
  const line = lines.findLast((each) => /^(panic: |F\d{4} )/.test(each)) ?? lines.at(-1) ?? '';
  const answer = /^ +"(?:error_description|message)": "([^"]*)/m.exec(message.slice(message.lastIndexOf(line)))?.[1];
  const said = line.replace(/^[A-Z]\d{4} [^\]]*\] /, '').trim();
  const lastWords = (answer ? `${said} ${answer}` : said).slice(0, 300);
  return `exits with status ${exitCode}${lastWords ? `: ${lastWords}` : ''}`;
}

function containerTrouble({ name, state, lastState, restartCount = 0 }: ContainerStatus): Trouble {
  const { reason = '', message } = state?.waiting ?? {};
  const exit = lastState?.terminated;
  if (exit && !LASTING_REASONS.includes(reason)) {
    return { reason: `container ${name} ${exitText(exit)}`, lasting: restartCount >= RESTARTS_ALLOWED };
  }
  const text = reason ? [reason, message?.slice(0, 200)].filter(Boolean).join(': ') : 'running, but not ready';
  return { reason: `container ${name}: ${text}`, lasting: LASTING_REASONS.includes(reason) };
}

export function podTrouble({ metadata, status }: Pod, unreadyMs = 0): Trouble {
  const unscheduled = status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  const containers = (status?.containerStatuses ?? []).filter(({ ready }) => !ready).map(containerTrouble);
  const { reason, lasting } = containers.find((each) => each.lasting) ??
    containers[0] ?? { reason: unscheduled?.message?.slice(0, 200) ?? 'not started yet', lasting: false };
  return { reason: `pod ${metadata.name}: ${reason}`, lasting: lasting || unreadyMs > STARTUP_MS };
}

/** What the controller says when it cannot even make a pod, or has given up. */
function controllerTrouble({ status }: KubeWorkload): Trouble[] {
  const failures = status?.conditions?.filter(
    ({ type, reason }) => type === 'ReplicaFailure' || reason === 'ProgressDeadlineExceeded',
  );
  return (failures ?? []).map(({ message, type }) => ({ reason: message?.slice(0, 300) ?? type, lasting: true }));
}

/** A Node that is down must not keep every later change from counting as applied. */
async function onlyNodesAreDown({ api }: Cluster, missing: number): Promise<boolean> {
  const nodes = must(await api.list<NodeBody>(NODES), 'list the Nodes');
  const down = nodes.filter((node) => !isReady(node)).length;
  return missing <= down && down < nodes.length;
}

export async function podsOf({ api }: Cluster, { spec }: KubeWorkload): Promise<Pod[]> {
  const labelSelector = Object.entries(spec.selector.matchLabels)
    .map((pair) => pair.join('='))
    .join(',');
  return must(await api.list<PodBody>({ ...PODS, namespace: NAMESPACE }, { labelSelector }), 'list pods');
}

/** Why the workload, as the API server last gave it, does not yet run its current template everywhere. */
export async function unready(cluster: Cluster, workload: KubeWorkload): Promise<Stop | undefined> {
  const { wanted, done } = progress(workload);
  const isDone =
    done >= wanted || (workload.kind === 'DaemonSet' && done > 0 && (await onlyNodesAreDown(cluster, wanted - done)));
  const pods = isDone ? [] : await podsOf(cluster, workload);
  const late = pods.filter((pod) => !isReady(pod) && !pod.metadata.deletionTimestamp);
  const ages = cluster.clock.agesOf(
    titleOf(workload),
    late.map(({ metadata }) => metadata.name),
  );
  if (isDone) return undefined;

  const troubles = [...late.map((pod, index) => podTrouble(pod, ages[index])), ...controllerTrouble(workload)];
  const worst = troubles.find(({ lasting }) => lasting) ?? troubles[0];
  const message = `${titleOf(workload)} has ${done} of ${wanted} new pods ready${worst ? ` (${worst.reason})` : ''}`;
  return worst?.lasting ? blocked(message) : notYet(message);
}
