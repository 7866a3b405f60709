import { expect, test } from '@jest/globals';
import { simulateInWorker } from './simulate-in-worker.js';

// `npm run test:simulation` runs many more.
test('seeds 1 to 12 keep every invariant and converge', async () => {
  expect(await simulateInWorker(1, 12)).toBe(12);
});
