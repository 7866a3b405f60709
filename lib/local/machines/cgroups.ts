import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { errorCode, waitUntil } from './system.js';

export const CGROUP_ROOT = '/sys/fs/cgroup';

/** One cgroup in one hierarchy. */
export interface Cgroup {
  readonly mountPoint: string;
  /** As in /proc/self/cgroup: `cpu,cpuacct`, `name=systemd`, or empty for version 2. */
  readonly controllers: string;
  readonly path: string;
}

/**
 * Where new cgroups go in each mounted hierarchy: under the caller's own, so that its limits apply. With version 2
 * alone they go under the root, because a cgroup that holds processes cannot pass controllers on to children.
 */
export function parentCgroups(mountinfo: string, membership: string): Cgroup[] {
  const mounts = mountinfo.split('\n').map((line) => {
    const [, , , root = '', mountPoint = ''] = line.split(' ');
    const [type, , options = ''] = (line.split(' - ')[1] ?? '').split(' ');
    return { root, mountPoint, type, options: options.split(',') };
  });
  if (mounts.findLast(({ mountPoint }) => mountPoint === CGROUP_ROOT)?.type === 'cgroup2') {
    return [{ mountPoint: CGROUP_ROOT, controllers: '', path: CGROUP_ROOT }];
  }
  return [...membership.matchAll(/^\d+:([^:]*):(.*)$/gm)].flatMap(([, controllers = '', own = '']) => {
    const mount = mounts.findLast(
      ({ mountPoint, type, options }) =>
        mountPoint.startsWith(`${CGROUP_ROOT}/`) &&
        (controllers
          ? type === 'cgroup' && controllers.split(',').every((name) => options.includes(name))
          : type === 'cgroup2'),
    );
    if (!mount) return [];
    const path = posix.join(mount.mountPoint, posix.relative(mount.root, own));
    return [{ mountPoint: mount.mountPoint, controllers, path }];
  });
}

export function hostCgroups(): Cgroup[] {
  return parentCgroups(readFileSync('/proc/self/mountinfo', 'utf8'), readFileSync('/proc/self/cgroup', 'utf8'));
}

export function childCgroups(parents: readonly Cgroup[], name: string): Cgroup[] {
  return parents.map((parent) => ({ ...parent, path: join(parent.path, name) }));
}

export function createCgroups(cgroups: readonly Cgroup[]): void {
  for (const { path, controllers } of cgroups) {
    mkdirSync(path, { recursive: true });
    if (!controllers.split(',').includes('cpuset')) continue;
    // A version 1 cpuset starts with no CPU, and admits no process until it has some.
    for (const file of ['cpuset.cpus', 'cpuset.mems']) {
      writeFileSync(join(path, file), readFileSync(join(dirname(path), file)));
    }
  }
}

/** Version 2 gives children only the controllers that their parent passes on. */
export function delegateControllers(cgroups: readonly Cgroup[]): void {
  for (const { path } of cgroups.filter(({ controllers }) => !controllers)) {
    const available = readFileSync(join(path, 'cgroup.controllers'), 'utf8');
    if (available.trim()) writeFileSync(join(path, 'cgroup.subtree_control'), available.replace(/\S+/g, '+$&'));
  }
}

/**
 * The cgroups in which a command joins a running machine. They lie beside systemd's own, because systemd has moved out
 * of the root of each hierarchy that it manages.
 */
export function commandCgroups(machine: readonly Cgroup[]): string[] {
  return machine.map(({ path, controllers }) =>
    controllers === '' || controllers === 'name=systemd' ? join(path, 'init.scope') : path,
  );
}

/** Waits for the processes in them, which the caller has killed, to be gone. */
export async function removeCgroups(cgroups: readonly Cgroup[]): Promise<void> {
  for (const { path } of cgroups) {
    await waitUntil(`the processes in ${path} to end`, () => {
      try {
        removeTree(path);
      } catch (error) {
        if (errorCode(error) !== 'EBUSY' && errorCode(error) !== 'ENOENT') throw error;
      }
      return !existsSync(path);
    });
  }
}

function removeTree(path: string): void {
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeTree(join(path, entry.name));
  }
  rmdirSync(path);
}
