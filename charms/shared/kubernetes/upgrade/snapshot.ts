import { blocked, isStop, MachineError, type Machine, type Stop } from 'charmkit';
import { pruneBackups, saveBackup } from '../backups.js';
import { STAMP_KEY } from '../etcd-file/contents.js';
import { EtcdTools } from '../etcd-file/tools.js';

const KIND = 'etcd';

/** Saves this machine's member of the built-in etcd, and gives the file's path. */
export async function snapshotEtcd(machine: Machine, minor: number, stamp: string): Promise<string | Stop> {
  const tools = new EtcdTools(machine);
  try {
    await tools.put(STAMP_KEY, stamp);
    const path = saveBackup(machine, KIND, `1.${minor}.db`, '');
    if (isStop(path)) return path;
    await tools.save(path);
    pruneBackups(machine, KIND);
    return path;
  } catch (error) {
    if (error instanceof MachineError) return blocked(`cannot take a snapshot of etcd: ${error.message}`);
    throw error;
  }
}
