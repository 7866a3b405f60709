import type { Taint } from '../../shared/kubernetes/node-marks.js';
import type { Labels, Stored } from './store.js';

interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
}

export interface PlacedSpec {
  nodeName?: string;
  nodeSelector?: Labels;
  tolerations?: Toleration[];
  containers?: { image?: string }[];
}

export interface PodStatus {
  phase: string;
  reason?: string;
  message?: string;
  conditions?: { type: string; status: string; lastTransitionTime?: string }[];
}

export type Pod = Stored<PlacedSpec, PodStatus> & {
  metadata: { ownerReferences?: { kind: string; name?: string; uid: string; controller?: boolean }[] };
};

export type Deployment = Stored<{ replicas?: number; template: { metadata: { labels: Labels }; spec: PlacedSpec } }>;

export const hasEnded = ({ status }: Pod): boolean => status?.phase === 'Failed' || status?.phase === 'Succeeded';

/** A ReplicaSet counts these, and replaces the rest. */
export const isActive = (pod: Pod): boolean => !hasEnded(pod) && pod.metadata.deletionTimestamp === undefined;

export const isHealthy = (pod: Pod): boolean =>
  isActive(pod) && (pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false);

export function tolerates({ spec }: Pod, taint: Taint): boolean {
  return (spec?.tolerations ?? []).some(
    ({ key, operator, value = '', effect }) =>
      (!key || key === taint.key) &&
      (!effect || effect === taint.effect) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}
