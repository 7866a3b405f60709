import type { Machine, MachineReader } from './machine.js';
import { parseVersioned } from './versioned.js';

const VERSION = 1;

/** A JSON value in a file on the unit's machine. */
export interface MachineRecord<T> {
  /** Undefined when the file is missing or damaged. */
  read(machine: MachineReader): T | undefined;
  write(machine: Machine, value: T): void;
  remove(machine: Machine): void;
}

/**
 * Declares a value that a step keeps on the machine, in a file that only root can read.
 * Unlike `state`, it survives a failed hook, so it suits a private key or the record of something done.
 *
 * @example
 * const key = machineRecord<{ pem: string }>('/var/lib/site/key.json');
 * key.write(context.machine, { pem });
 */
export function machineRecord<T>(path: string): MachineRecord<T> {
  return {
    read: (machine) => parseVersioned<{ version: number; value: T }>(machine.readFile(path), path, VERSION)?.value,
    write: (machine, value) => machine.writeFile(path, JSON.stringify({ version: VERSION, value }), 0o600),
    remove: (machine) => machine.remove(path),
  };
}
