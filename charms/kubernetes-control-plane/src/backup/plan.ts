// Scheduled snapshots. Every voter keeps its own, so that any survivor has one. Only the leader uploads.
import { digest, isStop } from 'charmkit';
import { ETCD_READY } from '../etcd/plan.js';
import { ACCESS_READY } from '../steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input, StepContext } from '../types.js';
import { DEFAULT_KEEP } from './declaration.js';
import { backupRecord, type BackupRecord } from './record.js';
import { backupInterval } from './settings.js';
import { stampOf } from './stamp.js';
import { takeBackup, type Job } from './take.js';

const RETRY_SECONDS = 300;

/** A new bucket, key or passphrase is tried at once, so that a mistake in it does not show hours later. */
export function secondsUntilDue(
  record: BackupRecord,
  destination: string | undefined,
  interval: number,
  now: number,
): number {
  const isNew = destination !== record.destination && (destination !== undefined || record.failure !== undefined);
  // Snapshots are named by the second, so even that one waits for the next.
  const wait = isNew ? 1 : record.failure === undefined ? interval : Math.min(interval, RETRY_SECONDS);
  // A date that lies ahead comes from a wrong clock, and must not put the next snapshot off.
  return Math.max(0, wait - Math.abs(now - (record.lastAttempt ?? record.since)) / 1000);
}

interface Occasion {
  interval: number;
  /** How many have ended, if any has. */
  rotations?: number;
}

async function backUp(
  context: StepContext,
  job: Job,
  record: BackupRecord,
  { interval, rotations }: Occasion,
): Promise<void> {
  const { machine, log } = context;
  const now = machine.now();
  // Retries come every few minutes. They finish the same snapshot, or they would push every older one out.
  const { leftover } = record;
  const isCurrent = leftover && leftover.rotations === rotations && Math.abs(now - leftover.since) < interval * 1000;
  const earlier = isCurrent ? leftover : undefined;
  const { path, failures } = await takeBackup(context, { ...job, resumes: earlier?.path });
  const since = earlier && path === earlier.path ? earlier.since : now;
  const [failure] = failures;
  const attempt = { ...record, lastAttempt: now, failure };
  if (failure === undefined) {
    log(`saved etcd in ${path}`);
    // The next is due one interval after the data was saved, however late its upload was.
    return backupRecord.write(machine, {
      ...attempt,
      lastAttempt: since,
      lastSuccess: since,
      rotations,
      leftover: undefined,
    });
  }
  log(`the backup failed: ${failure}`, 'WARNING');
  backupRecord.write(machine, { ...attempt, leftover: path ? { path, since, rotations } : earlier });
}

export function backupPart(input: Input): ControlPlanePart {
  const { unit, settings, facts } = input;
  const { record, passphraseSecret } = facts.backup;
  const interval = backupInterval(input);
  if (interval === 0 || !facts.ownMember?.voter) return {};
  const step = (name: string, after: string, inputs: unknown, run: ControlPlaneStep['run']): ControlPlanePart => ({
    steps: [{ name, inputs, after: [after], unshared: true, run }],
  });
  if (!record)
    return step('schedule-backups', ACCESS_READY, facts.now, async ({ machine }) =>
      backupRecord.write(machine, { since: machine.now() }),
    );

  const place = unit.leader ? facts.backup.place : undefined;
  // Keys that are on their way are no reason for a snapshot, but one that falls due without them has failed.
  const known = isStop(place) ? (place.kind === 'blocked' ? place.message : undefined) : place;
  // After a rotation, the earlier snapshots and the identities beside them have the old credentials.
  const rotations = input.appState.rotation?.count || undefined;
  const destination =
    (known ?? passphraseSecret ?? rotations) ? digest([known, passphraseSecret, rotations]) : undefined;
  const seconds = secondsUntilDue(record, destination, interval, facts.now);
  const blocked = record.failure === undefined ? [] : [`the backup failed: ${record.failure}`];
  if (seconds > 0) return { blocked, wakeAfter: Math.ceil(seconds) };

  // One that only a rotation has made due deletes none, since the operator may be about to restore the oldest.
  const isEarly = Math.abs(facts.now - (record.lastSuccess ?? record.since)) < interval * 1000;
  const keep = isEarly && rotations !== record.rotations ? undefined : (settings.backupKeep ?? DEFAULT_KEEP);
  const job: Job = { kind: 'scheduled', stamp: stampOf(input, settings), place, keep };
  return {
    blocked,
    ...step('backup', ETCD_READY, [record, destination], (context) =>
      backUp(context, job, { ...record, destination }, { interval, rotations }),
    ),
  };
}
