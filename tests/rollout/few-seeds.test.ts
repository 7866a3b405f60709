import { expect, test } from '@jest/globals';
import { simulateInWorker } from './simulate-in-worker.js';

// Six seeds in a row meet every kind of Juju that the model has. `npm run test:simulation` runs many more.
test('seeds 1 to 6 keep every invariant and converge', async () => {
  expect(await simulateInWorker(1, 6)).toBe(6);
});
