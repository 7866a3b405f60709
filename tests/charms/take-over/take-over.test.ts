import { expect, test } from '@jest/globals';
import { cloudConfigPath, PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { createSubnet } from '../../../lib/local/azure/index.js';
import { kubeconfigIn } from '../../../charms/shared/migration/effective.js';
import { CONTROL_PLANE, INTEGRATOR, VNET, WORKER } from '../cluster/support.js';
import { DNS_ADDRESS, WEBHOOK } from './python-formats.js';
import { PythonCluster } from './support.js';
import { step } from '../../support/steps.js';

const [FIRST, SECOND, NODE] = [`${CONTROL_PLANE}/0`, `${CONTROL_PLANE}/1`, `${WORKER}/0`];
const HELD = expect.stringMatching(/^blocked: runs as the Python charm left it.* adopt dry-run=true/);
const ACTIVE = expect.stringMatching(/^active/);
const WEBHOOK_FILES = [`/etc/systemd/system/${WEBHOOK}.service`, '/root/cdk/auth-webhook/config.json'];

test('a Python cluster on Azure, control plane first', async () => {
  const oldTokens = () =>
    Object.values(before).flatMap((files) => Object.values(files).flatMap((text) => kubeconfigIn(text).token ?? []));
  const coreDns = () => cluster.kubernetes.store.get('deployments', 'coredns', 'kube-system');

  const cluster = await PythonCluster.running({ planes: 2, workers: 2, azure: true });
  const machine = cluster.model.machine(SECOND);
  const path = cloudConfigPath('kube-controller-manager');
  machine.writeFile(path, machine.readFile(path).replace('juju-internal-subnet', 'by-hand'), 0o644);
  const before = Object.fromEntries(cluster.nodes().map((unit) => [unit, cluster.filesOn(unit)]));
  const clusterName = cluster.flags(FIRST, 'kube-controller-manager')['cluster-name'];

  await step('a refresh replaces the token webhook, backs the rest up, and changes nothing else', async () => {
    expect(cluster.statuses()).toEqual(Array(4).fill('active: Ready'));
    const args = await cluster.model.machine(FIRST).snapOption('kube-apiserver', 'args');
    await cluster.refresh(CONTROL_PLANE);

    expect(cluster.statuses(CONTROL_PLANE)).toEqual([HELD, HELD]);
    expect(cluster.restarts.map(({ service }) => service)).toEqual([WEBHOOK, WEBHOOK]);
    const changed = Object.entries(cluster.filesOn(FIRST)).filter(([path, text]) => before[FIRST][path] !== text);
    expect(changed.map(([path]) => path).sort()).toEqual(WEBHOOK_FILES);
    expect(JSON.parse(cluster.filesOn(FIRST)[WEBHOOK_FILES[1]]).listen.host).toBe(cluster.model.machine(FIRST).address);

    const backUp = (path) =>
      cluster.model.machine(FIRST).readFile(`/var/lib/charmkit/${CONTROL_PLANE}-0/inherited/${path}`);
    const managed = Object.keys(before[FIRST]).filter((path) => !path.includes('/cni/'));
    expect(managed.filter((path) => backUp(`files${path}`) !== before[FIRST][path])).toEqual([]);
    expect(backUp('snap-option/kube-apiserver/args')).toBe(args);
  });

  await step('a dry run shows what differs in effect, a hand edit included, and no secret', async () => {
    cluster.mark();
    const { results, message } = await cluster.model.run(SECOND, 'adopt', { 'dry-run': true });
    await cluster.settle();

    expect(message).toBeFalsy();
    expect(results.differences).toMatch(/-\s+"subnetName": "by-hand",\n\+\s+"subnetName": "juju-internal-subnet"/);
    expect(results.differences).toMatch(/^---v=4$/m);
    expect(results.differences).not.toMatch(/--etcd-servers|kubelet\/config\.yaml|kubeproxyconfig/);
    expect(results.restarts).not.toMatch(/kubelet|kube-proxy/);
    expect(results['unmanaged-addons']).toBe('dashboard');
    const password = cluster.cloudConfig(FIRST).written.aadClientSecret;
    for (const secret of [password, ...oldTokens()]) expect(JSON.stringify(results)).not.toContain(secret);
    expect([cluster.restarts, cluster.statuses(CONTROL_PLANE)]).toEqual([[], [HELD, HELD]]);
  });

  await step('until then the actions for users work, and an upgrade is refused', async () => {
    const run = (action, params?) => cluster.model.run(SECOND, action, params);
    expect((await run('user-list')).results.users).toContain('admin, system:kube-controller-manager');
    expect((await run('get-kubeconfig')).results.kubeconfig).toContain(
      kubeconfigIn(before[FIRST][PATHS.adminKubeconfig]).token,
    );
    expect((await run('upgrade')).message).toContain('finish the take-over first');
    expect((await run('adopt')).message).toContain('only the leader can approve');
    for (const action of ['show-config', 'rollout-status', 'preview'])
      expect((await run(action)).status).toBe('completed');
  });

  await step('adopting goes in turns, restarts only what differs, and keeps the identity', async () => {
    const dns = coreDns();
    const metadata = { name: 'v1beta1.metrics.k8s.io', labels: { 'cdk-addons': 'true' } };
    const metricsApi = cluster.kubernetes.store.put({
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata,
    });
    await cluster.adopt(CONTROL_PLANE);

    expect(cluster.statuses(CONTROL_PLANE)).toEqual(
      Array(2).fill(expect.stringMatching(/^active: .*rocks.* is being retired.*; not managed: dashboard/)),
    );
    expect(cluster.statuses(CONTROL_PLANE)[0]).toContain('metrics-server is left to its owner');
    expect(cluster.kubernetes.store.list('apiservices')).toEqual([metricsApi]);
    expect(cluster.fewestReadyApiServers).toBe(1);
    for (const unit of [FIRST, SECOND]) {
      const programs = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'charmkit-reloader'];
      expect(cluster.restartsOn(unit)).toEqual(programs);
      for (const path of [PATHS.ca, PATHS.serviceAccountKey, PATHS.adminKubeconfig, PATHS.kubeletConfig]) {
        expect(cluster.filesOn(unit)[path]).toBe(before[unit][path]);
      }
      expect(cluster.flags(unit, 'kube-controller-manager')['cluster-name']).toBe(clusterName);
      expect(cluster.model.machine(unit).fileMode(cloudConfigPath('kubelet'))).toBe(0o600);
      expect(cluster.model.machine(unit).running()).not.toContain('etcd');
    }
    expect(cluster.cloudConfig(SECOND).running.subnetName).toBe('juju-internal-subnet');
    expect(coreDns()).toEqual(dns);
  });

  await step('the workers follow, and every old token still works', async () => {
    await cluster.refresh(WORKER);
    expect(cluster.statuses(WORKER)).toEqual([HELD, HELD]);
    cluster.mark();
    await cluster.adopt(WORKER);

    expect(cluster.statuses()).toEqual(Array(4).fill(ACTIVE));
    expect(cluster.restartedUnits()).toEqual(cluster.nodes(WORKER));
    expect(cluster.model.unit(NODE).ports.map(String).join()).toMatch(/443.*80|80.*443/);
    expect(cluster.seenBy(NODE, 'kubelet', PATHS.kubeletConfig)).toContain(DNS_ADDRESS);
    for (const token of oldTokens()) expect(await cluster.statusFor(token, NODE)).toBe(200);
    expect(cluster.model.status(`${INTEGRATOR}/0`)).toContain('applied on 4/4 units');
  });

  await step('a second adopt, a reboot and a refresh to the same charm change nothing', async () => {
    cluster.mark();
    for (const application of [CONTROL_PLANE, WORKER]) {
      expect((await cluster.adopt(application)).result).toContain('already adopted');
      await cluster.refresh(application);
    }
    cluster.model.reboot(FIRST);
    await cluster.settle();
    await cluster.model.checkIdempotent();
    expect([cluster.restarts, cluster.statuses()]).toEqual([[], Array(4).fill(ACTIVE)]);
  });

  await step('new units join with the old identity, and a subnet change reaches all', async () => {
    for (const application of [CONTROL_PLANE, WORKER]) cluster.model.addUnit(application);
    await cluster.settle();
    createSubnet(cluster.azure, `${VNET}/apps`, '10.20.0.0/24');
    await cluster.change(INTEGRATOR, { subnetName: 'apps' });

    expect(cluster.statuses()).toEqual(Array(6).fill(ACTIVE));
    cluster.expectEverywhere({ subnetName: 'apps' });
    const added = `${CONTROL_PLANE}/2`;
    expect(cluster.filesOn(added)[PATHS.serviceAccountKey]).toBe(before[FIRST][PATHS.serviceAccountKey]);
    expect(cluster.flags(added, 'kube-controller-manager')['cluster-name']).toBe(clusterName);
  });

  await step("an add-on's option cannot change, and DNS becomes ours when its own does", async () => {
    await cluster.change(WORKER, { 'nginx-image': 'example/nginx' });
    expect(cluster.model.status(NODE)).toMatch(/^blocked: option nginx-image would have no effect.*set it back/);
    await cluster.change(WORKER, { 'nginx-image': null });
    await cluster.change(CONTROL_PLANE, { 'dns-provider': 'kube-dns' });

    expect(cluster.statuses()).toEqual(Array(6).fill(ACTIVE));
    const { spec } = cluster.kubernetes.store.get('services', 'kube-dns', 'kube-system');
    expect(spec).toMatchObject({ clusterIP: DNS_ADDRESS, selector: { 'app.kubernetes.io/name': 'kube-dns' } });
    expect(coreDns()).toBeUndefined();
  });
});

test('workers can go first, and take turns among themselves', async () => {
  const cluster = await PythonCluster.running({ workers: 2 });
  await cluster.refresh(WORKER);
  expect([cluster.statuses(WORKER), cluster.restarts]).toEqual([[HELD, HELD], []]);
  await cluster.adopt(WORKER);
  expect(cluster.statuses()).toEqual(Array(3).fill(ACTIVE));
  expect(cluster.restarts.map(({ unit }) => unit.at(-1)).join('')).toMatch(/^(000111|111000)$/);

  await cluster.refresh(CONTROL_PLANE);
  expect(cluster.statuses()).toEqual([HELD, ACTIVE, ACTIVE]);
  await cluster.adopt(CONTROL_PLANE);
  expect(cluster.statuses()).toEqual(Array(3).fill(ACTIVE));
});

test('a reactive control plane', async () => {
  const cluster = await PythonCluster.running({ reactive: true });

  await step('has its name in the leader settings, and waits for a file that is missing', async () => {
    const python = cluster.python.get(CONTROL_PLANE);
    python.exec((juju) => juju.call('leader-set', ['cluster_tag=kubernetes-reactive']));
    await cluster.refresh(CONTROL_PLANE, { channel: '1.29/stable' });
    expect((await cluster.model.run(FIRST, 'adopt')).message).toMatch(
      /the cluster name would change .* to kubernetes-reactive/,
    );

    const machine = cluster.model.machine(NODE);
    const ca = machine.readFile(PATHS.ca);
    machine.remove(PATHS.ca);
    await cluster.refresh(WORKER);
    expect(cluster.model.status(NODE)).toContain(`blocked: ${PATHS.ca} is missing`);
    machine.writeFile(PATHS.ca, ca, 0o644);
    await cluster.model.advance(61);
    await cluster.settle();
    expect(cluster.statuses()).toEqual([HELD, HELD]);
  });

  await step('needs a new approval after a way back and a second refresh', async () => {
    const name = cluster.flags(FIRST, 'kube-controller-manager')['cluster-name'];
    await cluster.change(CONTROL_PLANE, { 'controller-manager-extra-args': `cluster-name=${name}` });
    await cluster.adopt(CONTROL_PLANE);
    for (const path of ['/var/lib/charmkit', '/var/lib/charmkit-kubernetes']) cluster.model.machine(FIRST).remove(path);
    await cluster.refresh(CONTROL_PLANE);
    expect(cluster.statuses(CONTROL_PLANE)).toEqual([HELD]);
    await cluster.adopt(CONTROL_PLANE);
    expect(cluster.statuses(CONTROL_PLANE)).toEqual([ACTIVE]);
  });
});

test('what stands in the way', async () => {
  const ENCRYPTION = '/var/snap/kube-apiserver/common/encryption/encryption_config.yaml';
  const refusal = async () => (await cluster.model.run(FIRST, 'adopt')).message;

  const prepare = (each: PythonCluster) => {
    for (const unit of [FIRST, SECOND])
      each.model.machine(unit).writeFile(ENCRYPTION, 'kind: EncryptionConfiguration', 0o600);
  };
  const cluster = await PythonCluster.running({ planes: 2, prepare });
  const before = cluster.filesOn(FIRST);
  cluster.model.deployStandIn('vault', { provides: { secrets: 'vault-kv' } });
  cluster.model.relate(CONTROL_PLANE, 'vault');
  cluster.model.config(CONTROL_PLANE, { 'ha-cluster-vip': '10.0.0.9', 'allow-privileged': 'maybe' });
  await cluster.settle();

  await step('is named before anything changes, and the webhook is replaced all the same', async () => {
    const { store } = cluster.kubernetes;
    const admin = store.list('secrets', 'kube-system').find(({ metadata }) => metadata.name.startsWith('auth-admin'));
    store.delete('secrets', admin.metadata.name, 'kube-system');
    await cluster.refresh(CONTROL_PLANE, { 'authn-webhook-endpoint': ' https://auth.test/review\n' });
    expect(JSON.parse(cluster.filesOn(FIRST)[WEBHOOK_FILES[1]]).forwardTo).toBe('https://auth.test/review');

    expect(cluster.model.status(FIRST)).toMatch(/^blocked: allow-privileged/);
    expect(cluster.restarts.map(({ service }) => service)).toEqual([WEBHOOK, WEBHOOK]);
    const warning = 'if the cluster runs on it, go back to the Python charm and move off it there; only otherwise';
    expect((await refusal()).split('\n')).toEqual([
      'cannot adopt:',
      `endpoint vault-kv is not implemented; ${warning} run: juju remove-relation ${CONTROL_PLANE}:vault-kv vault`,
      `option ha-cluster-vip is not implemented; ${warning} run: juju config ${CONTROL_PLANE} --reset ha-cluster-vip`,
      `channel is 1.34/stable, but this machine runs 1.29; run: juju config ${CONTROL_PLANE} channel=1.29/stable`,
    ]);

    cluster.model.removeRelation(CONTROL_PLANE, 'vault');
    await cluster.change(CONTROL_PLANE, { 'ha-cluster-vip': null, channel: '1.29/stable', 'allow-privileged': null });
    expect(cluster.statuses(CONTROL_PLANE)).toEqual([HELD, HELD]);
  });

  await step("so is an unhealthy unit, and an option that would change the cluster's identity", async () => {
    const machine = cluster.model.machine(FIRST);
    machine.killService('snap.kube-scheduler.daemon');
    expect(await refusal()).toContain('this unit is not healthy (kube-scheduler not running)');
    await machine.restartService('snap.kube-scheduler.daemon');

    const args = await machine.snapOption('kubelet', 'args');
    machine.writeFile('/var/snap/kubelet/current/args', `${args}\n--max-pods "50"\n`, 0o644);
    expect(await refusal()).toContain('snap unset kubelet max-pods');
    machine.remove('/var/snap/kubelet/current/args');

    await cluster.change(CONTROL_PLANE, { dns_domain: 'other.local' });
    expect(await refusal()).toContain('the DNS domain would change from cluster.local to other.local');
    await cluster.change(CONTROL_PLANE, { dns_domain: null });
    expect(cluster.restarts).toEqual([]);
  });

  await step('an adoption that fails goes back to the very files, and reaches no other unit', async () => {
    const args = await cluster.model.machine(FIRST).snapOption('kube-apiserver', 'args');
    await cluster.change(CONTROL_PLANE, { 'api-extra-args': 'tracing-config-file=/missing' });
    await cluster.adopt(CONTROL_PLANE);

    expect(cluster.restartedUnits()).toEqual([FIRST]);
    expect(cluster.model.status(FIRST)).toMatch(/^blocked: rolled back: .*\/missing/);
    expect(cluster.filesOn(FIRST)).toEqual({
      ...before,
      ...Object.fromEntries(WEBHOOK_FILES.map((path) => [path, expect.any(String)])),
    });
    expect(
      cluster.model.machine(FIRST).process('snap.kube-apiserver.daemon').snapOption('kube-apiserver', 'args'),
    ).toBe(args);
    cluster.model.reboot(FIRST);
    await cluster.settle();
  });

  await step("a unit whose service account key is not the leader's keeps it", async () => {
    const machine = cluster.model.machine(SECOND);
    const key = machine.readFile(PATHS.serviceAccountKey);
    machine.writeFile(PATHS.serviceAccountKey, machine.readFile(PATHS.serverKey), 0o600);
    await cluster.change(CONTROL_PLANE, { 'api-extra-args': 'v=2' });
    expect(cluster.model.status(SECOND)).toMatch(/^blocked: the service account key would change/);
    expect(cluster.restartsOn(SECOND)).toEqual([]);
    machine.writeFile(PATHS.serviceAccountKey, key, 0o600);
    await cluster.model.advance(61);
    await cluster.settle();
  });

  await step(
    "once all is put right it goes through, with the encryption config and the administrator's token",
    async () => {
      cluster.model.addUnit(CONTROL_PLANE);
      await cluster.settle();
      expect(cluster.statuses(CONTROL_PLANE)).toEqual(Array(3).fill(ACTIVE));
      for (const unit of cluster.nodes(CONTROL_PLANE)) {
        expect(cluster.flags(unit, 'kube-apiserver')['encryption-provider-config']).toBe(ENCRYPTION);
        expect(cluster.seenBy(unit, 'kube-apiserver', ENCRYPTION)).toBe(before[ENCRYPTION]);
      }
      expect(await cluster.statusFor(kubeconfigIn(before[PATHS.adminKubeconfig]).token, NODE)).toBe(200);
      const added = cluster.nodes(CONTROL_PLANE).at(-1);
      expect(JSON.parse(cluster.filesOn(added)[WEBHOOK_FILES[1]]).forwardTo).toBe('https://auth.test/review');
    },
  );
});

test('an upgrade is refused until the last unit is adopted, which a newer version would prevent for good', async () => {
  const cluster = await PythonCluster.running({ planes: 2 });
  const { model } = cluster;
  await cluster.refresh(CONTROL_PLANE);
  await model.run(FIRST, 'adopt');
  const isAdopted = async () => !(await model.run(FIRST, 'upgrade')).message?.includes('finish the take-over first');
  while (!(await isAdopted())) expect(await model.step()).toBeDefined();
  expect((await model.run(FIRST, 'upgrade')).message).toContain('the take-over has not reached every unit');
  await cluster.settle();
  expect((await model.run(FIRST, 'upgrade')).results.result).toContain('nothing to do');
});
