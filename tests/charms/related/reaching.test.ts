// As on Azure, each machine has a public address that none of its devices has.
import { beforeAll, describe, expect, test } from '@jest/globals';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { CONTROL_PLANE } from '../cluster/support.js';
import { firstRelease } from '../node/support.js';
import { MixedCluster } from './support.js';

const PLANE = `${CONTROL_PLANE}/0`;
const PUBLIC = '203.0.113.10';

async function deployed(charm = controlPlane, ca?: 'easyrsa') {
  const cluster = new MixedCluster({ publicNetwork: '203.0.113.0/24' });
  cluster.model.deploy(charm, { config: { 'dns-provider': 'none' } });
  if (ca) {
    cluster.add(ca);
    cluster.model.relate(CONTROL_PLANE, ca);
  }
  await cluster.settle();
  return cluster;
}

async function routeIn({ model }: MixedCluster, params = {}) {
  const { results } = await model.run(PLANE, 'get-kubeconfig', params);
  const { server, 'tls-server-name': name } = JSON.parse(results.kubeconfig).clusters[0].cluster;
  return { server, name, note: results.note };
}

describe('a new cluster', () => {
  // These tests only read, so they share one cluster.
  let cluster: MixedCluster;
  beforeAll(async () => void (cluster = await deployed()));

  test('has its public address in its first certificate, gives that, and says what to expose', async () => {
    expect(cluster.restarts.filter(({ service }) => service === 'kube-apiserver')).toHaveLength(1);
    expect(cluster.servedNames(PLANE)).toContain(PUBLIC);
    expect(await routeIn(cluster)).toEqual({
      server: `https://${PUBLIC}:6443`,
      note: expect.stringContaining(`juju expose ${CONTROL_PLANE}`),
    });
  });

  test.each([
    [' HTTPS://127.0.0.1:16443/\r\n', 'https://127.0.0.1:16443', undefined],
    ['192.168.0.10', 'https://192.168.0.10:6443', undefined],
    ['K8s.example.org.:8443', 'https://k8s.example.org:8443', 'kubernetes'],
    ['https://k8s.example.org', 'https://k8s.example.org:443', 'kubernetes'],
    ['2001:DB8::1', 'https://[2001:db8::1]:6443', 'kubernetes'],
    ['[2001:db8::1]:443', 'https://[2001:db8::1]:443', 'kubernetes'],
  ])('server=%j is %s, and is checked against a name that the certificate has', async (given, server, name) => {
    const route = await routeIn(cluster, { server: given });
    expect(route).toEqual({ server, name, note: name && expect.stringContaining('extra_sans') });
    expect(cluster.servedNames(PLANE)).toContain(name ?? new URL(server).hostname);
  });

  test.each(['http://a.example', 'a.example/api', 'https://me:pw@a.example', 'a.example:70000', 'a b', '*.example'])(
    'server=%j is refused',
    async (server) => {
      const { message } = await cluster.model.run(PLANE, 'get-kubeconfig', { server });
      expect(message).toMatch(/^server .*a server is a host name or an address/);
      expect(message).not.toContain('pw');
    },
  );
});

test("a user's kubeconfig goes the same way", async () => {
  const cluster = await deployed();
  const serverOf = async (name: string, more = {}) => {
    await cluster.model.run(PLANE, 'user-create', { name, ...more });
    return JSON.parse(cluster.model.machine(PLANE).readFile(`/home/ubuntu/${name}-kubeconfig`)).clusters[0].cluster;
  };
  expect(await serverOf('alice')).toMatchObject({ server: `https://${PUBLIC}:6443` });
  expect(await serverOf('bob', { server: 'k8s.example.org' })).toMatchObject({
    server: 'https://k8s.example.org:6443',
    'tls-server-name': 'kubernetes',
  });
});

test('a worker gets no certificate for that address', async () => {
  const cluster = await deployed();
  const other = cluster.add('pythonWorker', 'other');
  const node = JSON.stringify({ version: 1, address: PUBLIC, publicKey: '' });
  const id = cluster.model.relate('other', CONTROL_PLANE);
  other.setUnitData(id, { kubelet_user: 'system:node:other', auth_group: 'system:nodes', node });
  await cluster.settle();
  expect(cluster.model.status(PLANE)).toContain(`${PUBLIC} belongs to the control plane`);
});

test('an internal load balancer alone is given, with the way around it', async () => {
  const cluster = await deployed();
  const balancer = cluster.add('balancer');
  const id = cluster.model.relate(`${CONTROL_PLANE}:loadbalancer-internal`, 'balancer');
  balancer.setAppData(id, { 'response_api-server-internal': '{"address": "10.9.9.9"}' });
  await cluster.settle();
  expect(await routeIn(cluster)).toEqual({
    server: 'https://10.9.9.9:6443',
    note: expect.stringContaining(`server=${PUBLIC}`),
  });
});

test.each([undefined, 'easyrsa'] as const)(
  'a cluster of the first release restarts nothing for the name, and gains it with the next certificate (CA: %s)',
  async (ca) => {
    const cluster = await deployed({ ...firstRelease, on: {} }, ca);
    const certificate = () => cluster.model.machine(PLANE).readFile(PATHS.serverCertificate);
    const before = certificate();
    cluster.mark();
    cluster.model.refresh(CONTROL_PLANE, controlPlane);
    await cluster.settle();
    expect([cluster.restarts, certificate()]).toEqual([[], before]);
    expect(await routeIn(cluster)).toMatchObject({ server: `https://${PUBLIC}:6443`, name: 'kubernetes' });

    await cluster.change(CONTROL_PLANE, { extra_sans: 'api.example' });
    expect(cluster.servedNames(PLANE)).toEqual(expect.arrayContaining([PUBLIC, 'api.example']));
    expect(cluster.restarts.filter(({ service }) => service === 'kube-apiserver')).toHaveLength(1);
    expect((await routeIn(cluster)).name).toBeUndefined();
  },
);
