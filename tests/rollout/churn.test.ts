import { test } from '@jest/globals';
import { churn } from './churn.js';

const first = Number(process.env.SEED ?? 1);
/** Six seeds in a row meet every kind of Juju that the model has. */
const count = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : 6));

test.each(Array.from({ length: count }, (_, index) => first + index))(
  'seed %i of the real charms fails no hook, and converges',
  (seed) => churn(seed),
  300_000,
);
