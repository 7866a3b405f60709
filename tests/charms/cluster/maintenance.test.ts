import { describe, expect, test } from '@jest/globals';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from './support.js';
import { step } from '../../support/steps.js';

const [FIRST, SECOND, THIRD] = [0, 1, 2].map((number) => `${WORKER}/${number}`);

const UNPAUSED = expect.stringMatching(/^active(?!.*paus)/);

let cluster: Cluster;

const workloads = () => cluster.kubernetes.workloads;
const nameOf = (unit: string) => cluster.model.machine(unit).hostname();
const nodeOf = (unit: string) => cluster.kubernetes.controllers.get('nodes', nameOf(unit));
const isCordoned = (unit: string) => nodeOf(unit).spec['unschedulable'] ?? false;
const nodeNames = () => cluster.kubernetes.controllers.list('nodes').map(({ metadata }) => metadata.name);
const warnings = () => cluster.model.log().flatMap(({ level, message }) => (level === 'WARNING' ? message : []));

async function deployed(workers: number, web: { replicas: number; minAvailable?: number }, channel = '1.33/stable') {
  cluster = await Cluster.deployed({ planes: 1, workers, channel });
  workloads().deploy('web', web);
  cluster.model.advance(10);
  workloads().resetLows();
}

/** Settles, lets the last replacements start, and gives the seconds that passed. */
async function timed() {
  const start = cluster.model.now();
  await cluster.model.settle({ order: 'random' });
  cluster.model.advance(5);
  return (cluster.model.now() - start) / 1000;
}

describe('removing a worker', () => {
  test('drains it within the budget, though its disk is full and the control plane hears of it first', async () => {
    await deployed(2, { replicas: 4, minAvailable: 3 });
    const { model } = cluster;
    const [leaving, staying] = [nameOf(FIRST), nameOf(SECOND)];
    model.machine(FIRST).diskFull = true;
    model.removeUnit(FIRST);
    while (await model.step(`${CONTROL_PLANE}/0`));
    expect(nodeNames()).toContain(leaving);

    await timed();
    expect([workloads().serving('web'), workloads().fewestServing('web')]).toEqual([Array(4).fill(staying), 3]);
    expect(nodeNames()).not.toContain(leaving);
    expect(JSON.stringify(cluster.kubernetes.store.list('secrets'))).not.toContain(FIRST);
    cluster.expectActive();
    await model.checkIdempotent();
  });

  test.each([
    [{ replicas: 6, minAvailable: 5 }, 5],
    [{ replicas: 2 }, 1],
  ])('together with another keeps %j at %i pods or more', async (web, fewest) => {
    await deployed(3, web);
    const staying = nameOf(THIRD);
    for (const unit of [FIRST, SECOND]) cluster.model.removeUnit(unit);
    await timed();
    expect(workloads().fewestServing('web')).toBe(fewest);
    expect(workloads().serving('web')).toEqual(Array(web.replicas).fill(staying));
  });

  test('goes on after drain-timeout when a budget allows nothing, and says so', async () => {
    await deployed(2, { replicas: 2, minAvailable: 2 });
    await cluster.change(WORKER, { 'drain-timeout': '2m' });
    expect(cluster.restarts).toEqual([]);
    const machine = cluster.model.machine(FIRST);
    // The machine's clock jumps an hour ahead with each eviction that it asks for.
    cluster.model.serve(
      (url) => url.includes('/eviction') && void (machine.clockOffsetMs += 3_600_000),
      () => undefined,
    );
    cluster.model.removeUnit(FIRST);
    const seconds = await timed();
    expect([seconds >= 120, seconds < 180, cluster.nodes(WORKER)]).toEqual([true, true, [SECOND]]);
    expect(warnings()).toEqual([expect.stringMatching(/removed before it is empty: pod default\/web.*budget/)]);
    cluster.model.advance(60);
    expect(workloads().serving('web')).toHaveLength(2);
  });

  test('with its whole application waits for nothing, unless another application takes the pods', async () => {
    await deployed(2, { replicas: 4, minAvailable: 3 });
    cluster.model.removeApplication(WORKER);
    expect(await timed()).toBeLessThan(60);
    expect(nodeNames()).toEqual([nameOf(`${CONTROL_PLANE}/0`)]);

    await deployed(2, { replicas: 4, minAvailable: 3 });
    await cluster.change(CONTROL_PLANE, { 'register-with-taints': '' });
    cluster.model.removeApplication(WORKER);
    await timed();
    expect(workloads().fewestServing('web')).toBe(3);
    expect(workloads().serving('web')).toEqual(Array(4).fill(nameOf(`${CONTROL_PLANE}/0`)));
    expect(nodeNames()).toHaveLength(1);
  });

  test('waits a minute for an API that is down', async () => {
    await deployed(2, { replicas: 2 });
    const { model } = cluster;
    model.powerOff(`${CONTROL_PLANE}/0`);
    model.removeUnit(FIRST);
    const start = model.now();
    await model.settle({ until: () => !cluster.nodes(WORKER).includes(FIRST) });
    expect(Math.round((model.now() - start) / 10_000)).toBe(6);
    expect(warnings()).toEqual([expect.stringMatching(/removed before it is empty: the API fails/)]);
  });

  test('is not what the end of a relation is taken for', async () => {
    await deployed(2, { replicas: 2 });
    cluster.model.removeRelation('azure-integrator', WORKER);
    await timed();
    expect([[FIRST, SECOND].map(isCordoned), workloads().fewestServing('web')]).toEqual([[false, false], 2]);
  });
});

test('pause and resume', async () => {
  await deployed(2, { replicas: 4, minAvailable: 3 });
  const { model } = cluster;
  const { store } = cluster.kubernetes;
  const pause = (unit: string, params = {}) => model.run(unit, 'pause', params);
  const expectPaused = () => {
    expect([model.status(FIRST), isCordoned(FIRST)]).toEqual([expect.stringMatching(/^active: paused; /), true]);
    expect(workloads().serving('web')).not.toContain(nameOf(FIRST));
  };

  await step('a pause that would lose a pod or its data is refused, and changes nothing', async () => {
    const spec = { nodeName: nameOf(FIRST), volumes: [{ emptyDir: {} }] };
    store.put({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'bare', namespace: 'default' }, spec });
    expect((await pause(FIRST)).message).toMatch(/default\/bare has no controller.*force=true/);
    expect((await pause(FIRST, { force: true })).message).toMatch(/emptyDir.*delete-local-data=true/);
    await model.settle();
    expect([isCordoned(FIRST), model.status(FIRST), workloads().fewestServing('web')]).toEqual([false, UNPAUSED, 4]);
  });

  await step('it returns once the Node is empty', async () => {
    expect((await pause(FIRST, { force: true, 'delete-local-data': true })).status).toBe('completed');
    const pods = cluster.kubernetes.controllers.list('pods', 'default');
    expect(pods.filter(({ spec }) => spec['nodeName'] === nameOf(FIRST))).toEqual([]);
    await model.settle();
    expectPaused();
    expect(workloads().fewestServing('web')).toBe(3);
    await model.checkIdempotent();
  });

  await step('the last open worker is not paused by accident', async () => {
    expect((await pause(SECOND)).message).toMatch(/no other Node would take its pods/);
  });

  await step('it lasts through a reboot, a turn, an upgrade and kubectl uncordon', async () => {
    model.reboot(FIRST);
    await cluster.change(WORKER, { 'kubelet-extra-args': 'v=3' });
    for (const application of [CONTROL_PLANE, WORKER]) {
      await cluster.change(application, { channel: '1.34/stable' });
      await model.run(`${application}/leader`, 'upgrade');
      await model.settle();
    }
    expect([model.unit(FIRST).version, cluster.flags(FIRST, 'kubelet').v]).toEqual(['1.34.0', '3']);
    expectPaused();
    store.put({ ...nodeOf(FIRST), spec: { ...nodeOf(FIRST).spec, unschedulable: false } });
    model.advance(600);
    await model.settle();
    expectPaused();
  });

  await step('resume opens the Node, and may be repeated', async () => {
    for (let count = 0; count < 2; count++) expect((await model.run(FIRST, 'resume')).status).toBe('completed');
    await model.settle();
    expect([isCordoned(FIRST), model.status(FIRST)]).toEqual([false, UNPAUSED]);
  });

  await step('a budget that allows nothing fails the action and later blocks, but holds up no turn', async () => {
    workloads().deploy('web', { replicas: 4, minAvailable: 4 });
    workloads().resetLows();
    expect((await pause(SECOND)).message).toMatch(/is not empty yet: .*disruption budget.*the drain goes on/);
    await model.settle({ until: () => model.status(SECOND).includes('paus') });
    expect(model.status(SECOND)).toMatch(/^active: pausing: pod default\/web/);
    model.advance(600);
    await cluster.change(WORKER, { 'kubelet-extra-args': 'v=4' });
    expect(model.status(SECOND)).toMatch(/^blocked: cannot finish pausing: .*budget/);
    expect([cluster.flags(SECOND, 'kubelet').v, workloads().fewestServing('web')]).toEqual(['4', 4]);

    workloads().deploy('web', { replicas: 4, minAvailable: 1 });
    for (let minute = 0; minute < 3; minute++) {
      model.advance(60);
      await model.settle();
    }
    expect(model.status(SECOND)).toMatch(/^active: paused/);
    expect(workloads().serving('web')).toEqual(Array(4).fill(nameOf(FIRST)));
  });
});

test("register-with-taints reaches the workers' Nodes, old and new, and leaves others' taints", async () => {
  await deployed(1, { replicas: 1 });
  const { model } = cluster;
  const taintsOf = (unit: string) => nodeOf(unit).spec['taints'].map(({ key }) => key);
  cluster.kubernetes.store.put({ ...nodeOf(FIRST), spec: { taints: [{ key: 'by-hand', effect: 'NoSchedule' }] } });

  await cluster.change(WORKER, { 'register-with-taints': 'gpu' });
  expect([model.status(FIRST), cluster.restarts]).toEqual([expect.stringMatching(/^blocked: register-with-t/), []]);

  await cluster.change(WORKER, { 'register-with-taints': ' gpu=yes:noschedule\r\n' });
  model.addUnit(WORKER);
  await model.settle();
  cluster.expectActive();
  expect([FIRST, SECOND].map(taintsOf)).toEqual([['by-hand', 'gpu'], ['gpu']]);
  const config = JSON.parse(model.machine(SECOND).process(daemon('kubelet')).readFile(PATHS.kubeletConfig));
  expect(config.registerWithTaints).toEqual([{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }]);

  await cluster.change(WORKER, { 'register-with-taints': null });
  expect([FIRST, SECOND].map(taintsOf)).toEqual([['by-hand'], []]);
});
