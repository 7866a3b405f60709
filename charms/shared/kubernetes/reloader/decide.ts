// Compares what a workload's pods were started with to what they would get now. It reads no event and does no I/O.
import { BASELINE, BASELINE_VERSION, fingerprint, MAX_BASELINE_LENGTH, type Baseline } from './baseline.js';
import type { Control } from './config.js';
import type { Content } from './content.js';
import { CONTENT_KINDS, idOf, titleOf, type ContentKind, type Reference } from './references.js';
import type { WatchedWorkload } from './workload.js';

/** Its workloads run the cluster, and the charm's add-ons there roll themselves. */
const SYSTEM_NAMESPACE = 'kube-system';
/** Objects that a pattern once matched. Generated names would pile up for ever. */
const MAX_VANISHED = 20;

/** The objects in the workload's namespace. */
export interface Contents {
  get(kind: ContentKind, name: string): Content | undefined;
  names(kind: ContentKind): Iterable<string>;
}

export interface Warning {
  reason: 'InvalidReloadAnnotation' | 'ReloadHeld' | 'ReloadFailed';
  message: string;
}

export type Action =
  | { kind: 'none' }
  /** Nothing is followed, so opting in later has to start afresh. */
  | { kind: 'forget' }
  | { kind: 'record'; baseline: Baseline }
  | { kind: 'roll'; baseline: Baseline; causes: Reference[] };

export interface Decision {
  action: Action;
  warnings: Warning[];
}

interface Followed extends Reference {
  /** False for an object that only an annotation names. */
  used: boolean;
}

type Fingerprints = Baseline['fingerprints'];

export function someTitles(references: readonly Reference[]): string {
  const shown = references.slice(0, 3).map(titleOf).join(', ');
  return references.length > 3 ? `${shown} and ${references.length - 3} more` : shown;
}

function followedOf(
  kind: ContentKind,
  workload: WatchedWorkload,
  { mode }: Control,
  contents: Contents,
  before: Fingerprints,
): Followed[] {
  const {
    search,
    named,
    excluded,
    auto = mode === 'all' && workload.namespace !== SYSTEM_NAMESPACE,
  } = workload.policies[kind];
  const uses = workload.uses.filter((use) => use.kind === kind);
  const isFound = (use: Reference): boolean => contents.get(kind, use.name)?.matches ?? idOf(use) in before;
  const used = uses.filter((use) => auto || named.includes(use.name) || (search && isFound(use)));

  const isUnused = (name: string): boolean => named.includes(name) && !uses.some((use) => use.name === name);
  const known = new Set([...named.exact, ...(named.hasPatterns ? contents.names(kind) : [])]);
  const vanished = Object.keys(before)
    .map((id) => id.split('/'))
    .flatMap(([itsKind, name = '']) => (itsKind === kind && !known.has(name) && isUnused(name) ? name : []));
  const unused = [...vanished.slice(-MAX_VANISHED), ...[...known].filter(isUnused)];

  return [
    ...used.map((use) => ({ ...use, used: true })),
    ...unused.map((name) => ({ kind, name, used: false })),
  ].filter(({ name }) => !excluded.includes(name) && !contents.get(kind, name)?.ignored);
}

function hashOf({ kind, name, key }: Reference, contents: Contents): string | undefined {
  const content = contents.get(kind, name);
  return key === undefined ? content?.whole : content?.byKey.get(key);
}

/**
 * Whether the object last changed before the pod template did. If so, the new pods already have its content. All kinds
 * share one etcd, so their resource versions can be compared.
 */
function predatesEdit({ kind, name }: Reference, { editedAt }: WatchedWorkload, contents: Contents): boolean {
  return Number(contents.get(kind, name)?.resourceVersion) < Number(editedAt);
}

function compare(workload: WatchedWorkload, control: Control, contents: Contents): Action | Warning {
  const sign = (id: string, hash: string): string => fingerprint(control.key, workload.uid, id, hash);
  const seal = sign('', '');
  const before = workload.baseline?.seal === seal ? workload.baseline.fingerprints : {};
  const followed = CONTENT_KINDS.flatMap((kind) => followedOf(kind, workload, control, contents, before));
  if (followed.length === 0) return { kind: 'forget' };

  const missing = workload.needs.filter((need) => hashOf(need, contents) === undefined);
  const fingerprints: Fingerprints = {};
  const causes: Reference[] = [];
  for (const { used, ...reference } of followed) {
    const id = idOf(reference);
    const hash = hashOf(reference, contents);
    // A pod can start without an optional object, so its absence is content too. Any other is awaited.
    const isOptional = used && !missing.some(({ kind, name }) => kind === reference.kind && name === reference.name);
    const now = hash !== undefined || isOptional ? sign(id, hash ?? 'absent') : before[id];
    if (now !== undefined) fingerprints[id] = now;
    if (id in before && before[id] !== now && !predatesEdit(reference, workload, contents)) causes.push(reference);
  }

  const baseline = { seal, fingerprints };
  if (JSON.stringify(baseline).length > MAX_BASELINE_LENGTH) {
    const message = `it follows too many objects and keys to record in ${MAX_BASELINE_LENGTH / 1024} KiB; exclude some`;
    return { reason: 'ReloadFailed', message };
  }
  if (causes.length > 0 && missing.length > 0) {
    const message = `${someTitles(causes)} changed, but new pods could not start without ${someTitles(missing)}; restore that, and the pods are rolled`;
    return { reason: 'ReloadHeld', message };
  }
  if (causes.length > 0) return { kind: 'roll', baseline, causes };
  const ids = Object.keys({ ...before, ...fingerprints });
  const isRecorded = workload.annotation === 'ours' && ids.every((id) => before[id] === fingerprints[id]);
  return isRecorded && workload.baseline?.seal === seal ? { kind: 'none' } : { kind: 'record', baseline };
}

export function decide(workload: WatchedWorkload, control: Control, contents: Contents): Decision {
  const none = { kind: 'none' } as const;
  if (workload.deleting) return { action: none, warnings: [] };
  if (workload.annotation === 'newer') {
    const message = `${BASELINE} is newer than version ${BASELINE_VERSION}; refresh the charm, or remove the annotation`;
    return { action: none, warnings: [{ reason: 'ReloadFailed', message }] };
  }
  const problems = new Set(CONTENT_KINDS.flatMap((kind) => workload.policies[kind].problems));
  const warnings = [...problems].map((message): Warning => ({ reason: 'InvalidReloadAnnotation', message }));
  const outcome = compare(workload, control, contents);
  return 'reason' in outcome ? { action: none, warnings: [...warnings, outcome] } : { action: outcome, warnings };
}
