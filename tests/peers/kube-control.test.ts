import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import worker from '../../charms/kubernetes-worker/src/charm.js';
import { SimulatedCloud } from '../../charms/demo/simulated/index.js';
import { Cluster, CONTROL_PLANE, WORKER } from '../charms/cluster/support.js';
import { python } from './support.js';

async function library(role, model, relation, application) {
  const bags = Object.fromEntries(model.units(application).map(({ name }) => [name, model.bag(relation, name)]));
  const { stdout } = await execa(python('tools/bin/python'), ['tests/peers/kube_control.py', role], {
    input: JSON.stringify(bags),
  });
  return JSON.parse(stdout);
}

test('the Python requirer reads what our control plane publishes', async () => {
  const { model, kubernetes } = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.34/stable' });
  const theirs = model.deployStandIn('python-worker', { requires: { 'kube-control': 'kube-control' } });
  const relation = model.relate('python-worker', CONTROL_PLANE);
  theirs.setUnitData(relation, (await library('requirer', model, relation, CONTROL_PLANE)).bag);
  await model.settle();

  const read = await library('requirer', model, relation, CONTROL_PLANE);
  const stored = kubernetes.controllers.list('secrets').map(({ data }) => atob(data?.password ?? ''));
  const dns = kubernetes.controllers.list('services').find(({ metadata }) => metadata.name === 'kube-dns');
  expect(stored).toEqual(expect.arrayContaining([read.credentials.kubelet_token, read.credentials.proxy_token]));
  expect(read).toMatchObject({
    dns: { domain: 'cluster.local', 'sdn-ip': dns.spec.clusterIP, 'enable-kube-dns': true },
    endpoints: [expect.stringContaining(`https://${model.unit(`${CONTROL_PLANE}/0`).address}:6443`)],
    registry: 'ghcr.io/canonical/cdk',
    taints: ['node-role.kubernetes.io/control-plane:NoSchedule'],
    tag: expect.stringMatching(/^kubernetes-[a-z0-9]{32}$/),
  });
});

test.each(['provider', 'loose-provider'])(
  "the Python %s reads our worker's request, and our worker reads its answer",
  async (role) => {
    const { model } = new SimulatedCloud();
    model.deploy(worker);
    const theirs = model.deployStandIn('python-control-plane', { provides: { 'kube-control': 'kube-control' } });
    const relation = model.relate('python-control-plane', WORKER);
    await model.settle();

    const { requests, bag, secrets } = await library(role, model, relation, WORKER);
    expect(requests).toEqual([
      [`${WORKER}/0`, `system:node:${model.machine(`${WORKER}/0`).hostname()}`, 'system:nodes'],
    ]);
    const [[uri, content]] = Object.entries(secrets);
    theirs.setUnitData(relation, { ...bag, creds: bag.creds.replace(uri, theirs.shareSecret(relation, content)) });
    await model.settle();
    const { settings } = (await model.run(`${WORKER}/0`, 'show-config')).results.wanted;
    for (const value of ['python.example', '10.152.183.77', 'registry.example/cdk']) expect(settings).toContain(value);
    // The tokens were read: all that it still lacks is the CA, which a Python cluster has on another relation.
    expect(model.status(`${WORKER}/0`)).toContain('certificates');
  },
);
