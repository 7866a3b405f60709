// metrics-server and the Azure Disk driver.
import { expect, test } from '@jest/globals';
import integrator from '../../../charms/azure-integrator/src/charm.js';
import { createSubnet, setPassword } from '../../../lib/local/azure/index.js';
import { step } from '../../support/steps.js';
import { firstRelease, PLANE_0, refresh, smallCluster } from '../node/support.js';
import { relateProvider } from './cloud-provider.js';
import { Cluster, CONTROL_PLANE, INTEGRATOR, VNET, WORKER } from './support.js';

const KINDS = ['serviceaccounts', 'clusterroles', 'clusterrolebindings', 'rolebindings', 'secrets', 'services'].concat([
  'csidrivers',
  'storageclasses',
  'deployments',
  'daemonsets',
  'apiservices',
]);
const IS_DEFAULT = 'storageclass.kubernetes.io/is-default-class';
const METRICS_API = 'v1beta1.metrics.k8s.io';
const DISK_WORKLOADS = ['Deployment csi-azuredisk-controller', 'DaemonSet csi-azuredisk-node'];

let cluster: Cluster;
const store = () => cluster.kubernetes.store;
const system = (resource: string, name: string) => store().get(resource, name, 'kube-system');
const status = () => cluster.model.status(PLANE_0);
const objectsOf = (addon: string) =>
  KINDS.flatMap((kind) => store().list(kind))
    .filter(({ metadata }) => metadata.labels?.['charmkit/addon'] === addon)
    .map(({ kind, metadata }) => `${kind} ${metadata.name}`);
const diskConfig = () => JSON.parse(atob(system('secrets', 'azure-disk-cloud-config').data['cloud-config']));
const diskPods = () =>
  [system('deployments', 'csi-azuredisk-controller'), system('daemonsets', 'csi-azuredisk-node')].map(({ spec }) =>
    JSON.stringify(spec.template),
  );
const isDefaultClass = () => store().get('storageclasses', 'managed-csi').metadata.annotations[IS_DEFAULT];

async function afterRecheck() {
  cluster.model.advance(601);
  await cluster.model.settle();
}

function relateAzure({ model }: Cluster) {
  model.deploy(integrator);
  model.trust(INTEGRATOR);
  for (const application of [CONTROL_PLANE, WORKER]) model.relate(`${INTEGRATOR}:clients`, application);
}

test('metrics-server in a new cluster', async () => {
  cluster = await smallCluster({
    prepare: ({ kubernetes }) => kubernetes.controllers.missingImages.add('metrics-server'),
  });

  await step('its API is not registered until its pod runs', async () => {
    expect(status()).toMatch(/^blocked: metrics-server: .*ImagePullBackOff/);
    expect(store().list('apiservices')).toEqual([]);
    cluster.kubernetes.controllers.missingImages.clear();
    await afterRecheck();
    cluster.expectActive();
    expect(objectsOf('metrics-server')).toContain(`APIService ${METRICS_API}`);
    expect(objectsOf('azure-disk')).toEqual([]);
  });

  await step('it follows the registry and the taints of the control plane', async () => {
    await cluster.change(CONTROL_PLANE, {
      'image-registry': 'images.example',
      'register-with-taints': 'own=yes:NoSchedule',
    });
    const { containers, tolerations } = system('deployments', 'metrics-server').spec.template.spec;
    expect(containers[0].image).toBe('images.example/metrics-server/metrics-server:v0.8.0');
    expect(tolerations).toContainEqual({ key: 'own', operator: 'Exists' });
  });

  await step('the option removes all of it, and restarts nothing', async () => {
    await cluster.change(CONTROL_PLANE, { 'enable-metrics': 'false' });
    expect([objectsOf('metrics-server'), cluster.restarts]).toEqual([[], []]);
    expect(status()).not.toContain('metrics');
  });

  await step("someone else's is neither changed nor removed, and ours comes once it is gone", async () => {
    const metadata = { name: METRICS_API, labels: { 'cdk-addons': 'true' } };
    const theirs = store().put({ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', metadata });
    for (const value of ['true', 'false', 'true']) {
      await cluster.change(CONTROL_PLANE, { 'enable-metrics': value });
      expect([store().list('apiservices'), objectsOf('metrics-server')]).toEqual([[theirs], []]);
    }
    expect(status()).toMatch(/^active: .*metrics-server is left to its owner/);
    store().delete('apiservices', METRICS_API);
    await afterRecheck();
    expect(objectsOf('metrics-server')).toContain('Deployment metrics-server');
    expect(status()).not.toContain('metrics');
  });

  await step('a disk driver that is asked for without Azure is named in the status', async () => {
    await cluster.change(CONTROL_PLANE, { 'azure-disk': ' True ' });
    expect(status()).toMatch(/^active: .*no effect: azure-disk \(Azure is not related\)/);
    await cluster.change(CONTROL_PLANE, { 'azure-disk': 'yes' });
    expect(status()).toMatch(/^blocked: azure-disk is "yes", but .*auto/);
  });
});

test('a cluster of the first release gets neither until it is asked', async () => {
  cluster = await smallCluster({ charm: firstRelease, prepare: relateAzure });
  await refresh(cluster);
  await afterRecheck();
  expect([objectsOf('metrics-server'), objectsOf('azure-disk'), cluster.restarts]).toEqual([[], [], []]);
  expect(status()).toMatch(/^active: .*for metrics-server, set enable-metrics to false, and then to true/);

  await cluster.change(CONTROL_PLANE, { 'enable-metrics': 'false' });
  await cluster.change(CONTROL_PLANE, { 'enable-metrics': 'true', 'azure-disk': 'true' });
  cluster.expectActive();
  expect(status()).not.toContain('metrics');
  expect(objectsOf('metrics-server')).toContain('Deployment metrics-server');
  expect(objectsOf('azure-disk')).toEqual(expect.arrayContaining(DISK_WORKLOADS));
  expect(cluster.restarts).toEqual([]);
});

test('the disk driver in a new cluster on Azure', async () => {
  cluster = await Cluster.deployed({ planes: 3, workers: 1, channel: '1.34/stable' });

  await step('it comes with a default class, and with two controllers on the control plane', () => {
    expect(isDefaultClass()).toBe('true');
    expect(diskConfig()).toEqual({ vmType: 'standard', ...cluster.cloudConfig(PLANE_0).written });
    const { replicas, template } = system('deployments', 'csi-azuredisk-controller').spec;
    expect([replicas, template.spec.nodeSelector]).toEqual([2, { 'juju-application': CONTROL_PLANE }]);
  });

  await step('a new subnet rolls its pods', async () => {
    const before = diskPods();
    createSubnet(cluster.azure, `${VNET}/apps`, '10.20.0.0/24');
    await cluster.change(INTEGRATOR, { subnetName: 'apps' });
    expect(diskConfig().subnetName).toBe('apps');
    expect(diskPods().filter((pod) => before.includes(pod))).toEqual([]);
  });

  await step('a config that cloud-controller-manager refuses never reaches it', async () => {
    const before = diskPods();
    await cluster.change(CONTROL_PLANE, { 'cloud-config-extra': '{cloudConfigType: wrong}' });
    expect(cluster.nodes(CONTROL_PLANE).map((unit) => cluster.model.status(unit))).toContainEqual(
      expect.stringMatching(/^blocked/),
    );
    expect(diskPods()).toEqual(before);
    await cluster.change(CONTROL_PLANE, { 'cloud-config-extra': null });
  });

  await step('the integrator does not say "applied" while the driver lacks the change', async () => {
    cluster.kubernetes.controllers.missingImages.add('azuredisk-csi');
    createSubnet(cluster.azure, `${VNET}/more`, '10.21.0.0/24');
    await cluster.change(INTEGRATOR, { subnetName: 'more' });
    expect(cluster.model.status(`${INTEGRATOR}/0`)).toMatch(/^blocked: .*azure-disk.*applied on 3\/4/);
    cluster.kubernetes.controllers.missingImages.clear();
    await afterRecheck();
    cluster.expectActive();
  });

  await step("its class gives way to the operator's own default", async () => {
    const metadata = { name: 'fast', annotations: { [IS_DEFAULT]: 'true' } };
    store().put({ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata });
    await afterRecheck();
    expect(isDefaultClass()).toBe('false');
  });

  await step('it stays for as long as a volume needs it', async () => {
    const spec = { csi: { driver: 'disk.csi.azure.com' } };
    store().put({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'pvc-1' }, spec });
    await cluster.change(CONTROL_PLANE, { 'azure-disk': 'false' });
    expect(status()).toBe(
      'blocked: azure-disk: the driver stays for PersistentVolume pvc-1; delete those, or set azure-disk=true',
    );
    expect(objectsOf('azure-disk')).toEqual(expect.arrayContaining(DISK_WORKLOADS));
    store().delete('persistentvolumes', 'pvc-1');
    await afterRecheck();
    cluster.expectActive();
    expect(objectsOf('azure-disk')).toEqual([]);
    expect(store().list('storageclasses')).toHaveLength(1);
  });
});

test('the disk driver on 1.29', async () => {
  cluster = await Cluster.deployed({ planes: 1, workers: 1 });

  await step('it is a release that suits that version, and kube-controller-manager finds no Secret to prefer', () => {
    expect(diskPods().join()).toContain('azuredisk-csi:v1.32.11');
    expect(system('secrets', 'azure-cloud-provider')).toBeUndefined();
  });

  await step('a new password rolls its pods', async () => {
    const before = diskPods();
    setPassword(cluster.azure, 'another-password', { keepOld: true });
    await cluster.model.run(`${INTEGRATOR}/0`, 'refresh-credentials');
    await cluster.model.settle();
    expect(diskConfig().aadClientSecret).toBe('another-password');
    expect(diskPods().filter((pod) => before.includes(pod))).toEqual([]);
  });

  await step('with no privileged pods it is left as it is, and the status says so', async () => {
    await cluster.change(CONTROL_PLANE, { 'allow-privileged': 'false' });
    expect(status()).toMatch(/^active: .*no effect: azure-disk \(allow-privileged is false\)/);
    expect(objectsOf('azure-disk')).toEqual(expect.arrayContaining(DISK_WORKLOADS));
    await cluster.change(CONTROL_PLANE, { 'allow-privileged': null });
  });

  await step('it goes with the relation to Azure', async () => {
    const { model } = cluster;
    for (const application of [WORKER, CONTROL_PLANE]) model.removeRelation(INTEGRATOR, application);
    await model.settle();
    expect(objectsOf('azure-disk')).toEqual([]);
  });
});

test('a disk driver that azure-cloud-provider applies over ours becomes its own', async () => {
  cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.34/stable' });
  relateProvider(cluster);
  await cluster.model.settle({ until: () => system('deployments', 'cloud-controller-manager-interim') });
  for (const kind of ['csidrivers', 'deployments', 'daemonsets']) {
    for (const object of store()
      .list(kind)
      .filter(({ metadata }) => /disk/.test(metadata.name))) {
      object.metadata.labels['juju.io/manifest'] = 'disk-driver-azure';
    }
  }
  const theirs = diskPods();
  cluster.model.advance(61);
  await cluster.model.settle({ until: () => !system('secrets', 'azure-disk-cloud-config') });
  expect(diskPods()).toEqual(theirs);
  expect(system('secrets', 'azure-disk-cloud-config')).toBeUndefined();
  expect(objectsOf('azure-disk')).not.toContain(DISK_WORKLOADS[0]);
  expect(objectsOf('azure-disk')).toContain('StorageClass managed-csi');
});
