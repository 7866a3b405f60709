import { describe, expect, test } from '@jest/globals';
import { CLOUD_FILE, FLAGS_FILE } from './charms.js';
import { deployCluster, settleFully } from './cluster.js';

async function running(options) {
  const order = [];
  const cluster = deployCluster({
    afterEffect: ({ kind, target }, machine) => kind === 'restart' && order.push([machine, target]),
    ...options,
  });
  const { model } = cluster;
  await model.settle();
  model.resetCounts();
  order.length = 0;
  const nameOf = (machine) => model.units().find((unit) => unit.machine === machine.id)?.name ?? 'removed';
  return Object.assign(cluster, { restarts: () => order.map(([machine, service]) => `${nameOf(machine)} ${service}`) });
}

const appStatus = (model, name) =>
  `${model.application(name).status.current}: ${model.application(name).status.message}`;
const flagsOf = (model, application, service) =>
  model
    .units(application)
    .map(({ name }) => JSON.parse(model.machine(name).process(service).readFile(FLAGS_FILE)).flags);
const inTurn = (model, application) =>
  model.units(application).find(({ workload }) => workload.current === 'maintenance')?.name;

async function runAllBut(model, silent, seconds) {
  for (let elapsed = 0; elapsed < seconds; elapsed += 60) {
    model.advance(60);
    for (const { name } of model.units().filter((unit) => unit.name !== silent)) while (await model.step(name));
  }
}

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
      `blocked: rollout-max-unavailable is "${budget}", but it is a whole number`,
    );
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

  test('for a passing reason goes through on rollout-retry', async () => {
    const { model, broken } = await running();
    for (const { name } of model.units('control')) broken.add(model.machine(name));
    model.config('control', { flags: 'fine' });
    await model.settle();
    broken.clear();
    await settleFully(model);
    expect(flagsOf(model, 'control', 'api')).toEqual(['plain', 'plain', 'plain']);
    await model.run('control/leader', 'rollout-retry');
    await model.settle();
    expect(flagsOf(model, 'control', 'api')).toEqual(['fine', 'fine', 'fine']);
  });
});

describe('the unit whose turn it is', () => {
  async function midTurn() {
    const cluster = await running({ warmUpSeconds: () => 100 });
    cluster.model.setLeader('control/0');
    await cluster.model.settle();
    cluster.model.config('control', { flags: 'new' });
    await cluster.model.settle({ until: () => inTurn(cluster.model, 'control') !== undefined });
    expect(inTurn(cluster.model, 'control')).toBe('control/0');
    cluster.model.setLeader('control/2');
    return cluster;
  }

  test.each([false, true])('passes it on when it is removed (force: %s)', async (force) => {
    const { model } = await midTurn();
    model.removeUnit('control/0', { force });
    await settleFully(model);
    expect(flagsOf(model, 'control', 'api')).toEqual(['new', 'new']);
  });

  test('keeps it however long it is silent, until the operator skips it', async () => {
    const { model, restarts } = await midTurn();
    await runAllBut(model, 'control/0', 3600);
    expect(restarts()).toEqual(['control/0 api']);
    expect(model.status('control/2')).toContain('blocked: rollout stopped: control/0 has not ended its turn');
    expect(model.status('control/2')).toContain('juju run control/leader rollout-retry skip=control/0');

    expect((await model.run('control/leader', 'rollout-retry', { skip: 'control/9' })).message).toContain(
      'no such unit',
    );
    await model.run('control/leader', 'rollout-retry', { skip: 'control/0' });
    await runAllBut(model, 'control/0', 900);
    expect(restarts()).toEqual(['control/0 api', 'control/1 api', 'control/2 api']);
  });

  test('does nothing on a grant that Juju discarded', async () => {
    const { model, restarts } = await running({ controls: 1, workers: 1 });
    model.config('control', { flags: 'new' });
    model.faults.failCommit({ unit: 'control/0' });
    expect(await model.step('control/0')).toMatchObject({ name: 'config-changed', result: 'failed' });
    model.config('control', { flags: 'plain' });
    await model.settle();
    expect(restarts()).toEqual([]);
  });

  test.each(['new', 'crash1'])('finishes or undoes flags=%s, wherever its hook is killed', async (flags) => {
    for (let point = 1; ; point++) {
      const { model } = await running({ controls: 1, workers: 1 });
      model.config('control', { flags });
      model.faults.kill(point, { unit: 'control/0' });
      await model.settle();
      const expected = flags === 'new' ? 'new' : 'plain';
      expect([point, ...flagsOf(model, 'control', 'api')]).toEqual([point, expected]);
      expect(model.machine('control/0').readFile(FLAGS_FILE)).toBe(JSON.stringify({ flags: expected }));
      expect(model.status('control/0')).toMatch(flags === 'new' ? /^active/ : /^blocked: rolled back/);
      if (model.faults.pending > 0) return expect(point).toBeGreaterThan(30);
    }
  });

  test('records nothing as done while its disk is full', async () => {
    const { model } = await running({ controls: 1, workers: 1 });
    model.machine('control/0').diskFull = true;
    model.config('control', { flags: 'new' });
    await model.settle();
    expect(model.status('control/0')).toMatch(/^blocked: .*no space left/);
    expect(flagsOf(model, 'control', 'api')).toEqual(['plain']);
    model.machine('control/0').diskFull = false;
    await settleFully(model);
    expect(flagsOf(model, 'control', 'api')).toEqual(['new']);
  });
});

test('a unit that never asks for its turn is named, and can be skipped', async () => {
  const { model, restarts } = await running();
  model.config('source', { subnet: 'b' });
  await runAllBut(model, 'control/2', 900);
  expect(restarts()).toEqual(['control/0 manager', 'control/1 manager']);
  expect(model.status('control/0')).toContain('blocked: rollout stopped: control/2 has not asked for its turn');
  expect(model.status('worker/1')).toContain('held: rollout stopped: control/2');
  await model.run('control/leader', 'rollout-retry', { skip: 'control/2' });
  await runAllBut(model, 'control/2', 600);
  expect(restarts()).toHaveLength(6);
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
  expect(new Set(restarts().slice(before))).toEqual(new Set(['control/1 api']));
});

test('a credential that breaks a service during a halt is tried on no further unit', async () => {
  const { model, restarts } = await running({ workers: 1 });
  model.config('control', { flags: 'two words' });
  model.config('source', { password: 'crash-password' });
  await settleFully(model);
  expect(new Set(restarts().filter((line) => line.startsWith('control')))).toEqual(new Set(['control/0 manager']));
});

describe('drift', () => {
  const edit = (model) =>
    model
      .machine('worker/1')
      .files.set(CLOUD_FILE, { content: '{"subnet":"mine","password":"hunter22"}', mode: 0o644 });

  test('is logged without secrets, and repaired', async () => {
    const { model, restarts } = await running();
    edit(model);
    model.updateStatus();
    await model.settle();
    const { message } = model.log().find((entry) => entry.message.includes('outside the charm'));
    expect(message).toContain('+  "subnet": "mine"');
    expect(message).not.toMatch(/hunter22|password-0/);
    expect(model.machine('worker/1').files.get(CLOUD_FILE)).toEqual({
      content: '{"subnet":"a","password":"password-0"}',
      mode: 0o600,
    });
    expect(restarts()).toEqual(['worker/1 agent']);
  });

  test('and a dead service are only reported while paused', async () => {
    const { model, restarts } = await running();
    await model.run('control/leader', 'rollout-pause');
    await model.settle();
    edit(model);
    model.machine('control/1').killService('api');
    model.updateStatus();
    await model.settle();
    expect(restarts()).toEqual([]);
    expect(model.status('worker/1')).toContain(
      'held: rollout paused; resume with: juju run control/leader rollout-resume',
    );
    expect(model.status('control/1')).toContain('blocked: api is not running');
    expect((await model.run('worker/1', 'show-config')).results.drift).toContain('mode 600 -> 644');

    await model.run('control/leader', 'rollout-resume');
    await model.settle();
    expect(restarts().sort()).toEqual(['control/1 api', 'worker/1 agent']);
  });
});

describe('actions', () => {
  test('preview shows the diff and the order, and has no effect', async () => {
    const { model } = await running();
    const { results } = await model.run('worker/0', 'preview', { config: { flags: 2024 } });
    expect(results).toMatchObject({
      accepted: 'true',
      diff: `${FLAGS_FILE}:\n-  "flags": "plain"\n+  "flags": "2024"`,
      restarts: 'agent',
      order: 'one canary, then batches of 2: worker/0, worker/1, worker/2, worker/3',
    });
    const published = (await model.run('source/0', 'preview', { config: '{subnet: b, password: password-9}' })).results;
    expect(published.relations).toContain('subnet: a -> b\n  password: <redacted>');
    expect(published['units-affected']).toBe('control/0, control/1, control/2, worker/0, worker/1, worker/2, worker/3');
    expect(await model.settle()).toBe(0);
    expect(model.machines().flatMap(({ effects }) => effects)).toEqual([]);
  });

  test('preview gives the reason for a refusal, and the nearest option for a misspelt one', async () => {
    const { model } = await running({ controls: 1, workers: 1 });
    const preview = (config) => model.run('control/0', 'preview', { config });
    expect((await preview({ flags: 'unknown' })).results).toMatchObject({
      accepted: 'false',
      reason: 'api does not know the flag unknown',
    });
    expect(await preview({ flgas: 'x' })).toMatchObject({
      status: 'failed',
      message: expect.stringContaining('the nearest is flags'),
    });
    expect(await preview('[')).toMatchObject({ status: 'failed', message: expect.stringContaining('not valid YAML') });
  });

  test('rollout-status lists every unit and the history', async () => {
    const { model } = await running();
    model.config('worker', { flags: 'crash1' });
    await model.settle();
    for (const unit of ['control/leader', 'worker/2']) {
      const { results } = await model.run(unit, 'rollout-status');
      expect(results.units).toMatch(/worker\/0: generation \d \(\w{16}\), rolled back: agent failed/);
      expect(results.units).toMatch(/worker\/3: generation \d \(\w{16}\), waiting for its turn/);
    }
    expect((await model.run('worker/2', 'rollout-status')).results.history).toMatch(
      /^generation \d .*: halted on worker\/0: .*\ngeneration \d .*: applied/,
    );
  });

  test('a pause on the source holds a rollout that has begun', async () => {
    const { model, restarts } = await running();
    model.config('source', { subnet: 'b' });
    await model.settle({ until: () => restarts().length === 1 });
    await model.run('source/leader', 'rollout-pause');
    await model.settle();
    expect(restarts().length).toBeLessThan(3);
    expect((await model.run('worker/leader', 'rollout-resume')).message).toContain(
      'juju run source/leader rollout-resume',
    );
    await model.run('source/leader', 'rollout-resume');
    await model.settle();
    expect(restarts()).toHaveLength(7);
  });

  test('rollout-restart restarts the named service once on each unit', async () => {
    const { model, restarts } = await running();
    expect((await model.run('control/leader', 'rollout-restart', { service: 'nope' })).message).toContain(
      'name one of api, manager',
    );
    expect((await model.run('control/1', 'rollout-restart')).message).toContain(
      'juju run control/leader rollout-restart',
    );
    await model.run('control/leader', 'rollout-restart', { service: 'api' });
    await model.settle();
    expect(restarts().sort()).toEqual(['control/0 api', 'control/1 api', 'control/2 api']);
  });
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
