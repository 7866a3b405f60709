import { expect, test } from '@jest/globals';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { commandCgroups, parentCgroups } from '../../../lib/local/machines/cgroups.js';
import { checkSpec } from '../../../lib/local/machines/files.js';
import { openMachineHost, teardown } from '../../../lib/local/machines/index.js';
import { nextSlot } from '../../../lib/local/machines/network.js';

test("with version 1, cgroups go under the caller's own in each mounted hierarchy", () => {
  const mounts = `30 1 0:1 / /sys/fs/cgroup ro shared:9 - tmpfs tmpfs ro
31 30 0:2 / /sys/fs/cgroup/unified rw shared:10 - cgroup2 cgroup2 rw,nsdelegate
32 30 0:3 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
33 30 0:4 /docker/a /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
`;
  const parents = parentCgroups(mounts, '3:rdma:/\n2:memory:/docker/a/b\n1:cpu,cpuacct:/\n0::/user.slice\n');
  expect(parents.map(({ path }) => path)).toEqual([
    '/sys/fs/cgroup/memory/b',
    '/sys/fs/cgroup/cpu,cpuacct',
    '/sys/fs/cgroup/unified/user.slice',
  ]);
});

test('with version 2 alone they go under the root, and commands join a leaf', () => {
  const parents = parentCgroups(
    '30 1 0:1 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw\n',
    '0::/user.slice/a.scope\n',
  );
  expect(commandCgroups(parents)).toEqual(['/sys/fs/cgroup/init.scope']);
});

test('an address is reused only after the others have been, and a full network is refused', () => {
  expect(nextSlot(new Set())).toEqual({ number: 4, address: '192.168.0.4', podRange: '10.1.4.0/24' });
  expect(nextSlot(new Set(), 4).number).toBe(5);
  expect(nextSlot(new Set([254, 4]), 253).number).toBe(5);
  expect(() => nextSlot(new Set(Array(255).keys()))).toThrow('full at 251 machines');
});

test.each([
  [{ hostname: '../etc' }, 'not a host name'],
  [{ hostname: 'a'.repeat(64) }, 'not a host name'],
  [{ hostname: 'a', files: { '/../../etc/hosts': { content: '' } } }, 'not a path in a machine'],
  [{ hostname: 'a', binds: [{ source: '/srv', target: 'srv' }] }, 'not a path in a machine'],
])('refuses the machine %j', (spec, message) => {
  expect(() => checkSpec(spec)).toThrow(message);
});

test('a directory without a record, or with a newer one, is left as it is', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'machines-'));
  expect(() => openMachineHost(directory)).toThrow('only by the process that launchIsolated started');
  await teardown(directory);
  writeFileSync(join(directory, 'isolation.json'), '{"format":2}');
  await expect(teardown(directory)).rejects.toThrow('has format 2, and this release reads 1');
  expect(readdirSync(directory)).toEqual(['isolation.json']);
  rmSync(directory, { recursive: true });
});
