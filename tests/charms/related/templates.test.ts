// The shipped bundle and overlays go through juju-local's bundle code, onto the real charms in process.
import { expect, test } from '@jest/globals';
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import integrator from '../../../charms/azure-integrator/src/charm.js';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { createNsg, createSubnet, show } from '../../../lib/local/azure/index.js';
import { applyBundle } from '../../../lib/local/bundle/apply.js';
import { readBundle } from '../../../lib/local/bundle/read.js';
import { useScratch } from '../../local/support/charms.js';
import { CONTROL_PLANE, INTEGRATOR, VNET, WORKER } from '../cluster/support.js';
import { ETCD_URLS, MixedCluster, SOCKET } from './support.js';
import { step } from '../../support/steps.js';

const { write } = useScratch();
const shipped = (path: string) => fileURLToPath(new URL(`../../../charms/${path}`, import.meta.url));
const [OLD_VERSION, SITE, RELATED] = ['kubernetes-1.29', 'site-network', 'charmed-kubernetes'].map((name) =>
  shipped(`overlays/${name}.yaml`),
);
const CHARMS = { [INTEGRATOR]: integrator, [CONTROL_PLANE]: controlPlane, [WORKER]: worker };
const FEWER_UNITS = write('small.yaml', `applications: {${CONTROL_PLANE}: {num_units: 2}, ${WORKER}: {num_units: 1}}`);
const PLANE = `${CONTROL_PLANE}/0`;

/** Gives the changes that `juju-local deploy` would print. */
async function deploy(cluster: MixedCluster, ...overlays: string[]) {
  const { model } = cluster;
  const bundle = readBundle(shipped('bundle.yaml'), [...overlays, FEWER_UNITS]);
  const deployed = () => [...new Set(model.units().map((unit) => unit.application)), ...cluster.others.keys()];
  const target = {
    applications: () => deployed().map((name) => model.application(name)),
    application: (name) => model.application(name),
    unit: (name) => model.unit(name),
    deploy({ name }, { config, trust }) {
      if (CHARMS[name]) model.deploy(CHARMS[name], { units: 1, config, trust });
      else cluster.add(name, name, { units: 0 });
      if (!CHARMS[name]) model.config(name, config);
    },
    configure: (name, options) => model.config(name, options),
    trust: (name) => model.trust(name),
    findRelation(a, b) {
      const has = ({ key }, end) => key.split(' ').includes(end);
      return model.relations().find((relation) => has(relation, a) && has(relation, b));
    },
    relate: (a, b) => model.relate(a, b),
    addUnits: (name, units) => model.addUnit(name, { units }),
  };
  const stored = ({ name, charm }) => ({
    name: basename(charm, '.charm'),
    bases: [],
    ref: deployed().includes(name) ? model.application(name).charm.ref : '',
  });
  const charms = Object.fromEntries(bundle.applications.map((wanted) => [wanted.name, stored(wanted)]));
  cluster.mark();
  const changes = applyBundle(target as never, { bundle, charms, machines: {}, existingMachines: false, force: false });
  await cluster.settle();
  return changes;
}

async function expectNoChange(cluster: MixedCluster, ...overlays: string[]) {
  expect(await deploy(cluster, ...overlays)).toEqual([]);
  expect(cluster.model.counts().hooks).toBe(0);
}

test('the bundle with 1.29 and the network of a site', async () => {
  const cluster = new MixedCluster();
  const { model, azure } = cluster;
  const generation = () => Number(/generation (\d+)/.exec(model.status(`${CONTROL_PLANE}/1`))[1]);

  await step('makes a cluster on that network, and deploying it again changes nothing', async () => {
    createSubnet(azure, 'shared-network/site-vnet/kubernetes', '10.20.0.0/24');
    createNsg(azure, 'shared-network/kubernetes-nsg');
    await deploy(cluster, OLD_VERSION, SITE);

    cluster.expectActive();
    expect(cluster.nodes()).toHaveLength(3);
    cluster.expectEverywhere({ vnetName: 'site-vnet', subnetName: 'kubernetes', securityGroupName: 'kubernetes-nsg' });
    await expectNoChange(cluster, OLD_VERSION, SITE);
  });

  await step('an edited overlay changes one option, as one new generation, and only once', async () => {
    createSubnet(azure, 'shared-network/site-vnet/2024', '10.21.0.0/24');
    const text = readFileSync(SITE, 'utf8').replace('subnetName: kubernetes', 'subnetName: "2024"');
    const edited = write('site.yaml', `\ufeff${text.replaceAll('\n', '\r\n')}`);
    const before = generation();

    expect(await deploy(cluster, OLD_VERSION, edited)).toEqual([
      `set application options for ${INTEGRATOR}: subnetName`,
    ]);
    cluster.expectActive();
    cluster.expectEverywhere({ vnetName: 'site-vnet', subnetName: '2024' });
    expect(new Set(cluster.restarts.map(({ service }) => service))).toEqual(
      new Set(['kube-controller-manager', 'kubelet']),
    );
    expect(generation()).toBe(before + 1);
    await expectNoChange(cluster, OLD_VERSION, edited);
  });

  await step('a Python worker is told that it cannot trust the built-in CA', async () => {
    const python = cluster.add('pythonWorker', 'python-worker');
    const id = model.relate('python-worker', CONTROL_PLANE);
    python.setUnitData(id, { kubelet_user: 'system:node:host-a', auth_group: 'system:nodes' });
    await cluster.settle();
    expect(model.status(`${CONTROL_PLANE}/leader`)).toContain('blocked: python-worker/0 is a Python worker');
  });

  await step('the overlay for easyrsa and etcd is refused by the running cluster, which restarts nothing', async () => {
    for (const name of ['calico', 'containerd']) cluster.silent.add(name);
    await deploy(cluster, OLD_VERSION, RELATED);
    expect(model.status(PLANE)).toMatch(/^blocked: ca-provider is "related", but .* trusts the built-in CA/);
    expect(model.status(`${WORKER}/0`)).toMatch(/^blocked: runtime-provider is "related", but/);
    expect(cluster.restarts).toEqual([]);
    expect(cluster.kubernetes.etcd.members).toHaveLength(2);

    await cluster.change(CONTROL_PLANE, { 'ca-provider': null, 'etcd-provider': null, 'runtime-provider': null });
    expect(model.status(`${CONTROL_PLANE}/1`)).toContain(`juju remove-relation ${CONTROL_PLANE}:certificates easyrsa`);
    expect(cluster.restarts).toEqual([]);
  });
});

test('the bundle with easyrsa, etcd, containerd and calico makes a cluster on them', async () => {
  const cluster = new MixedCluster();

  await deploy(cluster, RELATED);

  for (const unit of [PLANE, `${WORKER}/0`]) {
    expect(cluster.model.status(unit)).toMatch(/^active/);
    expect(cluster.flags(unit, 'kubelet')['container-runtime-endpoint']).toBe(SOCKET);
  }
  expect(cluster.flags(PLANE, 'kube-apiserver')['etcd-servers']).toBe(ETCD_URLS.join());
  await expectNoChange(cluster, RELATED);
});

test('the overlay for load balancers gives the API a public and an internal one, and the second can move', async () => {
  const cluster = new MixedCluster();
  const { model, azure } = cluster;
  const addressIn = (prefix) => show(azure).frontends.find(({ address }) => address.startsWith(prefix)).address;
  function expectInUse(address) {
    const certificate = new X509Certificate(model.machine(PLANE).readFile(PATHS.serverCertificate));
    expect(certificate.checkIP(address)).toBe(address);
    expect(model.bag(model.relation(CONTROL_PLANE, WORKER).id, PLANE)['api-endpoints']).toContain(address);
    cluster.expectActive();
  }

  await deploy(cluster, shipped('overlays/api-load-balancer.yaml'));
  expectInUse(addressIn('192.168.'));
  const { kubeconfig } = (await model.run(PLANE, 'get-kubeconfig')).results;
  expect(JSON.parse(kubeconfig).clusters[0].cluster.server).toBe(`https://${addressIn('203.')}:443`);

  createSubnet(azure, `${VNET}/apps`, '10.20.0.0/24');
  await cluster.change(INTEGRATOR, { subnetName: 'apps' });
  await model.run(`${INTEGRATOR}/leader`, 'move-load-balancers');
  await cluster.settle();
  expectInUse(addressIn('10.20.'));
  expect(cluster.fewestReadyApiServers).toBeGreaterThan(0);
});

test('the Calico overlay gives Calico what it waits for, and leaves the CA and etcd built in', async () => {
  const cluster = new MixedCluster();
  const { model } = cluster;

  await deploy(cluster, shipped('overlays/calico.yaml'));

  expect(model.relation('calico:etcd', 'etcd:db')).toBeDefined();
  for (const application of [CONTROL_PLANE, WORKER]) {
    expect(model.status(`${application}/0`)).toMatch(/^active/);
    expect(model.bag(model.relation('calico', application).id, `${application}/0`)).toHaveProperty('kubeconfig-hash');
  }
  expect(cluster.flags(PLANE, 'kube-apiserver')).toMatchObject({
    'allow-privileged': 'true',
    'etcd-servers': 'https://127.0.0.1:2379',
  });
});
