import { expect, test } from '@jest/globals';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import { giveSecret, LEADER, note, notes, PASSPHRASE, refusal, succeed } from './backups.js';
import { pass } from './membership.js';
import { adminLogin, answers, begin, finish, kubeletLogins, until } from './rotation-support.js';
import { Cluster, CONTROL_PLANE } from './support.js';

const SMALL = { planes: 1, workers: 1 };
const keysInUse = ({ kubernetes }: Cluster) => kubernetes.encryption.needed();

async function restore(cluster: Cluster, snapshot: string): Promise<void> {
  await succeed(cluster, LEADER, 'restore', { snapshot, confirm: true });
  await pass(cluster, 6);
  cluster.expectActive();
}

test('an older snapshot needs its encryption key back, and revives no revoked token', async () => {
  const cluster = await Cluster.deployed(SMALL);
  note(cluster, 'kept');
  const [key] = keysInUse(cluster);
  const old = kubeletLogins(cluster);
  const { path } = await succeed(cluster, LEADER, 'snapshot');
  await begin(cluster, { what: 'tokens,encryption-key,etcd-ca' });
  await finish(cluster);
  expect(cluster.model.log().filter(({ message }) => message.startsWith('saved etcd in'))).toHaveLength(1);
  note(cluster, 'lost');

  expect(await refusal(cluster, LEADER, 'restore', { snapshot: path })).toContain(`what=encryption-key key=${key},`);
  await begin(cluster, { what: 'encryption-key', key });
  await finish(cluster);
  await restore(cluster, path);
  expect(notes(cluster)).toEqual(['kept']);
  expect([...old, ...kubeletLogins(cluster)].flatMap((login) => answers(cluster, login))).toEqual([401, 401, 200, 200]);
});

test('a snapshot from before encryption is encrypted once it is restored', async () => {
  const cluster = await Cluster.deployed(SMALL);
  await cluster.change(CONTROL_PLANE, { 'encrypt-secrets': 'false' });
  const { path } = await succeed(cluster, LEADER, 'snapshot');
  await cluster.change(CONTROL_PLANE, { 'encrypt-secrets': 'true' });
  const keys = keysInUse(cluster);
  await restore(cluster, path);
  expect(keysInUse(cluster)).toEqual(keys);
});

test('in the middle of a rotation, a snapshot restores here and in a new model, and the rotation goes on', async () => {
  const cluster = await Cluster.deployed(SMALL);
  note(cluster, 'kept');
  giveSecret(cluster, 'backup-secret', { passphrase: PASSPHRASE });
  const [key] = keysInUse(cluster);
  const old = await adminLogin(cluster);
  await begin(cluster, { what: 'all' });
  await until(cluster, /use the new one/);
  const { path, identity } = await succeed(cluster, LEADER, 'snapshot');
  const machine = cluster.model.machine(LEADER);
  const [snapshot, sealed] = [machine.files.get(path), machine.readFile(identity)];
  await restore(cluster, path);
  await pass(cluster, 6);
  expect(cluster.model.status(LEADER)).not.toContain('rotating');
  expect([answers(cluster, old), keysInUse(cluster)]).toEqual([[0], [expect.not.stringMatching(key)]]);

  const next = new Cluster({ uuid: '12345678-0000-4000-8000-000000654321' });
  const uri = next.model.addSecret('lost', { identity: sealed, passphrase: PASSPHRASE });
  next.model.deploy(controlPlane, { config: { channel: '1.29/stable', 'restore-secret': uri } });
  next.model.grantSecret('lost', CONTROL_PLANE);
  await pass(next, 2);
  next.model.machine(LEADER).files.set('/root/saved.db', snapshot);
  await restore(next, '/root/saved.db');
  expect([notes(next), keysInUse(next)]).toEqual([['kept'], keysInUse(cluster)]);
  expect(answers(next, await adminLogin(cluster))).toEqual([200]);
});
