import { expect, test } from '@jest/globals';
import { runSimulate } from './command.js';

test('the three charms keep every promise and converge, in seeds 1 to 30', async () => {
  const { all, exitCode } = await runSimulate('1-30');
  expect(all).toMatch(/^30 of 30 seeds passed/m);
  expect(exitCode).toBe(0);
}, 1_800_000);
