import { beforeEach, describe, expect, test } from '@jest/globals';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { createSubnet } from '../../../lib/local/azure/index.js';
import { Cluster, CONTROL_PLANE, INTEGRATOR, setUp, VNET, WORKER } from './support.js';
import { step } from '../../support/steps.js';

let cluster: Cluster;
const LEADER = `${CONTROL_PLANE}/0`;
const system = (resource, name) => cluster.kubernetes.controllers.get(resource, name, 'kube-system');
const names = (resource) =>
  cluster.kubernetes.controllers.list(resource, 'kube-system').map((each) => each.metadata.name);
const dnsPods = () =>
  cluster.kubernetes.controllers.list('pods').filter(({ metadata }) => metadata.labels['k8s-app'] === 'kube-dns');
const servedBy = () => system('services', 'kube-dns').spec.selector['app.kubernetes.io/name'];
const corefile = () => system('configmaps', 'coredns').data.Corefile;

function expectResolvers(clusterDomain, ...addresses) {
  for (const unit of [CONTROL_PLANE, WORKER].flatMap((application) => cluster.nodes(application))) {
    const running = cluster.model.machine(unit).process('snap.kubelet.daemon');
    const config = JSON.parse(running.readFile(PATHS.kubeletConfig));
    expect([unit, config.clusterDomain, config.clusterDNS ?? []]).toEqual([unit, clusterDomain, addresses]);
  }
}

async function after(seconds) {
  cluster.model.advance(seconds);
  await cluster.model.settle();
}

function putService(name, spec, more = {}, annotations = {}) {
  const metadata = { name, namespace: 'default', annotations };
  cluster.kubernetes.store.put({ apiVersion: 'v1', kind: 'Service', metadata, spec, ...more });
}

describe('DNS', () => {
  const ADDRESS = '10.152.183.10';
  beforeEach(async () => {
    cluster = await Cluster.deployed({ planes: 2, workers: 1 });
  });

  test('the provider changes, and then cannot change back', async () => {
    await step('a switch restarts nothing, keeps the size, and waits for a provider that cannot start', async () => {
      const { controllers, store } = cluster.kubernetes;
      const coredns = system('deployments', 'coredns');
      store.put({ ...coredns, spec: { ...coredns.spec, replicas: 3 } });
      controllers.missingImages.add('sidecar');
      await cluster.change(CONTROL_PLANE, { 'dns-provider': ' Kube-DNS ' });
      expect(cluster.model.status(LEADER)).toMatch(
        /^blocked.*coredns keeps serving.*ImagePullBackOff.*k8s-dns-sidecar/,
      );
      expect(servedBy()).toBe('coredns');
      expect(cluster.model.status(`${INTEGRATOR}/0`)).toMatch(/^active: Ready; .*applied on 3\/3 units$/);

      controllers.missingImages.clear();
      await after(60);
      cluster.expectActive();
      expect(servedBy()).toBe('kube-dns');
      expect(dnsPods().map(({ spec }) => spec.containers[0].name)).toEqual(['kubedns', 'kubedns', 'kubedns']);
      expect(names('configmaps')).toEqual(['kube-dns']);
      expect(cluster.restarts).toEqual([]);
      expectResolvers('cluster.local', ADDRESS);
    });

    await step('an object that the API server rejects blocks with its reason, and nothing is written', async () => {
      let rejecting = true;
      const body = JSON.stringify({ reason: 'Forbidden', message: 'policy "pinned" denied the request' });
      cluster.model.serve(
        (url) => rejecting && url.includes('/deployments/coredns?'),
        () => ({ status: 403, body }),
      );
      const { revision } = cluster.kubernetes.store;
      await cluster.change(CONTROL_PLANE, { 'dns-provider': 'core-dns' });
      rejecting = false;
      expect(cluster.model.status(LEADER)).toMatch(/^blocked.*Deployment coredns: policy "pinned" denied the request/);
      expect(cluster.kubernetes.store.revision).toBe(revision);
    });
  });

  test('an address that was chosen once lasts through other changes', async () => {
    await step('with none the kubelets drop the resolver, and a taken address gives way to another', async () => {
      await cluster.change(CONTROL_PLANE, { 'dns-provider': 'none' });
      expect([...names('services'), ...dnsPods()]).toEqual(['metrics-server']);
      expectResolvers('cluster.local');

      putService('squatter', { clusterIP: ADDRESS });
      await cluster.change(CONTROL_PLANE, { 'dns-provider': 'auto' });
      cluster.expectActive();
      expect(system('services', 'kube-dns').spec.clusterIP).toBe('10.152.183.18');
      expectResolvers('cluster.local', '10.152.183.18');
    });

    await step('a new domain reaches every kubelet, and the old one is served until its pods are gone', async () => {
      await cluster.change(CONTROL_PLANE, { dns_domain: 'Corp.Example.\r\n' });
      expectResolvers('corp.example', '10.152.183.18');
      expect(corefile()).toContain('kubernetes corp.example cluster.local in-addr.arpa');
      await after(2 * 3600);
      expect(corefile()).toContain('kubernetes corp.example in-addr.arpa');
    });

    await step('a new leader puts back what was deleted, at the same address', async () => {
      cluster.kubernetes.store.delete('services', 'kube-dns', 'kube-system');
      cluster.mark();
      cluster.model.setLeader(`${CONTROL_PLANE}/1`);
      await cluster.model.settle();
      expect(system('services', 'kube-dns').spec.clusterIP).toBe('10.152.183.18');
      expect(cluster.restarts).toEqual([]);
    });

    await step('an outside DNS charm takes over the resolver for as long as it is related', async () => {
      const { model } = cluster;
      const outside = model.deployStandIn('outside', { provides: { 'dns-provider': 'kube-dns' } });
      const relation = model.relate('outside', CONTROL_PLANE);
      await model.settle();
      outside.setUnitData(relation, { 'sdn-ip': '10.152.183.53', domain: 'outside.local', port: '53' });
      await model.settle();
      expectResolvers('outside.local', '10.152.183.53');

      outside.setUnitData(relation, { 'sdn-ip': 'dns_server' });
      await model.settle();
      expect(model.status(LEADER)).toMatch(/^blocked: sdn-ip from outside is "dns_server"/);
      expectResolvers('outside.local', '10.152.183.53');

      model.removeRelation('outside', CONTROL_PLANE);
      await model.settle();
      expectResolvers('corp.example', '10.152.183.18');
    });
  });

  test.each([
    ['dns-provider', 'bind', 'auto, core-dns, kube-dns, none'],
    ['dns_domain', 'a.local {\n}', 'set one such as cluster.local'],
  ])('a bad %s is refused', async (option, value, remedy) => {
    await cluster.change(CONTROL_PLANE, { [option]: value });
    expect(cluster.model.status(LEADER)).toMatch(new RegExp(`^blocked: ${option} is .*${remedy}`));
  });
});

test('cloud controllers come with Azure, follow its subnet, and go with it', async () => {
  const nodeSpecs = () => cluster.kubernetes.controllers.list('nodes').map(({ spec }) => spec);
  const tainted = () => nodeSpecs().filter(({ taints }) => JSON.stringify(taints).includes('uninitialized'));
  const cloudObjects = () =>
    ['deployments', 'daemonsets', 'secrets'].flatMap(names).filter((name) => /cloud/.test(name));

  await step(
    'Nodes that joined before Azure are left schedulable until the controllers can initialise them',
    async () => {
      cluster = new Cluster();
      const { planesToAzure, workersToAzure, ...first } = setUp(cluster, { planes: 1, workers: 2, channel: '1.34' });
      for (const command of Object.values(first)) command();
      await cluster.model.settle();
      cluster.kubernetes.controllers.missingImages.add('cloud-node-manager');
      planesToAzure();
      workersToAzure();
      await cluster.model.settle();
      expect(cluster.model.status(LEADER)).toMatch(/^blocked.*DaemonSet cloud-node-manager.*ImagePullBackOff/);
      expect(tainted()).toEqual([]);
      // The workers have had their turns, but the change does not count yet.
      expect(cluster.flags(`${WORKER}/1`, 'kubelet')['cloud-provider']).toEqual('external');
      expect(cluster.model.status(`${INTEGRATOR}/0`)).not.toContain('applied on 3/3');

      cluster.kubernetes.controllers.missingImages.clear();
      await after(60);
      expect(cluster.model.status(`${INTEGRATOR}/0`)).toContain('applied on 3/3');
      expect(nodeSpecs().map(({ providerID }) => providerID)).toEqual(Array(3).fill(expect.stringMatching(/^azure:/)));
      expect(tainted()).toEqual([]);
    },
  );

  await step('after a change of subnet, rollout-status names the frontends that stayed', async () => {
    const internal = 'service.beta.kubernetes.io/azure-load-balancer-internal';
    const put = (name, ip, annotations) =>
      putService(name, { type: 'LoadBalancer' }, { status: { loadBalancer: { ingress: [{ ip }] } } }, annotations);
    const report = async () => (await cluster.model.run(LEADER, 'rollout-status')).results['load-balancers'];
    put('old', '192.168.0.50', { [internal]: 'true' });
    put('pinned', '192.168.0.51', { [internal]: 'true', [`${internal}-subnet`]: 'juju-internal-subnet' });
    put('public', '203.0.113.1', {});
    expect(await report()).toBeUndefined();

    createSubnet(cluster.azure, `${VNET}/moved`, '10.20.0.0/24');
    await cluster.change(INTEGRATOR, { subnetName: 'moved' });
    put('new', '10.20.0.5', { [internal]: 'true' });
    expect(await report()).toEqual({
      'left-behind': 'default/old (192.168.0.50)',
      reason: 'outside moved (10.20.0.0/24)',
      'how-to-move': expect.stringMatching(/internal-subnet=moved\n.*its address changes/),
    });
  });

  await step('removing Azure removes the controllers, and opens a Node that was waiting for them', async () => {
    const { model, kubernetes } = cluster;
    kubernetes.controllers.missingImages.add('cloud-node-manager');
    model.addUnit(WORKER);
    await model.settle();
    expect(tainted()).toHaveLength(1);

    for (const application of [WORKER, CONTROL_PLANE]) model.removeRelation(INTEGRATOR, application);
    await model.settle();
    expect([...cloudObjects(), ...tainted()]).toEqual([]);
  });
});

test('no cloud-controller-manager pod waits for a Node that is silent', async () => {
  cluster = await Cluster.deployed({ planes: 2, workers: 1, channel: '1.34/stable' });
  const replicas = () => system('deployments', 'cloud-controller-manager').spec.replicas;
  const machine = cluster.model.machine(`${CONTROL_PLANE}/1`);
  await cluster.model.run(`${CONTROL_PLANE}/leader`, 'rollout-pause');
  machine.killService('snap.kubelet.daemon');
  await after(700);
  expect(replicas()).toBe(1);
  await machine.restartService('snap.kubelet.daemon');
  await after(700);
  expect(replicas()).toBe(2);
});
