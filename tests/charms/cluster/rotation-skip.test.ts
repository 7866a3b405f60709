// A rotation that is told to go on without a control-plane unit.
import { expect, test } from '@jest/globals';
import { plane } from './membership.js';
import { begin, finish, LEADER, refusal, until } from './rotation-support.js';
import { Cluster, daemon } from './support.js';

const API_SERVER = daemon('kube-apiserver');

/** Unit 2's agent runs no hook, while its programs go on. */
async function withoutAgent({ model }: Cluster, status: RegExp): Promise<void> {
  const others = model.units().filter(({ name }) => name !== plane(2));
  for (let round = 0; round < 400 && !status.test(model.status(LEADER)); round++) {
    let hasRun = false;
    for (const { name } of others) if (!status.test(model.status(LEADER)) && (await model.step(name))) hasRun = true;
    if (!hasRun) model.advance(20);
  }
  expect(model.status(LEADER)).toMatch(status);
}

test("the encryption key is neither rewritten nor dropped while a skipped unit's API server answers", async () => {
  const cluster = await Cluster.deployed({ workers: 1 });
  const { model, kubernetes } = cluster;
  const [old] = kubernetes.encryption.needed();
  const machine = model.machine(plane(2));
  function writeThroughIt(name: string): void {
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace: 'default' } };
    kubernetes.store.put(secret);
    kubernetes.encryption.note({ url: '/secrets', method: 'POST' }, JSON.stringify(secret), [old]);
  }
  const held = (stage: string) =>
    new RegExp(
      `^blocked: .*${stage}.*${plane(2)} is skipped, but its API server answers.*stop that machine, or remove`,
    );

  await begin(cluster, { what: 'encryption-key,service-account-key', skip: plane(2) });
  await withoutAgent(cluster, /accept both/);
  await model.run(LEADER, 'rollout-retry', { skip: plane(2) });
  await withoutAgent(cluster, held('store every Secret again'));
  writeThroughIt('early');
  await machine.stopService(API_SERVER);
  await withoutAgent(cluster, /restart the kubelets/);
  expect(kubernetes.encryption.needed()).not.toContain(old);

  await machine.restartService(API_SERVER);
  writeThroughIt('late');
  await withoutAgent(cluster, held('read their new tokens'));
  model.powerOff(plane(2));
  await withoutAgent(cluster, /^active(?!.*rotating)/);
  expect(kubernetes.encryption.needed()).not.toContain(old);
  expect(kubernetes.readyApiServers()).toHaveLength(2);
});

test("etcd's CA is not rotated without a member whose absence would keep the others from restarting", async () => {
  const cluster = await Cluster.deployed({ workers: 1 });
  const { model } = cluster;
  model.powerOff(plane(2));
  const reason = `without ${plane(2)}, etcd would lose its quorum at each restart for etcd-ca; bring it back, or first remove it with --force`;
  for (const what of ['etcd-ca', 'all'])
    expect(await refusal(cluster, { what, skip: plane(2), confirm: true })).toContain(reason);
  await begin(cluster, { what: 'etcd-ca' });
  await until(cluster, /etcd cannot be restarted now: .*repair or remove that unit/);
  expect(await refusal(cluster, { skip: plane(2), confirm: true })).toContain(reason);
  model.removeUnit(plane(2), { force: true });
  await finish(cluster);
});
