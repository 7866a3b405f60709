import { expect, test } from '@jest/globals';
import { runSimulate } from './command.js';

test('a seed gives the same hooks, restarts, logs and statuses each time, alone or after another', async () => {
  const story = (output: string) => output.slice(output.indexOf('seed 4:'), output.lastIndexOf('Replay:'));
  const alone = story((await runSimulate('4', '--hooks')).stdout);
  expect(alone.split('\n').length).toBeGreaterThan(200);
  expect(story((await runSimulate('3-4', '--hooks')).stdout)).toBe(alone);
});

test.each([
  [['9-3'], 'Give 7, 1-30 or'],
  [['1', '--only', 'flood'], 'There is no "flood". Choose from: flag,'],
])('%j is refused', async (args, message) => {
  expect(await runSimulate(...args)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
});
