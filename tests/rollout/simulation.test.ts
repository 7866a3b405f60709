import { expect, test } from '@jest/globals';
import { simulate } from './simulation.js';

const BATCH = 50;
const first = Number(process.env.SEED ?? 1);
const count = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : 200));
const batches = Array.from({ length: Math.ceil(count / BATCH) }, (_, index) => [
  first + index * BATCH,
  first + Math.min(count, (index + 1) * BATCH) - 1,
]);

test.each(batches)('seeds %i to %i keep every invariant and converge', async (from, to) => {
  for (let seed = from; seed <= to; seed++) await expect(simulate(seed)).resolves.toBeUndefined();
});
