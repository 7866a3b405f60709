// What a workload's pods were started with. It is kept on the workload's own metadata, where writing it rolls nothing.
import { createHmac } from 'node:crypto';

export const BASELINE = 'charmkit.io/reload-baseline';
/** On the pod template. Changing it is what rolls the pods. */
export const RELOADED_AT = 'charmkit.io/reloaded-at';
export const BASELINE_VERSION = 1;
/** A quarter of what Kubernetes allows for all of an object's annotations. */
export const MAX_BASELINE_LENGTH = 65_536;

export interface Baseline {
  /** Tells which key and which workload the fingerprints are for. */
  seal: string;
  /** By the id of a reference. */
  fingerprints: Record<string, string>;
}

/** Bound to the workload and the reference, so that nobody can test a guess by having another object fingerprinted. */
export function fingerprint(key: string, uid: string, id: string, hash: string): string {
  return createHmac('sha256', key).update(`${uid} ${id} ${hash}`).digest('base64url').slice(0, 16);
}

/**
 * `after` makes each write differ from the last. An identical write would not make this program the manager of the
 * field again.
 */
export function baselineText(baseline: Baseline, after: string): string {
  return JSON.stringify({ version: BASELINE_VERSION, after, ...baseline });
}

/** A damaged one is as good as none. */
export function readBaseline(text: string | undefined): Baseline | 'newer' | undefined {
  if (text === undefined) return undefined;
  try {
    const { version, seal, fingerprints } = JSON.parse(text) as Partial<Baseline> & { version: number };
    if (version > BASELINE_VERSION) return 'newer';
    const isWhole = version === BASELINE_VERSION && seal && fingerprints && typeof fingerprints === 'object';
    return isWhole ? { seal, fingerprints } : undefined;
  } catch {
    return undefined;
  }
}
