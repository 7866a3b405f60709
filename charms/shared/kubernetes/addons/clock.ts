// The times in Kubernetes objects come from other machines' clocks, so none is ever subtracted from this machine's.
import type { Machine } from 'charmkit';
import { machineRecord } from '../records.js';

export interface Clock extends Pick<Machine, 'now' | 'sleep'> {
  /**
   * For how many milliseconds this unit has been seeing each of `keys` under this subject. It forgets the subject's
   * other keys, so one that comes back starts again from 0.
   */
  agesOf(subject: string, keys: readonly string[]): number[];
}

const firstSeen = machineRecord<Record<string, Record<string, number> | undefined>>('first-seen');

export function clockOf(machine: Machine): Clock {
  function agesOf(subject: string, keys: readonly string[]): number[] {
    const all = firstSeen.read(machine) ?? {};
    const now = machine.monotonic();
    const stamps = Object.fromEntries(keys.map((key) => [key, all[subject]?.[key] ?? now]));
    if (Object.keys(stamps).join() !== Object.keys(all[subject] ?? {}).join()) {
      firstSeen.write(machine, { ...all, [subject]: keys.length > 0 ? stamps : undefined });
    }
    return keys.map((key) => Math.abs(now - (stamps[key] ?? now)));
  }
  return { now: () => machine.now(), sleep: (ms) => machine.sleep(ms), agesOf };
}
