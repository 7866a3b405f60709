import { expect, test } from '@jest/globals';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { CONTROL_PLANE, daemon, WORKER } from '../cluster/support.js';
import { MixedCluster } from './support.js';
import { step } from '../../support/steps.js';

const cluster = new MixedCluster();
const { model, kubernetes } = cluster;
const UNITS = [0, 1, 2].map((number) => `${WORKER}/${number}`);
const ADMIN_TOKEN = 'admin::c';

const BAG = {
  'api-endpoints': '["https://10.0.0.5:6443"]',
  'cluster-tag': `kubernetes-${'a'.repeat(32)}`,
  'default-cni': '""',
  domain: 'cluster.local',
  port: '53',
  'enable-kube-dns': 'True',
  'sdn-ip': '10.152.183.77',
  'has-xcp': 'false',
  'registry-location': 'rocks.canonical.com:443/cdk',
  labels: '["a=b"]',
  taints: '["k:NoSchedule"]',
};

let plane;
let id: number;

function storeToken(token: string) {
  const metadata = { name: `auth-${token}`, namespace: 'kube-system' };
  kubernetes.store.put({ apiVersion: 'v1', kind: 'Secret', metadata, data: { password: btoa(token) } });
  return token;
}

function startApiServer() {
  const host = {
    name: 'python',
    address: '10.0.0.5',
    now: () => model.now(),
    readFile: () => undefined,
    listDirectory: () => [],
    snapVersion: () => '1.34.3',
    isRunning: (service: string) => service !== 'charmkit-api-proxy',
  };
  kubernetes.relatedEtcd.add('https://10.0.0.2:2379');
  const args = '--etcd-servers=https://10.0.0.2:2379 --service-cluster-ip-range=10.152.183.0/24';
  kubernetes.start(host, daemon('kube-apiserver'), () => args);
  model.advance(5);
}

/** The first unit gets its tokens in the clear, as from the reactive charm, and the others in a secret. */
function sendCredentials() {
  const entries = UNITS.map((scope, index) => {
    const user = model.bag(id, scope).kubelet_user;
    const [kubelet, proxy, client] = [`kubelet-${index}`, 'proxy', ADMIN_TOKEN].map(storeToken);
    if (index === 0) return [user, { scope, kubelet_token: kubelet, proxy_token: proxy, client_token: client }];
    const content = {
      'kubelet-token': kubelet,
      'proxy-token': proxy,
      'client-token': client,
      endpoint: 'kube-control',
    };
    const uri = plane.shareSecret(id, content);
    return [user, { scope, kubelet_token: '', proxy_token: '', client_token: '', 'secret-id': uri }];
  });
  plane.setUnitData(id, { creds: JSON.stringify(Object.fromEntries(entries)) });
}

const expectActive = () =>
  expect(UNITS.map((unit) => model.status(unit))).toEqual(UNITS.map(() => expect.stringMatching(/^active/)));
const requests = () => UNITS.map((unit) => ({ ...model.bag(id, unit) }));

test('our workers join a Python control plane, and follow it', async () => {
  plane = cluster.add('pythonPlane', CONTROL_PLANE);
  model.deploy(worker, { units: 3 });
  id = model.relate(CONTROL_PLANE, WORKER);
  plane.setUnitData(id, BAG);
  startApiServer();
  await cluster.settle();
  const firstRequests = requests();

  await step('the workers ask for tokens, and then say that they need the CA', async () => {
    expect(model.status(UNITS[0])).toContain("this unit's credentials");
    sendCredentials();
    await cluster.settle();
    expect(model.status(UNITS[1])).toContain(`juju integrate ${WORKER}:certificates easyrsa`);
  });

  await step('with easyrsa they join, and label their own Nodes', async () => {
    for (const kind of ['easyrsa', 'calico'] as const) {
      cluster.add(kind);
      model.relate(kind, WORKER);
    }
    await cluster.settle();
    expectActive();
    await cluster.change(WORKER, { labels: 'tier=batch' });

    const labels = { 'juju-application': WORKER, tier: 'batch' };
    expect(kubernetes.controllers.list('nodes').map(({ metadata }) => metadata.labels)).toMatchObject(
      UNITS.map(() => labels),
    );
    expect(JSON.parse(cluster.seenBy(UNITS[2], 'kubelet', PATHS.kubeletConfig)).clusterDNS).toEqual(['10.152.183.77']);
    for (const unit of UNITS) expect(model.machine(unit).readFile(PATHS.adminKubeconfig)).toContain(ADMIN_TOKEN);
  });

  await step('they take turns among themselves: a fatal flag touches one of them', async () => {
    await cluster.change(WORKER, { 'kubelet-extra-args': 'lock-file=/missing' });
    expect(cluster.restartedUnits()).toHaveLength(1);
    expect(UNITS.filter((unit) => model.status(unit).startsWith('waiting: held: '))).toHaveLength(2);

    await cluster.change(WORKER, { 'kubelet-extra-args': 'v=2' });
    expectActive();
    expect(UNITS.map((unit) => cluster.flags(unit, 'kubelet').v)).toEqual(['2', '2', '2']);
  });

  await step(
    'behind a load balancer, they also go to the control plane itself, and restart nothing for it',
    async () => {
      const backends = () => JSON.parse(model.machine(UNITS[0]).readFile('/root/cdk/api-proxy.json')).backends;
      cluster.mark();
      plane.setUnitData(id, { 'api-endpoints': '["https://10.0.0.200:6443"]', 'ingress-address': '10.0.0.5' });
      await cluster.settle();
      expect(backends()).toEqual(['https://10.0.0.200:6443', 'https://10.0.0.5:6443']);
      expectActive();
      expect(cluster.restarts).toEqual([]);
    },
  );

  await step("the control plane's new DNS address reaches them, and unreadable data changes nothing", async () => {
    plane.setUnitData(id, { 'sdn-ip': '10.152.183.78' });
    await cluster.settle();
    for (const unit of UNITS) expect(cluster.seenBy(unit, 'kubelet', PATHS.kubeletConfig)).toContain('10.152.183.78');

    cluster.mark();
    plane.setUnitData(id, { 'has-xcp': 'maybe', creds: '{' });
    await cluster.settle();
    expect(cluster.restarts).toEqual([]);
  });

  await step('none of that wrote to the relation again, which would restart the Python control plane', () => {
    expect(requests()).toEqual(firstRequests);
  });
});
