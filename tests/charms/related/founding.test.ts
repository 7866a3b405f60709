// With every provider option at `auto`, as in a bundle that was written for the Python charms.
import { expect, test } from '@jest/globals';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { CONTROL_PLANE, WORKER } from '../cluster/support.js';
import { ETCD_URLS, MixedCluster, SOCKET } from './support.js';
import { step } from '../../support/steps.js';

const [PLANE, NODE] = [`${CONTROL_PLANE}/0`, `${WORKER}/0`];
const BALANCER = '192.168.0.200';

const installedPackages = (cluster: MixedCluster, unit: string) => [...cluster.model.machine(unit).packages];

test('the applications, options and relations of the charmed-kubernetes bundle work together', async () => {
  const cluster = new MixedCluster({ onMachine: (machine) => machine.remove(PATHS.cniConfigs) });
  const { model } = cluster;

  await step('they make a cluster on easyrsa, etcd, containerd and calico', async () => {
    const config = { channel: '1.35/stable' };
    model.deploy(controlPlane, { units: 2, config });
    model.deploy(worker, { config });
    for (const kind of ['easyrsa', 'etcd', 'containerd', 'calico'] as const) cluster.add(kind);
    const balancer = cluster.add('balancer');
    for (const side of ['external', 'internal']) {
      const id = model.relate(`${CONTROL_PLANE}:loadbalancer-${side}`, 'balancer');
      balancer.setAppData(id, { [`response_api-server-${side}`]: JSON.stringify({ address: BALANCER }) });
    }
    model.relate(`${CONTROL_PLANE}:kube-control`, WORKER);
    model.relate(`${CONTROL_PLANE}:etcd`, 'etcd:db');
    for (const application of [CONTROL_PLANE, WORKER])
      for (const other of ['easyrsa', 'containerd', 'calico:cni']) model.relate(application, other);
    await cluster.settle();

    const { certificate: ca } = await cluster.authorityOf('easyrsa');
    for (const unit of [PLANE, `${CONTROL_PLANE}/1`, NODE]) {
      expect(model.status(unit)).toMatch(/^active/);
      expect(cluster.seenBy(unit, 'kubelet', PATHS.ca)).toBe(ca);
      expect(cluster.flags(unit, 'kubelet')['container-runtime-endpoint']).toBe(SOCKET);
      expect(model.machine(unit).readFile('/etc/containerd/config.toml')).toBeUndefined();
    }
    expect(cluster.flags(PLANE, 'kube-apiserver')['etcd-servers']).toBe(ETCD_URLS.join());
    expect(cluster.servedNames(PLANE)).toContain(BALANCER);
  });

  await step("they leave etcd's port free, since the smaller bundle puts the etcd charm on the same machine", () => {
    expect(installedPackages(cluster, PLANE)).toContain('conntrack');
    expect(installedPackages(cluster, PLANE)).not.toContain('etcd-server');
  });

  await step('they take a second charm on container-runtime that names no socket', async () => {
    cluster.add('containerd', 'kata');
    cluster.silent.add('kata');
    model.relate('kata', WORKER);
    model.removeRelation('containerd', WORKER);
    await cluster.settle();
    model.relate('containerd', WORKER);
    const [added] = model.addUnit(WORKER);
    await cluster.settle();

    expect(cluster.flags(added, 'kubelet')['container-runtime-endpoint']).toBe(SOCKET);
    expect(model.bag(model.relation('containerd', WORKER).id, added).sandbox_image).toContain('/pause:');
  });
});

test('each provider follows its own relation, and one that comes after the founding changes nothing', async () => {
  const cluster = new MixedCluster();
  const { model } = cluster;
  model.deploy(controlPlane);
  cluster.add('easyrsa');
  model.relate(CONTROL_PLANE, 'easyrsa');
  await cluster.settle();
  expect(model.status(PLANE)).toMatch(/^active/);
  expect(cluster.seenBy(PLANE, 'kube-apiserver', PATHS.ca)).toBe((await cluster.authorityOf('easyrsa')).certificate);
  expect(model.machine(PLANE).process('etcd')).toBeDefined();

  cluster.add('etcd');
  model.relate(`${CONTROL_PLANE}:etcd`, 'etcd:db');
  cluster.mark();
  await cluster.settle();
  expect(model.status(PLANE)).toContain("blocked: etcd is related, but this cluster's etcd is the built-in one");
  expect(cluster.restarts).toEqual([]);
});

test('a relation that is removed before its charm has answered chooses nothing', async () => {
  const cluster = new MixedCluster();
  const { model } = cluster;
  model.deploy(controlPlane);
  cluster.add('easyrsa');
  cluster.silent.add('easyrsa');
  model.relate(CONTROL_PLANE, 'easyrsa');
  await cluster.settle();
  expect(model.status(PLANE)).toContain('waiting for easyrsa to send the CA');

  model.removeRelation(CONTROL_PLANE, 'easyrsa');
  await cluster.settle();
  expect(model.status(PLANE)).toMatch(/^active/);
});
