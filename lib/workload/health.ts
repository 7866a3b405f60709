import { msSince, type Machine, type MachineReader } from '../plan/machine.js';
import type { ServicePlan } from '../plan/plan.js';
import type { Watch } from './journal-format.js';
import type { Workload } from './workload.js';

export const POLL_MS = 400;
const DEFAULT_TIMEOUT_SECONDS = 120;
/** One exit is forgiven: a service may go down with another that restarted just before it. */
const FATAL_EXITS = 2;
/** systemd restarts a usual service sooner than this, so one that is still down is taken to stay down. */
const STOPPED_FOR_GOOD_MS = 15_000;
const DEFAULT_ERROR_PATTERNS = [/^(Error:|panic:)|fatal/i, /error|fail|cannot|invalid/i];

/** `stopped` is a failure too: it has exited once, and systemd does not start it again. */
export type Health = { kind: 'healthy' } | { kind: 'pending' | 'stopped' | 'failed'; reason: string };

/** How long a service must keep passing its probe before it counts as healthy. */
export interface Patience {
  steadyMs?: number;
  /** Is added to `steadyMs`, and also to the service's time-out. */
  soakMs?: number;
}

export const newWatch = (machine: MachineReader): Watch => ({ since: machine.monotonic(), old: '', exits: 0 });

function judge(
  watch: Watch,
  reason: string | undefined,
  now: number,
  timeoutSeconds: number,
  { steadyMs = 0, soakMs = 0 }: Patience,
): Health {
  if (watch.healthySince !== undefined && now - watch.healthySince >= steadyMs + soakMs) return { kind: 'healthy' };
  const exits = watch.exits + (watch.stoppedSince === undefined ? 0 : 1);
  if (exits >= FATAL_EXITS) return { kind: 'failed', reason: 'it keeps exiting' };
  if (reason === undefined) return { kind: 'pending', reason: 'it has only just become healthy' };
  if (now - (watch.stoppedSince ?? now) > STOPPED_FOR_GOOD_MS) return { kind: 'stopped', reason };
  if (now - watch.since > timeoutSeconds * 1000 + soakMs)
    return { kind: 'failed', reason: `not healthy after ${timeoutSeconds} s: ${reason}` };
  return { kind: 'pending', reason };
}

/** Looks once at a service that is being watched. */
export async function look(
  { machine, journal }: Workload,
  service: ServicePlan,
  patience: Patience = {},
): Promise<Health> {
  const watch = { ...(journal.record.services[service.name]?.watch ?? newWatch(machine)) };
  const { running, starting, invocation } = await machine.serviceState(service.name);
  const started = !starting && invocation !== '' && invocation !== watch.old;
  if (started && watch.seen !== invocation) {
    if (watch.seen !== undefined) watch.exits += 1;
    watch.seen = invocation;
    watch.healthySince = watch.stoppedSince = undefined;
  }

  const reason = !started ? 'it has not started' : !running ? 'it exited' : await service.health?.(machine);
  const now = machine.monotonic();
  watch.healthySince = reason === undefined ? (watch.healthySince ?? now) : undefined;
  watch.stoppedSince = started && !running ? (watch.stoppedSince ?? now) : undefined;
  journal.seen(service.name, watch);
  return judge(watch, reason, now, service.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS, patience);
}

/** Whether it works at this moment, whatever the journal says. */
export async function isServing(machine: Machine, { name, health }: ServicePlan): Promise<boolean> {
  return (await machine.serviceState(name)).running && (await health?.(machine)) === undefined;
}

/** Adds the line of the service's log that best explains the failure. */
export async function withLastError(workload: Workload, service: ServicePlan, reason: string): Promise<string> {
  const { machine, journal } = workload;
  const watch = journal.record.services[service.name]?.watch;
  const since = watch ? machine.now() - msSince(machine, watch.since) : 0;
  const lines = (await machine.serviceLog(service.name, since)).filter((line) => line.trim() !== '');
  const patterns = service.errorPatterns ?? DEFAULT_ERROR_PATTERNS;
  const matches = patterns.map((pattern) => lines.findLast((line) => pattern.test(line)));
  const line = matches.find(Boolean) ?? lines.at(-1);
  return line === undefined ? reason : `${reason}: ${line.trim().slice(0, 300)}`;
}
