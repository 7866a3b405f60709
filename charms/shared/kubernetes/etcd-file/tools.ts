// The commands that work on etcd's files.
import { MachineError, type Machine } from 'charmkit';
import { LOCAL_ETCD } from '../etcd.js';
import { PATHS } from '../paths.js';
import { failureOf } from '../upgrade/trial.js';
import type { Contents } from './contents.js';

/** A store may have 8 GB, on a slow disk. */
const OPTIONS = { env: { ETCDCTL_API: '3' }, timeoutMs: 10 * 60_000 };
/** Hooks and actions run in the charm's directory. */
const PROGRAM = 'programs/etcd-file.cjs';
const ACCESS = [
  `--endpoints=${LOCAL_ETCD}`,
  `--cacert=${PATHS.etcdClientCa}`,
  `--cert=${PATHS.etcdClientCertificate}`,
  `--key=${PATHS.etcdClientKey}`,
];

/** Each method throws a `MachineError` with the command's reason. */
export class EtcdTools {
  constructor(private readonly machine: Machine) {}

  private async run(command: string, args: readonly string[]): Promise<string> {
    const result = await this.machine.run(command, args, OPTIONS);
    const failure = failureOf({ ...result, stderr: /^Error: (.*)/m.exec(result.stderr)?.[1] ?? result.stderr });
    if (failure !== undefined) throw new MachineError(failure);
    return result.stdout;
  }

  private async etcdctl(...args: string[]): Promise<void> {
    await this.machine.installPackages(['etcd-client']);
    await this.run('etcdctl', args);
  }

  /** It needs a quorum. */
  put(key: string, value: string): Promise<void> {
    return this.etcdctl(...ACCESS, 'put', key, value);
  }

  /** Saves this machine's member, in a file that only root can read. */
  async save(path: string): Promise<void> {
    // etcdctl makes no directory. It writes beside this empty file, and then takes its place.
    this.machine.writeFile(path, '', 0o600);
    try {
      await this.etcdctl(...ACCESS, 'snapshot', 'save', path);
    } catch (error) {
      for (const leftover of [path, `${path}.part`]) this.machine.remove(leftover);
      throw error;
    }
  }

  /** Checks a snapshot against its checksum, reads every key, and has etcdctl check its pages. */
  async verify(path: string): Promise<Contents> {
    const contents = JSON.parse(await this.run(process.execPath, [PROGRAM, 'inspect', path])) as Contents;
    await this.etcdctl('snapshot', 'status', path);
    return contents;
  }

  /** The names of the keys that a snapshot's objects are encrypted with, or those in a data file that is at rest. */
  async encryptionKeys(path: string): Promise<string[]> {
    return JSON.parse(await this.run(process.execPath, [PROGRAM, 'keys', path])) as string[];
  }

  /** Makes a stopped member's data file a snapshot. */
  async seal(path: string): Promise<void> {
    await this.run(process.execPath, [PROGRAM, 'seal', path]);
  }

  /** Makes the data directory of a new cluster with one member. The source is a verified snapshot or a data file. */
  async restore(source: string, directory: string, { name, url, token, revision }: NewCluster): Promise<void> {
    this.machine.remove(directory);
    await this.etcdctl(
      ...['snapshot', 'restore', source, '--skip-hash-check', `--data-dir=${directory}`, `--name=${name}`],
      ...[
        `--initial-advertise-peer-urls=${url}`,
        `--initial-cluster=${name}=${url}`,
        `--initial-cluster-token=${token}`,
      ],
    );
    await this.run(process.execPath, [PROGRAM, 'advance', dataFileIn(directory), String(revision)]);
  }

  async move(from: string, to: string): Promise<void> {
    await this.run('mv', ['--no-target-directory', from, to]);
  }
}

interface NewCluster {
  /** The member's name and peer URL. */
  name: string;
  url: string;
  /** It gives the cluster another id, so that no member of the old one can talk to it. */
  token: string;
  /** The least revision to go on from. */
  revision: number;
}

export const dataFileIn = (directory: string): string => `${directory}/member/snap/db`;
