import { msSince, type MachineReader } from 'charmkit';
import { pauseRecord } from '../../shared/kubernetes/drain.js';

export interface PauseFacts {
  /** `overdue` is still draining, after `drain-timeout`. */
  state: 'draining' | 'overdue' | 'drained';
  remaining?: string;
}

export function observePause(machine: MachineReader, timeoutMs: number): PauseFacts | undefined {
  const pause = pauseRecord.read(machine);
  if (!pause) return undefined;
  const { remaining, drain } = pause;
  if (remaining === undefined) return { state: 'drained' };
  return { state: msSince(machine, drain.startedAt) < timeoutMs ? 'draining' : 'overdue', remaining };
}
