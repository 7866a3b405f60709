// The real apt and dpkg on a local machine.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { fetchBinaries } from '../../lib/local/machines/index.js';
import { openLab } from '../local/machines/lab.js';

let lab;
beforeAll(async () => {
  await fetchBinaries([], undefined, [], ['redis-server']);
  lab = await openLab(['redis-server']);
}, 300_000);
afterAll(() => lab?.close());

const FORBID_STARTS = `printf '#!/bin/sh\\nexit 101' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d`;

test('a package makes its user and starts its service, with no warning', async () => {
  const machine = await lab.create({ hostname: 'starts' });
  const output = await machine.sh(
    'exec 2>&1; apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y redis-server',
  );
  expect(output).not.toMatch(/^(W|E|Err):|warning/im);
  expect(await machine.sh('redis-cli ping')).toBe('PONG');
  expect(await machine.sh('stat -c %U /proc/$(systemctl show -P MainPID redis-server)')).toBe('redis');
  await expect(machine.sh('apt-get install -y nginx')).rejects.toThrow('Unable to locate package nginx');
});

test('policy-rc.d, versions and holds are obeyed', async () => {
  const machine = await lab.create({ hostname: 'versions' });
  await machine.sh(`${FORBID_STARTS}; apt-get install -y redis-server etcd-server containerd`);
  expect(await machine.sh('systemctl is-active redis-server etcd containerd || true')).toBe(
    'inactive\ninactive\ninactive',
  );
  await machine.sh('systemctl start etcd containerd; runc --version');

  // The host's sources may offer only one version, so the older one is made here.
  const version = () => machine.sh("dpkg-query -W -f='${Version}' redis-server");
  const newest = await version();
  await machine.sh(`cd /tmp; apt-get download redis-server; dpkg-deb -R redis-server_*.deb old
    sed -i 's/^Version: .*/Version: 5:1/' old/DEBIAN/control; dpkg-deb -Znone -b old old.deb`);
  await expect(machine.sh('apt-get install -y /tmp/old.deb')).rejects.toThrow('without --allow-downgrades');
  await machine.sh('apt-get install -y --allow-downgrades /tmp/old.deb; apt-mark hold redis-server');
  expect(await version()).toBe('5:1');
  await expect(machine.sh(`apt-get install -y redis-server=${newest}`)).rejects.toThrow('Held packages were changed');
  await expect(machine.sh('apt-get install -y redis-server=9')).rejects.toThrow("Version '9' for 'redis-server'");
  await machine.sh(`apt-get install -y --allow-change-held-packages redis-server=${newest}`);
  expect(await version()).toBe(newest);
});

test('users and groups can be made, and can own files', async () => {
  const machine = await lab.create({ hostname: 'users' });
  await machine.sh(`groupadd --system web; useradd --system --gid web --groups www-data --create-home site
    touch /tmp/file; chown site:web /tmp/file`);
  expect(await machine.sh('stat -c %U:%G /tmp/file /home/site')).toBe('site:web\nsite:web');
  expect(await machine.sh('getent group www-data')).toBe('www-data:x:33:site');
  expect(await machine.sh('runuser -u site -- id -un')).toBe('site');
});

test.each([
  ['redis-server=7', 'with no version'],
  ['redis-serve.', 'have no package of that name'],
])('%s is refused', async (name, reason) => {
  await expect(fetchBinaries([], undefined, [], [name])).rejects.toThrow(reason);
});
