// What a kubelet's eviction manager makes of its thresholds.
// https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/kubelet/eviction/eviction_manager.go
import { readJson, type Process } from './host.js';

const GI = 2 ** 30;
/** The manager looks at once and then every 10 s, and the kubelet reports its Node every 10 s. */
const REPORT_MS = 10_000;
const DEFAULT_MAX_PODS = 110;
const DEFAULT_HARD = { 'memory.available': '100Mi', 'nodefs.available': '10%', 'imagefs.available': '15%' };

/** Each signal's condition, and what a simulated machine has of it. */
const SIGNALS: Record<string, { condition: string; capacity: number; available: number }> = {
  'memory.available': { condition: 'MemoryPressure', capacity: 16 * GI, available: 12 * GI },
  'nodefs.available': { condition: 'DiskPressure', capacity: 100 * GI, available: 70 * GI },
  'imagefs.available': { condition: 'DiskPressure', capacity: 100 * GI, available: 70 * GI },
  'pid.available': { condition: 'PIDPressure', capacity: 4_000_000, available: 3_999_000 },
};

export const PRESSURE_TAINTS: Record<string, string> = {
  MemoryPressure: 'node.kubernetes.io/memory-pressure',
  DiskPressure: 'node.kubernetes.io/disk-pressure',
  PIDPressure: 'node.kubernetes.io/pid-pressure',
};

type BySignal = Record<string, string>;

/** What a kubelet read when it started. */
export interface Limits {
  maxPods: number;
  thresholds: { signal: string; amount: number; graceMs: number }[];
}

/** A threshold that is met. The condition does not wait for a soft threshold's grace period; evictions do. */
export interface Pressure {
  condition: string;
  reportedAt: number;
  evictsAt: number;
}

function amountOf(text: string, capacity: number): number {
  const [, number = '0', unit = '', binary] = /^([\d.]+)(%|[kKMGT])?(i)?$/.exec(text) ?? [];
  if (unit === '%') return (capacity * Number(number)) / 100;
  return Number(number) * (binary ? 1024 : 1000) ** (unit ? 'KMGT'.indexOf(unit.toUpperCase()) + 1 : 0);
}

function millisecondsOf(duration: string): number {
  const units: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
  const parts = [...duration.matchAll(/([\d.]+)(ms|[hms])/g)];
  return parts.reduce((sum, [, number, unit = '']) => sum + Number(number) * (units[unit] ?? 0), 0);
}

export function limitsOf({ host, flags }: Process): Limits {
  const config = readJson<Record<string, unknown>>(host, flags.get('config')) ?? {};
  const read = (flag: string, key: string): BySignal | undefined => {
    const entries = flags.get(flag)?.split(',');
    return entries ? Object.fromEntries(entries.map((entry) => entry.split(/[<=]/))) : (config[key] as BySignal);
  };
  const thresholds = (amounts: BySignal = {}, graces: BySignal = {}): Limits['thresholds'] =>
    Object.entries(amounts).flatMap(([signal, text]) => {
      const capacity = SIGNALS[signal]?.capacity;
      // The kubelet takes 100% to mean "no threshold".
      if (capacity === undefined || text === '100%') return [];
      return { signal, amount: amountOf(String(text), capacity), graceMs: millisecondsOf(graces[signal] ?? '') };
    });
  return {
    maxPods: Number(flags.get('max-pods') ?? config.maxPods ?? DEFAULT_MAX_PODS),
    thresholds: [
      ...thresholds(read('eviction-hard', 'evictionHard') ?? DEFAULT_HARD),
      ...thresholds(
        read('eviction-soft', 'evictionSoft'),
        read('eviction-soft-grace-period', 'evictionSoftGracePeriod'),
      ),
    ],
  };
}

/** Something other than the kubelet has used up a resource of the machine. */
export interface Shortage {
  signal: string;
  available: number;
  since: number;
}

export function pressuresOf({ thresholds }: Limits, startedAt: number, shortage?: Shortage): Pressure[] {
  return thresholds.flatMap(({ signal, amount, graceMs }) => {
    const { condition = '', available = Infinity } = SIGNALS[signal] ?? {};
    const isShort = shortage?.signal === signal && shortage.available < amount;
    if (available >= amount && !isShort) return [];
    const metAt = isShort && available >= amount ? Math.max(startedAt, shortage.since) : startedAt;
    return { condition, reportedAt: metAt + REPORT_MS, evictsAt: metAt + Math.max(graceMs, REPORT_MS) };
  });
}
