import type { Pause } from '../../shared/kubernetes/drain.js';

export interface PauseFacts {
  /** `overdue` is still draining, after `drain-timeout`. */
  state: 'draining' | 'overdue' | 'drained';
  remaining?: string;
}

export function pauseFactsOf(pause: Pause | undefined, now: number, timeoutMs: number): PauseFacts | undefined {
  if (!pause) return undefined;
  const { remaining, drain } = pause;
  if (remaining === undefined) return { state: 'drained' };
  return { state: now - drain.startedAt < timeoutMs ? 'draining' : 'overdue', remaining };
}
