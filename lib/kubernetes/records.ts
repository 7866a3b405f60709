import type { Machine, MachineReader } from '../workload/machine.js';
import { parseVersioned } from '../workload/versioned.js';

/** What a unit makes for itself and must keep: keys, certificates, its place in etcd. */
const DIRECTORY = '/var/lib/charmkit-kubernetes';
const VERSION = 1;

/** For the `remove` hook: the records hold keys, and the machine may outlive the unit. */
export function removeRecords(machine: Machine): void {
  machine.remove(DIRECTORY);
}

export interface MachineRecord<T> {
  /** Undefined when it is missing or damaged; whoever wrote it then makes it anew. */
  read(machine: MachineReader): T | undefined;
  write(machine: Machine, value: T): void;
  remove(machine: Machine): void;
}

export function machineRecord<T>(name: string): MachineRecord<T> {
  const path = `${DIRECTORY}/${name}.json`;
  return {
    read(machine) {
      try {
        return parseVersioned<{ version: number; value: T }>(machine.readFile(path), path, VERSION)?.value;
      } catch (error) {
        if (error instanceof SyntaxError) return undefined;
        throw error;
      }
    },
    write: (machine, value) => machine.writeFile(path, JSON.stringify({ version: VERSION, value }), 0o600),
    remove: (machine) => machine.remove(path),
  };
}
