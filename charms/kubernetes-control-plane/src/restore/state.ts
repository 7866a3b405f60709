// A restore founds a new etcd cluster on one unit. Every other unit sets its data aside and joins that one, whenever it
// hears of it. So a unit that is lost holds nothing up, and one that comes back cannot bring old data in.
import { schema, type Infer } from 'charmkit';
import { machineRecord } from '../../../shared/kubernetes/records.js';

export const restoreSchema = schema.object({
  /** Of the latest restore, counted from 1. */
  number: schema.integer(),
  /** Of the latest restore too. It names the data that each unit sets aside. */
  date: schema.string(),
  /** The least revision that its etcd goes on from. */
  revision: schema.integer(),
  /** Present until the founder's etcd serves. Without a `file` on its machine, it takes its own member's data. */
  open: schema.optional(schema.object({ founder: schema.string(), file: schema.optional(schema.string()) })),
  /** The number of the restore that the cluster's data comes from. */
  done: schema.optional(schema.integer()),
});
export type Restore = Infer<typeof restoreSchema>;

/** What a unit remembers of its own part in restores. */
export interface OwnRestore {
  /** The number of the restore that its member belongs to. */
  data?: number;
  /** Its etcd and its control plane are to be stopped, and to stay so. */
  suspended?: boolean;
  /** The services that have not been started on the new data yet. */
  stale?: string[];
}

export const ownRestoreRecord = machineRecord<OwnRestore>('restore');

/**
 * - `run`: its data is the cluster's.
 * - `found`: it is to start the new etcd.
 * - `wait`: it keeps its data, stopped, until the new etcd serves.
 * - `join`: it is to set its data aside, and join the new etcd.
 * - `resume`: the restore was given up, so it goes on with its data.
 */
export type Duty = 'run' | 'found' | 'wait' | 'join' | 'resume';

export function dutyOf(unit: string, restore: Restore | undefined, { data, suspended }: OwnRestore): Duty {
  if (!restore) return 'run';
  const { open, number, done } = restore;
  if (open) return open.founder !== unit ? 'wait' : data === number ? 'run' : 'found';
  if (data !== done) return 'join';
  return suspended ? 'resume' : 'run';
}

export const keptDataOf = ({ number, date }: Restore): string => `/var/lib/etcd/replaced-${date}-${number}`;
