// Deployments whose parts do not fit together.
import { expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { Cluster, CONTROL_PLANE, daemon, setUp, WORKER } from './support.js';

const size = { planes: 1, workers: 1, channel: '1.34/stable' };
const relationsIn = (text) => [...text.matchAll(/juju (?:relate|integrate) (\S+) (\S+)/g)].map(([, ...ends]) => ends);

test("the README's relations, and the one that a lone worker asks for, are not ambiguous", async () => {
  const cluster = new Cluster();
  const { model } = cluster;
  const { integrator, trust, planes, workers } = setUp(cluster, size);
  for (const command of [integrator, trust, planes, workers]) command();
  await model.settle();
  const [asked] = relationsIn(model.status(`${WORKER}/0`));
  model.relate(...asked);
  model.removeRelation(...asked, { force: true });

  for (const ends of relationsIn(readFileSync('README.md', 'utf8'))) model.relate(...ends);
  await model.settle();
  cluster.expectActive();
  cluster.expectEverywhere({ subnetName: 'juju-internal-subnet' });
});

test('a worker that is newer than the API server starts no kubelet until its channel is put right', async () => {
  const cluster = await Cluster.deployed({ ...size, channel: '1.29/stable' });
  const { model } = cluster;
  model.deploy(worker, { name: 'pool', units: 2 });
  model.relate('pool:kube-control', CONTROL_PLANE);
  await model.settle();
  expect(model.status('pool/1')).toMatch(/^blocked: channel is 1.34\/stable.*juju config pool channel=1.29\/stable$/);
  expect(model.machine('pool/1').process(daemon('kubelet'))).toBeUndefined();

  await cluster.change('pool', { channel: '1.29/stable' });
  cluster.expectActive();
  expect(model.unit('pool/1').version).toBe('1.29.0');
});

test('from 1.30, workers on Azure say that their control plane must be too', async () => {
  const cluster = new Cluster();
  const { planesToAzure, ...others } = setUp(cluster, size);
  for (const command of Object.values(others)) command();
  await cluster.model.settle();
  expect(cluster.model.status(`${WORKER}/0`)).toMatch(
    /^blocked: no cloud controller runs.*relate kubernetes-control-plane/,
  );

  planesToAzure();
  await cluster.model.settle();
  cluster.expectActive();
});

test("Ubuntu 22.04's etcd is refused before anything starts", async () => {
  const cluster = new Cluster();
  cluster.model.deploy(controlPlane);
  const machine = cluster.model.machine(`${CONTROL_PLANE}/0`);
  machine.writeFile('/etc/os-release', 'NAME="Ubuntu"\nVERSION_ID="22.04"\n', 0o644);
  await cluster.model.settle();
  expect(cluster.model.status(`${CONTROL_PLANE}/0`)).toMatch(/^blocked: etcd-provider.*too old.*--base ubuntu@24.04/);
  expect(machine.restarts()).toEqual([]);
});

test('a flag that is fixed once the kubelet has run can be taken out while it keeps the kubelet from running', async () => {
  const cluster = new Cluster();
  const { model } = cluster;
  const { planes, workers, kubeControl } = setUp(cluster, size);
  planes();
  await model.settle();
  workers();
  const machine = model.machine(`${WORKER}/0`);
  const isBroken = () => cluster.flags(`${WORKER}/0`, 'kubelet')['root-dir'] !== undefined;
  model.serve(
    (url) => url.includes(':10248/') && isBroken(),
    () => ({ status: 500, headers: {}, body: '' }),
  );
  model.config(WORKER, { 'kubelet-extra-args': 'root-dir=/dev/null' });
  kubeControl();
  await model.settle();
  expect(model.status(`${WORKER}/0`)).toContain('kubelet');
  expect(machine.process(daemon('kubelet'))).toBeDefined();

  await cluster.change(WORKER, { 'kubelet-extra-args': null });
  model.advance(61);
  await model.settle();
  cluster.expectActive();
});
