import { beforeEach, describe, expect, test } from '@jest/globals';
import { imageRegistry } from '../../../charms/kubernetes-control-plane/src/registry.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { CONTROL_PLANE, WORKER, type Cluster } from '../cluster/support.js';
import { firstRelease, pauseImages, PLANE_0, refresh, smallCluster } from './support.js';

test('nothing in a new cluster comes from rocks.canonical.com', async () => {
  const cluster = await smallCluster();
  cluster.expectActive();
  expect(pauseImages(cluster)).toEqual(['ghcr.io/canonical/cdk/pause:3.9']);
  expect(JSON.stringify(cluster.kubernetes.store.list('deployments'))).toContain('"ghcr.io/canonical/cdk/coredns/');
  expect(cluster.model.status(PLANE_0)).not.toContain('rocks');
});

test.each(['rocks.canonical.com:443/cdk', 'ghcr.io/canonical/cdk'])(
  'a take-over stays on %s, if that was the default of its Python charm',
  (registry) => {
    const runtime = { own: { data: { sandbox_image: `${registry}/pause:3.9` } } };
    const input = { config: { 'image-registry': '' }, relations: { 'container-runtime': [runtime] } };
    expect(imageRegistry(input as never, {}, undefined)).toBe(registry);
  },
);

describe('a cluster of the first release', () => {
  let cluster: Cluster;
  beforeEach(async () => {
    cluster = await smallCluster({ charm: firstRelease });
    await refresh(cluster);
  });

  test('restarts nothing at a refresh, and says how to leave its registry', () => {
    cluster.expectActive();
    expect(cluster.restarts).toEqual([]);
    expect(cluster.model.status(PLANE_0)).toContain(
      'rocks.canonical.com is being retired, so run: juju config kubernetes-control-plane image-registry=ghcr.io/canonical/cdk',
    );
  });

  test('gives its defaults to later units and later applications', async () => {
    const { model } = cluster;
    model.addUnit(CONTROL_PLANE);
    model.addUnit(WORKER);
    model.deploy(worker, { name: 'more-workers' });
    model.relate(`${CONTROL_PLANE}:kube-control`, 'more-workers');
    await model.settle({ order: 'random' });
    cluster.expectActive();
    expect(cluster.nodes()).toHaveLength(5);
    expect(pauseImages(cluster)).toEqual(['rocks.canonical.com:443/cdk/pause:3.9']);
  });

  test('moves when it is told to, and does not go back when the option is reset', async () => {
    await cluster.change(CONTROL_PLANE, { 'image-registry': 'ghcr.io/canonical/cdk' });
    expect(pauseImages(cluster)).toEqual(['ghcr.io/canonical/cdk/pause:3.9']);
    expect(new Set(cluster.restarts.map(({ service }) => service))).toEqual(new Set(['containerd']));
    await cluster.change(CONTROL_PLANE, { 'image-registry': null });
    expect(cluster.restarts).toEqual([]);
    expect(cluster.model.status(PLANE_0)).toMatch(/^active(?!.*rocks)/);
  });
});
