import { hash } from 'node:crypto';
import type { ObjectMeta } from '../api.js';
import { policyOf, type ReloadPolicy } from './annotations.js';
import { BASELINE, readBaseline, type Baseline } from './baseline.js';
import { RELOADER } from './config.js';
import { referencesOf, type ContentKind, type PodSpec, type References } from './references.js';

export const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

interface ManagedFields {
  manager?: string;
  fieldsV1?: { 'f:metadata'?: { 'f:annotations'?: object } };
}

export interface WorkloadObject {
  metadata: ObjectMeta & { managedFields?: ManagedFields[] };
  spec: {
    paused?: boolean;
    updateStrategy?: { type?: string };
    template: { metadata?: { annotations?: Record<string, string> }; spec: PodSpec };
  };
}

/** What is kept of a Deployment, StatefulSet or DaemonSet. */
export interface WatchedWorkload extends References {
  kind: WorkloadKind;
  namespace: string;
  name: string;
  uid: string;
  resourceVersion: string;
  deleting: boolean;
  /** Why a new pod template replaces no pod by itself. */
  manual?: 'paused' | 'OnDelete';
  policies: Record<ContentKind, ReloadPolicy>;
  templateHash: string;
  /** The resource version of the last change to the pod template, if a watch showed it. */
  editedAt?: string;
  /** Whose baseline annotation it has. */
  annotation: 'none' | 'ours' | 'foreign' | 'newer';
  baseline?: Baseline;
}

/** `kubectl rollout undo` copies an old baseline back from the ReplicaSet. The field then has another owner. */
function isOurs({ managedFields = [] }: WorkloadObject['metadata']): boolean {
  const owns = ({ manager, fieldsV1 }: ManagedFields): boolean =>
    manager === RELOADER && `f:${BASELINE}` in (fieldsV1?.['f:metadata']?.['f:annotations'] ?? {});
  return managedFields.length === 0 || managedFields.some(owns);
}

function storedBaseline(metadata: WorkloadObject['metadata']): Pick<WatchedWorkload, 'annotation' | 'baseline'> {
  const text = metadata.annotations?.[BASELINE];
  const baseline = readBaseline(text);
  if (baseline === 'newer') return { annotation: 'newer' };
  if (baseline && isOurs(metadata)) return { annotation: 'ours', baseline };
  return { annotation: text === undefined ? 'none' : 'foreign' };
}

export function workloadOf(kind: WorkloadKind, { metadata, spec }: WorkloadObject): WatchedWorkload {
  const policy = (content: ContentKind): ReloadPolicy =>
    policyOf(content, metadata.annotations, spec.template.metadata?.annotations);
  return {
    kind,
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    deleting: metadata.deletionTimestamp !== undefined,
    manual: spec.paused ? 'paused' : spec.updateStrategy?.type === 'OnDelete' ? 'OnDelete' : undefined,
    policies: { ConfigMap: policy('ConfigMap'), Secret: policy('Secret') },
    templateHash: hash('sha256', JSON.stringify(spec.template), 'base64'),
    ...referencesOf(spec.template.spec),
    ...storedBaseline(metadata),
  };
}

/** Adds what only an unbroken watch can know: when the template changed, and a baseline that `kubectl replace` took. */
export function succeeding(before: WatchedWorkload | undefined, now: WatchedWorkload): WatchedWorkload {
  if (before?.uid !== now.uid) return { ...now, editedAt: now.resourceVersion };
  const editedAt = before.templateHash === now.templateHash ? before.editedAt : now.resourceVersion;
  return { ...now, editedAt, baseline: now.baseline ?? before.baseline };
}
