import { blocked, isStop, MachineError, type Machine, type Stop } from 'charmkit';
import { pruneBackups, saveBackup } from '../backups.js';
import { LOCAL_ETCD } from '../etcd.js';
import { PATHS } from '../paths.js';
import { failureOf } from './trial.js';

const KIND = 'etcd';

/** Saves this machine's member of the built-in etcd, and gives the file's path. */
export async function snapshotEtcd(machine: Machine, minor: number): Promise<string | Stop> {
  const refusal = (reason: string): Stop => blocked(`cannot take a snapshot of etcd: ${reason}`);
  try {
    await machine.installPackages(['etcd-client']);
  } catch (error) {
    if (error instanceof MachineError) return refusal(error.message);
    throw error;
  }
  // etcdctl makes no directory. It writes beside this empty file, and then takes its place.
  const path = saveBackup(machine, KIND, `1.${minor}.db`, '');
  if (isStop(path)) return path;
  const access = [
    `--endpoints=${LOCAL_ETCD}`,
    `--cacert=${PATHS.etcdClientCa}`,
    `--cert=${PATHS.etcdClientCertificate}`,
    `--key=${PATHS.etcdClientKey}`,
  ];
  const options = { env: { ETCDCTL_API: '3' }, timeoutMs: 5 * 60_000 };
  const failure = failureOf(await machine.run('etcdctl', [...access, 'snapshot', 'save', path], options));
  if (failure) {
    for (const leftover of [path, `${path}.part`]) machine.remove(leftover);
    return refusal(failure);
  }
  pruneBackups(machine, KIND);
  return path;
}
