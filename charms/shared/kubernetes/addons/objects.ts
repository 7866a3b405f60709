import type { KubeObject } from '../api.js';
import type { Labels } from '../nodes.js';

// The fields that the add-ons read.

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface WorkloadBody {
  spec: {
    replicas?: number;
    selector: { matchLabels: Labels };
    template: { metadata: { labels: Labels; annotations?: Labels }; spec: { containers: { args?: string[] }[] } };
  };
  status?: {
    observedGeneration?: number;
    conditions?: Condition[];
    replicas?: number;
    updatedReplicas?: number;
    availableReplicas?: number;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
  };
}
export type KubeWorkload = KubeObject<WorkloadBody>;

export interface Exit {
  exitCode: number;
  message?: string;
  finishedAt?: string;
}

export interface ContainerStatus {
  name: string;
  ready?: boolean;
  restartCount?: number;
  state?: { waiting?: { reason?: string; message?: string }; running?: { startedAt?: string }; terminated?: Exit };
  lastState?: { terminated?: Exit };
}

export interface PodBody {
  spec: { nodeName?: string; dnsPolicy?: string; hostNetwork?: boolean };
  status?: { phase?: string; conditions?: Condition[]; containerStatuses?: ContainerStatus[] };
}
export type Pod = KubeObject<PodBody>;

export interface NodeBody {
  spec?: { providerID?: string; taints?: { key: string; value?: string; effect: string }[] };
  status?: { conditions?: Condition[] };
}
export type Node = KubeObject<NodeBody>;

export const PODS = { apiVersion: 'v1', kind: 'Pod' };
export const SECRETS = { apiVersion: 'v1', kind: 'Secret' };

export function isWorkload(object: KubeObject<unknown>): object is KubeWorkload {
  return object.apiVersion === 'apps/v1';
}

export function isReady({ status }: Pod | Node): boolean {
  return status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

/**
 * Whether the Node's kubelet has stopped reporting. A Node that is merely not Ready still runs pods on the host's
 * network.
 */
export function isUnreachable({ status }: Node): boolean {
  return status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'Unknown') ?? false;
}

export function belongsTo(pod: Pod, workload: KubeWorkload): boolean {
  return Object.entries(workload.spec.selector.matchLabels).every(
    ([key, value]) => pod.metadata.labels?.[key] === value,
  );
}

export const titleOf = ({ kind, metadata }: KubeObject<unknown>): string => `${kind} ${metadata.name}`;

/** For a status line, which has room for a few. */
export function someNames(objects: readonly KubeObject<unknown>[]): string {
  const names = objects.slice(0, 3).map(({ metadata }) => metadata.name);
  return names.join(', ') + (objects.length > names.length ? ` and ${objects.length - names.length} more` : '');
}

export const birthOf = ({ metadata }: Pod): number => Date.parse(metadata.creationTimestamp ?? '');

/** A date that none of the pods was made after, even if this machine's clock is behind the API servers'. */
export const dateAfter = (pods: readonly Pod[], now: number): number =>
  pods.reduce((latest, pod) => Math.max(latest, birthOf(pod) || 0), now);
