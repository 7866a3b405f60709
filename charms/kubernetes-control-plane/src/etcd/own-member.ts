import { machineRecord } from '../../../shared/kubernetes/records.js';

/** What a unit remembers of its own etcd member. */
export interface OwnMember {
  initialCluster: string;
  founder: boolean;
  voter: boolean;
}

export const ownMemberRecord = machineRecord<OwnMember>('etcd');
