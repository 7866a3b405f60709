import { blocked, type Stop } from 'charmkit';
import { NAMESPACE } from './manifest.js';
import { isReady, NODES, PODS, titleOf } from './objects.js';
import type { ContainerStatus, Exit, NodeBody, Pod, PodBody, Workload } from './objects.js';
import { must, notYet, type Session } from './session.js';

/** A pod that is this old and not ready needs an operator, whatever the cause. */
const PATIENCE_MS = 5 * 60_000;
const HOPELESS = ['ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull'];
/** A crash or two is normal while a new cluster's network comes up. */
const RESTARTS_ALLOWED = 2;

interface Trouble {
  reason: string;
  lasting: boolean;
}

function progress({ kind, metadata, spec, status = {} }: Workload): { wanted: number; done: number } {
  const isCurrent = (status.observedGeneration ?? 0) >= (metadata.generation ?? 1);
  const [wanted = 0, all = 0, updated = 0, available = 0] =
    kind === 'DaemonSet'
      ? [
          status.desiredNumberScheduled,
          status.desiredNumberScheduled,
          status.updatedNumberScheduled,
          status.numberAvailable,
        ]
      : [spec.replicas ?? 1, status.replicas, status.updatedReplicas, status.availableReplicas];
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
  if (exit && !HOPELESS.includes(reason)) {
    return { reason: `container ${name} ${exitText(exit)}`, lasting: restartCount >= RESTARTS_ALLOWED };
  }
  const text = reason ? [reason, message?.slice(0, 200)].filter(Boolean).join(': ') : 'running, but not ready';
  return { reason: `container ${name}: ${text}`, lasting: HOPELESS.includes(reason) };
}

export function podTrouble({ metadata, status }: Pod, now: number): Trouble {
  const unscheduled = status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  const containers = (status?.containerStatuses ?? []).filter(({ ready }) => !ready).map(containerTrouble);
  const { reason, lasting } = containers.find((each) => each.lasting) ??
    containers[0] ?? { reason: unscheduled?.message?.slice(0, 200) ?? 'not started yet', lasting: false };
  const isOld = now - Date.parse(metadata.creationTimestamp ?? '') > PATIENCE_MS;
  return { reason: `pod ${metadata.name}: ${reason}`, lasting: lasting || isOld };
}

/** What the controller says when it cannot even make a pod, or has given up. */
function controllerTrouble({ status }: Workload): Trouble[] {
  const failures = status?.conditions?.filter(
    ({ type, reason }) => type === 'ReplicaFailure' || reason === 'ProgressDeadlineExceeded',
  );
  return (failures ?? []).map(({ message, type }) => ({ reason: message?.slice(0, 300) ?? type, lasting: true }));
}

/** A Node that is down must not keep every later change from counting as applied. */
async function onlyNodesAreDown({ api }: Session, missing: number): Promise<boolean> {
  const nodes = must(await api.list<NodeBody>(NODES), 'list the Nodes');
  const down = nodes.filter((node) => !isReady(node)).length;
  return missing <= down && down < nodes.length;
}

export async function podsOf({ api }: Session, { spec }: Workload): Promise<Pod[]> {
  const labelSelector = Object.entries(spec.selector.matchLabels)
    .map((pair) => pair.join('='))
    .join(',');
  return must(await api.list<PodBody>({ ...PODS, namespace: NAMESPACE }, { labelSelector }), 'list pods');
}

/** Why the workload, as the API server last gave it, does not yet run its current template everywhere. */
export async function unready(session: Session, workload: Workload): Promise<Stop | undefined> {
  const { wanted, done } = progress(workload);
  if (done >= wanted) return undefined;
  if (workload.kind === 'DaemonSet' && done > 0 && (await onlyNodesAreDown(session, wanted - done))) return undefined;

  const troubles = (await podsOf(session, workload))
    .filter((pod) => !isReady(pod) && !pod.metadata.deletionTimestamp)
    .map((pod) => podTrouble(pod, session.clock.now()))
    .concat(controllerTrouble(workload));
  const worst = troubles.find(({ lasting }) => lasting) ?? troubles[0];
  const message = `${titleOf(workload)} has ${done} of ${wanted} new pods ready${worst ? ` (${worst.reason})` : ''}`;
  return worst?.lasting ? blocked(message) : notYet(message);
}
