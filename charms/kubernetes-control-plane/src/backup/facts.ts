import { waiting, type Context, type Plan, type SecretContent, type Stop } from 'charmkit';
import { requestS3 } from 'charmkit/interfaces';
import type { ControlPlane } from '../declaration.js';
import { hasLostFounder } from '../restore/founder.js';
import { ownRestoreRecord, type OwnRestore } from '../restore/state.js';
import { placeOf, type Place } from './bucket.js';
import { observeImport, wasImported } from './identity-transfer.js';
import { backupRecord, type BackupRecord } from './record.js';

export interface BackupFacts {
  record?: BackupRecord;
  /** Undefined unless `s3` is related. */
  place?: Place | Stop;
  s3Request: Plan<ControlPlane>;
  passphraseSecret?: string;
  /** On the leader of a cluster that is to be founded with an exported identity. */
  importing?: SecretContent | Stop;
  wasImported: boolean;
  hasRestoreSecret: boolean;
  ownRestore: OwnRestore;
  /** The open restore can never be done. */
  hasLostFounder: boolean;
}

export function observeBackup(context: Context<ControlPlane>, clusterName: string): BackupFacts {
  const { machine, config, relations } = context;
  const { storage, plan } = requestS3(context, 's3');
  const provider = relations.s3[0]?.application;
  const place = (from: string): Place | Stop =>
    storage ? placeOf(storage, from, clusterName) : waiting(`${from} has not sent its keys`);
  return {
    record: backupRecord.read(machine),
    place: provider === undefined ? undefined : place(provider),
    // The cluster runs without a bucket, so it does not wait for one.
    s3Request: { ...plan, waiting: [] },
    passphraseSecret: config['backup-secret'],
    importing: observeImport(context),
    wasImported: wasImported(context),
    hasRestoreSecret: config['restore-secret'] !== undefined,
    ownRestore: ownRestoreRecord.read(machine) ?? {},
    hasLostFounder: hasLostFounder(context),
  };
}
