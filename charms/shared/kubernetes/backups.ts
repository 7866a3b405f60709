// Copies taken before a risky change. They outlive the unit, and only root can read them.
import { blocked, MachineError, type Machine, type Stop } from 'charmkit';

export const BACKUPS = '/var/backups/charmkit';
const KEPT = 5;

/** Writes a new backup of this kind, and gives its path. */
export function saveBackup(machine: Machine, kind: string, extension: string, content: string): string | Stop {
  const stamp = new Date(machine.now()).toISOString().replace(/[-:]|\.\d+/g, '');
  const path = `${BACKUPS}/${kind}-${stamp}.${extension}`;
  try {
    machine.writeFile(path, content, 0o600);
    return path;
  } catch (error) {
    if (error instanceof MachineError) return blocked(`cannot write the backup ${path}: ${error.message}`);
    throw error;
  }
}

export function pruneBackups(machine: Machine, kind: string): void {
  const names = machine.listDirectory(BACKUPS).filter((name) => name.startsWith(`${kind}-`));
  for (const name of names.slice(0, -KEPT)) machine.remove(`${BACKUPS}/${name}`);
}
