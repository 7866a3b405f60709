import { expect, test } from '@jest/globals';
import { createSubnet } from '../../../lib/local/azure/index.js';
import { Cluster, CONTROL_PLANE, INTEGRATOR, VNET } from './support.js';

const NAME = 'charmkit-reloader';

test('reload-workloads switches in every direction, refuses a typo, and restarts nothing else', async () => {
  const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
  const { controllers } = cluster.kubernetes;
  function state() {
    const { mode, key } = controllers.get('secrets', NAME, 'kube-system')?.data ?? {};
    const objects = ['secrets', 'clusterroles', 'clusterrolebindings'].flatMap((kind) => controllers.list(kind));
    return {
      mode: mode && atob(mode),
      key,
      objects: objects.filter(({ metadata }) => metadata.name.includes(NAME)).length,
      copies: cluster.nodes().filter((unit) => cluster.model.machine(unit).process(NAME)).length,
    };
  }
  async function set(mode) {
    await cluster.change(CONTROL_PLANE, { 'reload-workloads': mode });
    expect(cluster.restarts.filter(({ service }) => service !== NAME)).toEqual([]);
    return state();
  }
  const first = state();
  expect(first).toEqual({ mode: 'annotated', key: expect.any(String), objects: 4, copies: 2 });

  expect(await set(' ALL\n')).toEqual({ ...first, mode: 'all' });
  expect(cluster.restarts).toEqual([]);

  expect(await set('always')).toEqual({ ...first, mode: 'all' });
  expect(cluster.model.status(`${CONTROL_PLANE}/0`)).toMatch(/^blocked.*reload-workloads.*always.*annotated/);

  expect(await set('off')).toEqual({ objects: 0, copies: 0 });
  cluster.expectActive();

  const again = await set('annotated');
  expect({ ...again, key: first.key }).toEqual(first);
  expect(again.key).not.toBe(first.key);
  cluster.expectActive();
});

test('a reloader that cannot follow the cluster says so, and holds up no change', async () => {
  const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
  const { model } = cluster;
  model.serve('http://127.0.0.1:10270/', () => ({ status: 503, headers: {}, body: 'cannot follow each Secret' }));
  model.advance(700);
  model.updateStatus();
  await model.settle();
  createSubnet(cluster.azure, `${VNET}/apps`, '10.20.0.0/24');
  await cluster.change(INTEGRATOR, { subnetName: 'apps' });

  cluster.expectEverywhere({ subnetName: 'apps' });
  expect(model.status(`${CONTROL_PLANE}/1`)).toContain('workloads are not being reloaded: cannot follow each Secret');
  expect(model.status(`${INTEGRATOR}/0`)).toMatch(/^active: Ready; .*applied on 3\/3 units$/);
});
