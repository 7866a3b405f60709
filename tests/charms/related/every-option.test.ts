// Every option of the two Kubernetes charms either changes something that an operator can see, or is named in the
// status. An option that is declared without a case here fails the first test.
import { describe, expect, test } from '@jest/globals';
import { X509Certificate } from 'node:crypto';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { optionsOf } from '../../../lib/charm/built-ins.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from '../cluster/support.js';
import { step } from '../../support/steps.js';

const SIZE = { planes: 1, workers: 1, channel: '1.34/stable' };
let cluster: Cluster;

interface Case {
  value: string;
  /** What is set first, when `value` is the default. */
  from?: string;
  /** What shows the effect: it lacks `expected` before the change, and has it after. */
  look(unit: string): unknown;
  expected: string;
  /** The value blocks the unit, and is taken back. */
  blocks?: boolean;
}

const machine = (unit: string) => cluster.model.machine(unit);
const status = (unit: string) => cluster.model.status(unit);
const objects = (kind: string) => () => cluster.kubernetes.controllers.list(kind);
const flags = (component: string) => (unit: string) =>
  machine(unit).process(daemon(component)).snapOption(component, 'args');
const readBy = (service: string, path: string) => (unit: string) => machine(unit).process(service)?.readFile(path);
const kubeletConfig = readBy(daemon('kubelet'), PATHS.kubeletConfig);
const kubeControl = (unit: string) => cluster.model.bag(cluster.model.relation(CONTROL_PLANE, WORKER).id, unit);

const shows = (value: string, look: Case['look'], expected = value): Case => ({ value, look, expected });
const blocks = (value: string, expected: string): Case => ({ value, look: status, expected, blocks: true });
const notImplemented = (option: string, value = 'x') => ({ [option]: blocks(value, `${option} is not implemented`) });
const ofIngress = (option: string, value = 'x') => ({ [option]: blocks(value, `${option} would have no effect`) });
const notInstalled = (addon: string): Case => ({
  ...shows('true', (unit) => /not installed[^;]*/.exec(status(unit)), addon),
  from: 'false',
});

const onBoth = (name: string): Record<string, Case> => ({
  channel: blocks('1.35/stable', 'upgrade'),
  'kubelet-extra-args': shows('max-open-files=777', flags('kubelet'), '777'),
  'kubelet-extra-config': shows('{maxPods: 77}', kubeletConfig, '"maxPods": 77'),
  'proxy-extra-args': shows('v=7', (unit) => `v=${cluster.flags(unit, 'kube-proxy').v}`),
  'proxy-extra-config': shows('{mode: ipvs}', readBy(daemon('kube-proxy'), PATHS.proxyConfig), 'ipvs'),
  labels: shows(`set-on=${name}-unit`, objects('nodes'), `${name}-unit`),
  sysctl: shows('vm.swappiness: 7', readBy(daemon('kubelet'), PATHS.sysctl), 'vm.swappiness = 7'),
  // What it does to a rollout is tested with the harm that it catches.
  'rollout-soak': blocks('a while', 'rollout-soak is "a while", but'),
  'extra-files': shows('{note: a text}', (unit) => machine(unit).readFile('/root/cdk/extra-files/note'), 'a text'),
  'extra-files-secret': blocks('secret:cs0000000000000000g0', 'extra-files-secret is'),
  'runtime-proxy': shows('juju', status, 'no effect: runtime-proxy'),
  'registry-credentials': blocks('secret:cs0000000000000000g0', 'registry-credentials is'),
  'runtime-provider': blocks('related', 'runtime-provider is "related", but'),
});

const CASES: Record<string, Record<string, Case>> = {
  [CONTROL_PLANE]: {
    ...onBoth('plane'),
    'api-extra-args': shows('request-timeout=77s', flags('kube-apiserver'), '77s'),
    'controller-manager-extra-args': shows('node-monitor-period=7s', flags('kube-controller-manager'), '7s'),
    'scheduler-extra-args': shows('v=7', (unit) => `v=${cluster.flags(unit, 'kube-scheduler').v}`),
    'cluster-kubelet-extra-args': shows('event-qps=666', () => flags('kubelet')(`${WORKER}/0`), '666'),
    'cluster-kubelet-extra-config': shows('{podPidsLimit: 7777}', () => kubeletConfig(`${WORKER}/0`), '7777'),
    'cloud-config-extra': shows('{loadBalancerName: edge-7}', cloudControllerConfig, 'edge-7'),
    'register-with-taints': shows('seventh=yes:PreferNoSchedule', objects('nodes'), 'seventh'),
    extra_sans: shows('api.example', servedNames),
    'loadbalancer-ips': shows('10.7.7.7', kubeControl),
    'azure-disk': { ...shows('true', objects('storageclasses'), 'disk.csi.azure.com'), from: 'false' },
    'allow-privileged': shows('false', (unit) => cluster.flags(unit, 'kube-apiserver')['allow-privileged']),
    'authorization-mode': shows('RBAC,Node', flags('kube-apiserver')),
    'authn-webhook-endpoint': shows('https://auth.example/', (unit) =>
      machine(unit).readFile('/root/cdk/auth-webhook/config.json'),
    ),
    'audit-policy': shows(
      '{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None, users: [seventh]}]}',
      readBy(daemon('kube-apiserver'), PATHS.auditPolicy),
      'seventh',
    ),
    'dns-provider': shows('kube-dns', objects('deployments'), 'k8s-dns-dnsmasq'),
    dns_domain: shows('seventh.local', () => kubeletConfig(`${WORKER}/0`)),
    'image-registry': shows('images.example', () => readBy('containerd', '/etc/containerd/config.toml')(`${WORKER}/0`)),
    'service-cidr': shows('10.152.182.0/23', flags('kube-apiserver')),
    'encrypt-secrets': shows('false', () => cluster.kubernetes.encryption.needed(), 'identity'),
    'reload-workloads': shows('off', (unit) => (machine(unit).process('charmkit-reloader') ? 'running' : 'off')),
    // What these do to the snapshots is tested with the schedule.
    'backup-interval': blocks('often', 'backup-interval is "often", but'),
    'backup-keep': blocks('0', 'backup-keep is 0, but'),
    'backup-secret': blocks('secret:cs0000000000000000g0', 'backup-secret is'),
    'restore-secret': shows('secret:cs0000000000000000g0', status, 'restore-secret'),
    'pod-network': blocks('flannel', 'pod-network is "flannel", but'),
    'pod-network-cidr': blocks('10.7.0.0/16', 'does not have the built-in flannel'),
    'ca-provider': blocks('related', 'ca-provider is "related", but'),
    'etcd-provider': blocks('related', 'etcd-provider is "related", but'),
    'enable-dashboard-addons': notInstalled('dashboard'),
    'enable-metrics': { ...shows('true', objects('deployments'), 'metrics-server'), from: 'false' },
    ...notImplemented('audit-webhook-config'),
    ...notImplemented('authorization-webhook-config-file'),
    ...notImplemented('default-cni'),
    ...notImplemented('default-storage'),
    ...notImplemented('enable-nvidia-plugin'),
    ...notImplemented('ha-cluster-dns'),
    ...notImplemented('ha-cluster-vip'),
    ...notImplemented('ignore-kube-system-pods'),
  },
  [WORKER]: {
    ...onBoth('worker'),
    'cloud-config-extra': shows('{loadBalancerName: edge-7}', status, 'no effect: cloud-config-extra'),
    'register-with-taints': shows('eighth=yes:PreferNoSchedule', objects('nodes'), 'eighth'),
    // What it does to a removal is tested with the removal.
    'drain-timeout': blocks('soon', 'drain-timeout is "soon", but'),
    'rollout-max-unavailable': shows('77%', kubeControl),
    ingress: notInstalled('ingress'),
    ...ofIngress('ingress-default-ssl-certificate'),
    ...ofIngress('ingress-default-ssl-key', 'a private key'),
    ...ofIngress('ingress-proxy-real-ip-cidr'),
    ...ofIngress('ingress-ssl-chain-completion', 'true'),
    ...ofIngress('ingress-ssl-passthrough', 'true'),
    ...ofIngress('ingress-use-forwarded-headers', 'true'),
    ...ofIngress('nginx-image'),
  },
};

/** It needs a machine without a pod network, so it has a test of its own. */
const IGNORE_MISSING_CNI = 'ignore-missing-cni';

function cloudControllerConfig() {
  return objects('secrets')().flatMap(({ data = {}, stringData = {} }) => [
    ...Object.values<string>(data).map(atob),
    ...Object.values(stringData),
  ]);
}

function servedNames(unit: string) {
  return new X509Certificate(readBy(daemon('kube-apiserver'), PATHS.serverCertificate)(unit)).subjectAltName;
}

const asText = (seen: unknown): string => (typeof seen === 'string' ? seen : (JSON.stringify(seen) ?? ''));

describe.each([
  [CONTROL_PLANE, controlPlane],
  [WORKER, worker],
])('the options of %s', (application, charm) => {
  const unit = `${application}/0`;

  test('each have a case', () => {
    expect([...Object.keys(CASES[application]), IGNORE_MISSING_CNI].sort()).toEqual(
      Object.keys(optionsOf(charm)).sort(),
    );
  });

  test('each have their effect, set one after another on one cluster', async () => {
    cluster = await Cluster.deployed(SIZE);
    await step.each(Object.entries(CASES[application]))(
      '%s',
      async (option, { value, from, look, expected, blocks }) => {
        if (from) await cluster.change(application, { [option]: from });
        expect(asText(look(unit))).not.toContain(expected);

        await cluster.change(application, { [option]: value });
        const [seen, said] = [asText(look(unit)), status(unit)];
        if (blocks) await cluster.change(application, { [option]: null });
        expect(seen).toContain(expected);
        expect(said).toMatch(blocks ? /^blocked/ : /^active/);
      },
    );
  });
});

test.each([WORKER, CONTROL_PLANE])(`${IGNORE_MISSING_CNI} of %s`, async (application) => {
  const unit = `${application}/0`;
  cluster = await Cluster.deployed(SIZE);
  await cluster.change(CONTROL_PLANE, { 'dns-provider': 'kube-dns' });
  machine(unit).remove(PATHS.cniConfigs);
  await cluster.change(application, { labels: 'a=b' });
  expect(status(unit)).toMatch(/^blocked: no CNI config/);
  await cluster.change(application, { [IGNORE_MISSING_CNI]: 'true' });
  expect(status(unit)).toMatch(application === WORKER ? /^active/ : /^active: .*no effect: dns-provider/);
});
