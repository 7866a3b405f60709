import { describe, expect, test } from '@jest/globals';
import { deployCluster, running } from './cluster.js';
import { CONFIG, site } from './site.js';

const totalOf = (model, application) => /\d+\/(\d+)/.exec(model.application(application).status.message)?.[1];

describe('a count', () => {
  test('has all the units that Juju has, from the first status that gives one', async () => {
    const totals = new Set();
    const { model } = deployCluster({ controls: 3, workers: 4 });
    await model.settle({
      order: 'random',
      until: () => void totals.add(totalOf(model, 'source')).add(totalOf(model, 'control')),
    });
    expect([...totals].filter(Boolean)).toEqual(['7']);
  });

  test('leaves out units as soon as they are dying', async () => {
    const { model } = await running();
    model.removeUnit('worker/2');
    model.removeUnit('worker/3');
    for (const { name, application, leader } of model.units().filter((unit) => unit.application !== 'worker')) {
      model.updateStatus(name);
      while (await model.step(name));
      if (leader) expect(model.application(application).status.message).toBe('applied on 5/5 units');
    }
  });

  test('of followers takes in a new unit, and lets one go', async () => {
    const { model } = await running();
    model.addUnit('worker');
    await model.settle();
    expect(model.application('worker').status.message).toBe('applied on 5/5 units');
    model.removeUnit('worker/2');
    await model.settle();
    expect(model.application('worker').status.message).toBe('applied on 4/4 units');
    expect((await model.run('worker/1', 'rollout-status')).results.units.match(/worker\/\d/g).join()).toBe(
      'worker/0,worker/1,worker/3,worker/4',
    );
  });

  test('does not outlast the last unit', async () => {
    const { model } = await running();
    for (const { name } of model.units('worker')) model.removeUnit(name);
    await model.settle();
    expect(model.application('worker').status).toMatchObject({ current: 'waiting', message: 'no units' });
    expect(model.application('source').status.message).toBe('applied on 3/3 units');
  });
});

test('a long error stands whole only on its unit', async () => {
  const { model } = await site();
  const error = `Error: ${'a long story '.repeat(15)}with an end`;
  model.machine('app/0').defineService('web', (process) => process.readFile(CONFIG) === 'bad' && process.exit(error));
  model.config('app', { value: 'bad' });
  await model.settle();
  expect(model.status('app/0')).toContain(error);
  expect(model.status('app/1')).toBe('waiting: held: rollout halted on app/0: web failed (see its status)');
  expect(model.application('app').status.message).toBe(
    'rollout halted on app/0: web failed (see its status); applied on 0/3 units',
  );
});

test('the history names the options that changed, hides secrets, and gives the way back', async () => {
  const { model } = await site({ units: 2 });
  for (const config of [
    { value: "it's new", password: 'first-secret' },
    { value: 'newer', note: 'hi', password: 'second-secret' },
  ]) {
    model.config('app', config);
    await model.settle();
  }
  const { history } = (await model.run('app/1', 'rollout-status')).results;
  expect(history.replace(/ \(\w{16}\), \S+Z/g, '').split('\n')).toEqual([
    'generation 3: applied; changed: note=hi, password (hidden), value=newer',
    `generation 2: applied; changed: password (hidden), value='it'\\''s new'; ` +
      `to go back to it: juju config app password=<value> value='it'\\''s new' --reset note`,
    'generation 1: applied; to go back to it: juju config app --reset note,password,value',
  ]);
  expect(JSON.stringify(model.relations())).not.toMatch(/first-secret|second-secret/);
});
