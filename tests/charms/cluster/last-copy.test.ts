import { describe, expect, test } from '@jest/globals';
import { KubernetesApi } from '../../../charms/shared/kubernetes/api.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { connectionFrom } from '../../../charms/shared/kubernetes/upgrade/node-access.js';
import { expectWhole, pass, plane } from './membership.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from './support.js';

test('etcd is not restarted while another member is down, though its unit still reports as healthy', async () => {
  const cluster = await Cluster.deployed({ workers: 1 });
  const { model } = cluster;
  const absent = model.machine(`${CONTROL_PLANE}/2`);
  absent.killService('etcd');
  await model.run(`${CONTROL_PLANE}/leader`, 'rollout-restart', { service: 'etcd' });
  const held = () =>
    model.units(CONTROL_PLANE).find(({ workload }) => workload.message.includes('would lose the quorum'));
  await model.settle({ until: held });
  expect(held().workload.message).toContain(`${CONTROL_PLANE}-2 is down`);
  expect(cluster.restarts).toEqual([]);

  model.reboot(`${CONTROL_PLANE}/2`);
  await model.settle();
  expect(cluster.restarts.map(({ service }) => service)).toEqual(['etcd', 'etcd', 'etcd']);
});

/** Lets the other units ask for their turns, and then kills their copies, so that their reports are out of date. */
async function killOthers({ model }: Cluster, program: string) {
  for (const { name } of model.units(CONTROL_PLANE).slice(1)) {
    while (!model.status(name).includes('waiting for its turn')) expect(await model.step(name)).toBeDefined();
    model.machine(name).killService(daemon(program));
  }
}

function expectSpared({ model, restarts }: Cluster, program: string) {
  expect(restarts[0].unit).not.toBe(plane(0));
  const said = [...model.statusLog(plane(0)), ...model.log()].map(({ message }) => message);
  expect(said).toContainEqual(expect.stringContaining(`this unit has the last working ${program}`));
}

describe('the last working copy is not restarted, and the dead ones get their turns', () => {
  test.each([
    ['kube-apiserver', 2, 'api-extra-args'],
    ['kube-apiserver', 3, 'api-extra-args'],
    ['kube-controller-manager', 2, 'controller-manager-extra-args'],
    ['kube-scheduler', 2, 'scheduler-extra-args'],
  ])('%s on %i units', async (program, planes, option) => {
    const cluster = await Cluster.deployed({ planes, workers: 1 });
    const units = cluster.nodes(CONTROL_PLANE);
    cluster.model.config(CONTROL_PLANE, { [option]: 'v=3' });
    await cluster.model.step(plane(0));
    await killOthers(cluster, program);
    const isChanged = (unit: string) => cluster.flags(unit, program).v === '3';
    await pass(cluster, 12, () => units.every(isChanged));
    expect(units.filter(isChanged)).toEqual(units);
    expectSpared(cluster, program);
  });

  test.each(['etcd', 'cdk.master.auth-webhook'])('nor is the %s that the last API server needs', async (service) => {
    const cluster = await Cluster.deployed({ workers: 1 });
    await cluster.model.run(plane(0), 'rollout-restart', { service });
    await cluster.model.step(plane(0));
    await killOthers(cluster, 'kube-apiserver');
    const restarted = () => cluster.restarts.filter((each) => each.service === service);
    await pass(cluster, 12, () => restarted().length === 3);
    expect(restarted()).toHaveLength(3);
    expectSpared(cluster, 'kube-apiserver');
  });

  test('nor by the action restart', async () => {
    const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
    cluster.model.machine(plane(1)).killService(daemon('kube-apiserver'));
    const { status, message } = await cluster.model.run(plane(0), 'restart');
    expect([status, message, cluster.restarts]).toEqual(['failed', expect.stringContaining('last working'), []]);
    expect((await cluster.model.run(plane(1), 'restart')).status).toBe('completed');
  });

  test('nor stopped by the removal of its unit', async () => {
    const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
    cluster.model.machine(plane(1)).killService(daemon('kube-apiserver'));
    cluster.model.removeUnit(plane(0));
    await pass(cluster, 2);
    const worker = cluster.model.machine(`${WORKER}/0`);
    const api = new KubernetesApi(worker, connectionFrom(worker, PATHS.proxyKubeconfig));
    expect((await api.call('GET', '/readyz')).ok).toBe(true);
    await expectWhole(cluster);
    expect(cluster.fewestReadyApiServers).toBe(1);
  });
});

test('a single unit still changes, also while a second one never comes up', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
  const { model } = cluster;
  const [late] = model.addUnit(CONTROL_PLANE);
  model.machine(late).defineService('etcd', (process) => process.exit('no room'));
  await pass(cluster, 1);
  model.config(CONTROL_PLANE, { 'api-extra-args': 'v=3' });
  await pass(cluster, 3);
  expect(cluster.flags(plane(0), 'kube-apiserver').v).toBe('3');
});

test('schedulers that are told to listen on loopback alone do not hold each other back', async () => {
  const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
  const isHidden = (unit: string) => cluster.flags(unit, 'kube-scheduler')['bind-address'] === '127.0.0.1';
  for (const unit of cluster.nodes(CONTROL_PLANE)) {
    const prefix = `https://${cluster.model.machine(unit).address}:10259/`;
    cluster.model.serve(
      (url) => url.startsWith(prefix) && isHidden(unit),
      () => undefined,
    );
  }
  await cluster.change(CONTROL_PLANE, { 'scheduler-extra-args': 'bind-address=127.0.0.1' });
  expect(cluster.nodes(CONTROL_PLANE).map(isHidden)).toEqual([true, true]);
});
