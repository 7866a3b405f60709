import { beforeEach, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { splitArgs } from '../../../charms/demo/simulated/index.js';
import { anyValue, quoted } from '../shared/kubernetes/flags/values.js';
import { answerPulls } from '../node/support.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from './support.js';
import { step } from '../../support/steps.js';

const ROLE = 'node-role.kubernetes.io/control-plane';
const [PLANE_0, WORKER_0] = [`${CONTROL_PLANE}/0`, `${WORKER}/0`];
let cluster: Cluster;
let python: number;

const everyNode = () => [CONTROL_PLANE, WORKER].flatMap((application) => cluster.nodes(application));
const running = (unit, component) => cluster.model.machine(unit).process(daemon(component));
const argsOption = (unit, component) => running(unit, component).snapOption(component, 'args');
const argv = (unit, component) => splitArgs(argsOption(unit, component));
const readAtStart = (unit, component, path) => JSON.parse(running(unit, component).readFile(path));
const statuses = (application) => cluster.nodes(application).map((unit) => cluster.model.status(unit));
const nodeOf = (unit) => cluster.kubernetes.controllers.get('nodes', cluster.model.machine(unit).hostname());
const certificateOf = (unit) => new X509Certificate(running(unit, 'kubelet').readFile(PATHS.serverCertificate));
const toldToPython = () => cluster.nodes(CONTROL_PLANE).map((unit) => cluster.model.bag(python, unit));
const unset = (...names) => Object.fromEntries(names.map((name) => [name, null]));

async function apply(application, options) {
  await cluster.change(application, options);
  cluster.expectActive();
}

/** Expects every unit of the application to block and nothing to restart, and then resets the options. */
async function expectRefused(application, options, pattern) {
  await cluster.change(application, options);
  expect(statuses(application)).toEqual(cluster.nodes(application).map(() => expect.stringMatching(pattern)));
  expect(statuses(application).filter((status) => !status.startsWith('blocked: '))).toEqual([]);
  expect(cluster.restarts).toEqual([]);
  cluster.model.config(application, unset(...Object.keys(options)));
}

beforeEach(async () => {
  cluster = await Cluster.deployed({ planes: 2, workers: 1, channel: '1.34/stable' });
  const other = cluster.model.deployStandIn('python', { requires: { 'kube-control': 'kube-control' } });
  python = cluster.model.relate(`${CONTROL_PLANE}:kube-control`, 'python');
  other.setUnitData(python, { kubelet_user: 'python/0', auth_group: 'system:masters' });
  other.exec((juju) => juju.call('status-set', ['active']));
  await cluster.model.settle();
});

test('flags are given, given in another form, and taken away', async () => {
  const issuers = 'service-account-issuer=https://a.example service-account-issuer=https://b.example';
  const rest = `oidc-username-prefix="my corp:" ${issuers} enable-admission-plugins=AlwaysPullImages feature-gates=X=true`;

  await step('reach the running processes as they were meant', async () => {
    await apply(CONTROL_PLANE, {
      'api-extra-args': `--v=4 ${rest}`,
      'controller-manager-extra-args': 'profiling-',
      'scheduler-extra-args': 'v=5',
    });
    for (const unit of cluster.nodes(CONTROL_PLANE)) {
      expect(
        argv(unit, 'kube-apiserver').filter((arg) => /^--(v=|oidc|service-account-issuer|enable-adm|feat)/.test(arg)),
      ).toEqual([
        '--enable-admission-plugins=NodeRestriction,AlwaysPullImages',
        '--feature-gates=X=true',
        '--oidc-username-prefix=my corp:',
        '--service-account-issuer=https://a.example',
        '--service-account-issuer=https://b.example',
        '--service-account-issuer=https://kubernetes.default.svc',
        '--v=4',
      ]);
      expect(cluster.flags(unit, 'kube-controller-manager')).not.toHaveProperty('profiling');
      expect(cluster.flags(unit, 'kube-scheduler').v).toBe('5');
    }
    expect(cluster.restartedUnits()).not.toContain(WORKER_0);
  });

  await step('are the same with and without dashes', async () => {
    await apply(CONTROL_PLANE, { 'api-extra-args': `${rest} v=4` });
    expect(cluster.restarts).toEqual([]);
  });

  await step('leave the running processes with the option', async () => {
    await apply(CONTROL_PLANE, unset('api-extra-args', 'controller-manager-extra-args', 'scheduler-extra-args'));
    for (const unit of cluster.nodes(CONTROL_PLANE)) {
      expect(cluster.flags(unit, 'kube-apiserver')).not.toHaveProperty('oidc-username-prefix');
      expect(cluster.flags(unit, 'kube-controller-manager').profiling).toBe('false');
    }
  });
});

test('an option that cannot work is refused before any restart', async () => {
  await step.each([
    [CONTROL_PLANE, 'api-extra-args', 'cloud-provider=external', /--cloud-provider, but kube-apiserver 1\.34\.\d+ rej/],
    [CONTROL_PLANE, 'cluster-kubelet-extra-args', 'no-such-flag', /cluster-kubelet-extra-args has --no-such-flag/],
    [CONTROL_PLANE, 'cluster-kubelet-extra-args', 'node-ip=10.0.0.1', /no two Nodes can share one node-ip/],
    [CONTROL_PLANE, 'cluster-kubelet-extra-config', 'noSuchKey: 1', /cluster-kubelet-extra-config has noSuchKey/],
    [CONTROL_PLANE, 'authorization-mode', 'RBAC', /no kubelet may use the API/],
    [CONTROL_PLANE, 'authn-webhook-endpoint', 'http://auth.test', /"http:..auth.test", but .* an https URL/],
    [WORKER, 'proxy-extra-args', 'proxy-mode=ipvs', /set mode in proxy-extra-config/],
    [WORKER, 'kubelet-extra-config', 'maxPods: many', /kubelet-extra-config is refused: kubelet 1\.34.*maxPods/],
    [WORKER, 'kubelet-extra-config', 'cgroupDriver: systemd', /cannot change after deployment/],
  ])('%s: %s=%s', (application, option, value, pattern) => expectRefused(application, { [option]: value }, pattern));
});

describe('cluster-wide kubelet options', () => {
  test('are set, overridden and kept', async () => {
    await step('reach every kubelet, the workers last, and are not sent to other charms', async () => {
      const before = toldToPython();
      await apply(CONTROL_PLANE, {
        'cluster-kubelet-extra-args': 'max-pods=50 v=3 feature-gates=A=true',
        'cluster-kubelet-extra-config': '{evictionHard: {memory.available: 1Gi, nodefs.available: 5%}}',
      });
      for (const unit of everyNode()) {
        expect(cluster.flags(unit, 'kubelet')).toMatchObject({ 'max-pods': '50', v: '3' });
        expect(readAtStart(unit, 'kubelet', PATHS.kubeletConfig).evictionHard['memory.available']).toBe('1Gi');
      }
      expect(cluster.restarts.map(({ service }) => service)).toEqual(['kubelet', 'kubelet', 'kubelet']);
      expect(cluster.restartedUnits().at(-1)).toBe(WORKER_0);
      expect(toldToPython()).toEqual(before);
    });

    await step("give way to an application's own, and show-config says which is which", async () => {
      await apply(WORKER, {
        'kubelet-extra-args': 'v=1 feature-gates=B=true',
        'kubelet-extra-config': '{maxPods: 200, evictionHard: {memory.available: 2Gi}}',
        'proxy-extra-config': 'mode: ipvs',
      });
      expect(cluster.restartedUnits()).toEqual([WORKER_0]);
      expect(cluster.flags(WORKER_0, 'kubelet')).not.toHaveProperty('max-pods');
      expect(readAtStart(WORKER_0, 'kube-proxy', PATHS.proxyConfig).mode).toBe('ipvs');

      const { results } = await cluster.model.run(WORKER_0, 'show-config');
      expect(`${results.flags.kubelet}\n${results['config-keys'].kubelet}`.split('\n')).toEqual(
        expect.arrayContaining([
          '--v=1  (kubelet-extra-args)',
          '--feature-gates=A=true,B=true  (cluster-kubelet-extra-args, kubelet-extra-args)',
          'maxPods: 200  (kubelet-extra-config)',
          'evictionHard.memory.available: "2Gi"  (kubelet-extra-config)',
          'evictionHard.nodefs.available: "5%"  (cluster-kubelet-extra-config)',
          'port: 10250  (charm)',
        ]),
      );
    });

    await step('outlast a change of leader, and are on a new worker from its first start', async () => {
      const { model } = cluster;
      cluster.mark();
      model.setLeader(model.units(CONTROL_PLANE).find(({ leader }) => !leader).name);
      const [added] = model.addUnit(WORKER);
      await model.settle({ order: 'random' });
      cluster.expectActive();
      expect(cluster.restarts.filter(({ service }) => service === 'kubelet')).toEqual([
        { unit: added, service: 'kubelet' },
      ]);
      expect(cluster.flags(added, 'kubelet')['feature-gates']).toBe('A=true,B=true');
    });
  });

  test('reach no worker when they fail on the control plane', async () => {
    await cluster.change(CONTROL_PLANE, { 'cluster-kubelet-extra-args': 'tls-cert-file=/missing' });
    expect(statuses(CONTROL_PLANE).filter((status) => /rolled back: .*\/missing/.test(status))).toHaveLength(1);
    expect(cluster.restartedUnits()).toEqual([expect.stringContaining(CONTROL_PLANE)]);
  });

  test("any value survives the option, stored settings, kube-control, the snap's option and bash", async () => {
    const property = fc.asyncProperty(fc.array(anyValue, { minLength: 100, maxLength: 150 }), async (values) => {
      const option = values.map((text, index) => `f${100 + index}=${quoted(text)}`).join('\n');
      await apply(CONTROL_PLANE, { 'cluster-kubelet-extra-args': option });
      const script = 'declare -a args="($(cat))"; printf "%s\\0" "${args[@]}"';
      const received = execFileSync('bash', ['--norc', '-c', script], { input: argsOption(WORKER_0, 'kubelet') });
      const own = String(received)
        .split('\0')
        .filter((arg) => /^--f\d/.test(arg));
      expect(own).toEqual(values.map((text, index) => `--f${100 + index}=${text}`));
    });
    await fc.assert(property, { numRuns: 2, seed: 1, endOnFailure: true });
  });
});

test('labels and taints are set and unset', async () => {
  await step('reach the registered Nodes; labels restart nothing', async () => {
    const { store } = cluster.kubernetes;
    const stored = nodeOf(PLANE_0);
    store.put({
      ...stored,
      spec: { ...stored.spec, taints: [...stored.spec.taints, { key: 'by-hand', effect: 'NoSchedule' }] },
    });
    await apply(WORKER, { labels: 'disk=ssd node-role.kubernetes.io/worker=' });
    expect(cluster.restarts).toEqual([]);
    await apply(CONTROL_PLANE, { labels: 'tier=control', 'register-with-taints': 'dedicated=infra:NoExecute' });

    for (const unit of cluster.nodes(WORKER)) expect(nodeOf(unit).metadata.labels.disk).toBe('ssd');
    expect(Object.keys(nodeOf(PLANE_0).metadata.labels).filter((key) => ['tier', ROLE].includes(key))).toEqual([
      'tier',
    ]);
    expect(nodeOf(PLANE_0).spec.taints.map(({ key }) => key)).toEqual(['by-hand', 'dedicated']);
    expect(toldToPython()[0]).toMatchObject({ labels: '["tier=control"]', taints: '["dedicated=infra:NoExecute"]' });
  });

  await step('leave them with the option', async () => {
    cluster.model.config(WORKER, unset('labels'));
    await apply(CONTROL_PLANE, { 'register-with-taints': '' });
    expect(nodeOf(WORKER_0).metadata.labels).not.toHaveProperty('disk');
    expect(nodeOf(WORKER_0).metadata.labels['juju-application']).toBe(WORKER);
    expect(cluster.nodes(CONTROL_PLANE).map((unit) => nodeOf(unit).spec.taints.length)).toEqual([1, 0]);
  });
});

test('the API server gains a load balancer and other options, and loses them', async () => {
  await step('takes new names, authorizers, privileges and an audit policy in one turn', async () => {
    const workerAddress = cluster.model.machine(WORKER_0).address;
    await apply(CONTROL_PLANE, {
      extra_sans: `api.example.org ${workerAddress}`,
      'loadbalancer-ips': '10.9.9.9 10.9.9.1',
      'authorization-mode': 'rbac,node',
      'allow-privileged': 'False',
      'audit-policy': 'apiVersion: audit.k8s.io/v1\r\nkind: Policy\r\nrules:\r\n- level: Metadata\r\n',
    });
    for (const unit of cluster.nodes(CONTROL_PLANE)) {
      expect(certificateOf(unit).checkHost('api.example.org')).toBeTruthy();
      expect(certificateOf(unit).checkIP('10.9.9.1')).toBeTruthy();
      expect(cluster.flags(unit, 'kube-apiserver')).toMatchObject({
        'authorization-mode': 'RBAC,Node',
        'allow-privileged': 'false',
      });
      expect(readAtStart(unit, 'kube-apiserver', PATHS.auditPolicy).rules).toEqual([{ level: 'Metadata' }]);
    }
    expect(cluster.restarts.filter(({ service }) => service === 'kube-apiserver')).toHaveLength(2);
    expect(cluster.fewestReadyApiServers).toBe(1);
  });

  await step('is reached through the first load balancer, and by our workers though that is down', async () => {
    expect(toldToPython().map((bag) => bag['api-endpoints'])).toEqual(Array(2).fill('["https://10.9.9.9:6443"]'));
    const { results } = await cluster.model.run(PLANE_0, 'get-kubeconfig');
    expect(JSON.parse(results.kubeconfig).clusters[0].cluster.server).toBe('https://10.9.9.9:6443');
    expect(nodeOf(WORKER_0).status.conditions).toContainEqual({ type: 'Ready', status: 'True' });
  });

  await step('keeps a load balancer in its certificate until every unit has applied its removal', async () => {
    const { model } = cluster;
    model.config(CONTROL_PLANE, { 'loadbalancer-ips': '', 'audit-policy': '' });
    const covered = () => cluster.nodes(CONTROL_PLANE).filter((unit) => certificateOf(unit).checkIP('10.9.9.9'));
    await model.settle({ until: () => covered().length < 2 });
    for (const unit of cluster.nodes(CONTROL_PLANE)) {
      expect(cluster.flags(unit, 'kube-apiserver')).not.toHaveProperty('audit-log-path');
    }
    expect(toldToPython().find(({ creds }) => creds)['api-endpoints']).not.toContain('10.9.9.9');
    await model.settle();
    cluster.expectActive();
    expect(covered()).toEqual([]);
  });
});

describe('on the machine', () => {
  const kernel = new Map([
    ['vm.swappiness', '60'],
    ['vm.max_map_count', '65530'],
  ]);

  function sysctl([verb, operand]) {
    const [key, value] = operand.split('=');
    if (!kernel.has(key)) return { exitCode: 1, stderr: `sysctl: cannot stat /proc/sys/${key}` };
    if (verb === '-n') return { stdout: `${kernel.get(key)}\n` };
    if (!/^\d+$/.test(value)) return { exitCode: 1, stderr: `sysctl: setting key "${key}": Invalid argument` };
    kernel.set(key, value);
    return {};
  }

  test('a kernel parameter is set, and set back when it leaves the option or its change fails', async () => {
    cluster.model.machine(WORKER_0).defineCommand('sysctl', sysctl);
    await expectRefused(WORKER, { sysctl: 'vm.swapiness: 1' }, /sysctl has vm.swapiness, but .* no such parameter/);

    await apply(WORKER, { sysctl: 'vm.swappiness: 1' });
    expect(kernel.get('vm.swappiness')).toBe('1');
    expect(cluster.model.machine(WORKER_0).readFile(PATHS.sysctl)).toContain('vm.swappiness = 1\n');
    await apply(WORKER, unset('sysctl'));
    expect(kernel.get('vm.swappiness')).toBe('60');

    await cluster.change(WORKER, { sysctl: '{vm.max_map_count: 9, vm.swappiness: lots}' });
    expect(cluster.model.status(WORKER_0)).toMatch(/rolled back: .*the kernel rejects vm.swappiness=lots/);
    expect(kernel.get('vm.max_map_count')).toBe('65530');
    await apply(WORKER, unset('sysctl'));
  });

  test('a registry that lacks the pause image gets no further than one unit', async () => {
    const pull = (image: string) => (image.startsWith('typo') ? 'no such host' : undefined);
    for (const unit of everyNode()) answerPulls(cluster.model.machine(unit), pull);
    await cluster.change(CONTROL_PLANE, { 'image-registry': 'typo.example' });
    expect(cluster.restartedUnits()).toHaveLength(1);
    expect(cluster.model.status(cluster.restartedUnits()[0])).toMatch(
      /rolled back: .*typo.example\/pause.*no such host/,
    );

    await apply(CONTROL_PLANE, { 'image-registry': 'mirror.example/k8s' });
    for (const unit of everyNode()) {
      const config = cluster.model.machine(unit).process('containerd').readFile('/etc/containerd/config.toml');
      expect(config).toContain('"mirror.example/k8s/pause:3.9"');
    }
  });

  test('certificates are renewed in turns before they end, though an option is refused', async () => {
    const { model } = cluster;
    const ends = () => everyNode().map((unit) => Date.parse(certificateOf(unit).validTo));
    const before = ends();
    await cluster.change(CONTROL_PLANE, { extra_sans: 'https://refused' });
    model.advance(280 * 86_400);
    await model.settle({ order: 'random' });
    expect(ends().map((end, index) => Math.round((end - before[index]) / 86_400_000))).toEqual([280, 280, 280]);
    expect(cluster.fewestReadyApiServers).toBe(1);
  });

  test('a missing CNI config blocks, unless it is to be ignored', async () => {
    cluster.model.machine(WORKER_0).remove(PATHS.cniConfigs);
    await cluster.change(WORKER, { labels: 'a=b' });
    expect(cluster.model.status(WORKER_0)).toMatch(/^blocked: no CNI config.*ignore-missing-cni/);
    await cluster.change(WORKER, { 'ignore-missing-cni': 'true' });
    expect(cluster.model.status(WORKER_0)).toMatch(/^active/);
  });
});
