// Users, and the files and directories that they own.
import fs from 'node:fs';
import { MachineError, type ManagedMachine } from '../../plan/machine.js';
import { mustRun, runCommand } from './command.js';
import { changing, replace } from './files.js';

async function idOf(database: 'passwd' | 'group', name: string): Promise<number | undefined> {
  const { exitCode, stdout } = await runCommand('getent', [database, name]);
  return exitCode === 0 ? Number(stdout.split(':')[2]) : undefined;
}

async function idsOf(path: string, owner: string): Promise<[user: number, group: number]> {
  const [user = '', group = ''] = owner.split(':');
  const [uid, gid] = [await idOf('passwd', user), await idOf('group', group)];
  if (uid !== undefined && gid !== undefined) return [uid, gid];
  throw new MachineError(`cannot change ${path}: there is no ${uid === undefined ? `user ${user}` : `group ${group}`}`);
}

export const accounts: Pick<ManagedMachine, 'ensureUser' | 'ownerOf' | 'writeOwnedFile' | 'ensureDirectory'> = {
  async ensureUser({ name, home = '/nonexistent', groups = [] }) {
    if ((await idOf('passwd', name)) === undefined) {
      const group = (await idOf('group', name)) === undefined ? ['--user-group'] : ['--gid', name];
      const login = ['--no-create-home', '--home-dir', home, '--shell', '/usr/sbin/nologin'];
      await mustRun('useradd', ['--system', name, ...group, ...login]);
    }
    if (groups.length > 0) await mustRun('usermod', ['--append', name, '--groups', groups.join(',')]);
  },

  async ownerOf(path) {
    const { exitCode, stdout } = await runCommand('stat', ['-L', '-c', '%U:%G', '--', path]);
    return exitCode === 0 ? stdout.trim() : undefined;
  },

  async writeOwnedFile(path, content, mode, owner) {
    const ids = await idsOf(path, owner);
    replace(path, mode, (draft) => {
      fs.writeFileSync(draft, content, { mode: 0o600, flag: 'wx' });
      fs.lchownSync(draft, ...ids);
    });
  },

  async ensureDirectory(path, mode, owner) {
    const ids = await idsOf(path, owner);
    changing(path, () => {
      fs.mkdirSync(path, { recursive: true });
      // The owner of the parent could have put a link here, to have root give away another directory.
      const descriptor = fs.openSync(path, fs.constants.O_DIRECTORY | fs.constants.O_NOFOLLOW);
      try {
        fs.fchownSync(descriptor, ...ids);
        fs.fchmodSync(descriptor, mode);
      } finally {
        fs.closeSync(descriptor);
      }
    });
  },
};
