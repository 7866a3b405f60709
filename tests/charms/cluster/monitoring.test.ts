import { expect, test } from '@jest/globals';
import { step } from '../../support/steps.js';
import { offerOf, relateAgent } from './agent.js';
import { until } from './rotation-support.js';
import { Cluster, CONTROL_PLANE, WORKER } from './support.js';

const EXPORTER = 'charmkit-exporter';
const [PLANE_0, WORKER_0] = [`${CONTROL_PLANE}/0`, `${WORKER}/0`];

let cluster: Cluster;
const nodes = () => [CONTROL_PLANE, WORKER].flatMap((application) => cluster.nodes(application));
const jobsOf = (unit: string) => offerOf(cluster, unit).metrics_scrape_jobs;
const namesOf = (unit: string) => [...new Set(jobsOf(unit).map(({ relabel_configs: [job] }) => job.replacement))];
const tokenOf = (unit: string): string => jobsOf(unit).find((job) => job.authorization).authorization.credentials;
const storedTokens = () =>
  cluster.kubernetes.store
    .list('secrets')
    .flatMap(({ data }) => (atob(data.groups ?? '') === 'charmkit:metrics' ? atob(data.password) : []))
    .sort();

/** From the files that the unit's exporter passes on. */
function gauge(unit: string, name: string): number {
  const machine = cluster.model.machine(unit);
  const { textFiles } = JSON.parse(machine.readFile('/root/cdk/exporter.json'));
  const text = textFiles.map((path) => machine.readFile(path)).join('');
  return Number(new RegExp(`^charmkit_${name} (.*)$`, 'm').exec(text)?.[1]);
}

function expectActive() {
  expect(nodes().filter((unit) => !cluster.model.status(unit).startsWith('active'))).toEqual([]);
}

const unitsWith = (name: string) => nodes().filter((unit) => gauge(unit, name) !== 0);

test('an agent on both charms', async () => {
  cluster = await Cluster.deployed({ planes: 2, workers: 2, channel: '1.34/stable' });
  const { model } = cluster;

  await step('there is no exporter, token or role before one is related', () => {
    expect(nodes().filter((unit) => model.machine(unit).process(EXPORTER))).toEqual([]);
    expect([storedTokens(), cluster.kubernetes.store.get('clusterroles', 'charmkit:metrics')]).toEqual([[], undefined]);
  });

  await step('relating it starts the exporters and nothing else, and gives each unit a token of its own', async () => {
    await relateAgent(cluster);
    expectActive();
    expect(cluster.restarts.map(({ service }) => service)).toEqual(Array(4).fill(EXPORTER));
    expect(namesOf(WORKER_0)).toEqual(['kubelet', 'kube-proxy', 'charm']);
    expect(namesOf(PLANE_0)).toEqual([
      'apiserver',
      'kube-controller-manager',
      'kube-scheduler',
      'etcd',
      ...namesOf(WORKER_0),
    ]);
    expect(new Set(storedTokens()).size).toBe(4);
    expect(nodes().map(tokenOf).sort()).toEqual(storedTokens());
  });

  await step("no action's output has the token", async () => {
    for (const unit of [PLANE_0, WORKER_0]) {
      for (const action of ['show-config', 'preview', 'rollout-status']) {
        expect(JSON.stringify(await model.run(unit, action))).not.toContain(tokenOf(unit));
      }
    }
  });

  await step.each([[WORKER], [CONTROL_PLANE]])(
    'a change that fails on %s counts as halted until it is reverted',
    async (application) => {
      expect(unitsWith('rollout_halted')).toEqual([]);
      await cluster.change(application, { 'kubelet-extra-args': 'lock-file=/missing' });
      // The control plane's leader gives the workers their turns, so it reports their halt too.
      expect(new Set(unitsWith('rollout_halted'))).toEqual(new Set([PLANE_0, ...cluster.nodes(application)]));
      expect(unitsWith('unit_blocked')).toHaveLength(1);
      await cluster.change(application, { 'kubelet-extra-args': null });
      expect([unitsWith('rollout_halted'), unitsWith('unit_blocked')]).toEqual([[], []]);
    },
  );

  await step('a pause is no halt', async () => {
    await model.run(PLANE_0, 'rollout-pause');
    await cluster.change(CONTROL_PLANE, { 'scheduler-extra-args': 'v=3' });
    expect([gauge(PLANE_0, 'rollout_paused'), unitsWith('rollout_halted')]).toEqual([1, []]);
    await model.run(PLANE_0, 'rollout-resume');
    await model.settle();
  });

  await step("a worker's token goes with its unit", async () => {
    model.removeUnit(`${WORKER}/1`);
    await model.settle();
    model.advance(60);
    await model.settle();
    expect(nodes().map(tokenOf).sort()).toEqual(storedTokens());
  });

  await step('a backup that fails counts as failed until one succeeds', async () => {
    expect(gauge(PLANE_0, 'backup_due_timestamp_seconds')).toBeGreaterThan(model.now() / 1000);
    const storage = model.deployStandIn('storage', { provides: { s3: 's3' } });
    const relation = model.relate(`${CONTROL_PLANE}:s3`, 'storage');
    await model.settle();
    storage.setAppData(relation, { 'access-key': 'key', 'secret-key': 'secret', bucket: 'with-no-endpoint' });
    await model.settle();
    expect(cluster.nodes(CONTROL_PLANE).map((unit) => gauge(unit, 'backup_failed'))).toEqual([1, 0]);

    model.removeRelation(CONTROL_PLANE, 'storage');
    await model.settle();
    expect(gauge(PLANE_0, 'backup_failed')).toBe(0);
    const [made, due] = ['success', 'due'].map((time) => gauge(PLANE_0, `backup_${time}_timestamp_seconds`));
    expect(due - made).toBe(6 * 3600);
  });

  await step('a rotation gives every agent a new token, and revokes the old one', async () => {
    const before = storedTokens();
    await model.run(`${CONTROL_PLANE}/leader`, 'rotate', { what: 'tokens', confirm: true });
    await until(cluster, /update the Juju secret/);
    await model.settle();
    expectActive();
    expect(nodes().map(tokenOf).sort()).toEqual(storedTokens());
    expect(storedTokens().filter((token) => before.includes(token))).toEqual([]);
  });

  await step('with backups off, none is ever due', async () => {
    await cluster.change(CONTROL_PLANE, { 'backup-interval': 'off' });
    expect(gauge(PLANE_0, 'backup_due_timestamp_seconds')).toBeNaN();
    await model.checkIdempotent();
  });

  await step('removing the relations takes the tokens and the exporters away, and restarts nothing', async () => {
    cluster.mark();
    for (const application of [CONTROL_PLANE, WORKER]) model.removeRelation('agent', application);
    await model.settle();
    expectActive();
    expect([storedTokens(), cluster.restarts]).toEqual([[], []]);
    expect(nodes().filter((unit) => model.machine(unit).process(EXPORTER))).toEqual([]);
  });
});

test('an agent on the workers alone, from before their first hook', async () => {
  cluster = await Cluster.deployed({ planes: 1, workers: 0, channel: '1.34/stable' });
  await relateAgent(cluster, [WORKER]);
  cluster.model.addUnit(WORKER);
  await cluster.model.settle({ order: 'random' });
  expectActive();
  expect(storedTokens()).toEqual([tokenOf(WORKER_0)]);
  expect(cluster.kubernetes.store.get('clusterrolebindings', 'charmkit:metrics')).toBeDefined();
  expect(cluster.model.machine(PLANE_0).process(EXPORTER)).toBeUndefined();
});
