// One control-plane unit and two workers, from 1.33 to 1.34 and then to other service ranges. Each test starts where the last ended.
import { expect } from '@jest/globals';
import { addressesOf, serviceAt, widenServiceRange } from './service-range.cases.js';
import { harmfulChange, workerLeaves } from './workers.cases.js';
import { BUSYBOX, Cluster, CONTROL_PLANE, NO_ADDONS, NO_SOAK, WORKER } from './support/cluster.js';
import { eventually, packed, useController } from './support/controller.js';

const LEADER = `${CONTROL_PLANE}/leader`;
const NAME = 'kubernetes.default.svc.cluster.local';

const local = useController('--kubernetes', '1.33');
const cluster = new Cluster(local);

function webServer(name: string) {
  const labels = { app: name };
  const container = {
    name,
    image: BUSYBOX,
    command: ['sh', '-c', 'echo hello >/tmp/index.html; exec httpd -f -h /tmp'],
  };
  const template = { metadata: { labels }, spec: { containers: [container], terminationGracePeriodSeconds: 1 } };
  const spec = { replicas: 2, selector: { matchLabels: labels }, template };
  return [{ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec }, serviceAt(name)];
}

const webPods = async () => (await cluster.get('pods -l app')).items.map(({ metadata }) => metadata.name);

local.test('an upgrade of the control plane tries the flags, keeps them, and leaves a snapshot of etcd', async () => {
  const channel = ['--config', 'channel=1.33/stable', ...NO_SOAK];
  const flags = ['--config', 'api-extra-args=event-ttl=2h', '--config', 'scheduler-extra-args=v=1'];
  await local.juju('deploy', packed(CONTROL_PLANE), ...channel, ...flags, ...NO_ADDONS);
  await local.juju('deploy', packed(WORKER), '-n', '2', ...channel, '--config', 'kubelet-extra-args=max-pods=77');
  await local.juju('integrate', `${CONTROL_PLANE}:kube-control`, WORKER);
  const [plane] = await cluster.settle();
  const budget = {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: 'guarded' },
    spec: { minAvailable: 1, selector: { matchLabels: { app: 'guarded' } } },
  };
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'List',
    items: [...webServer('web'), ...webServer('guarded'), budget],
  });

  await local.juju('config', WORKER, 'channel=1.34/stable');
  expect((await local.run(`${WORKER}/leader`, 'upgrade')).message).toContain('upgrade the control plane to 1.34 first');

  const before = await cluster.commandLine(plane, 'kube-apiserver');
  await local.juju('config', CONTROL_PLANE, 'channel=1.34/stable');
  expect(await local.run(LEADER, 'upgrade')).toMatchObject({ status: 'completed' });
  await local.wait();
  expect((await cluster.members(CONTROL_PLANE))[0].status).toBe('active');
  expect(JSON.parse(await cluster.kubectl('get --raw /version')).minor).toBe('34');
  expect(before).toContain('--event-ttl=2h');
  expect((await cluster.commandLine(plane, 'kube-apiserver')).slice(1)).toEqual(before.slice(1));
  const snapshot = await cluster.on(
    plane,
    'ETCDCTL_API=3 etcdctl snapshot status -w json /var/backups/charmkit/*.1.33.db',
  );
  expect(JSON.parse(snapshot).totalKey).toBeGreaterThan(100);
  expect((await cluster.on(plane, 'snap list')).match(/ 1\.34\/stable .*held/g)).toHaveLength(6);
});

local.test(
  'an upgrade of the workers drains each, and keeps Deployments available with or without a budget',
  async () => {
    const [plane, ...workers] = await cluster.members();
    await cluster.kubectl('rollout status deployment --timeout=60s');
    const before = await webPods();
    const watch = 'get deployments --watch --no-headers -o custom-columns=:.metadata.name,:.status.availableReplicas';
    await cluster.on(
      plane,
      `systemd-run -u watch -p StandardOutput=file:/root/available /snap/bin/kubectl --kubeconfig /root/.kube/config ${watch}`,
    );

    expect(await local.run(`${WORKER}/leader`, 'upgrade')).toMatchObject({ status: 'completed' });
    await cluster.settle();

    const seen = await cluster.on(
      plane,
      'systemctl is-active -q watch && systemctl stop watch && tr -s " " </root/available | sort -u',
    );
    expect(seen.split('\n')).toEqual(['guarded 1', 'guarded 2', 'web 1', 'web 2']);
    expect((await webPods()).filter((name) => before.includes(name))).toEqual([]);
    const nodes = (await cluster.get('nodes')).items.map(({ spec, status }) => [
      status.nodeInfo.kubeletVersion.slice(0, 5),
      spec.unschedulable ?? false,
    ]);
    expect(nodes).toEqual(Array(3).fill(['v1.34', false]));
    for (const worker of workers) expect(await cluster.commandLine(worker, 'kubelet')).toContain('--max-pods=77');
  },
);

harmfulChange(local);
widenServiceRange(local);

local.test('a range is added with no restart', async () => {
  const restarted = await cluster.watchRestarts(['kube-apiserver', 'kubelet']);
  await local.juju('config', CONTROL_PLANE, 'service-cidr=10.152.182.0/23,10.100.0.0/24');
  await cluster.settle();
  await cluster.apply(serviceAt('extra', '10.100.0.50'));
  expect(await restarted()).toEqual([]);
});

local.test('a move gives Services and DNS new addresses, and a pod from before it keeps working', async () => {
  await cluster.runPod('elder', 'echo up');
  const nodePort = {
    ...serviceAt('outside'),
    spec: { type: 'NodePort', clusterIP: '10.152.183.77', ports: [{ port: 80, nodePort: 30080 }] },
  };
  await cluster.apply(nodePort);
  const { uid } = (await cluster.get('service outside')).metadata;
  await local.juju('config', CONTROL_PLANE, 'service-cidr=10.96.0.0/24,10.100.0.0/24');
  await local.wait();
  expect((await cluster.members(CONTROL_PLANE))[0].message).toContain('changes the address of 6 Service');

  expect(await local.run(LEADER, 'migrate-service-cidr', 'confirm=true')).toMatchObject({ status: 'completed' });
  await cluster.settle();

  const moved = expect.stringMatching(/^10\.(96|100)\.0\.\d+$/);
  expect(await addressesOf(cluster)).toEqual({
    ...{ kubernetes: '10.96.0.1', 'kube-dns': '10.96.0.10', extra: '10.100.0.50' },
    ...{ web: moved, guarded: moved, newcomer: moved, outside: moved },
  });
  expect(await cluster.get('service outside')).toMatchObject({
    metadata: { uid },
    spec: { ports: [{ nodePort: 30080 }] },
  });
  expect((await cluster.get('servicecidr kubernetes')).spec.cidrs).toEqual(['10.96.0.0/24']);
  for (const address of ['10.152.183.1', '10.96.0.1']) {
    // After its only API server has restarted twice, kube-proxy backs off for up to a minute before it watches again.
    const ask = () => cluster.kubectl(`--server=https://${address} get --raw /readyz`);
    expect(await eventually(`the API at ${address}`, ask)).toBe('ok');
  }
  const visit = 'timeout 3 wget -qO- http://web.default.svc.cluster.local';
  const script = `grep nameserver /etc/resolv.conf && nslookup ${NAME} | grep -c 10.96.0.1$ && ${visit}`;
  await cluster.runPod('junior', 'echo up');
  for (const [pod, resolver] of [
    ['elder', '10.152.183.10'],
    ['junior', '10.96.0.10'],
  ]) {
    const said = await eventually(`${pod} to reach web`, () => cluster.kubectl(`exec ${pod} -- sh -c '${script}'`));
    expect(said).toBe(`nameserver ${resolver}\n1\nhello`);
  }
});

workerLeaves(local);
