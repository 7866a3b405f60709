import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { probeCharm, zip } from './support/charms.js';
import { useDaemon } from './support/daemon.js';

const local = useDaemon();
const metadata = `name: probe
storage:
  data: {type: filesystem, multiple: {range: 0-2}}
  raw: {type: block, multiple: {range: 0-1}}
resources: {app: {type: file, filename: app.bin}}`;
const charm = local.write('disks.charm', zip(probeCharm({ 'metadata.yaml': metadata })));

test('storage is a directory from its attached hook until after its detaching hook', async () => {
  const script = 'on-hook=[ -z "$JUJU_STORAGE_ID" ] || echo $hook >>$JUJU_STORAGE_LOCATION/hooks';
  await local.juju('deploy', charm, '--storage', 'data=1G', '--config', script);
  await local.wait();
  expect((await local.attempt('add-storage', 'probe/0', 'data')).stderr).toBe('added storage data/1 to probe/0\n');
  await local.juju('detach-storage', 'data/0');
  await local.wait();
  const path = (id) => local.machines[0].hostPath(`/var/lib/juju/storage/${id}/hooks`);
  expect(existsSync(path('data/0'))).toBe(false);
  expect(readFileSync(path('.detached/data/0'), 'utf8')).toBe('data-storage-attached\ndata-storage-detaching\n');
  expect(readFileSync(path('data/1'), 'utf8')).toBe('data-storage-attached\n');
  expect((await local.attempt('add-storage', 'probe/0', 'raw')).stderr).toContain('have only file systems');
});

test('a unit gets the bytes that a resource had when it was attached', async () => {
  const file = local.write('app.bin', Buffer.from([0, 255]));
  const fetched = async () =>
    readFileSync(local.machines[0].hostPath((await local.exec('probe/0', 'resource-get app')).trim()));
  await local.juju('deploy', charm, '--resource', `app=${file}`);
  writeFileSync(file, 'second');
  await local.wait();
  expect([...(await fetched())]).toEqual([0, 255]);
  await local.juju('attach-resource', 'probe', `app=${file}`);
  await local.wait();
  expect(local.history(0, 'probe/0').slice(-2)).toEqual(['upgrade-charm', 'config-changed']);
  expect(String(await fetched())).toBe('second');
});
