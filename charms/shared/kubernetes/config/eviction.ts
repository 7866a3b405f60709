// A kubelet that is given any hard eviction threshold drops its defaults for all the others, and then lets the disk
// fill.
// https://kubernetes.io/docs/concepts/scheduling-eviction/node-pressure-eviction/#hard-eviction-thresholds
import type { Launch } from '../components/component.js';
import { isMap } from '../extra-config.js';
import { listEntries, mergeFlags } from '../flags/merge.js';
import type { FlagLayer } from '../flags/types.js';
import { mergeLayers } from './layers.js';

const FLAG = 'eviction-hard';

/** The kubelet's default thresholds. It has had `imagefs.inodesFree` since 1.29. */
const DEFAULTS = {
  'memory.available': '100Mi',
  'nodefs.available': '10%',
  'nodefs.inodesFree': '5%',
  'imagefs.available': '15%',
  'imagefs.inodesFree': '5%',
};

type Extras = Pick<Launch, 'extraFlags' | 'extraConfig'>;
type Thresholds = Record<string, unknown>;

export interface PartialThresholds {
  /** What the kubelet goes by: the flag if there is one, and otherwise the config file. */
  source: 'flag' | 'file';
  given: Thresholds;
  /** What it would have had for the other signals. */
  dropped: Thresholds;
}

/** Undefined when nothing is dropped, or when the operator asks for that: with an empty map, or the kubelet's own key. */
export function partialThresholds({ extraFlags = [], extraConfig = [] }: Extras): PartialThresholds | undefined {
  const { evictionHard, mergeDefaultEvictionSettings: merges } = mergeLayers(extraConfig);
  const inFile = isMap(evictionHard) ? evictionHard : {};
  const flags = mergeFlags(extraFlags).filter(({ name }) => name === FLAG);
  const entries = flags.flatMap(({ value }) => listEntries(value)).map((entry) => entry.split(/\s*<\s*/, 2));
  const source = flags.length > 0 ? 'flag' : 'file';
  const given = source === 'flag' ? (Object.fromEntries(entries) as Thresholds) : inFile;
  if (Object.keys(given).length === 0 || merges === false || (merges === true && source === 'file')) return undefined;
  const dropped = Object.entries({ ...DEFAULTS, ...inFile }).filter(([signal]) => !Object.hasOwn(given, signal));
  return dropped.length > 0 ? { source, given, dropped: Object.fromEntries(dropped) } : undefined;
}

/** The layers, with these thresholds added to the last `eviction-hard`. */
export function withThresholds(layers: readonly FlagLayer[], added: Thresholds): FlagLayer[] {
  const last = layers.flatMap(({ edits }) => edits).findLast(({ name }) => name === FLAG);
  const entries = Object.entries(added).map(([signal, amount]) => `${signal}<${String(amount)}`);
  const completed = { name: FLAG, value: [...listEntries(last?.value ?? ''), ...entries].join(',') };
  return layers.map(({ origin, edits }) => ({
    origin,
    edits: edits.map((edit) => (edit === last ? completed : edit)),
  }));
}
