import { describe, expect, test } from '@jest/globals';
import { CLOUD_FILE, FLAGS_FILE } from './charms.js';
import { flagsOf, running, settleFully } from './cluster.js';

const appStatus = (model, name) =>
  `${model.application(name).status.current}: ${model.application(name).status.message}`;

describe('a change', () => {
  test('goes to the control plane one unit at a time, then to a canary, then in batches', async () => {
    const seen = new Set();
    const inTurnAtOnce = [];
    const { model, restarts, ...cluster } = await running({ workers: 5, budget: '2', warmUpSeconds: () => 100 });
    model.config('source', { subnet: 'b' });
    await model.settle({
      until() {
        seen.add(model.application('source').status.message);
        const busy = model.units('worker').filter(({ workload }) => workload.current === 'maintenance').length;
        if (busy > 0 && inTurnAtOnce.at(-1) !== busy) inTurnAtOnce.push(busy);
        expect(
          model.units('control').filter(({ name }) => !cluster.isReady(model.machine(name), 'manager')).length,
        ).toBeLessThan(2);
      },
    });
    expect(restarts().map((line) => line.replace(/\/\d/, ''))).toEqual([
      ...Array(3).fill('control manager'),
      ...Array(5).fill('worker agent'),
    ]);
    expect([inTurnAtOnce[0], Math.max(...inTurnAtOnce)]).toEqual([1, 2]);
    expect([...seen]).toEqual(expect.arrayContaining(['rolling out 0/8', 'rolling out 3/8', 'applied on 8/8 units']));
    expect(appStatus(model, 'control')).toBe('active: applied on 8/8 units');
    expect(appStatus(model, 'worker')).toBe('active: applied on 5/5 units');
    await model.checkIdempotent();
  });

  test('that no service reads restarts nothing, and is a new generation', async () => {
    const { model, restarts } = await running();
    const generation = async () => Number((await model.run('control/1', 'show-config')).results.written.generation);
    const before = await generation();
    model.config('control', { note: 'for an add-on' });
    await model.settle();
    expect(restarts()).toEqual([]);
    expect(await generation()).toBe(before + 1);
  });

  test('that comes during a rollout takes the units that have not begun straight to it', async () => {
    const { model, restarts } = await running();
    model.config('control', { flags: 'first' });
    await model.settle({ until: () => restarts().length === 1 });
    model.config('control', { flags: 'second' });
    await model.settle();
    expect(flagsOf(model, 'control', 'api')).toEqual(['second', 'second', 'second']);
    expect(restarts()).toHaveLength(4);
  });

  test.each([
    ['unknown', 'api does not know the flag unknown'],
    ['two words', 'flags is "two words", but it is one word; take the space out'],
  ])('to flags=%s is refused before anything is written', async (flags, message) => {
    const { model } = await running();
    model.config('control', { flags });
    await model.settle();
    for (const { name } of model.units('control')) {
      expect(model.status(name)).toBe(`blocked: ${message}`);
      expect(model.machine(name).effects.filter(({ target }) => !target.includes('/charmkit/'))).toEqual([]);
    }
  });

  test.each(['0', '0%', '101%', 'half', '-1', '1.5'])('a budget of %s is refused', async (budget) => {
    const { model } = await running({ controls: 1, workers: 1 });
    model.config('worker', { 'rollout-max-unavailable': budget });
    await model.settle();
    expect(model.status('worker/0')).toContain(
      `blocked: rollout-max-unavailable is "${budget}", but it must be a whole number`,
    );
  });

  test('goes by the default budget when that option is empty', async () => {
    const { model } = await running({ controls: 1, workers: 8, budget: ' ' });
    const { results } = await model.run('worker/0', 'preview', { config: { flags: 'new' } });
    expect(results.order).toContain('batches of 2:');
    expect(appStatus(model, 'worker')).toBe('active: applied on 8/8 units');
  });

  test('reaches workers in turns among themselves when nobody leads them', async () => {
    const { model, restarts } = await running({ budget: '1', warmUpSeconds: () => 60 });
    model.removeRelation('worker:control', 'control');
    model.config('worker', { flags: 'alone' });
    await model.settle({
      until: () =>
        expect(model.units('worker').filter(({ workload }) => workload.current === 'maintenance').length).toBeLessThan(
          2,
        ),
    });
    expect(restarts()).toHaveLength(4);
    expect(appStatus(model, 'worker')).toBe('active: applied on 4/4 units');
  });
});

describe('a change that fails', () => {
  async function halted(subnet = 'crash1') {
    const cluster = await running();
    cluster.model.config('source', { subnet });
    await cluster.model.settle();
    return { ...cluster, failed: cluster.restarts()[0].split(' ')[0] };
  }

  test('is rolled back on one unit, with its last error, and reaches no other', async () => {
    const { model, restarts, failed } = await halted();
    expect(restarts()).toEqual([`${failed} manager`, `${failed} manager`]);
    expect(model.machine(failed).process('manager').readFile(CLOUD_FILE)).toContain('"subnet":"a"');
    expect(model.status(failed)).toContain(
      'blocked: rolled back: manager failed: it keeps exiting: Error: cannot use {"subnet":"crash1","password":"<redacted>"}',
    );
    for (const { name } of [...model.units('control'), ...model.units('worker')].filter(
      (unit) => unit.name !== failed,
    )) {
      expect(model.status(name)).toContain(`waiting: held: rollout halted on ${failed}`);
    }
    expect(model.status('source/0')).toMatch(
      new RegExp(`^blocked: rollout halted on ${failed}: .*applied on 0/7 units$`),
    );
  });

  test('only in its trial is caught on the first unit too', async () => {
    const { model, restarts, failed } = await halted('latent1');
    expect(restarts()).toEqual([`${failed} manager`, `${failed} manager`]);
    expect(model.status(failed)).toContain('rolled back: manager failed: the trial run failed');
  });

  test('is cleared by a revert with no restart', async () => {
    const { model, restarts } = await halted();
    model.config('source', { subnet: 'a' });
    await model.settle();
    expect(restarts()).toHaveLength(2);
    expect(model.units().map(({ workload }) => workload.current)).toEqual(Array(8).fill('active'));
  });

  test('is followed by a correction that starts on the unit that failed', async () => {
    const { model, restarts, failed } = await halted();
    model.config('source', { subnet: 'b' });
    await model.settle({ order: 'random' });
    expect(restarts()[2]).toBe(`${failed} manager`);
    expect(appStatus(model, 'source')).toBe('active: applied on 7/7 units');
  });

  test('does not keep a new password from the units, nor reach a new unit', async () => {
    const { model } = await halted();
    model.config('source', { password: 'password-1' });
    model.addUnit('control');
    await model.settle();
    for (const { name, application } of model.units().filter((unit) => unit.application !== 'source')) {
      const process = model.machine(name).process(application === 'worker' ? 'agent' : 'manager');
      expect(JSON.parse(process.readFile(CLOUD_FILE))).toEqual({ subnet: 'a', password: 'password-1' });
    }
  });

  test('is not tried again for a new password that its service does not read, but is for a correction', async () => {
    const { model, restarts } = await running({ controls: 1, workers: 1 });
    model.config('control', { flags: 'crash1' });
    await model.settle();
    model.config('source', { password: 'password-1' });
    await model.settle();
    expect(restarts().slice(2)).toEqual(['control/0 manager', 'worker/0 agent']);
    expect(model.machine('control/0').process('manager').readFile(CLOUD_FILE)).toContain('password-1');
    expect(model.status('control/0')).toContain('rolled back: api failed');

    model.config('control', { flags: 'fine' });
    await model.settle();
    expect(appStatus(model, 'source')).toBe('active: applied on 2/2 units');
  });

  test('on a unit that is then removed says how to go on', async () => {
    const { model, failed } = await halted();
    model.removeUnit(failed);
    await settleFully(model);
    expect(appStatus(model, 'control')).toContain('try it on another unit with: juju run control/leader rollout-retry');
  });

  test('for a passing reason goes through on rollout-retry', async () => {
    const { model, broken } = await running();
    const machine = model.machine('control/0');
    // The old flags run throughout, so nothing tells the unit that the fault is not the change's.
    const breakOnlyNewFlags = () =>
      void broken[machine.readFile(FLAGS_FILE).includes('fine') ? 'add' : 'delete'](machine);
    const write = machine.writeFile.bind(machine);
    machine.writeFile = (...args) => (write(...args), breakOnlyNewFlags());
    model.config('control', { flags: 'fine' });
    await model.settle();
    machine.writeFile = write;
    await settleFully(model);
    expect(flagsOf(model, 'control', 'api')).toEqual(['plain', 'plain', 'plain']);
    await model.run('control/leader', 'rollout-retry');
    await model.settle();
    expect(flagsOf(model, 'control', 'api')).toEqual(['fine', 'fine', 'fine']);
  });
});

test('a unit with one service down keeps its other one up while a peer lacks that', async () => {
  const { model, restarts, broken } = await running();
  for (const [unit, service] of [
    ['control/0', 'manager'],
    ['control/1', 'api'],
  ]) {
    broken.add(model.machine(unit));
    model.machine(unit).killService(service);
    model.updateStatus(unit);
    await settleFully(model);
  }
  const before = restarts().length;
  model.config('control', { flags: 'new' });
  await settleFully(model);
  // The dead manager is only started again, on what it had.
  expect(new Set(restarts().slice(before))).toEqual(new Set(['control/0 manager', 'control/1 api']));
});

test('a credential that breaks a service during a halt is tried on no further unit', async () => {
  const { model, restarts } = await running({ workers: 1 });
  model.config('control', { flags: 'two words' });
  model.config('source', { password: 'crash-password' });
  await settleFully(model);
  expect(new Set(restarts().filter((line) => line.startsWith('control')))).toEqual(new Set(['control/0 manager']));
});

test('a client that does not speak the protocol is told nothing of it, and counts as not reporting', async () => {
  const { model } = await running({ controls: 1, workers: 1 });
  model.deployStandIn('python', { requires: { cloud: 'cloud' }, units: 2 });
  const relation = model.relate('python', 'source');
  model.config('source', { subnet: 'b' });
  await model.settle();
  expect(model.status('source/0')).toBe('active: applied on 2/4 units, 2 not reporting');
  expect(Object.keys({ ...model.bag(relation, 'source'), ...model.bag(relation, 'source/0') }).join()).not.toContain(
    'charmkit',
  );
});
