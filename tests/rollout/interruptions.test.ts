import { describe, expect, test } from '@jest/globals';
import { CLOUD_FILE, FLAGS_FILE } from './charms.js';
import { flagsOf, runAllBut, running, settleFully } from './cluster.js';

const inTurn = (model, application) =>
  model.units(application).find(({ workload }) => workload.current === 'maintenance')?.name;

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

describe('a skip', () => {
  const subnetsOf = (model) =>
    model.units('worker').map(({ name }) => JSON.parse(model.machine(name).readFile(CLOUD_FILE)).subnet);

  test('of a silent worker is counted on every application, until that worker is back', async () => {
    const { model } = await running({ controls: 1, workers: 3 });
    model.config('source', { subnet: 'b' });
    await runAllBut(model, 'worker/2', 900);
    expect(model.status('source/0')).toMatch(/^blocked: rollout stopped: worker\/2 has not asked for its turn/);

    await model.run('worker/leader', 'rollout-retry', { skip: 'worker/2' });
    await runAllBut(model, 'worker/2', 300);
    for (const unit of ['source/0', 'control/0']) {
      expect(model.status(unit)).toBe('active: applied on 3/4 units, 1 skipped');
      const { status, units } = (await model.run(unit, 'rollout-status')).results;
      expect([status, units]).toEqual(['applied on 3/4 units, 1 skipped', expect.stringMatching(/2: .*, skipped$/)]);
    }
    await settleFully(model);
    expect(model.status('source/0')).toBe('active: applied on 4/4 units');
  });

  test.each(['source', 'control', 'worker'])('on %s takes a change past workers that are broken', async (on) => {
    const { model, broken } = await running({ controls: 1, workers: 5, budget: '1' });
    for (const unit of ['worker/1', 'worker/2']) {
      broken.add(model.machine(unit));
      model.reboot(unit);
    }
    await settleFully(model);
    model.config('source', { subnet: 'b' });
    await settleFully(model);
    for (const unit of ['worker/1', 'worker/2']) {
      expect(model.status(unit)).toMatch(new RegExp(`agent is down on the last good config too.* skip=${unit}$`));
      await model.run(`${on}/leader`, 'rollout-retry', { skip: unit });
      // It hears of the retry before the leader hears of the skip.
      for (const first of [`${on}/0`, unit]) while (await model.step(first));
      await settleFully(model);
    }
    expect(subnetsOf(model)).toEqual(['b', 'a', 'a', 'b', 'b']);
  });

  test('of a healthy unit does not last', async () => {
    const { model } = await running({ workers: 1 });
    await model.run('control/leader', 'rollout-retry', { skip: 'control/0' });
    await model.settle();
    expect(model.status('control/0')).toBe('active: applied on 4/4 units');
  });
});
