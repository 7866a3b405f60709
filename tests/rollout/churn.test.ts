import { test } from '@jest/globals';
import { kubernetesClients, smallClients } from './churn-clients.js';
import { churn } from './churn.js';

/** `SEEDS=100` runs more, and `SEED=N` one. Six in a row meet every kind of Juju that the model has. */
function seeds(usual: number): number[] {
  const count = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : usual));
  return Array.from({ length: count }, (_, index) => Number(process.env.SEED ?? 1) + index);
}

test.each(seeds(12))('seed %i fails no hook and converges, with small clients', (seed) => churn(seed, smallClients));

test.each(seeds(2))(
  'seed %i fails no hook and converges, with the Kubernetes charms',
  (seed) => churn(seed, kubernetesClients),
  300_000,
);
