import { machineRecord } from '../../../shared/kubernetes/records.js';

/** How this unit's backups have gone. Times are milliseconds since 1970. */
export interface BackupRecord {
  /** When the schedule began. The first snapshot is due one interval later. */
  since: number;
  lastAttempt?: number;
  /** The date of the last snapshot that was saved, verified and, if that was this unit's job, uploaded. */
  lastSuccess?: number;
  /** Why the last attempt failed. */
  failure?: string;
  /** The snapshot that a failed attempt left on the unit, and when it was saved. */
  leftover?: { path: string; since: number; rotations?: number };
  /** Identifies the bucket and the passphrase of the last attempt. */
  destination?: string;
  /** How many rotations had ended at the last success. */
  rotations?: number;
}

export const backupRecord = machineRecord<BackupRecord>('backup');
