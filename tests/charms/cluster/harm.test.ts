import { describe, expect, test } from '@jest/globals';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { pass } from './membership.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from './support.js';
import { step } from '../../support/steps.js';

const TYPO = '{evictionSoft: {memory.available: 200Gi}, evictionSoftGracePeriod: {memory.available: 30s}}';

test('a change is judged by what it does to the Node and its pods', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 3, channel: '1.34/stable' });
  const { model, kubernetes } = cluster;
  const { workloads, controllers, store } = kubernetes;
  const workers = cluster.nodes(WORKER);
  const nameOf = (unit: string) => model.machine(unit).hostname();
  const configOf = (unit: string) => model.machine(unit).process(daemon('kubelet')).readFile(PATHS.kubeletConfig);
  const configOn = (node: string) => configOf(cluster.nodes().find((unit) => nameOf(unit) === node));
  workloads.deploy('web', { replicas: 6 });
  const selector = { app: 'web' };
  store.put({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web', namespace: 'default' }, spec: { selector } });

  async function change(application: string, config: string | null) {
    model.advance(30);
    workloads.resetLows();
    await cluster.change(application, { 'kubelet-extra-config': config });
  }

  async function expectUndone(application: string, config: string, reason: RegExp, fewest: number) {
    await change(application, config);
    const [canary, ...others] = cluster.restartedUnits();
    expect([model.status(canary), others]).toEqual([expect.stringMatching(reason), []]);
    model.advance(600);
    expect([workloads.fewestServing('web'), workloads.serving('web').length]).toEqual([fewest, 6]);
    await change(application, null);
    cluster.expectActive();
  }

  async function expectApplied(key: string) {
    await change(WORKER, `{${key}: 77}`);
    cluster.expectActive();
    for (const unit of workers) expect(configOf(unit)).toContain(`"${key}": 77`);
  }

  await step.each([[WORKER], [CONTROL_PLANE]])(
    'a wrong threshold on %s is undone before a pod is evicted',
    (application) => expectUndone(application, TYPO, /rolled back: .*has come under MemoryPressure/, 6),
  );

  await step('pods that stay unready fail the turn', async () => {
    workloads.failures.add(({ spec }) => configOn(spec.nodeName).includes('"podPidsLimit": 1'));
    await expectUndone(WORKER, '{podPidsLimit: 1}', /rolled back: .*pod default\/web.* is no longer ready/, 4);
    workloads.failures.clear();
  });

  await step('a workload that fails everywhere during the turn is not blamed on it', async () => {
    workloads.failures.add(() => cluster.restarts.length > 0);
    cluster.mark();
    await expectApplied('eventBurst');
    expect(workloads.serving('web')).toEqual([]);
    workloads.failures.clear();
  });

  await step('a pod that the kubelet rejects fails the turn', () =>
    expectUndone(WORKER, '{maxPods: 1}', /rolled back: .*rejected \(OutOfpods\) pod default\/web/, 5),
  );

  await step('a pressure that was there before is not blamed', async () => {
    controllers.setAvailable(nameOf(workers[0]), 'nodefs.available', 0);
    await expectApplied('maxPods');
  });
});

test('a canary whose Node was deleted is still judged', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
  const unit = `${WORKER}/0`;
  cluster.kubernetes.store.delete('nodes', cluster.model.machine(unit).hostname());
  await cluster.change(WORKER, { 'kubelet-extra-config': TYPO });
  expect(cluster.model.status(unit)).toMatch(/rolled back: .*has come under MemoryPressure/);
  expect(cluster.model.machine(unit).process(daemon('kubelet')).readFile(PATHS.kubeletConfig)).not.toContain('200Gi');
});

test('a change is not blamed for a Node that is deleted during its turn', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
  const { model, kubernetes } = cluster;
  const unit = `${WORKER}/0`;
  model.config(WORKER, { 'kubelet-extra-args': 'v=3' });
  await model.settle({ until: () => model.status(unit).includes('as the canary') });
  kubernetes.store.delete('nodes', model.machine(unit).hostname());
  for (let minute = 0; minute < 5; minute++) {
    await model.settle();
    model.advance(61);
  }
  cluster.expectActive();
  expect(cluster.flags(unit, 'kubelet').v).toBe('3');
});

describe('the Deployment keeps serving', () => {
  async function serving(workers: number) {
    const cluster = await Cluster.deployed({ planes: 1, workers, channel: '1.34/stable' });
    cluster.kubernetes.workloads.deploy('web', { replicas: workers + 1 });
    await cluster.change(WORKER, { 'rollout-max-unavailable': '1' });
    await pass(cluster, 2);
    return cluster;
  }

  /** Pods fail their probe this long after their kubelet has the setting. */
  function failAfter({ model, kubernetes }: Cluster, seconds: number) {
    kubernetes.workloads.failures.add(({ spec }) => {
      const kubelet = model
        .machines()
        .find((each) => each.hostname() === spec.nodeName)
        .process(daemon('kubelet'));
      const hasIt = kubelet?.readFile(PATHS.kubeletConfig).includes('"podPidsLimit": 1');
      return hasIt && model.now() - kubelet.startedAt > seconds * 1000;
    });
    return { 'kubelet-extra-config': '{podPidsLimit: 1}' };
  }

  /** Gives the application's status, and the fewest pods that served. */
  async function outcomeOf(cluster: Cluster, options: Record<string, string>) {
    const { model, kubernetes } = cluster;
    await pass(cluster, 2);
    kubernetes.workloads.resetLows();
    model.config(WORKER, options);
    await model.settle();
    await pass(cluster, 5);
    return { status: model.application(WORKER).status.message, fewest: kubernetes.workloads.fewestServing('web') };
  }

  test('when the first worker has no pods to show the harm', async () => {
    const cluster = await serving(3);
    await cluster.model.run(`${WORKER}/0`, 'pause');
    expect(await outcomeOf(cluster, failAfter(cluster, 12))).toEqual({
      status: expect.stringMatching(/halted.*no longer ready/),
      fewest: 2,
    });
  });

  test('when the first worker is under the pressure already', async () => {
    const cluster = await serving(3);
    cluster.kubernetes.controllers.setAvailable(cluster.model.machine(`${WORKER}/0`).hostname(), 'memory.available', 0);
    expect(await outcomeOf(cluster, { 'kubelet-extra-config': TYPO })).toEqual({
      status: expect.stringMatching(/halted.*MemoryPressure/),
      fewest: 4,
    });
  });

  test('when pods fail just after the soak', async () => {
    const cluster = await serving(6);
    const { status, fewest } = await outcomeOf(cluster, failAfter(cluster, 25));
    expect(status).toMatch(/halted.*no longer ready/);
    expect(fewest).toBeGreaterThanOrEqual(3);
  });

  test('when its pods move to a Node that was empty as it checked a taint', async () => {
    const cluster = await serving(1);
    const { model, kubernetes } = cluster;
    model.addUnit(WORKER, { units: 2 });
    await pass(cluster, 3);
    model.config(WORKER, { 'register-with-taints': 'gpu=true:NoExecute' });
    await model.settle({ until: () => cluster.nodes(WORKER).every((unit) => !/^active/.test(model.status(unit))) });
    await model.run(`${WORKER}/0`, 'pause');
    await pass(cluster, 10);
    expect(kubernetes.workloads.serving('web')).toHaveLength(2);
    expect(model.application(WORKER).status.message).toMatch(/halted.*would evict pod/);
  });

  test('when a taint would evict its pods, until their unit is paused', async () => {
    const cluster = await serving(2);
    const { model, kubernetes } = cluster;
    expect(await outcomeOf(cluster, { 'register-with-taints': 'gpu=true:NoExecute' })).toMatchObject({ fewest: 3 });
    expect(model.status(`${WORKER}/1`)).toMatch(
      /^blocked: register-with-taints has gpu=true:NoExecute, which would evict pod default\/web/,
    );
    await model.run(`${WORKER}/1`, 'pause');
    await pass(cluster, 8);
    const taintsOf = (unit) => kubernetes.store.get('nodes', model.machine(unit).hostname()).spec.taints ?? [];
    expect(cluster.nodes(WORKER).map((unit) => taintsOf(unit).some(({ key }) => key === 'gpu'))).toEqual([false, true]);
    expect(kubernetes.workloads.serving('web')).toHaveLength(3);
  });
});
