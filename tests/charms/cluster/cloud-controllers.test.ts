import { beforeEach, describe, expect, test } from '@jest/globals';
import { clearFaults, createSubnet, deleteSubnet, injectFault, setPassword } from '../../../lib/local/azure/index.js';
import { providerApplies, relateProvider } from './cloud-provider.js';
import { Cluster, CONTROL_PLANE, INTEGRATOR, VNET, WORKER } from './support.js';
import { step } from '../../support/steps.js';

let cluster: Cluster;
const LEADER = `${CONTROL_PLANE}/0`;
const MANAGER = 'cloud-controller-manager';
const EXTRA = 'cloud-config-extra';

const system = (resource: string, name: string) => cluster.kubernetes.controllers.get(resource, name, 'kube-system');
const names = (resource: string, pattern = /(?<!disk-)cloud/) =>
  cluster.kubernetes.store
    .list(resource, 'kube-system')
    .flatMap(({ metadata: { name } }) => (pattern.test(name) ? name : []));
const trials = () => ['pods', 'secrets'].flatMap((resource) => names(resource, /trial/));
const leading = () => cluster.kubernetes.controllers.cloud.config();
const stored = () => atob(system('secrets', 'azure-cloud-config').data['azure.json']);
const statuses = () => cluster.nodes(CONTROL_PLANE).map((unit) => cluster.model.status(unit));

async function after(seconds: number) {
  cluster.model.advance(seconds);
  await cluster.model.settle();
}

/** Makes an internal LoadBalancer Service, and gives its address. */
function expose(name: string): string | undefined {
  const annotations = { 'service.beta.kubernetes.io/azure-load-balancer-internal': 'true' };
  const { store, controllers } = cluster.kubernetes;
  const metadata = { name, namespace: 'default', annotations };
  store.put({ apiVersion: 'v1', kind: 'Service', metadata, spec: { type: 'LoadBalancer' } });
  return controllers.get('services', name, 'default').status?.loadBalancer.ingress[0].ip;
}

describe('a new cloud config on 1.34', () => {
  beforeEach(async () => {
    cluster = await Cluster.deployed({ planes: 2, workers: 1, channel: '1.34/stable' });
  });

  test('counts as applied only once a new pod leads with it', async () => {
    /** The subnet of the pod that led, whenever the integrator said that all was applied. */
    const ledWhenApplied = new Set<unknown>();
    deleteSubnet(cluster.azure, `${VNET}/juju-internal-subnet`);
    expect(expose('web')).toBeUndefined();
    createSubnet(cluster.azure, `${VNET}/apps`, '10.20.0.0/24');
    cluster.mark();
    cluster.integratorStatuses.push = (status) => {
      if (/applied on 3\/3/.test(status) && stored().includes('apps')) ledWhenApplied.add(leading()?.subnetName);
      return 0;
    };
    cluster.model.config(INTEGRATOR, { subnetName: 'apps' });
    await cluster.model.settle();

    expect([...ledWhenApplied]).toEqual(['apps']);
    expect(expose('web')).toBe('10.20.0.4');
    expect(trials()).toEqual([]);
  });

  test('that is fatal halts before anything is written', async () => {
    await step.each([
      [
        'loadBalancerBackendPoolConfigurationType: nic',
        'loadBalancerBackendPoolConfigurationType nic is not supported',
      ],
      ['maximumLoadBalancerRuleCount: many', 'Config.maximumLoadBalancerRuleCount'],
      ['{disableAzureStackCloud: true, aadClientId: other}', 'authentication failed'],
    ])('%s', async (extra, lastWords) => {
      const before = [stored(), system('deployments', MANAGER).metadata.generation];
      await cluster.change(CONTROL_PLANE, { [EXTRA]: extra });

      expect(statuses().join('\n')).toMatch(
        new RegExp(`^blocked: .*a trial of ${MANAGER} exits with status 255: .*${lastWords}`, 'm'),
      );
      expect([stored(), system('deployments', MANAGER).metadata.generation]).toEqual(before);
      for (const unit of cluster.nodes(CONTROL_PLANE)) {
        expect(cluster.cloudConfig(unit).written).toEqual({ ...leading(), vmType: undefined });
      }
      expect([...cluster.restarts, ...trials()]).toEqual([]);

      await cluster.change(CONTROL_PLANE, { [EXTRA]: null });
      cluster.expectActive();
    });
  });

  test('that comes with a new way to pull is tried only once that is in place', async () => {
    await cluster.change(CONTROL_PLANE, { [EXTRA]: 'cloudConfigType: both', 'runtime-proxy': 'none' });
    expect(cluster.model.status(LEADER)).toMatch(/^blocked: .*the old pods keep running; .*both is not supported/);
    expect(stored()).not.toContain('both');
    await cluster.change(CONTROL_PLANE, { [EXTRA]: null });
    cluster.expectActive();
  });

  test('that passes its trial and crashes the controllers is rolled back, until it is tried again', async () => {
    const { controllers, store } = cluster.kubernetes;
    controllers.cloud.crashingConfigs.add('poison');
    await cluster.change(CONTROL_PLANE, { [EXTRA]: 'tags: poison' });
    await after(600);
    expect(cluster.model.status(LEADER)).toMatch(
      /^blocked: cloud controllers: rolled back: .*status 2: panic: runtime error.*kubectl/,
    );
    expect(leading()).toMatchObject({ subnetName: 'juju-internal-subnet' });
    expect(stored()).not.toContain('poison');

    controllers.cloud.crashingConfigs.clear();
    const record = system('secrets', 'azure-cloud-config-last-good');
    store.put({ ...record, metadata: { ...record.metadata, annotations: {} } });
    await after(60);
    cluster.expectActive();
    expect(leading().tags).toBe('poison');
  });

  test('with a new password leaves the old pods while its trial fails, and goes on by itself', async () => {
    await cluster.change(CONTROL_PLANE, { [EXTRA]: 'disableAzureStackCloud: true' });
    injectFault(cluster.azure, { match: 'providers/Microsoft.Compute$', status: 401 });
    setPassword(cluster.azure, 'second-password', { keepOld: true });
    await cluster.model.run(`${INTEGRATOR}/0`, 'refresh-credentials');
    await cluster.model.settle();
    expect(cluster.model.status(LEADER)).toMatch(/^blocked: .*the old pods keep running; .*RESPONSE 401/);
    expect(JSON.parse(stored()).aadClientSecret).toBe('local-password');

    clearFaults(cluster.azure);
    await after(60);
    expect(leading().aadClientSecret).toBe('second-password');
    expect(trials()).toEqual([]);
  });
});

describe('handing over to azure-cloud-provider', () => {
  async function relateAndSettle() {
    const related = relateProvider(cluster);
    await cluster.model.settle();
    return related;
  }

  test('ours moves aside, serves until theirs works, and comes back while theirs crashes', async () => {
    cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.34/stable' });
    expect(await providerApplies(cluster, {})).toBe(false);
    const { provider, relation } = await relateAndSettle();
    const caSecret = cluster.model.bag(relation, LEADER)['ca-certificate-secret-id'];
    const read = provider.exec((juju) => juju.call('secret-get', [caSecret, '--format=json'])).stdout;
    expect(JSON.parse(read)['ca-certificate'].trim()).toBe(
      cluster.model.machine(LEADER).readFile('/root/cdk/ca.crt').trim(),
    );
    await after(600);
    expect(cluster.model.status(LEADER)).toMatch(/^waiting: .*ours keep running until provider has one that works/);
    expect(expose('meanwhile')).toMatch(/^192\.168\./);

    expect(await providerApplies(cluster, { cloudConfigType: 'bad' })).toBe(true);
    await after(60);
    await after(3600);
    expect(cluster.model.status(LEADER)).toMatch(/^waiting: .*ours keep running.*cloudConfigType bad is not supported/);
    expect(expose('despite')).toMatch(/^192\.168\./);

    await providerApplies(cluster, { tags: 'theirs' });
    await after(60);
    expect(cluster.model.status(LEADER)).toMatch(/^active/);
    expect(leading().tags).toBe('theirs');
    expect(['deployments', 'daemonsets', 'secrets'].flatMap((each) => names(each))).toEqual([
      MANAGER,
      'azure-cloud-config',
    ]);
    expect(cluster.flags(LEADER, 'kube-controller-manager')['cloud-config']).toBeUndefined();
  });

  test('on 1.29 kube-controller-manager keeps its provider until theirs leads', async () => {
    cluster = await Cluster.deployed({ planes: 1, workers: 1 });
    await relateAndSettle();
    expect(cluster.restarts).toEqual([]);
    expect(expose('meanwhile')).toMatch(/^192\.168\./);

    await providerApplies(cluster, {});
    await after(60);
    expect(cluster.model.status(LEADER)).toMatch(/^active/);
    for (const unit of [LEADER, `${WORKER}/0`])
      expect(cluster.flags(unit, 'kubelet')['cloud-provider']).toBe('external');
  });
});
