// The simulated etcd throws if a second cluster is founded or split off, which fails any of these tests.
import { describe, expect, test } from '@jest/globals';
import { ETCD_DATA } from '../../../charms/shared/kubernetes/components/etcd.js';
import { randomOf } from '../../rollout/random.js';
import { expectWhole, hasData, isAtRest, pass, plane, runHook, voters } from './membership.js';
import { Cluster, CONTROL_PLANE, setUp, WORKER } from './support.js';

const lastError = ({ model }: Cluster) =>
  model.log().findLast(({ level, module }) => level === 'ERROR' && module.endsWith('juju-log'))?.message;

describe('the control plane moves to new machines', () => {
  test.each([1, 3])('when its %i unit(s) are removed before the new ones have joined', async (planes) => {
    const cluster = await Cluster.deployed({ planes, workers: 1 });
    const { model } = cluster;
    const old = cluster.nodes(CONTROL_PLANE);
    const added = model.addUnit(CONTROL_PLANE, { units: planes });
    for (const unit of old) model.removeUnit(unit);
    await expectWhole(cluster);
    expect(voters(cluster)).toEqual(added);
    expect(cluster.fewestReadyApiServers).toBeGreaterThan(0);
    expect(cluster.restartedUnits().filter((unit) => unit.startsWith(WORKER))).toEqual([]);
  });

  test('and the old unit serves for as long as the new machine takes to come', async () => {
    const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
    const { model } = cluster;
    const [added] = model.addUnit(CONTROL_PLANE);
    model.powerOff(added);
    model.removeUnit(plane(0));
    await pass(cluster, 12);
    expect(lastError(cluster)).toContain("this unit cannot leave yet: no unit that stays has etcd's data");
    expect(cluster.kubernetes.readyApiServers()).toHaveLength(1);
    model.powerOn(added);
    await expectWhole(cluster);
  });

  test.each(['etcd', 'snap.kube-apiserver.daemon'])('when %s dies on an old unit that has to stay', async (service) => {
    const cluster = await Cluster.deployed({ workers: 1 });
    const { model } = cluster;
    const old = cluster.nodes(CONTROL_PLANE);
    const [added] = model.addUnit(CONTROL_PLANE);
    model.powerOff(added);
    for (const unit of old) model.removeUnit(unit);
    await pass(cluster, 2);
    model.machine(plane(2)).killService(service);
    await pass(cluster, 6);
    expect(cluster.kubernetes.readyApiServers()).toHaveLength(3);
    model.powerOn(added);
    await expectWhole(cluster);
  });

  test('when every unit was told to go, and a new one is added before the last has gone', async () => {
    const cluster = await Cluster.deployed({ workers: 1 });
    const { model } = cluster;
    for (const unit of cluster.nodes(CONTROL_PLANE)) model.removeUnit(unit);
    for (const unit of [plane(0), plane(1)]) while (cluster.nodes().includes(unit)) await model.step(unit);
    model.addUnit(CONTROL_PLANE);
    await expectWhole(cluster);
  });

  test('but removing the application waits for nothing', async () => {
    const { model } = await Cluster.deployed({ workers: 1 });
    model.removeApplication(CONTROL_PLANE);
    await model.settle({ order: 'random' });
    expect(model.units().filter(({ name }) => name.startsWith(CONTROL_PLANE))).toEqual([]);
  });
});

describe('when --force takes the quorum', () => {
  test.each([
    [2, [0]],
    [3, [0, 2]],
    [4, [0, 1]],
  ])('the rest of %i units carry on without %j', async (planes, forced) => {
    const cluster = await Cluster.deployed({ planes, workers: 1 });
    for (const number of forced) cluster.model.removeUnit(plane(number), { force: true });
    await expectWhole(cluster);
    expect(voters(cluster)).toHaveLength(planes - forced.length);
  });

  test('a survivor that is down is waited for, and the one with the newest data carries on', async () => {
    const cluster = await Cluster.deployed({ planes: 4, workers: 1 });
    const { model } = cluster;
    model.powerOff(plane(1));
    await model.run(plane(0), 'namespace-create', { name: 'late' });
    await model.run(plane(0), 'namespace-list');
    model.powerOff(plane(3));
    for (const number of [0, 2]) model.removeUnit(plane(number), { force: true });
    model.powerOn(plane(1));
    await pass(cluster, 3);
    expect(model.status(plane(1))).toMatch(/^blocked: .*control-plane\/3, which may have the newest data, does not/);

    model.powerOn(plane(3));
    await expectWhole(cluster);
    const restorers = model.log().filter(({ message }) => message.includes('etcd lost its quorum'));
    expect(restorers.map(({ module }) => module)).toEqual([`unit.${plane(3)}.juju-log`]);
  });

  test('a survivor that is itself leaving restores it, and hands the data over', async () => {
    const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
    const { model } = cluster;
    model.addUnit(CONTROL_PLANE);
    model.removeUnit(plane(1), { force: true });
    model.removeUnit(plane(0));
    await expectWhole(cluster);
  });
});

describe('a unit that cannot reach the data blocks', () => {
  test('for good, when every unit that had it is gone', async () => {
    const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
    const { model } = cluster;
    const added = model.addUnit(CONTROL_PLANE, { units: 2 });
    for (const number of [0, 1]) model.removeUnit(plane(number), { force: true });
    await pass(cluster, 6);
    for (const unit of added) {
      expect(model.status(unit)).toMatch(/^blocked: no unit has etcd's data any more/);
      expect([hasData(cluster, unit), model.machine(unit).process('etcd')]).toEqual([false, undefined]);
    }
  });

  test('until the unit that has it is back', async () => {
    const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
    const { model } = cluster;
    model.powerOff(plane(0));
    const [added] = model.addUnit(CONTROL_PLANE);
    model.setLeader(added);
    await pass(cluster, 2);
    expect(model.status(added)).toContain(`blocked: cannot reach etcd, whose data is on ${plane(0)}`);
    model.powerOn(plane(0));
    await expectWhole(cluster);
  });
});

test('a member that lost its data joins again', async () => {
  const cluster = await Cluster.deployed({ workers: 1 });
  cluster.model.machine(plane(0)).remove(ETCD_DATA);
  cluster.model.reboot(plane(0));
  await pass(cluster, 1);
  await expectWhole(cluster);
});

test.each([false, true])(
  'the founder may go at any moment (force: %s), and none follows one that served',
  async (force) => {
    const outcomes = new Set<string>();
    for (let hooks = 1, isLate = false; !isLate; hooks++) {
      const cluster = new Cluster();
      const { model } = cluster;
      setUp(cluster, { planes: 2 }).planes();
      for (let n = 0; n < hooks; n++) {
        if (!(await model.step(plane(0)))) model.advance(2);
      }
      isLate = cluster.kubernetes.readyApiServers().length > 0;
      model.removeUnit(plane(0), { force });
      await pass(cluster, 5, () => isAtRest(cluster) || model.status(plane(1)).startsWith('blocked'));
      outcomes.add(model.status(plane(1)).slice(0, 32));
    }
    expect([...outcomes]).toEqual([
      expect.stringMatching(/^active/),
      ...(force ? ["blocked: no unit has etcd's data"] : []),
    ]);
  },
);

/** `SEEDS=300` runs more orders, and `SEED=N` one. */
const { SEED, SEEDS = '12' } = process.env;
const seeds = SEED ? [Number(SEED)] : Array.from({ length: Number(SEEDS) }, (_, index) => index + 1);

test.each(seeds)('any order of adding, removing and power cuts keeps the one etcd: seed %i', async (seed) => {
  const { pick } = randomOf(seed);
  const cluster = await Cluster.deployed({ planes: pick([1, 2, 3, 3]), workers: 1 }, { seed });
  const { model } = cluster;
  const off = new Set<string>();
  const planes = () => model.units(CONTROL_PLANE);
  const staying = () => planes().filter(({ life }) => life === 'alive');
  const add = () => model.addUnit(CONTROL_PLANE, { units: pick([1, 1, 2]) });
  const remove = (name: string, force: boolean) => {
    // The operator neither destroys the last copy of the data nor leaves the application without a unit.
    if (force && !voters(cluster).some((unit) => unit !== name && planes().some((each) => each.name === unit))) return;
    if (staying().every((unit) => unit.name === name)) add();
    model.removeUnit(name, { force });
    if (force) off.delete(name);
  };
  const commands = [
    () => planes().length < 5 && add(),
    () => remove(pick(staying()).name, false),
    () => remove(pick(planes()).name, true),
    () => remove(model.unit(`${CONTROL_PLANE}/leader`).name, pick([false, true])),
    () => staying().forEach(({ name }) => remove(name, false)),
    () => model.setLeader(pick(planes().filter(({ name }) => !off.has(name)))?.name ?? planes()[0].name),
    (name = pick(planes()).name) => (model.powerOff(name), off.add(name)),
    (name = pick(planes()).name) => (off.delete(name) ? model.powerOn(name) : model.reboot(name)),
  ];
  for (let count = 0; count < 8; count++) {
    pick(commands)();
    for (let hooks = pick([0, 3, 10, 30, 80]); hooks > 0 && (await runHook(cluster)); hooks--);
  }
  for (const { name } of planes()) model.powerOn(name);
  await pass(cluster, 1);
  await expectWhole(cluster);
});
