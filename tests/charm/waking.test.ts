import { expect, test } from '@jest/globals';
import { defineCharm, waiting } from '../../lib/index.js';
import { TestModel } from '../../lib/testing/index.js';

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
