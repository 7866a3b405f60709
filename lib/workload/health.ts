import type { Watch } from './journal.js';
import type { Machine } from '../plan/machine.js';
import type { ServicePlan } from '../plan/plan.js';

export const POLL_MS = 400;
const DEFAULT_TIMEOUT_SECONDS = 120;
/** One exit is forgiven: a service may go down with another that restarted just before it. */
const FATAL_EXITS = 2;
/** Longer than any usual `RestartSec`, so systemd has given up. */
const STOPPED_FOR_GOOD_MS = 15_000;

export type Verdict = { kind: 'healthy' } | { kind: 'pending' | 'failed'; reason: string };

/** Looks once at a service that was restarted, and notes what it saw in `watch`. */
export async function look(machine: Machine, service: ServicePlan, watch: Watch, steadyMs: number): Promise<Verdict> {
  const { running, starting, invocation } = await machine.serviceState(service.name);
  const started = !starting && invocation !== '' && invocation !== watch.old;
  if (started && watch.seen !== invocation) {
    if (watch.seen !== undefined) watch.exits += 1;
    Object.assign(watch, { seen: invocation, healthySince: undefined, stoppedSince: undefined });
  }

  const reason = !started ? 'it has not started' : !running ? 'it exited' : await service.health?.(machine);
  const now = machine.now();
  watch.healthySince = reason === undefined ? (watch.healthySince ?? now) : undefined;
  watch.stoppedSince = started && !running ? (watch.stoppedSince ?? now) : undefined;
  if (watch.healthySince !== undefined && now - watch.healthySince >= steadyMs) return { kind: 'healthy' };

  if (watch.exits + (watch.stoppedSince === undefined ? 0 : 1) >= FATAL_EXITS) {
    return { kind: 'failed', reason: 'it keeps exiting' };
  }
  if (reason === undefined) return { kind: 'pending', reason: 'it has only just become healthy' };
  if (now - (watch.stoppedSince ?? now) > STOPPED_FOR_GOOD_MS) return { kind: 'failed', reason };
  const seconds = service.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
  if (now - watch.since > seconds * 1000)
    return { kind: 'failed', reason: `not healthy after ${seconds} s: ${reason}` };
  return { kind: 'pending', reason };
}

const FATAL_LINE = /^(Error:|F\d{4} |panic:)|command failed|fatal/i;
const ERROR_LINE = /^E\d{4} |error|fail|cannot|invalid/i;

/** Adds the service's own last word on the matter. */
export async function withLastError(machine: Machine, name: string, since: number, reason: string): Promise<string> {
  const lines = (await machine.serviceLog(name, since)).filter((line) => line.trim() !== '');
  const last = (pattern: RegExp): string | undefined => lines.findLast((line) => pattern.test(line));
  const line = last(FATAL_LINE) ?? last(ERROR_LINE) ?? lines.at(-1);
  return line === undefined ? reason : `${reason}: ${line.trim().slice(0, 300)}`;
}
