import { describe, expect, test } from '@jest/globals';
import { IN_THE_CLEAR } from '../../../charms/demo/simulated/encryption.js';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import { ETCD_DATA } from '../../../charms/shared/kubernetes/components/etcd.js';
import { giveSecret, LEADER, note, notes, PASSPHRASE, refusal, succeed } from './backups.js';
import { isAtRest, pass, plane } from './membership.js';
import { adminLogin, answers, begin, finish, kubeletLogins, until } from './rotation-support.js';
import { Cluster, CONTROL_PLANE } from './support.js';

const SMALL = { planes: 1, workers: 1 };
const keysInUse = ({ kubernetes }: Cluster) => kubernetes.encryption.needed();

async function restore(cluster: Cluster, snapshot: string): Promise<void> {
  await succeed(cluster, LEADER, 'restore', { snapshot, confirm: true });
  await pass(cluster, 6);
  cluster.expectActive();
}

/** The cluster is at rest, its Secrets are under these keys, and no API server has another. */
async function expectOnly(cluster: Cluster, keys: string[]): Promise<void> {
  await pass(cluster, 20, () => isAtRest(cluster));
  await cluster.model.settle();
  cluster.expectActive();
  expect(keysInUse(cluster)).toEqual(keys);
  const given = cluster.kubernetes.readyApiServers().map((server) => server.keys);
  expect(given).toEqual(cluster.nodes(CONTROL_PLANE).map(() => [...new Set([...keys, IN_THE_CLEAR])]));
}

/** A new model that has taken this exported identity. */
async function awaitingData(identity: string): Promise<Cluster> {
  const next = new Cluster({ uuid: '12345678-0000-4000-8000-000000654321' });
  const uri = next.model.addSecret('lost', { identity, passphrase: PASSPHRASE });
  next.model.deploy(controlPlane, { config: { channel: '1.29/stable', 'restore-secret': uri } });
  next.model.grantSecret('lost', CONTROL_PLANE);
  await pass(next, 2);
  return next;
}

test('an older snapshot comes under the current encryption key, and revives no revoked token', async () => {
  const cluster = await Cluster.deployed(SMALL);
  note(cluster, 'kept');
  const old = kubeletLogins(cluster);
  const { path } = await succeed(cluster, LEADER, 'snapshot');
  await begin(cluster, { what: 'tokens,encryption-key,etcd-ca' });
  await finish(cluster);
  expect(cluster.model.log().filter(({ message }) => message.startsWith('saved etcd in'))).toHaveLength(1);
  note(cluster, 'lost');

  const keys = keysInUse(cluster);
  await restore(cluster, path);
  await expectOnly(cluster, keys);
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

  const next = await awaitingData(sealed);
  next.model.machine(LEADER).files.set('/root/saved.db', snapshot);
  await restore(next, '/root/saved.db');
  expect([notes(next), keysInUse(next)]).toEqual([['kept'], keysInUse(cluster)]);
  expect(answers(next, await adminLogin(cluster))).toEqual([200]);
});

test('a snapshot under a retired key restores with the API down, and in a new model', async () => {
  const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
  note(cluster, 'kept');
  const { path } = await succeed(cluster, LEADER, 'snapshot');
  const snapshot = cluster.model.machine(LEADER).files.get(path);
  await begin(cluster, { what: 'encryption-key' });
  await finish(cluster);
  const keys = keysInUse(cluster);
  giveSecret(cluster, 'backup-secret', { passphrase: PASSPHRASE });
  const { identity } = await succeed(cluster, LEADER, 'export-identity');

  for (const unit of cluster.nodes(CONTROL_PLANE)) {
    await cluster.model.machine(unit).stopService('etcd');
    cluster.model.machine(unit).remove(ETCD_DATA);
  }
  await pass(cluster, 6);
  const { steps } = await succeed(cluster, LEADER, 'restore', { snapshot: path });
  expect(steps).toMatch(/give the API servers the retired key-.*resume a paused rollout/);
  await restore(cluster, path);
  expect(notes(cluster)).toEqual(['kept']);
  await expectOnly(cluster, keys);

  const next = await awaitingData(identity);
  next.model.machine(LEADER).files.set('/root/saved.db', snapshot);
  await restore(next, '/root/saved.db');
  expect(notes(next)).toEqual(['kept']);
  await expectOnly(next, keys);
});

test('a snapshot is decrypted once it is restored into a cluster that no longer encrypts', async () => {
  const cluster = await Cluster.deployed(SMALL);
  const { path } = await succeed(cluster, LEADER, 'snapshot');
  await cluster.change(CONTROL_PLANE, { 'encrypt-secrets': 'false' });
  await restore(cluster, path);
  await expectOnly(cluster, [IN_THE_CLEAR]);
});

test('a snapshot under a key that the identity never had is refused', async () => {
  const cluster = await Cluster.deployed(SMALL);
  giveSecret(cluster, 'backup-secret', { passphrase: PASSPHRASE });
  const { identity } = await succeed(cluster, LEADER, 'export-identity');
  await begin(cluster, { what: 'encryption-key' });
  await finish(cluster);
  const { path } = await succeed(cluster, LEADER, 'snapshot');
  const next = await awaitingData(identity);
  next.model.machine(LEADER).files.set(path, cluster.model.machine(LEADER).files.get(path));
  expect(await refusal(next, LEADER, 'restore', { snapshot: path })).toContain(
    `the key ${keysInUse(cluster)}, which this cluster does not have`,
  );
});

describe.each(['restore', 'remove-unit --force'])('a survivor that missed the rewrite, after %s,', (way) => {
  /** The simulated members share one store, so the keys that unit 2's data has are put back by hand. */
  async function loseTheOthers(cluster: Cluster, lagging: [string, string[]][]): Promise<void> {
    const { model, kubernetes } = cluster;
    const keys = keysInUse(cluster);
    for (const number of [0, 1]) model.powerOff(plane(number));
    kubernetes.encryption.load(lagging);
    expect(keysInUse(cluster)).not.toEqual(keys);
    model.powerOn(plane(2));
    model.setLeader(plane(2));
    if (way === 'restore') {
      await succeed(cluster, LEADER, 'restore', { confirm: true });
      await pass(cluster, 6);
    }
    for (const number of [0, 1]) model.removeUnit(plane(number), { force: true });
    await pass(cluster, 15);
    await expectOnly(cluster, keys);
    expect(model.status(LEADER)).not.toContain('rotating');
  }

  test('rewrites before the open rotation drops the old key', async () => {
    const cluster = await Cluster.deployed({ workers: 1 });
    const { model, kubernetes } = cluster;
    const [[old], lagging] = [keysInUse(cluster), kubernetes.encryption.dump()];
    await begin(cluster, { what: 'encryption-key' });
    while (keysInUse(cluster).includes(old)) if (!(await model.step())) model.advance(10);
    model.powerOff(plane(2));
    await pass(cluster, 3);
    await loseTheOthers(cluster, lagging);
  });

  test('gets the retired key back until it has rewritten, if the rotation ended without it', async () => {
    const cluster = await Cluster.deployed({ workers: 1 });
    const { model, kubernetes } = cluster;
    const lagging = kubernetes.encryption.dump();
    model.powerOff(plane(2));
    await begin(cluster, { what: 'encryption-key', skip: plane(2) });
    await until(cluster, /accept both/);
    await model.run(LEADER, 'rollout-retry', { skip: plane(2) });
    await until(cluster, /^active(?!.*rotating)/);
    await loseTheOthers(cluster, lagging);
  });
});
