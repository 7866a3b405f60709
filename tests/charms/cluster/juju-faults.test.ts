// What broke the charms on a real controller. The framework's tests cover each kind more widely.
import { describe, expect, test } from '@jest/globals';
import integrator from '../../../charms/azure-integrator/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { createSubnet, setPassword } from '../../../lib/local/azure/index.js';
import { Cluster, CONTROL_PLANE, INTEGRATOR, setUp, VNET, WORKER } from './support.js';

const size = { planes: 1, workers: 1 };
const CLIENTS = `${INTEGRATOR}:clients`;

/** A cluster whose worker runs, and is not related to the integrator. */
async function withLoneWorker(options = {}) {
  const cluster = new Cluster(options);
  const { workersToAzure, ...commands } = setUp(cluster, size);
  for (const command of Object.values(commands)) command();
  await cluster.model.settle();
  return { cluster, model: cluster.model, workersToAzure };
}

test('a client that is removed before its secret is granted leaves cleanly, and can come back', async () => {
  const { cluster, model, workersToAzure } = await withLoneWorker();
  workersToAzure();
  await model.settle({ until: () => model.status(`${INTEGRATOR}/0`).includes('waiting to grant') });
  model.removeRelation(CLIENTS, WORKER);
  model.advance(1);
  expect(await model.step(`${INTEGRATOR}/0`)).toMatchObject({
    name: 'charmkit-wake',
    error: expect.stringContaining('not alive'),
  });
  await model.settle();
  expect(model.statusLog(`${INTEGRATOR}/0`).filter((change) => JSON.stringify(change).includes('hook failed'))).toEqual(
    [],
  );

  workersToAzure();
  await model.settle();
  cluster.expectActive();
  cluster.expectEverywhere({ subnetName: 'juju-internal-subnet' });
});

test('a rotation and then the removal of the last client fail no hook', async () => {
  const { cluster, model } = await withLoneWorker({ jujuVersion: '3.6-rc1' });
  setPassword(cluster.azure, 'a-second-password');
  await model.run(`${INTEGRATOR}/0`, 'refresh-credentials');
  await model.settle();
  model.removeRelation(CLIENTS, CONTROL_PLANE);
  await model.settle();
  expect(model.status(`${INTEGRATOR}/0`)).toMatch(/^active: Ready(?!.*applied)/);
  expect(model.secrets().filter(({ owner }) => owner === INTEGRATOR)).toMatchObject([{ revisions: [{ revision: 2 }] }]);
});

test('no program moves to the pod bridge when the machine daemon restarts', async () => {
  const cluster = await Cluster.deployed(size);
  for (const [index, unit] of cluster.nodes().entries()) {
    cluster.model.machine(unit).bridges.set('cni0', `10.1.${index}.1/24`);
    cluster.model.restartAgent(unit);
  }
  await cluster.model.settle();
  expect(cluster.restarts).toEqual([]);
  expect(JSON.stringify(cluster.model.relations())).not.toMatch(/10\.1\.\d\.1\b/);
  for (const unit of cluster.nodes())
    expect(cluster.flags(unit, 'kubelet')['node-ip']).toBe(cluster.model.machine(unit).address);
});

describe('across models', () => {
  async function withRemoteIntegrator({ trust = true } = {}) {
    const { cluster, model } = await withLoneWorker();
    createSubnet(cluster.azure, `${VNET}/apps`, '192.168.16.0/24');
    const hub = model.addModel('hub', { network: '192.168.32.0/20' });
    hub.deploy(integrator, { name: 'az', trust });
    model.relate(WORKER, hub.offer('az:clients'));
    await model.settle();
    return { cluster, model, hub };
  }

  test('a worker gets its secret, and says so while its integrator has other values', async () => {
    const { cluster, model, hub } = await withRemoteIntegrator();
    cluster.expectActive();
    cluster.expectEverywhere({ subnetName: 'juju-internal-subnet', aadClientSecret: expect.stringMatching(/./) });
    expect(hub.status('az/0')).toContain('applied on 1/1 units');

    hub.config('az', { subnetName: 'apps' });
    await model.settle();
    expect(cluster.cloudConfig(`${WORKER}/0`).running.subnetName).toBe('apps');
    expect(model.status(`${WORKER}/0`)).toBe(
      `blocked: az gives other values than ${CONTROL_PLANE} has from ${INTEGRATOR}: ` +
        'subnetName is "apps", not "juju-internal-subnet"; give both the same values, or relate both applications to one of them',
    );

    await cluster.change(INTEGRATOR, { subnetName: 'apps' });
    cluster.expectActive();
    cluster.expectEverywhere({ subnetName: 'apps' });
  });

  test('a running worker whose integrator has not answered does not say applied', async () => {
    const { model } = await withRemoteIntegrator({ trust: false });
    expect(model.status(`${WORKER}/0`)).toBe('waiting: waiting for az to send the Azure settings');
    for (const name of [WORKER, CONTROL_PLANE]) expect(model.application(name).status.message).not.toContain('applied');
  });

  test('workers of another model are refused with the reason', async () => {
    const { model } = await withLoneWorker();
    const edge = model.addModel('edge', { network: '192.168.32.0/20' });
    edge.deploy(worker, { config: { channel: '1.29/stable' } });
    edge.relate(`${WORKER}:kube-control`, model.offer(`${CONTROL_PLANE}:kube-control`));
    await model.settle();
    expect(model.status(`${CONTROL_PLANE}/0`)).toContain('Juju cannot share a secret with one unit of another model');
  });
});
