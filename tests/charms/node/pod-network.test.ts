import { beforeEach, describe, expect, test } from '@jest/globals';
import type { MemoryMachine } from '../../../lib/testing/index.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from '../cluster/support.js';
import { firstRelease, PLANE_0, refresh, smallCluster, WORKER_0, type Deployment } from './support.js';
import { step } from '../../support/steps.js';

const CONFIG = '/etc/cni/net.d/10-charmkit-flannel.conflist';

function asNewVm(machine: MemoryMachine): void {
  for (const path of machine.files.keys()) if (/^\/(etc|opt)\/cni\//.test(path)) machine.files.delete(path);
}

const onNewVms = (deployment: Deployment = {}) => smallCluster({ ...deployment, model: { onMachine: asNewVm } });
const flannelOf = ({ kubernetes }: Cluster) => kubernetes.store.get('daemonsets', 'flannel', 'kube-system');

function relatePlugin({ model }: Cluster): number[] {
  const requires = { cni: { interface: 'kubernetes-cni', scope: 'container' as const } };
  model.deployStandIn('calico', { subordinate: true, requires });
  return [CONTROL_PLANE, WORKER].map((application) => model.relate('calico', `${application}:cni`));
}

function expectFlannel(cluster: Cluster, range: string): void {
  cluster.expectActive();
  expect(cluster.flags(PLANE_0, 'kube-controller-manager')).toMatchObject({
    'allocate-node-cidrs': 'true',
    'cluster-cidr': range,
  });
  for (const unit of cluster.nodes()) {
    const machine = cluster.model.machine(unit);
    expect(JSON.parse(machine.readFile(CONFIG)).plugins[0]).toMatchObject({
      mtu: 1450,
      ipam: { routes: [{ dst: range }] },
    });
    expect(machine.listDirectory('/opt/cni/bin')).toEqual(['bridge', 'host-local', 'loopback', 'portmap']);
    const proxy = machine.process(daemon('kube-proxy')).readFile('/root/cdk/kubeproxy/config.yaml');
    expect(JSON.parse(proxy).clusterCIDR).toBe(range);
  }
  expect(cluster.kubernetes.store.get('deployments', 'coredns', 'kube-system')).toBeDefined();
}

describe('a new cluster with no CNI', () => {
  let cluster: Cluster;
  beforeEach(async () => {
    cluster = await onNewVms();
  });

  test('gets flannel, and so do later units, with no restart elsewhere', async () => {
    expectFlannel(cluster, '10.1.0.0/16');
    expect(JSON.stringify(flannelOf(cluster))).toContain('"ghcr.io/flannel-io/flannel:v0.28.11"');
    const added = [...cluster.model.addUnit(CONTROL_PLANE), ...cluster.model.addUnit(WORKER)];
    await cluster.model.settle({ order: 'random' });
    expectFlannel(cluster, '10.1.0.0/16');
    expect(cluster.restartedUnits().sort()).toEqual(added);
  });

  test('refuses a change to its pod network', async () => {
    await step.each([
      ['pod-network', 'none', "this cluster's pods are on flannel"],
      ['pod-network-cidr', '10.2.0.0/16', 'set it back to 10.1.0.0/16'],
      ['pod-network-cidr', 'fd00::/16', 'one IPv4 range with a prefix from /8 to /22'],
      ['service-cidr', '10.152.183.0/24,10.1.200.0/24', 'overlaps the pod network (10.1.0.0/16)'],
    ])('%s=%s', async (option, value, words) => {
      await cluster.change(CONTROL_PLANE, { [option]: value });
      expect(cluster.model.status(PLANE_0)).toMatch(`blocked: ${option} is`);
      expect(cluster.model.status(PLANE_0)).toContain(words);
      expect(cluster.restarts).toEqual([]);
      expect(flannelOf(cluster)).toBeDefined();
      await cluster.change(CONTROL_PLANE, { [option]: null });
    });
  });

  test('puts back a CNI config that was deleted', async () => {
    cluster.model.machine(WORKER_0).files.delete(CONFIG);
    cluster.model.updateStatus(WORKER_0);
    await cluster.model.settle();
    expectFlannel(cluster, '10.1.0.0/16');
  });

  test('gives a CNI charm that comes later nothing to start on', async () => {
    cluster.mark();
    const relations = relatePlugin(cluster);
    await cluster.model.settle();
    for (const [index, unit] of [PLANE_0, WORKER_0].entries()) {
      expect(cluster.model.status(unit)).toMatch(
        /^blocked: calico is related, but the pod network is the built-in one/,
      );
      expect(cluster.model.bag(relations[index], unit)).not.toHaveProperty('kubeconfig-hash');
    }
    expect(cluster.restarts).toEqual([]);
  });
});

test('on the default version with Azure, no two add-ons want the same port of a machine', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.34/stable' }, { onMachine: asNewVm });
  const { store } = cluster.kubernetes;
  const pods = [...store.list('deployments'), ...store.list('daemonsets')].map(({ spec }) => spec['template'].spec);
  const portsOf = (pod: object) => [...new Set(JSON.stringify(pod).match(/(?<=port(=|":))\d+/gi))];
  const wanted = pods.filter(({ hostNetwork }) => hostNetwork).map(portsOf);
  // The programs outside pods, cloud-node-manager's default, and the interim cloud-controller-manager.
  const taken = '2379 2380 5000 6443 10248 10249 10250 10256 10257 10259 10270 10271 10263 10268'.split(' ');
  const all = [...wanted.flat(), ...taken];

  expect(wanted.filter((ports) => ports.length > 0).length).toBeGreaterThanOrEqual(2);
  expect(all.filter((port, index) => all.indexOf(port) !== index)).toEqual([]);
});

test('a range that is taken is refused before anything runs', async () => {
  const cluster = await onNewVms({ plane: { 'pod-network-cidr': '192.168.0.0/16' } });
  expect(cluster.model.status(PLANE_0)).toMatch(/^blocked: pod-network-cidr .*overlaps the node network/);
  await cluster.change(CONTROL_PLANE, { 'pod-network-cidr': '10.0.0.0/8' });
  expect(cluster.model.status(PLANE_0)).toMatch(/^blocked: pod-network-cidr .*overlaps service-cidr/);
  expect(cluster.model.machine(PLANE_0).running()).toEqual([]);
  await cluster.change(CONTROL_PLANE, { 'pod-network-cidr': ' 172.20.3.4/16\r\n' });
  expectFlannel(cluster, '172.20.0.0/16');
});

test('a mirror that lacks flannel is named, and another registry brings the cluster up', async () => {
  const cluster = await onNewVms({
    plane: { 'image-registry': 'mirror.example' },
    prepare: ({ kubernetes }) => kubernetes.controllers.missingImages.add('mirror.example/flannel'),
    until: ({ model }) => model.status(PLANE_0).startsWith('blocked: flannel'),
  });
  expect(cluster.model.status(PLANE_0)).toMatch(/^blocked: flannel: .*mirror.example\/flannel-io\/flannel:v/);
  await cluster.change(CONTROL_PLANE, { 'image-registry': null });
  expectFlannel(cluster, '10.1.0.0/16');
});

test('with a CNI charm there is no flannel, and each machine has the standard plugins and kubectl', async () => {
  const cluster = await onNewVms({ prepare: relatePlugin });
  expect(flannelOf(cluster)).toBeUndefined();
  for (const unit of [PLANE_0, WORKER_0]) {
    expect(cluster.model.status(unit)).toContain('waiting for calico to set up the pod network');
    expect(cluster.model.machine(unit).listDirectory('/opt/cni/bin')).toContain('portmap');
    expect(cluster.model.machine(unit).snaps.has('kubectl')).toBe(true);
  }
});

test("flannel is refused over a machine's own CNI config", async () => {
  const cluster = await smallCluster({ plane: { 'pod-network': 'flannel' } });
  expect(cluster.model.status(PLANE_0)).toMatch(/^blocked: pod-network .*10-bridge.conflist sets up another/);
});

test('a cluster of the first release that has no pod network is told how to get flannel', async () => {
  const cluster = await onNewVms({ charm: firstRelease });
  await refresh(cluster);
  expect(cluster.restarts).toEqual([]);
  expect(cluster.model.status(PLANE_0)).toMatch(/^blocked: no CNI config.*set pod-network=flannel/);
  await cluster.change(CONTROL_PLANE, { 'pod-network': 'flannel' });
  expectFlannel(cluster, '10.1.0.0/16');
  expect(new Set(cluster.restarts.map(({ service }) => service))).toEqual(
    new Set(['kube-controller-manager', 'kube-proxy']),
  );
});
