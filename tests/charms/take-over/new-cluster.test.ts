// What the take-over brings to a cluster that these charms set up themselves.
import { beforeEach, describe, expect, test } from '@jest/globals';
import { charmFiles } from '../../../lib/charm/metadata.js';
import { effectiveText, flagsIn, kubeconfigIn } from '../../../charms/shared/migration/effective.js';
import { Cluster, CONTROL_PLANE, WORKER } from '../cluster/support.js';
import { OURS } from './support.js';
import { step } from '../../support/steps.js';

const [PLANE, NODE] = [`${CONTROL_PLANE}/0`, `${WORKER}/0`];
let cluster: Cluster;
const run = (action: string, params?: object) => cluster.model.run(PLANE, action, params);
const refusal = async (action: string, params?: object) => (await run(action, params)).message;

async function deploy() {
  cluster = await Cluster.deployed({ planes: 1, workers: 1 });
}

describe("the Python charms' names", () => {
  const both = {
    options: `channel kubelet-extra-args kubelet-extra-config proxy-extra-args proxy-extra-config labels sysctl
      ignore-missing-cni`,
    endpoints: `kube-control:kube-control tokens:tokens certificates:tls-certificates cni:kubernetes-cni
      container-runtime:container-runtime aws:aws-integration gcp:gcp-integration azure:azure-integration cos-agent:cos_agent`,
    actions: 'upgrade cis-benchmark',
  };
  const own = {
    [CONTROL_PLANE]: {
      options: `api-extra-args controller-manager-extra-args scheduler-extra-args service-cidr dns-provider dns_domain
        extra_sans image-registry allow-privileged authorization-mode register-with-taints loadbalancer-ips audit-policy
        audit-webhook-config authorization-webhook-config-file authn-webhook-endpoint default-cni default-storage
        enable-dashboard-addons enable-metrics enable-nvidia-plugin ha-cluster-vip ha-cluster-dns ignore-kube-system-pods`,
      endpoints: `etcd:etcd peer:kubernetes-control-plane-peer external-cloud-provider:external_cloud_provider
        dns-provider:kube-dns loadbalancer-external:loadbalancer loadbalancer-internal:loadbalancer ha:hacluster
        vault-kv:vault-kv ceph-client:ceph-client openstack:openstack-integration keystone-credentials:keystone-credentials`,
      actions: `get-kubeconfig restart user-create user-delete user-list namespace-create namespace-delete
        namespace-list apply-manifest`,
    },
    [WORKER]: {
      options: `ingress ingress-default-ssl-certificate ingress-default-ssl-key ingress-ssl-chain-completion
        ingress-ssl-passthrough ingress-use-forwarded-headers ingress-proxy-real-ip-cidr nginx-image`,
      endpoints: 'coordinator:coordinator ingress-proxy:http',
      actions: 'upgrade',
    },
  };

  test.each([CONTROL_PLANE, WORKER])('%s declares them all', (name) => {
    const { metadata, config, actions } = charmFiles(OURS[name]);
    const endpoints = Object.entries({ ...metadata.provides, ...metadata.requires, ...metadata.peers });
    const declared = {
      options: Object.keys(config.options),
      endpoints: endpoints.map(([endpoint, each]) => `${endpoint}:${each.interface}`),
      actions: Object.keys(actions),
    };
    for (const [kind, names] of Object.entries(declared)) {
      expect(`${both[kind]} ${own[name][kind]}`.split(/\s+/).filter((each) => !names.includes(each))).toEqual([]);
    }
    expect(metadata.resources).toMatchObject({ 'cni-plugins': { type: 'file' } });
  });

  test('one that is not implemented blocks by name while it is in use, and restarts nothing', async () => {
    await deploy();
    await cluster.change(CONTROL_PLANE, { 'audit-webhook-config': 'token: very-secret' });
    expect(cluster.model.status(PLANE)).toBe(
      `blocked: option audit-webhook-config is not implemented; run: juju config ${CONTROL_PLANE} --reset audit-webhook-config`,
    );
    await cluster.change(CONTROL_PLANE, { 'audit-webhook-config': ' \r\n', 'enable-nvidia-plugin': 'False' });
    await cluster.change(WORKER, { 'ingress-ssl-passthrough': 'true' });
    expect(cluster.model.status(NODE)).toContain('does not manage the ingress add-on');
    await cluster.change(WORKER, { 'ingress-ssl-passthrough': null, ingress: 'false' });

    cluster.model.deployStandIn('proxy', { requires: { website: 'http' } });
    cluster.model.relate(WORKER, 'proxy');
    await cluster.model.settle();
    expect(cluster.model.status(NODE)).toContain('blocked: endpoint ingress-proxy is not implemented');
    cluster.model.removeApplication('proxy');
    await cluster.model.settle();
    cluster.expectActive();
    expect(cluster.restarts).toEqual([]);
    expect(await refusal('cis-benchmark')).toContain('cis-benchmark is not implemented');
    expect(await refusal('adopt')).toContain('nothing to adopt');
  });
});

describe('actions', () => {
  beforeEach(deploy);

  test('a user gets a kubeconfig that works until the user is deleted', async () => {
    const machine = cluster.model.machine(PLANE);
    const path = '/home/ubuntu/alice@example.com-kubeconfig';
    const { results } = await run('user-create', { name: ' alice@example.com ', groups: 'dev, ops,' });
    const { server, token } = kubeconfigIn(machine.readFile(path));
    const status = async () =>
      (await machine.request({ url: `${server}/readyz`, headers: { authorization: `Bearer ${token}` } })).status;

    expect([await status(), machine.fileMode(path)]).toEqual([200, 0o600]);
    expect(results.kubeconfig).toContain(path);
    expect(JSON.stringify(results)).not.toContain(token);
    const stored = cluster.kubernetes.store
      .list('secrets', 'kube-system')
      .find(({ data }) => data?.password === btoa(token));
    expect(atob(stored.data.groups)).toBe('dev,ops');
    expect((await run('user-list')).results.users).toContain('alice@example.com');
    expect(await refusal('user-create', { name: 'alice@example.com' })).toContain('already exists');

    expect((await run('user-delete', { name: 'alice@example.com' })).results.users).not.toContain('alice');
    expect([await status(), machine.readFile(path)]).toEqual([401, undefined]);
  });

  test('a namespace is made, listed and deleted', async () => {
    await run('namespace-create', { name: ' Team-A\n' });
    expect((await run('namespace-list')).results.namespaces).toContain('team-a');
    expect(await refusal('namespace-create', { name: 'team-a' })).toContain('already exists');
    expect((await run('namespace-delete', { name: 'team-a' })).results.msg).toBe('Namespace "team-a" deleted.');
    expect(cluster.kubernetes.store.list('namespaces')).toEqual([]);
  });

  test('bad parameters are refused', async () => {
    await step.each([
      ['user-create', { name: '../root' }, 'a user name is'],
      ['user-create', { name: '' }, 'a user name is'],
      ['user-create', { name: 'bob', groups: 'a\nb' }, 'groups are one line'],
      ['user-create', { name: 'admin' }, 'belongs to the cluster'],
      ['user-delete', { name: 'system:kube-proxy' }, 'belongs to the cluster'],
      ['user-delete', { name: 'nobody' }, 'does not exist'],
      ['namespace-create', { name: 'a/b' }, 'a namespace is'],
      ['namespace-delete', { name: '' }, 'a namespace is'],
      ['namespace-delete', { name: 'kube-system' }, 'belongs to the cluster'],
      ['namespace-delete', { name: 'nowhere' }, 'does not exist'],
    ])('%s refuses %j', async (action, params, reason) => {
      expect(await refusal(action, params)).toContain(reason);
    });
  });

  test("restart restarts the unit's three control-plane programs, and returns when the API is back", async () => {
    cluster.mark();
    const { results } = await run('restart');
    expect(results['api-server']).toEqual({ status: 'restarted' });
    expect(cluster.kubernetes.readyApiServers()).toHaveLength(1);
    await cluster.model.settle();
    expect(cluster.restarts.map(({ service }) => service)).toEqual([
      'kube-apiserver',
      'kube-controller-manager',
      'kube-scheduler',
    ]);
    cluster.expectActive();
  });
});

test('a refresh between two revisions of these charms', async () => {
  await deploy();
  const migrated = new Set<string>();
  const next = (name: string) => ({
    ...OURS[name],
    storedVersion: (OURS[name].storedVersion ?? 1) + 1,
    migrate({ kind, value }) {
      migrated.add(kind);
      return value;
    },
  });
  async function refresh(charmOf) {
    for (const name of [CONTROL_PLANE, WORKER]) cluster.model.refresh(name, charmOf(name));
    await cluster.model.settle();
  }

  await step('migrates what is stored, and restarts nothing', async () => {
    cluster.mark();
    await refresh(next);
    expect([...migrated].sort()).toEqual(['appState', 'settings', 'state']);
    expect(cluster.restarts).toEqual([]);
    cluster.expectActive();
  });

  await step('the older one refuses what the newer one stored, and leaves it intact', async () => {
    const files = () => cluster.nodes().map((unit) => [...cluster.model.machine(unit).files]);
    const before = files();
    await refresh((name) => OURS[name]);
    for (const unit of cluster.nodes()) expect(cluster.model.status(unit)).toMatch(/^blocked: .*format version/);
    expect(files()).toEqual(before);

    await refresh(next);
    expect(cluster.restarts).toEqual([]);
    cluster.expectActive();
  });
});

describe('effective config', () => {
  test('flags are split as bash splits them, in the old form too', () => {
    const args = `--v="3" --socket=""unix:///a""\n--name "a b" --bare --quoted='x y' --coded=$'a\\x0ab' --empty=""`;
    const values = { v: '3', socket: 'unix:///a', name: 'a b', bare: 'true', quoted: 'x y', coded: 'a\nb', empty: '' };
    expect(flagsIn(args)).toEqual(Object.entries(values));
  });

  const config = '/root/cdk/kubelet/config.yaml';
  test.each([
    [true, 'kubelet:args', '--v="1" --feature-gates="" --etcd-servers="b,a"', '--etcd-servers=a,b --v=1'],
    [false, 'kubelet:args', '--v="1"', '--v=2'],
    [
      false,
      'kubelet:args',
      '--service-account-issuer=a --service-account-issuer=b',
      '--service-account-issuer=b --service-account-issuer=a',
    ],
    [true, config, '\ufeffport: 1\r\n# by hand\r\nfailSwapOn: no\r\n', '{"failSwapOn":false,"port":1}'],
    [false, config, 'port: "1"', '{"port":1}'],
    [false, config, 'port: [', '{"port":1}'],
    [
      true,
      '/root/cdk/ca.crt',
      '-----BEGIN C-----\r\nAA\r\n-----END C-----',
      'Text\n-----BEGIN C-----\nAA\n-----END C-----\n',
    ],
    [false, '/root/cdk/ca.crt', '-----BEGIN C-----\nAA\n-----END C-----', '-----BEGIN C-----\nAB\n-----END C-----'],
    [false, '/root/cdk/kubeconfig', 'clusters: [{cluster: {server: a}}]', 'clusters: [{cluster: {server: b}}]'],
  ])('the same is %s for %s: %j and %j', (same, name, found, planned) => {
    expect(effectiveText('', name, found) === effectiveText('', name, planned)).toBe(same);
  });
});
