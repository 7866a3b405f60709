// The commands of a snapshot and a restore. tests/e2e/backup-files.test.ts runs the real ones.
import type { CommandResult } from 'charmkit';
import type { MemoryMachine } from '../../../lib/testing/index.js';
import { readFlags } from './binaries.js';
import type { Host } from './host.js';
import type { SimulatedKubernetes } from './kubernetes.js';
import { inspect, RESTORED } from './snapshots.js';

const DATA_FILE = /snap\/db$/;

const failure = (reason: string): Partial<CommandResult> => ({ exitCode: 1, stderr: `Error: ${reason}\n` });

export function equipForBackups(machine: MemoryMachine, host: Host, { etcd, backups }: SimulatedKubernetes): void {
  /** A member's data file is not kept up to date, so it is made from its log when it is asked for. */
  function snapshotAt(path: string): string | undefined {
    const log = DATA_FILE.test(path) ? host.readFile(path.replace(DATA_FILE, 'wal/0.wal')) : undefined;
    return host.readFile(path) ?? (log && backups.save(log));
  }
  function write(path: string, content: string | undefined): Partial<CommandResult> | undefined {
    if (content === undefined) return failure('no such file or directory');
    if (machine.diskFull) return failure('no space left on device');
    return void host.writeFile(path, content);
  }

  machine.defineCommand('etcdctl', (args) => {
    if (!machine.packages.has('etcd-client')) return { ended: 'missing' };
    const [command, verb, path = ''] = args.filter((arg) => !arg.startsWith('--'));
    if (verb === 'status') return undefined;
    if (verb === 'restore') {
      const snapshot = snapshotAt(path);
      return write(`${readFlags(args).get('data-dir')}/member/wal/0.wal`, snapshot && RESTORED + snapshot);
    }
    if (!etcd.serves(host)) return failure('context deadline exceeded');
    return command === 'put' ? void (backups.stamp = path) : write(path, backups.save());
  });
  machine.defineCommand(process.execPath, ([, verb, path = '']) => {
    if (verb === 'seal') return write(path, snapshotAt(path));
    try {
      if (verb === 'keys') return { stdout: JSON.stringify(inspect(snapshotAt(path) ?? '').encryptionKeys) };
      return verb === 'inspect' ? { stdout: JSON.stringify(inspect(host.readFile(path) ?? '')) } : undefined;
    } catch (error) {
      return failure((error as Error).message);
    }
  });
  machine.defineCommand('mv', ([, from = '', to = '']) => {
    const moved = [...machine.files].filter(([path]) => path === from || path.startsWith(`${from}/`));
    if (moved.length === 0) return failure('no such file or directory');
    if (machine.listDirectory(to).length > 0) return failure('Directory not empty');
    for (const [path, file] of moved) machine.files.set(to + path.slice(from.length), file).delete(path);
  });
}
