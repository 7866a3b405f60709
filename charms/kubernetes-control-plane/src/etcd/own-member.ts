import type { Machine } from 'charmkit';
import { machineRecord } from '../../../shared/kubernetes/records.js';

/** What a unit remembers of its own etcd member. */
export interface OwnMember {
  initialCluster: string;
  founder: boolean;
  voter: boolean;
  /** It lost its vote, and is joining again. */
  rejoining?: boolean;
  /** The peer URLs of the other voters, for the `stop` hook, in which Juju gives no address. */
  otherVoters?: string[];
  /** On the monotonic clock: since when it has found no quorum. */
  noQuorumSince?: number;
  /** What last blocked the work on membership. */
  trouble?: string;
}

export const ownMemberRecord = machineRecord<OwnMember>('etcd');

export function updateOwnMember(machine: Machine, changes: Partial<OwnMember>): void {
  const before = ownMemberRecord.read(machine);
  const after = before && { ...before, ...changes };
  if (after && JSON.stringify(after) !== JSON.stringify(before)) ownMemberRecord.write(machine, after);
}
