import { expect, test } from '@jest/globals';
import { findObstacle } from '../../../lib/local/machines/index.js';

const ready = {
  platform: 'linux',
  isRoot: () => true,
  mayCreateNamespaces: () => true,
  hasCommand: () => true,
  hasMergedUsr: () => true,
  cgroups: () => ({ version2Only: true, controllers: ['cpu', 'memory', 'pids'] }),
  hasCondaPackages: () => false,
  hasCondaClient: () => true,
};
const no = () => false;
const without = (...commands) => ({ hasCommand: (name) => !commands.includes(name) });

test.each([
  [{ isRoot: no }, 'need root', 'sudo'],
  [{ mayCreateNamespaces: no }, 'may not create namespaces', '--privileged'],
  [without('systemctl', 'unshare', 'nsenter'), 'systemctl, unshare, nsenter', 'install systemd util-linux`'],
  [{ hasMergedUsr: no }, '/lib', 'Ubuntu 24.04'],
  [{ cgroups: () => ({ version2Only: true, controllers: ['memory'] }) }, 'cpu, pids', 'echo +cpu +pids >'],
  [without('apt-get'), "the host's apt-get", 'Debian 12'],
  [{ hasCondaClient: no }, 'no conda client', 'JUJU_LOCAL_CACHE'],
])('names the obstacle and its remedy (%#)', (change, reason, remedy) => {
  expect(findObstacle({ ...ready, ...change })).toEqual({
    reason: expect.stringContaining(reason),
    remedy: expect.stringContaining(remedy),
  });
});

test('asks nothing more of another operating system', () => {
  expect(findObstacle({ platform: 'darwin' }).reason).toBe('machines need Linux, and this is darwin');
});

test('a filled cache needs no conda client', () => {
  expect(findObstacle(ready)).toBeUndefined();
  expect(findObstacle({ ...ready, hasCondaPackages: () => true, hasCondaClient: no })).toBeUndefined();
});
