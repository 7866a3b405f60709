import { beforeEach, describe, expect, test } from '@jest/globals';
import { CONTROL_PLANE, daemon, WORKER, type Cluster } from '../cluster/support.js';
import { answerPulls, containerdConfig, firstRelease, PLANE_0, refresh, smallCluster, WORKER_0 } from './support.js';

const proxy = { http: '', https: 'http://squid:hunter2$x@proxy.example:3128', noProxy: '10.0.0.0/8, localhost' };

/** Of the running kubelet and the running containerd. */
function drivers(cluster: Cluster, unit: string): string[] {
  const file = cluster.model.machine(unit).process(daemon('kubelet')).readFile('/root/cdk/kubelet/config.yaml');
  const kubelet = cluster.flags(unit, 'kubelet')['cgroup-driver'] ?? JSON.parse(file).cgroupDriver ?? 'cgroupfs';
  return [kubelet, containerdConfig(cluster, unit).includes('SystemdCgroup = true') ? 'systemd' : 'cgroupfs'];
}

const proxyOf = ({ model }: Cluster, unit: string) =>
  model.machine(unit).process('containerd').readFile('/etc/containerd/proxy.env');

describe('the containerd of a new cluster', () => {
  let cluster: Cluster;
  beforeEach(async () => {
    cluster = await smallCluster({
      worker: { 'kubelet-extra-args': 'cgroup-driver=cgroupfs' },
      proxy,
    });
  });

  test('has the systemd cgroup driver, or the one that its kubelet was given', () => {
    cluster.expectActive();
    expect(drivers(cluster, PLANE_0)).toEqual(['systemd', 'systemd']);
    expect(drivers(cluster, WORKER_0)).toEqual(['cgroupfs', 'cgroupfs']);
  });

  test("is held against Ubuntu's unattended upgrades, as etcd is", () => {
    const held = (unit: string) => cluster.model.machine(unit).listDirectory('/var/lib/dpkg/held');
    expect([held(PLANE_0), held(WORKER_0)]).toEqual([['containerd', 'etcd-server'], ['containerd']]);
  });

  test.each(['{cgroupDriver: cgroupfs}', '{cgroupDriver: null}'])('keeps its driver through %s', async (config) => {
    await cluster.change(CONTROL_PLANE, { 'kubelet-extra-config': config });
    expect(cluster.model.status(PLANE_0)).toMatch(/^blocked: kubelet-extra-config .*from systemd to cgroupfs/);
    expect(cluster.restarts).toEqual([]);
    await cluster.change(CONTROL_PLANE, { 'kubelet-extra-config': null });
  });

  test("has the model's proxy, whose password only root can read", async () => {
    for (const unit of cluster.nodes()) {
      expect(proxyOf(cluster, unit)).toBe(
        'HTTP_PROXY=""\nHTTPS_PROXY="http://squid:hunter2\\$x@proxy.example:3128"\nNO_PROXY="127.0.0.1,localhost,10.0.0.0/8"\n',
      );
      expect(cluster.model.machine(unit).fileMode('/etc/containerd/proxy.env')).toBe(0o600);
    }
    const { results } = await cluster.model.run(WORKER_0, 'preview', { set: 'runtime-proxy=none' });
    expect(JSON.stringify(results)).toMatch(/^(?!.*hunter2).*proxy\.env/);
    await cluster.change(WORKER, { 'runtime-proxy': 'none' });
    expect(cluster.restarts).toEqual([{ unit: WORKER_0, service: 'containerd' }]);
    expect(proxyOf(cluster, WORKER_0)).toBeUndefined();
  });

  test('takes a login from a secret, and keeps it while the secret is unusable or wrong', async () => {
    const { model } = cluster;
    const login = { endpoint: 'https://GHCR.io/', username: '\ufeffrobot ', password: 'first"word\r\n' };
    const section = '.registry.configs."ghcr.io".auth]\n  username = "robot"\n  password = "first\\"word"\n';
    answerPulls(model.machine(WORKER_0), () =>
      containerdConfig(cluster, WORKER_0).includes('wrong-word') ? '401 Unauthorized' : undefined,
    );
    const uri = model.addSecret('registry', login);
    await cluster.change(WORKER, { 'registry-credentials': uri });
    expect(model.status(WORKER_0)).toContain(`not granted; run: juju grant-secret ${uri} ${WORKER}`);

    const update = async (content?: Record<string, string>) => {
      if (content) model.updateSecret(uri, content);
      model.updateStatus();
      await model.settle();
      return model.status(WORKER_0);
    };
    model.grantSecret(uri, WORKER);
    expect(await update()).toMatch(/^active/);
    expect(containerdConfig(cluster, WORKER_0)).toContain(section);
    expect(model.machine(WORKER_0).fileMode('/etc/containerd/config.toml')).toBe(0o600);

    expect(await update({ password: 'only-this' })).toMatch(/^blocked: registry-credentials .*lacks endpoint/);
    expect(containerdConfig(cluster, WORKER_0)).toContain(section);
    expect(await update({ ...login, password: 'wrong-word' })).toMatch(/^blocked: .*rolled back.*401 Unauthorized/);
    expect(containerdConfig(cluster, WORKER_0)).toContain(section);
    expect(await update({ ...login, password: 'second-word' })).toMatch(/^active/);
    expect(containerdConfig(cluster, WORKER_0)).toContain('"second-word"');

    await cluster.change(WORKER, { 'registry-credentials': null });
    const kept = JSON.stringify([[...model.machine(WORKER_0).files], model.log()]);
    expect(kept).not.toMatch(/wrong-word|second-word/);
  });
});

test('a cluster of the first release keeps cgroupfs and no proxy, and says what it could have', async () => {
  const cluster = await smallCluster({ charm: firstRelease, proxy });
  await refresh(cluster, proxy);
  expect(cluster.restarts).toEqual([]);
  for (const unit of cluster.nodes()) {
    expect(drivers(cluster, unit)).toEqual(['cgroupfs', 'cgroupfs']);
    expect(cluster.model.status(unit)).toMatch(/^active: .*set runtime-proxy to juju or none/);
  }
  await cluster.change(WORKER, { 'runtime-proxy': 'juju' });
  expect(proxyOf(cluster, WORKER_0)).toContain('proxy.example:3128');
  expect(cluster.model.status(WORKER_0)).not.toContain('proxy');
});

test('a first deployment that cannot pull names the image, and comes up once the registry is right', async () => {
  const pull = (image: string) => (image.startsWith('typo') ? 'no such host' : undefined);
  const cluster = await smallCluster({
    plane: { 'image-registry': 'typo.example' },
    model: { onMachine: (machine) => answerPulls(machine, pull) },
  });
  for (const unit of cluster.nodes()) {
    expect(cluster.model.status(unit)).toMatch(/^blocked: typo.example\/pause:3.9 cannot be pulled .*no such host/);
  }
  await cluster.change(CONTROL_PLANE, { 'image-registry': null });
  cluster.expectActive();
});

test.each([
  ['kubelet-extra-config', '{cgroupDriver: systemd}', 'the containerd charm uses cgroupfs'],
  ['runtime-proxy', 'juju', 'the container runtime comes from another charm'],
])('with a related runtime, %s=%s is refused', async (option, value, rule) => {
  const cluster = await smallCluster({ plane: { 'runtime-provider': 'related', [option]: value } });
  expect(cluster.model.status(PLANE_0)).toMatch(new RegExp(`^blocked: ${option} .*${rule}`));
});
