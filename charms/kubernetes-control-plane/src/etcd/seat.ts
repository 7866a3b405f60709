import { machineRecord } from '../../../shared/kubernetes/records.js';

/** A unit's place in etcd. */
export interface Seat {
  initialCluster: string;
  founder: boolean;
  voter: boolean;
}

export const seatRecord = machineRecord<Seat>('etcd');
