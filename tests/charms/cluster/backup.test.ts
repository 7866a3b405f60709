import { expect, test } from '@jest/globals';
import { isStop } from 'charmkit';
import { openIdentity } from '../../../charms/kubernetes-control-plane/src/backup/sealed-identity.js';
import { BACKUPS, giveSecret, LEADER, PASSPHRASE, refusal, succeed } from './backups.js';
import { pass, plane } from './membership.js';
import { begin, until } from './rotation-support.js';
import { Cluster, CONTROL_PLANE } from './support.js';

const filesOf = ({ model }: Cluster, unit: string) => model.machine(unit).listDirectory(BACKUPS);
const kindsOf = (cluster: Cluster, unit: string) => filesOf(cluster, unit).map((name) => name.replace(/-\w+/, ''));

test('every unit takes snapshots on the schedule, keeps the newest, and restarts nothing for it', async () => {
  const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
  const { model } = cluster;
  expect(filesOf(cluster, plane(1))).toEqual([]);
  model.advance(6 * 3600);
  await model.settle();
  const [first] = filesOf(cluster, plane(1));
  expect(model.machine(plane(1)).fileMode(`${BACKUPS}/${first}`)).toBe(0o600);

  await succeed(cluster, plane(1), 'snapshot');
  await cluster.change(CONTROL_PLANE, { 'backup-interval': ' 10M ', 'backup-keep': '2' });
  await pass(cluster, 35);
  expect(kindsOf(cluster, plane(0))).toEqual(['scheduled.db', 'scheduled.db']);
  expect(kindsOf(cluster, plane(1))).toEqual(['manual.db', 'scheduled.db', 'scheduled.db']);
  expect(filesOf(cluster, plane(1))).not.toContain(first);
  const { local } = await succeed(cluster, plane(1), 'list-snapshots');
  expect(local.split('\n')).toEqual(filesOf(cluster, plane(1)).map((name) => `${BACKUPS}/${name}`));
  expect(cluster.restarts).toEqual([]);

  for (const value of ['often', '5s', '25h']) {
    await cluster.change(CONTROL_PLANE, { 'backup-interval': value });
    expect(model.status(LEADER)).toContain(
      `blocked: backup-interval is "${value}", but it must be auto, off, or a duration`,
    );
  }
  await cluster.change(CONTROL_PLANE, { 'backup-interval': 'Off' });
  const before = filesOf(cluster, plane(0));
  await pass(cluster, 25);
  expect(filesOf(cluster, plane(0))).toEqual(before);
  cluster.expectActive();
});

test('a failing backup shows in the status, and its retries push no older snapshot out', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
  const { model } = cluster;
  await cluster.change(CONTROL_PLANE, { 'backup-interval': '1h', 'backup-keep': '2' });
  model.advance(3600);
  await model.settle();
  const [good] = filesOf(cluster, LEADER);

  model.machine(LEADER).defineCommand('curl', () => ({ stdout: '<Error><Code>AccessDenied</Code></Error>403' }));
  const storage = model.deployStandIn('storage', { provides: { s3: 's3' } });
  const relation = model.relate(`${CONTROL_PLANE}:s3`, 'storage');
  await model.settle();
  const bag = { 'access-key': 'the-access-key', 'secret-key': 'the-secret-key', bucket: 'backups' };
  storage.setAppData(relation, bag);
  await model.settle();
  expect(model.status(LEADER)).toContain('blocked: the backup failed: endpoint from storage is "", but it must be');
  storage.setAppData(relation, { endpoint: 's3.example/' });
  await pass(cluster, 30);
  const reason = 'cannot upload to https://s3.example/backups: it answers 403 AccessDenied';
  expect(model.status(LEADER)).toBe(`blocked: the backup failed: ${reason}`);
  expect(filesOf(cluster, LEADER)).toEqual([good, expect.stringMatching(/^scheduled/)]);
  expect(await refusal(cluster, LEADER, 'snapshot')).toMatch(new RegExp(`^saved ${BACKUPS}/manual.* but ${reason}$`));

  model.removeRelation(CONTROL_PLANE, 'storage');
  await model.settle();
  expect(model.status(LEADER)).toMatch(/^active/);
});

test('the identity is exported only under a passphrase, which shows nowhere', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
  const { model } = cluster;
  expect(await refusal(cluster, LEADER, 'export-identity')).toContain('backup-secret is not set');
  giveSecret(cluster, 'backup-secret', { password: PASSPHRASE });
  await model.settle();
  expect(model.status(LEADER)).toContain('it has no key named passphrase');
  model.updateSecret('backup-secret', { passphrase: 'too short' });
  expect(await refusal(cluster, LEADER, 'export-identity')).toContain('needs at least 12 characters');
  model.updateSecret('backup-secret', { passphrase: PASSPHRASE });
  await pass(cluster, 6);
  cluster.expectActive();

  const results = await succeed(cluster, LEADER, 'export-identity');
  const beside = model.machine(LEADER).readFile((await succeed(cluster, LEADER, 'snapshot')).identity);
  for (const text of [results.identity, beside]) {
    expect(openIdentity(text, PASSPHRASE)).toMatchObject({ 'ca-key': expect.stringContaining('PRIVATE KEY') });
    // Juju before 3.6.9 takes no more in one value of a secret.
    expect(text.length).toBeLessThan(6000);
  }
  expect(isStop(openIdentity(results.identity.slice(0, -8), PASSPHRASE))).toBe(true);
  expect(JSON.stringify([results, model.log(), model.statusLog(LEADER)])).not.toMatch(/horse|too short|PRIVATE/);
});

/** A cluster that has kept its three hourly snapshots, on the unit and in a bucket. `denied` is what the bucket refuses. */
async function withFullRetention() {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
  const { model } = cluster;
  const bucket = { names: new Set<string>(), denied: undefined as string | undefined };
  model.machine(LEADER).defineCommand('curl', (_args, { input }) => {
    if (bucket.denied && input.includes(bucket.denied)) return { stdout: '403' };
    const [, name] = /^url = ".*\/(.*)"/m.exec(input);
    if (name.includes('list-type')) return { stdout: `${[...bucket.names].map((key) => `<Key>${key}</Key>`)}200` };
    bucket.names[input.includes('DELETE') ? 'delete' : 'add'](name);
    return { stdout: '200' };
  });
  giveSecret(cluster, 'backup-secret', { passphrase: PASSPHRASE });
  const storage = model.deployStandIn('storage', { provides: { s3: 's3' } });
  const relation = model.relate(`${CONTROL_PLANE}:s3`, 'storage');
  await cluster.change(CONTROL_PLANE, { 'backup-interval': '1h', 'backup-keep': '3' });
  const keys = { 'access-key': 'the-access-key', 'secret-key': 'the-secret-key' };
  storage.setAppData(relation, { ...keys, bucket: 'backups', endpoint: 's3.example' });
  for (let hour = 0; hour < 4; hour++) {
    model.advance(3600);
    await model.settle();
  }
  const stored = () => [...bucket.names].sort();
  expect([stored().length, stored()]).toEqual([6, filesOf(cluster, LEADER)]);
  return { cluster, model, bucket, stored, before: stored() };
}

test.each(['the identity', 'list-type', 'DELETE'])('retries add one snapshot to the bucket: %s fails', async (part) => {
  const { cluster, model, bucket, stored, before } = await withFullRetention();
  if (part === 'the identity') model.updateSecret('backup-secret', { passphrase: 'too short' });
  else bucket.denied = part;
  model.advance(3600);
  await pass(cluster, 22);
  expect(model.status(LEADER)).toContain('the backup failed');
  expect(stored().filter((name) => name.endsWith('.db'))).toHaveLength(4);

  model.updateSecret('backup-secret', { passphrase: PASSPHRASE });
  bucket.denied = undefined;
  await pass(cluster, 6);
  expect(model.status(LEADER)).toMatch(/^active/);
  expect(stored()).toEqual([...before.slice(2), expect.stringMatching(/db$/), expect.stringMatching(/identity$/)]);
  expect(filesOf(cluster, LEADER)).toEqual(stored());
  // The next is due an hour after that snapshot, and not an hour after its upload.
  await pass(cluster, 40);
  expect(stored().slice(0, 2)).toEqual(before.slice(4));
});

test('the snapshot after a rotation deletes none, even when it is retried, and the next scheduled one does', async () => {
  const { cluster, model, bucket, stored, before } = await withFullRetention();
  bucket.denied = 'upload-file';
  await begin(cluster, { what: 'encryption-key' });
  await until(cluster, /the backup failed/);
  bucket.denied = undefined;
  await pass(cluster, 6);
  expect([stored().length, stored().slice(0, 6), filesOf(cluster, LEADER)]).toEqual([8, before, stored()]);
  model.advance(3600);
  await model.settle();
  expect([stored().length, filesOf(cluster, LEADER)]).toEqual([6, stored()]);
});

test("no snapshot is begun that would fill etcd's disk, and a lower backup-keep makes room", async () => {
  const { cluster, model, before } = await withFullRetention();
  const machine = model.machine(LEADER);
  // The database has 1 GiB. So has each snapshot with its identity, on a disk of 3.5 GiB in blocks of 1 MiB.
  const freeBlocks = () => 3584 - 512 * filesOf(cluster, LEADER).filter((name) => name.startsWith('sched')).length;
  machine.defineCommand('stat', (args) => ({
    stdout: args.includes('--file-system') ? `${freeBlocks()} ${2 ** 20}\n` : `${2 ** 30}\n`,
  }));
  model.advance(3600);
  await pass(cluster, 6);
  const problem = `${BACKUPS} has 512 MiB free, and a snapshot needs 1280; delete older ones, or grow the disk`;
  expect(model.status(LEADER)).toBe(`blocked: the backup failed: ${problem}, or lower backup-keep`);
  expect(await refusal(cluster, LEADER, 'snapshot')).toBe(`cannot take a snapshot: ${problem}`);
  expect(filesOf(cluster, LEADER)).toEqual(before);

  model.config(CONTROL_PLANE, { 'backup-keep': '2' });
  await pass(cluster, 6);
  expect(model.status(LEADER)).toMatch(/^active/);
  expect(filesOf(cluster, LEADER).slice(0, -2)).toEqual(before.slice(4));
});
