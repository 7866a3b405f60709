import { machineRecord as recordAt, type Machine, type MachineRecord } from 'charmkit';

/** What a unit makes for itself and must keep: keys, certificates, its place in etcd. */
const DIRECTORY = '/var/lib/charmkit-kubernetes';

export const machineRecord = <T>(name: string): MachineRecord<T> => recordAt(`${DIRECTORY}/${name}.json`);

/** For the `remove` hook: the records hold keys, and the machine may outlive the unit. */
export function removeRecords(machine: Machine): void {
  machine.remove(DIRECTORY);
}
