import { describe, expect, test } from '@jest/globals';
import { defineCharm, option, waiting } from '../../lib/index.js';
import { TestModel } from '../../lib/testing/index.js';
import { charmOf } from './support.js';

test('slow wake-ups leave gaps between them, in which Juju can run queued hooks', async () => {
  const starts = [];
  async function run({ machine }) {
    starts.push(machine.now());
    await machine.sleep(4000);
    return starts.length < 15 ? waiting('not yet', 1) : undefined;
  }
  const plan = () => ({ steps: [{ name: 'slow', inputs: null, run }] });
  const model = new TestModel();
  model.deploy(defineCharm({ name: 'slow', summary: 'Slow', description: 'Slow.', plan }));
  await model.settle();
  expect(starts.at(-1) - starts.at(-2)).toBeGreaterThanOrEqual(8000);
});

describe('a unit that polls every few seconds', () => {
  async function polling() {
    const broken = { hook: false, wakeUp: false };
    const wakeUps = [];
    const model = new TestModel({
      afterHook: ({ name }) => name === 'charmkit-wake' && wakeUps.push(model.now()),
    });
    const failIf = (where) => () => {
      if (broken[where]) throw new Error('a bug');
    };
    const config = { word: option.string({ description: '' }) };
    const plan = ({ settings }) => ({ message: settings.word, wakeAfter: 5 });
    model.deploy(charmOf({ config, observe: failIf('wakeUp'), on: { 'config-changed': failIf('hook') }, plan }));
    await model.settle({ until: () => wakeUps.length > 0 });
    wakeUps.length = 0;
    return { model, broken, wakeUps };
  }

  test('stops waking while a hook keeps failing, and starts again when that is resolved', async () => {
    const { model, broken, wakeUps } = await polling();
    broken.hook = true;
    model.config('app', { word: 'new' });
    const end = model.now() + 12 * 60_000;
    await model.settle({ retryFailed: true, until: () => model.now() >= end });
    expect(wakeUps).toHaveLength(1);

    broken.hook = false;
    model.resolve('app/0');
    await model.settle({ until: () => wakeUps.length === 4 });
    expect([wakeUps.length, model.status('app/0')]).toEqual([4, expect.stringContaining('active: new')]);
  });

  test('sets no status and no further wake-up after a hook whose commit Juju refused', async () => {
    const { model, wakeUps } = await polling();
    model.faults.failCommit({ hook: 'config-changed' });
    model.config('app', { word: 'new' });
    expect(await model.step('app/0')).toMatchObject({ name: 'config-changed', result: 'failed' });
    model.machine('app/0').wakeDelay = undefined;
    model.advance(5);
    // Its one call reads the unit state.
    expect(await model.step('app/0')).toMatchObject({ name: 'charmkit-wake', toolCalls: 1 });
    expect(model.machine('app/0').wakeDelay).toBeUndefined();

    await model.settle({ until: () => wakeUps.length === 4 });
    expect([wakeUps.length, model.status('app/0')]).toEqual([4, expect.stringContaining('active: new')]);
  });

  test('runs no pass after a hook that was killed', async () => {
    const { model } = await polling();
    const machine = model.machine('app/0');
    model.faults.kill(4, { hook: 'config-changed' });
    model.config('app', { word: 'new' });
    expect(await model.step('app/0')).toMatchObject({ name: 'config-changed', result: 'killed' });
    machine.wakeDelay = undefined;
    model.advance(5);
    expect(await model.step('app/0')).toMatchObject({ name: 'charmkit-wake', toolCalls: 1 });
    expect(machine.wakeDelay).toBeUndefined();
  });

  test('waits twice as long after each wake-up that fails, up to five minutes', async () => {
    const { model, broken, wakeUps } = await polling();
    broken.wakeUp = true;
    await model.settle({ retryFailed: true, until: () => wakeUps.length === 9 });
    const gaps = wakeUps.slice(1).map((at, index) => (at - wakeUps[index]) / 1000);
    expect(gaps).toEqual([5, 10, 20, 40, 80, 160, 300, 300]);
  });
});
