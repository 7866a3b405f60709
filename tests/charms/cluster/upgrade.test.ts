import { expect, test } from '@jest/globals';
import { fetchTrials } from '../../../charms/shared/kubernetes/upgrade/trial.js';
import { pass } from './membership.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from './support.js';
import { step } from '../../support/steps.js';

let cluster: Cluster;

const store = () => cluster.kubernetes.store;
const upgrade = (application: string, params = {}) => cluster.model.run(`${application}/leader`, 'upgrade', params);
const statuses = (application: string) => cluster.nodes(application).map((unit) => cluster.model.status(unit));
const nodeOf = (unit: string) => store().get('nodes', cluster.model.machine(unit).hostname());
const podNames = () =>
  store()
    .list('pods')
    .map(({ metadata }) => metadata.name);
const filesOf = (unit: string, part: string) =>
  [...cluster.model.machine(unit).files].filter(([path]) => path.includes(part));
/** Of every snap, so a unit that is half upgraded shows. */
const versions = (application: string) =>
  cluster.nodes(application).map((unit) => {
    const snaps = [...cluster.model.machine(unit).snaps.values()];
    return [...new Set(snaps.map(({ version }) => version))].join();
  });

function addPod(name: string, unit: string, owner?: string) {
  const ownerReferences = owner && [{ kind: owner, uid: name.split('-')[0], controller: true }];
  store().put({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: 'default', labels: { app: name.split('-')[0] }, ownerReferences },
    spec: { nodeName: cluster.model.machine(unit).hostname() },
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
  });
}

async function expectRefused(application: string, message: RegExp) {
  const task = await upgrade(application);
  expect([task.status, task.message]).toEqual(['failed', expect.stringMatching(message)]);
  cluster.mark();
  await cluster.model.settle();
  expect(cluster.restarts).toEqual([]);
}

test('an upgrade from 1.33 to 1.34, and then to its patch releases', async () => {
  const [first, second] = [`${WORKER}/0`, `${WORKER}/1`];
  cluster = await Cluster.deployed({ channel: '1.33/stable' });

  await step('a new channel waits for the action, while other settings apply', async () => {
    await cluster.change(CONTROL_PLANE, { channel: '1.34', 'kubelet-extra-args': 'register-schedulable=true v=3' });
    expect(statuses(CONTROL_PLANE)).toEqual(
      Array(3).fill(expect.stringMatching(/^blocked: channel is 1.34\/stable.*runs 1.33.*leader upgrade$/)),
    );
    expect(versions(CONTROL_PLANE)).toEqual(Array(3).fill('1.33.0'));
    for (const unit of cluster.nodes(CONTROL_PLANE)) expect(cluster.flags(unit, 'kubelet').v).toBe('3');
  });

  await step('a flag that the new release rejects stops the action', () =>
    expectRefused(CONTROL_PLANE, /kubelet-extra-args has --register-schedulable, but kubelet 1\.34\.0 rejects it/),
  );

  await step('workers do not go first, and a control plane skips no version', async () => {
    await cluster.change(WORKER, { channel: '1.34/stable' });
    await expectRefused(WORKER, /runs 1\.33\.0.*upgrade the control plane to 1\.34 first/);
    await cluster.change(CONTROL_PLANE, { channel: '1.35/stable', 'kubelet-extra-args': 'v=3' });
    expect(statuses(CONTROL_PLANE)[0]).toMatch(/cannot skip a minor version; set channel to 1\.34 first/);
    await expectRefused(CONTROL_PLANE, /cannot skip/);
  });

  await step('a channel that the store lacks, a dry run and a unit that is not the leader change nothing', async () => {
    cluster.releases.set('1.34/edge', null);
    await cluster.change(CONTROL_PLANE, { channel: '1.34/edge' });
    await expectRefused(CONTROL_PLANE, /cannot fetch kube-apiserver from 1.34\/edge/);
    await cluster.change(CONTROL_PLANE, { channel: '1.34/stable' });
    const follower = cluster.model.units(CONTROL_PLANE).find(({ leader }) => !leader);
    expect((await cluster.model.run(follower.name, 'upgrade')).message).toContain(`${CONTROL_PLANE}/leader upgrade`);
    expect((await upgrade(CONTROL_PLANE, { 'dry-run': true })).results).toMatchObject({ from: '1.33.0', to: '1.34.0' });
    await cluster.model.settle();
    expect(cluster.restarts).toEqual([]);
  });

  await step(
    'a release that does not start is rolled back on one unit, and a revert withdraws the approval',
    async () => {
      const machines = cluster.nodes(CONTROL_PLANE).map((unit) => cluster.model.machine(unit));
      let broken = true;
      cluster.model.serve(
        (url) =>
          broken &&
          url.includes(':10259/') &&
          machines.some(({ snaps }) => snaps.get('kube-scheduler').version > '1.34'),
        () => ({ status: 500, headers: {}, body: '' }),
      );
      await upgrade(CONTROL_PLANE);
      await cluster.model.settle();
      broken = false;
      expect(cluster.restartedUnits()).toHaveLength(1);
      expect(cluster.model.status(cluster.restartedUnits()[0])).toMatch(/rolled back: .*kube-scheduler/);
      expect(versions(CONTROL_PLANE)).toEqual(Array(3).fill('1.33.0'));

      await cluster.change(CONTROL_PLANE, { channel: '1.33/stable' });
      await cluster.change(CONTROL_PLANE, { channel: '1.34/stable' });
      expect(cluster.restarts).toEqual([]);
    },
  );

  await step(
    'the control plane goes one unit at a time, each after a snapshot, through kills and a new leader',
    async () => {
      const { model } = cluster;
      const flags = cluster.flags(`${CONTROL_PLANE}/0`, 'kube-apiserver');
      expect((await upgrade(CONTROL_PLANE)).status).toBe('completed');
      for (const point of [40, 90, 150, 260, 400]) model.faults.kill(point);
      await model.settle({ until: () => versions(CONTROL_PLANE).includes('1.34.0') });
      model.setLeader(model.units(CONTROL_PLANE).find(({ leader }) => !leader).name);
      await model.settle({ order: 'random' });

      expect(model.faults.pending).toBe(0);
      expect(versions(CONTROL_PLANE)).toEqual(Array(3).fill('1.34.0'));
      expect(cluster.fewestReadyApiServers).toBe(2);
      expect(cluster.flags(`${CONTROL_PLANE}/0`, 'kube-apiserver')).toEqual(flags);
      for (const unit of cluster.nodes(CONTROL_PLANE)) {
        expect([model.status(unit), cluster.flags(unit, 'kubelet').v]).toEqual([expect.stringMatching(/^active/), '3']);
        expect(filesOf(unit, '/var/backups/').at(-1)[1]).toEqual({
          content: expect.stringContaining('minor\\":33'),
          mode: 0o600,
        });
        expect(filesOf(unit, '/trial/')).toEqual([]);
      }
      expect((await upgrade(CONTROL_PLANE)).results.result).toBe('nothing to do: every unit runs 1.34.0');
    },
  );

  await step('a disruption budget holds a drain, which gives up and opens the Node again', async () => {
    for (const unit of [first, second]) addPod(`db-${unit.at(-1)}`, unit, 'StatefulSet');
    const metadata = { name: 'db', namespace: 'default' };
    const spec = { selector: { matchLabels: { app: 'db' } } };
    store().put({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec });
    cluster.mark();
    await upgrade(WORKER);
    await cluster.model.settle({ until: () => statuses(WORKER).join().includes('disruption budget') });
    expect([first, second].filter((unit) => nodeOf(unit).spec.unschedulable)).toHaveLength(1);

    cluster.model.advance(8 * 60);
    await cluster.model.settle();
    expect(statuses(WORKER).join()).toMatch(/gave up after 8 minutes, since pod default\/db-\d stays.*rollout-retry/);
    expect([first, second].filter((unit) => nodeOf(unit).spec.unschedulable)).toEqual([]);
    expect([cluster.restarts, podNames()]).toEqual([[], ['db-0', 'db-1']]);
  });

  await step(
    "a drain leaves a workload's last pod until another serves, and pods that nothing would replace",
    async () => {
      const { model } = cluster;
      const failed = [first, second].find((unit) => model.status(unit).includes('gave up'));
      const other = failed === first ? second : first;
      for (const name of ['web-a', 'web-b']) addPod(name, failed, 'ReplicaSet');
      addPod('agent', failed, 'DaemonSet');
      addPod('bare', failed);
      const spec = { clusterIP: '10.152.183.99', selector: { app: 'web' } };
      store().put({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web', namespace: 'default' }, spec });
      store().delete('poddisruptionbudgets', 'db', 'default');

      await model.run(`${WORKER}/leader`, 'rollout-retry');
      await model.settle({ until: () => model.status(failed).includes('web-b stays until a replacement is ready') });
      expect([podNames().includes('web-a'), cluster.restarts]).toEqual([false, []]);
      addPod('web-c', other, 'ReplicaSet');
      store().put({ ...nodeOf(other), spec: { ...nodeOf(other).spec, unschedulable: true } });
      await model.settle();

      cluster.expectActive();
      expect([versions(WORKER), podNames()]).toEqual([
        ['1.34.0', '1.34.0'],
        ['agent', 'bare'],
      ]);
      // The second cordon was the operator's.
      expect([failed, other].map((unit) => nodeOf(unit).spec.unschedulable)).toEqual([false, true]);
    },
  );

  await step('the held snaps take a patch release only through the action, with no drain', async () => {
    cluster.releases.set('1.34/stable', '1.34.5');
    addPod('web-d', second, 'ReplicaSet');
    await cluster.model.checkIdempotent();
    expect((await upgrade(WORKER)).results).toMatchObject({ from: '1.34.0', to: '1.34.5' });
    await cluster.model.settle();
    cluster.expectActive();
    expect([versions(WORKER), podNames().includes('web-d')]).toEqual([['1.34.5', '1.34.5'], true]);
    expect(cluster.model.unit(first).version).toBe('1.34.5');
    await cluster.model.checkIdempotent();
  });

  /** The version of the running process, which may differ from the installed snap's. */
  const running = (unit: string, component: string) =>
    cluster.kubernetes.process(cluster.host(cluster.model.machine(unit)), daemon(component))?.version;

  /** Has a program fail its health check, on the units for which `fails` holds. */
  function breakHealth(port: number, fails: (unit: string) => boolean) {
    const pattern = `:${port}/`;
    cluster.model.serve(
      (url) => url.includes(pattern),
      (_, from) => ({
        status: cluster.nodes().some((unit) => cluster.model.machine(unit) === from && fails(unit)) ? 500 : 200,
      }),
    );
  }

  await step.each([
    [WORKER, 'kube-proxy', 10256, '1.34.5'],
    [CONTROL_PLANE, 'kube-scheduler', 10259, '1.34.0'],
  ])('a patch release that fails on %s is taken back, through kills', async (application, component, port, old) => {
    const { model } = cluster;
    breakHealth(port, (unit) => running(unit, component) === '1.34.6');
    cluster.releases.set('1.34/stable', '1.34.6');
    cluster.mark();
    await upgrade(application);
    for (const point of [30, 70, 110, 160]) model.faults.kill(point);
    await model.settle();

    const [canary, ...others] = cluster.restartedUnits();
    expect([model.status(canary), others]).toEqual([expect.stringMatching(`rolled back: .*${component}`), []]);
    expect(new Set([...versions(application), running(canary, component), running(canary, 'kubelet')])).toEqual(
      new Set([old]),
    );
    expect((await upgrade(application, { cancel: true })).results.result).toMatch(/1.34.6 is withdrawn/);
    await model.settle();
    cluster.expectActive();
  });

  await step('the units that have a withdrawn release go back, and keep their newer flags', async () => {
    const { model } = cluster;
    const upgraded = () => [first, second].filter((unit) => model.unit(unit).version === '1.34.6');
    breakHealth(10256, (unit) => running(unit, 'kube-proxy') === '1.34.6' && upgraded().some((each) => each !== unit));
    await upgrade(WORKER);
    await model.settle();
    expect(versions(WORKER).sort()).toEqual(['1.34.5', '1.34.6']);

    await upgrade(WORKER);
    await upgrade(WORKER, { cancel: true });
    await cluster.change(WORKER, { 'kubelet-extra-args': 'v=4' });
    cluster.expectActive();
    for (const unit of [first, second]) {
      expect([running(unit, 'kubelet'), cluster.flags(unit, 'kubelet').v]).toEqual(['1.34.5', '4']);
    }
    expect((await upgrade(WORKER, { cancel: true })).message).toContain('no patch release to withdraw');
  });

  await step("the workers' checks ask the API servers themselves, not a load balancer that is down", async () => {
    await cluster.change(CONTROL_PLANE, { 'loadbalancer-ips': '10.9.9.9' });
    expect((await upgrade(WORKER, { 'dry-run': true })).results.to).toBe('1.34.6');
  });

  await step('a control plane does not go back', async () => {
    await cluster.change(CONTROL_PLANE, { channel: '1.33/stable' });
    await expectRefused(CONTROL_PLANE, /cannot go back from 1\.34/);
  });
});

test('from 1.29 to 1.30, the cloud provider leaves the programs, and the only worker keeps its pods', async () => {
  cluster = await Cluster.deployed({ planes: 1, workers: 1 });
  const [plane, worker] = cluster.nodes();
  store().put({ ...nodeOf(plane), spec: { taints: [{ key: 'control-plane', effect: 'NoSchedule' }] } });
  addPod('web-a', worker, 'ReplicaSet');
  for (const application of [CONTROL_PLANE, WORKER]) {
    await cluster.change(application, { channel: '1.30/stable' });
    await upgrade(application);
    await cluster.model.settle();
  }
  cluster.expectActive();
  expect([versions(CONTROL_PLANE), versions(WORKER), podNames()]).toEqual([['1.30.0'], ['1.30.0'], ['web-a']]);
  for (const unit of [plane, worker]) expect(cluster.flags(unit, 'kubelet')['cloud-provider']).toBe('external');
  expect(store().get('deployments', 'cloud-controller-manager', 'kube-system')).toBeDefined();
});

test("a trial release is fetched through snapd's proxies", async () => {
  const options = { 'proxy.https': 'http://squid.test:3128', 'proxy.store': 'abc' };
  const downloads = [];
  const machine = {
    fileMode() {},
    remove() {},
    snapOption: async (snap, key) => (snap === 'system' ? options[key] : undefined),
    async run(_command, [verb, ...args], { env } = {}) {
      if (verb === 'download') downloads.push(env);
      return { exitCode: 0, stdout: args.includes('store=abc') ? 'type: store\nurl: https://store.test\n' : '1.34.0' };
    },
  };
  expect(await fetchTrials(machine, ['kubelet'], '1.34/stable')).toBeUndefined();
  expect(downloads).toEqual([{ https_proxy: 'http://squid.test:3128', UBUNTU_STORE_URL: 'https://store.test' }]);
});

test('a unit whose Node is missing is not taken to have a patch release already', async () => {
  cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.33/stable' });
  store().delete('nodes', cluster.model.machine(`${WORKER}/0`).hostname());
  cluster.releases.set('1.33/stable', '1.33.6');
  expect((await upgrade(WORKER)).message).toMatch(/^only 0 of 1 units have a Node/);
  await pass(cluster, 20);
  expect((await upgrade(WORKER)).results.result).toMatch(/has begun/);
  await pass(cluster, 2);
  expect(versions(WORKER)).toEqual(['1.33.6']);
});

test("a control-plane unit's deleted Node has its labels again as soon as it is back", async () => {
  cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.33/stable' });
  const unit = `${CONTROL_PLANE}/0`;
  store().delete('nodes', cluster.model.machine(unit).hostname());
  cluster.model.advance(601);
  await pass(cluster, 9, () => nodeOf(unit) !== undefined);
  await pass(cluster, 1);
  expect(nodeOf(unit).metadata.labels).toMatchObject({ 'juju-application': CONTROL_PLANE });
});
