import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { BinaryCache, cacheDirectory, corednsEntry, findCondaClient } from './cache.js';
import { CGROUP_ROOT, hostCgroups } from './cgroups.js';
import { findCommand, SYSTEM_PATH } from './system.js';
import type { Obstacle } from './types.js';

const CAP_NET_ADMIN = 12n;
const CAP_SYS_ADMIN = 21n;
const CONTROLLERS = ['cpu', 'memory', 'pids'];
const PACKAGE_BY_COMMAND = {
  systemctl: 'systemd',
  ip: 'iproute2',
  unshare: 'util-linux',
  nsenter: 'util-linux',
  setpriv: 'util-linux',
  bash: 'bash',
  openssl: 'openssl',
  perl: 'perl-base',
};

/** The checks run in order and stop at the first failure, so the later ones may assume Linux and root. */
export interface HostProbe {
  readonly platform: string;
  isRoot(): boolean;
  mayCreateNamespaces(): boolean;
  hasCommand(name: string): boolean;
  hasMergedUsr(): boolean;
  cgroups(): { version2Only: boolean; controllers: readonly string[] };
  hasCondaPackages(): boolean;
  hasCondaClient(): boolean;
}

const thisHost: HostProbe = {
  platform: process.platform,
  isRoot: () => process.getuid?.() === 0,
  mayCreateNamespaces() {
    const effective = /^CapEff:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '0';
    return [CAP_NET_ADMIN, CAP_SYS_ADMIN].every((bit) => (BigInt(`0x${effective}`) >> bit) & 1n);
  },
  hasCommand: (name) => findCommand(name, `${SYSTEM_PATH}:/sbin:/bin`) !== undefined,
  hasMergedUsr: () => existsSync('/lib') && realpathSync('/lib') === '/usr/lib',
  cgroups() {
    const cgroups = hostCgroups();
    const version2Only = cgroups[0]?.mountPoint === CGROUP_ROOT;
    const controllers = version2Only
      ? readFileSync(`${CGROUP_ROOT}/cgroup.subtree_control`, 'utf8').split(/\s+/)
      : cgroups.flatMap((cgroup) => cgroup.controllers.split(','));
    return { version2Only, controllers };
  },
  hasCondaPackages() {
    const cache = new BinaryCache(cacheDirectory());
    return cache.has(corednsEntry()) && readdirSync(cache.directory).some((name) => name.startsWith('kubernetes-'));
  },
  hasCondaClient: () => findCondaClient(process.env.PATH ?? '') !== undefined,
};

/** The first reason why this host cannot run machines, if there is one. */
export function findObstacle(host: HostProbe = thisHost): Obstacle | undefined {
  const useVm = 'use a VM with Debian 12 or Ubuntu 24.04';
  if (host.platform !== 'linux') return { reason: `machines need Linux, and this is ${host.platform}`, remedy: useVm };
  if (!host.isRoot())
    return { reason: 'machines need root', remedy: 'run it again with `sudo env "PATH=$PATH"` in front' };
  if (!host.mayCreateNamespaces()) {
    return {
      reason: 'root here may not create namespaces',
      remedy: `start the container with --privileged, or ${useVm}`,
    };
  }
  const missing = Object.entries(PACKAGE_BY_COMMAND).filter(([command]) => !host.hasCommand(command));
  if (missing.length > 0) {
    return {
      reason: `this host lacks ${missing.map(([command]) => command).join(', ')}`,
      remedy: `run \`apt-get install ${[...new Set(missing.map(([, name]) => name))].join(' ')}\``,
    };
  }
  if (!host.hasMergedUsr()) return { reason: 'machines share /usr, and /lib is not part of it here', remedy: useVm };
  return cgroupObstacle(host, useVm) ?? binaryObstacle(host, useVm);
}

function cgroupObstacle(host: HostProbe, useVm: string): Obstacle | undefined {
  const { version2Only, controllers } = host.cgroups();
  const missing = CONTROLLERS.filter((name) => !controllers.includes(name));
  if (missing.length === 0) return undefined;
  const enable = `echo ${missing.map((name) => `+${name}`).join(' ')} > ${CGROUP_ROOT}/cgroup.subtree_control`;
  return {
    reason: `the kubelet needs cgroup controllers that are off here: ${missing.join(', ')}`,
    remedy: version2Only ? `run \`${enable}\`, or ${useVm}` : useVm,
  };
}

function binaryObstacle(host: HostProbe, useVm: string): Obstacle | undefined {
  if (!host.hasCommand('apt-get')) {
    return { reason: "machines use the host's apt-get, and there is none", remedy: useVm };
  }
  if (!host.hasCondaPackages() && !host.hasCondaClient()) {
    return {
      reason: 'the Kubernetes programs are not cached, and there is no conda client to fetch them',
      remedy: 'put micromamba, mamba or conda on PATH, or set JUJU_LOCAL_CACHE to a filled cache',
    };
  }
  return undefined;
}
