// A cluster on easyrsa, etcd, containerd and calico.
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { hash } from 'node:crypto';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { pass } from '../cluster/membership.js';
import { CONTROL_PLANE, WORKER } from '../cluster/support.js';
import { ETCD_URLS, MixedCluster, pairFrom, POD_RANGE, SOCKET } from './support.js';
import { step } from '../../support/steps.js';

let cluster: MixedCluster;
let model: MixedCluster['model'];
const [PLANE, PLANE_1, NODE] = [`${CONTROL_PLANE}/0`, `${CONTROL_PLANE}/1`, `${WORKER}/0`];
const ALL = [PLANE, PLANE_1, NODE];

type Pair = [string, string];
const KUBE_CONTROL: Pair = [CONTROL_PLANE, `${WORKER}:kube-control`];
const PROVIDERS: Pair[] = [
  ['etcd:db', CONTROL_PLANE],
  ...[CONTROL_PLANE, WORKER].flatMap((name) =>
    ['easyrsa', 'containerd', 'calico:cni'].map((other): Pair => [other, name]),
  ),
];

const idOf = (a: string, b: string) => model.relation(a, b).id;
const app = (name: string) => cluster.others.get(name).app;
const expectActive = () =>
  expect(ALL.map((unit) => model.status(unit))).toEqual(ALL.map(() => expect.stringMatching(/^active/)));
const tokenIn = (unit: string, path: string) => JSON.parse(model.machine(unit).readFile(path)).users[0].user.token;

async function relate(...pairs: Pair[]) {
  cluster.mark();
  for (const [a, b] of pairs) model.relate(a, b);
  await cluster.settle();
}

/** Sends bad data from every unit of a stand-in, and then the good data again. */
async function expectRefused(other: string, bad: Record<string, string>, message: string) {
  const id = idOf(other, CONTROL_PLANE);
  const [{ name: unit }] = model.units(other).filter(({ principal }) => !principal || principal === PLANE);
  const good = { ...model.bag(id, unit) };
  cluster.mark();
  cluster.silent.add(other);
  app(other).setUnitData(id, bad, unit);
  await cluster.settle();
  expect(model.status(PLANE)).toMatch(/^blocked: /);
  expect(model.status(PLANE)).toContain(message);

  app(other).setUnitData(id, Object.fromEntries(Object.keys(bad).map((key) => [key, good[key] ?? ''])), unit);
  cluster.silent.clear();
  await cluster.settle();
  expectActive();
  expect(cluster.restarts).toEqual([]);
}

beforeEach(() => {
  cluster = new MixedCluster({ onMachine: (machine) => machine.remove(PATHS.cniConfigs) });
  model = cluster.model;
  const config = { 'runtime-provider': 'related', 'dns-provider': 'none' };
  model.deploy(controlPlane, {
    units: 2,
    config: { ...config, 'ca-provider': ' Related', 'etcd-provider': 'related' },
  });
  model.deploy(worker, { config: { 'runtime-provider': 'related' } });
  for (const kind of ['easyrsa', 'etcd', 'containerd', 'calico'] as const) cluster.add(kind);
});

afterEach(() => {
  expect(JSON.stringify(model.log())).not.toContain('PRIVATE KEY');
});

async function bringUp() {
  await relate(KUBE_CONTROL, ...PROVIDERS);
  expectActive();
}

test('it comes up as its relations come, late and one by one', async () => {
  await step('with nothing related, it names what to relate and starts nothing', async () => {
    await relate(KUBE_CONTROL);

    expect(model.status(PLANE)).toContain(`juju integrate ${CONTROL_PLANE}:certificates easyrsa`);
    expect(model.status(NODE)).toContain(`juju integrate ${WORKER}:container-runtime containerd`);
    expect(cluster.restarts).toEqual([]);
  });

  await step('it waits for charms that are related and have not answered', async () => {
    for (const name of cluster.others.keys()) cluster.silent.add(name);
    await relate(...PROVIDERS);
    expect(model.status(PLANE)).toContain('waiting: waiting for easyrsa to send the CA');

    cluster.silent.delete('easyrsa');
    await cluster.settle();
    expect(model.status(PLANE)).toContain('waiting: waiting for etcd to send');
    expect(cluster.restarts).toEqual([]);

    cluster.silent.delete('etcd');
    await cluster.settle();
    expect(cluster.kubernetes.readyApiServers()).toHaveLength(2);
    expect(cluster.restarts.map(({ service }) => service)).not.toContain('kubelet');

    cluster.silent.delete('containerd');
    await cluster.settle();
    expect(model.status(NODE)).toContain('waiting: waiting for calico to set up the pod network');
  });

  await step('once all have answered it runs on what they sent, and on nothing built in', async () => {
    cluster.silent.clear();
    await cluster.settle();
    expectActive();

    const { certificate: ca } = await cluster.authorityOf('easyrsa');
    expect(cluster.flags(PLANE, 'kube-apiserver')).toMatchObject({
      'etcd-servers': ETCD_URLS.join(),
      'allow-privileged': 'true',
    });
    expect(cluster.seenBy(PLANE, 'kube-apiserver', PATHS.etcdClientKey)).toBe(
      model.bag(idOf('etcd', CONTROL_PLANE), 'etcd/0').client_key,
    );
    expect(cluster.flags(PLANE, 'kube-controller-manager')['cluster-cidr']).toBe(POD_RANGE);
    for (const unit of ALL) {
      const machine = model.machine(unit);
      expect(cluster.seenBy(unit, 'kubelet', PATHS.ca)).toBe(ca);
      expect(cluster.servedNames(unit, 'kubelet')).toContain(machine.address);
      expect(cluster.flags(unit, 'kubelet')['container-runtime-endpoint']).toBe(SOCKET);
      expect(JSON.parse(cluster.seenBy(unit, 'kube-proxy', PATHS.proxyConfig)).clusterCIDR).toBe(POD_RANGE);
      expect([machine.process('etcd'), machine.readFile('/etc/containerd/config.toml')]).toEqual([
        undefined,
        undefined,
      ]);
    }
    await model.checkIdempotent();
  });

  await step('its own bags are as the Python charms read them', () => {
    const request = model.bag(idOf('easyrsa', CONTROL_PLANE), PLANE);
    expect(request).toMatchObject({
      unit_name: 'kubernetes-control-plane_0',
      common_name: model.machine(PLANE).address,
    });
    expect(JSON.parse(request.sans)).toEqual(
      expect.arrayContaining(['127.0.0.1', '10.152.183.1', 'kubernetes.default']),
    );
    expect(JSON.parse(request.client_cert_requests)).toEqual({ 'system:kube-apiserver': { sans: null } });
    for (const [application, unit] of [
      [CONTROL_PLANE, PLANE],
      [WORKER, NODE],
    ]) {
      expect(model.bag(idOf('containerd', application), unit).sandbox_image).toBe('ghcr.io/canonical/cdk/pause:3.9');
      expect(model.bag(idOf('calico', application), unit)).toMatchObject({
        'kubeconfig-hash': hash('sha256', model.machine(unit).readFile(PATHS.adminKubeconfig)),
        'image-registry': 'ghcr.io/canonical/cdk',
      });
    }
    expect(model.bag(idOf('calico', CONTROL_PLANE), PLANE)['service-cidr']).toBe('10.152.183.0/24');
  });

  await step("the CNI's token on a worker works, and is in its own group alone", async () => {
    const token = tokenIn(NODE, PATHS.adminKubeconfig);
    const { store } = cluster.kubernetes;
    expect(await cluster.statusFor(token, PLANE)).toBe(200);
    const { data } = store.list('secrets', 'kube-system').find((secret) => secret.data.password === btoa(token));
    expect(atob(data.groups)).toBe('charmkit:cni');
    expect(store.get('clusterrolebindings', 'charmkit:cni')).toMatchObject({ subjects: [{ name: 'charmkit:cni' }] });
    expect(model.machine(NODE).fileMode(PATHS.adminKubeconfig)).toBe(0o600);
  });
});

describe('a new name for the API server', () => {
  beforeEach(bringUp);

  test('restarts nothing while the old certificate is in the bag, and is withdrawn when the option is', async () => {
    const asked = () => model.bag(idOf('easyrsa', CONTROL_PLANE), PLANE).sans;
    cluster.silent.add('easyrsa');
    await cluster.change(CONTROL_PLANE, { extra_sans: 'typo.example' });
    expect(model.status(PLANE)).toContain('waiting for easyrsa to issue a certificate for typo.example');
    expect(asked()).toContain('typo.example');
    expect(cluster.restarts).toEqual([]);

    await cluster.change(CONTROL_PLANE, { extra_sans: null });
    expect(asked()).not.toContain('typo.example');
    expectActive();
  });

  test('is served after the reissue, one unit at a time', async () => {
    await cluster.change(CONTROL_PLANE, { extra_sans: 'api.example' });
    expectActive();
    for (const unit of [PLANE, PLANE_1]) expect(cluster.servedNames(unit)).toContain('api.example');
    expect(cluster.fewestReadyApiServers).toBe(1);
  });
});

test('bad data blocks, and the cluster runs on', async () => {
  await bringUp();

  await step.each([
    ['easyrsa', { ca: 'not PEM' }, 'ca is not a certificate'],
    ['easyrsa', { 'kubernetes-control-plane_0.server.key': 'half a key' }, 'does not fit its key'],
    ['easyrsa', { 'kubernetes-control-plane_0.processed_client_requests': '{"a": 1' }, 'cannot be read'],
    ['easyrsa', { 'kubernetes-control-plane_0.processed_client_requests': '{"a": null}' }, 'cannot be read'],
    ['etcd', { connection_string: 'http://10.0.0.2:2379 $(reboot)' }, 'connection_string from etcd/0 is invalid'],
    [
      'etcd',
      { client_cert: '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----' },
      'client_cert does not fit',
    ],
    ['containerd', { socket: '"unix:///run/a.sock' }, 'socket from containerd/'],
    ['calico', { cidr: '10.1.0.0/16,10.2.0.0/16' }, 'is not one range, or one of each family'],
    ['calico', { cidr: '10.1.0.0/33' }, 'is not one range'],
  ])('%s: %j', (other, bad, message) => expectRefused(other, bad, message));

  await step('a certificate from another CA', async () => {
    cluster.add('easyrsa', 'other-ca');
    const { cert, key } = await pairFrom(await cluster.authorityOf('other-ca'), 'a', [], model.now());
    const bad = { 'kubernetes-control-plane_0.server.cert': cert, 'kubernetes-control-plane_0.server.key': key };
    await expectRefused('easyrsa', bad, 'does not fit its key or its CA');
  });
});

describe('switching is refused', () => {
  beforeEach(bringUp);

  test('a provider that is in use', async () => {
    await step.each([
      ['ca-provider', 'trusts the related CA'],
      ['etcd-provider', "this cluster's data is in the related etcd"],
      ['runtime-provider', 'pods run in the related runtime'],
    ])('%s=built-in, while auto keeps what is in use', async (option, reason) => {
      await cluster.change(CONTROL_PLANE, { [option]: 'built-in' });
      expect(model.status(PLANE_1)).toMatch(
        new RegExp(`^blocked: ${option} is "built-in", but .*${reason}.*back to auto`),
      );
      expect(cluster.restarts).toEqual([]);
      await cluster.change(CONTROL_PLANE, { [option]: 'auto' });
      expectActive();
      expect(cluster.restarts).toEqual([]);
    });
  });

  test('another CA on the relation', async () => {
    cluster.add('easyrsa', 'other-ca');
    model.removeRelation('easyrsa', WORKER);
    model.removeRelation('easyrsa', CONTROL_PLANE);
    await relate();
    expect(model.status(PLANE)).toContain('blocked: the CA comes from another charm, and none is related');
    expect(cluster.restarts).toEqual([]);

    await relate(['other-ca', CONTROL_PLANE], ['other-ca', WORKER]);
    for (const unit of ALL)
      expect(model.status(unit)).toContain("blocked: other-ca offers another CA than this cluster's");
    expect(cluster.restarts).toEqual([]);

    model.removeRelation('other-ca', WORKER);
    model.removeRelation('other-ca', CONTROL_PLANE);
    await relate();
    await relate(['easyrsa', CONTROL_PLANE], ['easyrsa', WORKER]);
    expectActive();
  });

  test('another etcd on the relation, though its own members may all be replaced', async () => {
    const replaced = 'https://10.0.0.9:2379';
    cluster.kubernetes.relatedEtcd.add(replaced);
    cluster.mark();
    app('etcd').setUnitData(idOf('etcd', CONTROL_PLANE), { connection_string: replaced });
    await cluster.settle();
    expect(cluster.flags(PLANE_1, 'kube-apiserver')['etcd-servers']).toBe(replaced);
    expect(cluster.fewestReadyApiServers).toBe(1);

    model.removeRelation('etcd', CONTROL_PLANE);
    await relate();
    cluster.add('etcd', 'empty-etcd');
    await relate(['empty-etcd:db', CONTROL_PLANE]);
    expect(model.status(PLANE)).toContain(
      `empty-etcd is another etcd, and this cluster's data is in the one at ${replaced}`,
    );
    expect(cluster.restarts).toEqual([]);

    model.removeRelation('empty-etcd', CONTROL_PLANE);
    await relate();
    await relate(['etcd:db', CONTROL_PLANE]);
    app('etcd').setUnitData(idOf('etcd', CONTROL_PLANE), { connection_string: replaced });
    await cluster.settle();
    expectActive();
  });
});

test('load balancers are made, and later clients and units are given their addresses', async () => {
  const side = (name: string) => model.relation('balancer', `${CONTROL_PLANE}:loadbalancer-${name}`).id;
  async function respond(name: string, response: object | string) {
    cluster.mark();
    const value = typeof response === 'string' ? response : JSON.stringify({ error_fields: {}, ...response });
    app('balancer').setAppData(side(name), { version: '1', [`response_api-server-${name}`]: value });
    await cluster.settle();
  }

  await bringUp();
  await cluster.change(CONTROL_PLANE, { extra_sans: 'api.example' });

  await step('they are asked for, and waited for', async () => {
    cluster.add('balancer');
    await relate(
      ['balancer', `${CONTROL_PLANE}:loadbalancer-internal`],
      ['balancer', `${CONTROL_PLANE}:loadbalancer-external`],
    );
    const [internal, external] = ['internal', 'external'].map((name) => {
      const bag = model.bag(side(name), CONTROL_PLANE);
      expect(bag.version).toBe('1');
      return JSON.parse(bag[`request_api-server-${name}`]);
    });
    expect(internal).toMatchObject({
      name: 'api-server-internal',
      protocol: 'tcp',
      public: false,
      port_mapping: { 6443: 6443 },
    });
    expect(external).toMatchObject({ name: 'api-server-external', public: true, port_mapping: { 443: 6443 } });
    expect(internal.id).not.toBe(external.id);
    expect(model.status(PLANE)).toContain('waiting for balancer to make the internal load balancer');
  });

  await step.each([
    [
      { error: 'provider_error', error_message: 'over quota', address: null },
      'made no internal load balancer: over quota',
    ],
    [{ error: null, address: 'a b' }, 'response_api-server-internal from balancer is invalid'],
    ['{', 'cannot be read'],
  ])('%j blocks', async (response, message) => {
    await respond('internal', response);
    expect(model.status(PLANE)).toContain(message);
    expect(cluster.restarts).toEqual([]);
  });

  await step('an address is handed out only once every API server has it in its certificate', async () => {
    const endpoints = () => model.bag(idOf(CONTROL_PLANE, WORKER), PLANE)['api-endpoints'];
    cluster.silent.add('easyrsa');
    await respond('internal', { error: null, address: '192.168.0.200' });
    await respond('external', { error: null, address: 'Edge.example' });
    expect(endpoints()).not.toContain('192.168.0.200');

    cluster.silent.clear();
    await cluster.settle();
    expectActive();
    expect(cluster.servedNames(PLANE_1)).toEqual(expect.arrayContaining(['192.168.0.200', 'edge.example']));
    expect(endpoints()).toBe('["https://192.168.0.200:6443"]');
    expect(JSON.stringify((await model.run(PLANE, 'get-kubeconfig')).results)).toContain('https://edge.example:443');
  });

  await step(
    'a Python worker gets every key that it waits for, with working tokens, and no news of a rollout',
    async () => {
      const python = cluster.add('pythonWorker', 'python-worker');
      const id = model.relate('python-worker', CONTROL_PLANE);
      python.setUnitData(id, { kubelet_user: 'system:node:host-a', auth_group: 'system:nodes', schema_vers: '[0]' });
      await cluster.settle();
      expectActive();

      const bags = () => [PLANE, PLANE_1, CONTROL_PLANE].map((owner) => ({ ...model.bag(id, owner) }));
      const before = bags();
      const merged = Object.assign({}, ...before);
      expect(merged).toMatchObject({
        'api-endpoints': '["https://192.168.0.200:6443"]',
        'cluster-tag': expect.stringMatching(/^kubernetes-[a-z0-9]{32}$/),
        'default-cni': '""',
        domain: 'cluster.local',
        port: '53',
        'enable-kube-dns': 'False',
        'has-xcp': 'false',
        'registry-location': 'ghcr.io/canonical/cdk',
      });
      const { scope, ...tokens } = JSON.parse(merged.creds)['system:node:host-a'];
      expect(scope).toBe('python-worker/0');
      expect(Object.keys(tokens)).toEqual(['client_token', 'kubelet_token', 'proxy_token']);
      for (const token of Object.values<string>(tokens)) expect(await cluster.statusFor(token, PLANE)).toBe(200);

      await cluster.change(CONTROL_PLANE, { 'api-extra-args': 'v=3' });
      expect(cluster.restartedUnits()).toHaveLength(2);
      expect(bags()).toEqual(before);
    },
  );

  await step('a unit that is added later starts on the same providers, and restarts nobody', async () => {
    const [added] = model.addUnit(CONTROL_PLANE);
    await relate();
    expect(model.status(added)).toMatch(/^active/);
    expect(cluster.flags(added, 'kube-apiserver')['etcd-servers']).toBe(
      cluster.flags(PLANE, 'kube-apiserver')['etcd-servers'],
    );
    expect(cluster.servedNames(added)).toEqual(expect.arrayContaining(['api.example', 'edge.example']));
    expect(cluster.restartedUnits()).toEqual([added]);
  });
});

test("removing the CNI charm takes away the worker's kubeconfig and its token", async () => {
  await bringUp();
  const token = tokenIn(NODE, PATHS.adminKubeconfig);
  model.removeRelation('calico', WORKER);
  await relate();
  expect(model.machine(NODE).readFile(PATHS.adminKubeconfig)).toBeUndefined();
  expect(await cluster.statusFor(token, PLANE)).toBe(401);
});

test('the choice can still be changed while no cluster has been founded on it', async () => {
  const { model: fresh } = new MixedCluster();
  const options = ['ca-provider', 'etcd-provider', 'runtime-provider'];
  const all = (value: string) => ({
    'dns-provider': 'none',
    ...Object.fromEntries(options.map((name) => [name, value])),
  });
  fresh.deploy(controlPlane, { config: all('related') });
  await fresh.settle();
  fresh.config(CONTROL_PLANE, all('built-in'));
  await fresh.settle();
  expect(fresh.status(PLANE)).toMatch(/^active/);
  expect(fresh.machine(PLANE).process('etcd')).toBeDefined();
});

test('with a related etcd, the last API server stays until a new unit has started its own', async () => {
  await bringUp();
  cluster.mark();
  const [added] = model.addUnit(CONTROL_PLANE);
  for (const unit of [PLANE, PLANE_1]) model.removeUnit(unit);
  await pass(cluster, 2);
  expect(cluster.kubernetes.readyApiServers()).toHaveLength(2);

  for (let round = 0; round < 10 && model.units(CONTROL_PLANE).length > 1; round++) {
    await cluster.answerAll();
    await pass(cluster, 0.5);
  }
  expect([cluster.nodes(CONTROL_PLANE), cluster.fewestReadyApiServers]).toEqual([[added], 1]);
});

test('a certificate that has expired does not take the place of a valid one', async () => {
  await bringUp();
  cluster.mark();
  const id = idOf('easyrsa', CONTROL_PLANE);
  const longAgo = model.now() - 2 * 365 * 86_400_000;
  const { cert, key } = await pairFrom(
    await cluster.authorityOf('easyrsa'),
    'old',
    cluster.servedNames(PLANE),
    longAgo,
  );
  const prefix = `${PLANE.replace('/', '_')}.server`;
  app('easyrsa').setUnitData(id, { [`${prefix}.cert`]: cert, [`${prefix}.key`]: key });
  await cluster.settle();
  expect(cluster.restarts).toEqual([]);
  expectActive();
});
