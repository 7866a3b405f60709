import { blocked, isStop, MachineError, type ActionResults, type HandlerContext, type Stop } from 'charmkit';
import { BACKUPS } from '../../../shared/kubernetes/backups.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';
import type { Settings } from '../settings.js';
import { Bucket } from './bucket.js';
import { exportIdentity } from './export.js';
import { stampOf } from './stamp.js';
import { takeBackup } from './take.js';

type ActionContext = HandlerContext<ControlPlane, Facts, Settings>;
type Outcome = ActionResults | Stop;

/** Juju limits the size of an action's results. */
const MAX_LISTED = 200;

export const RELATED_ETCD = blocked("this cluster's data is in a related etcd; use that charm's snapshot and restore");

export async function snapshot(context: ActionContext): Promise<Outcome> {
  const { facts, settings } = context;
  if (facts.providers.store) return RELATED_ETCD;
  if (!settings || !facts.ownMember?.voter) return blocked("this unit does not have etcd's data yet; see juju status");
  const job = { kind: 'manual', stamp: stampOf(context, settings), place: facts.backup.place } as const;
  const { path, contents, identity, address, failures } = await takeBackup(context, job);
  if (!contents) return blocked(`cannot take a snapshot: ${failures.join('; ')}`);
  const { sha256, bytes, keys, revision } = contents;
  if (failures.length > 0) return blocked(`saved ${path} with sha256 ${sha256}, but ${failures.join('; ')}`);
  return { path, sha256, bytes, keys, revision, identity, uploaded: address };
}

/** By the date in their names, whatever their kind. */
function listed(names: readonly string[], titleOf: (name: string) => string): string {
  const dateOf = (name: string): string => name.slice(name.indexOf('-'));
  const snapshots = names
    .filter((name) => /^\w+-\d.*\.db$/.test(name))
    .sort((a, b) => (dateOf(a) < dateOf(b) ? -1 : 1));
  return snapshots.slice(-MAX_LISTED).map(titleOf).join('\n') || 'none';
}

export async function listSnapshots(context: ActionContext): Promise<Outcome> {
  const { place } = context.facts.backup;
  const local = listed(context.machine.listDirectory(BACKUPS), (name) => `${BACKUPS}/${name}`);
  if (!place || isStop(place)) return { local, 'bucket-problem': place?.message };
  const bucket = new Bucket(context, place);
  try {
    return { local, bucket: listed(await bucket.list(), (name) => bucket.addressOf(name)) };
  } catch (error) {
    if (error instanceof MachineError) return { local, 'bucket-problem': error.message };
    throw error;
  }
}

export function exportIdentityAction(context: ActionContext): Outcome {
  const { clusterName } = context.facts;
  const identity = exportIdentity(context, clusterName);
  return isStop(identity) ? identity : { cluster: clusterName, identity };
}
