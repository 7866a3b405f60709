import { expect, test } from '@jest/globals';
import { availableParallelism } from 'node:os';
import { simulateInWorker } from './simulate-in-worker.js';

const BATCH = 500;
/** In `npm test`, the other files keep the other cores busy. */
const LANES = process.env.SEEDS ? availableParallelism() : 1;
const first = Number(process.env.SEED ?? 1);
const count = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : 200));
const batchesOf = (from, to, size) =>
  Array.from({ length: Math.ceil((to - from + 1) / size) }, (_, index) => [
    from + index * size,
    Math.min(to, from + (index + 1) * size - 1),
  ]);

test.each(batchesOf(first, first + count - 1, BATCH))(
  'seeds %i to %i keep every invariant and converge',
  async (from, to) => {
    const shares = batchesOf(from, to, Math.ceil((to - from + 1) / LANES));
    const passed = await Promise.all(shares.map((share) => simulateInWorker(...share)));
    expect(passed.reduce((sum, each) => sum + each)).toBe(to - from + 1);
  },
  600_000,
);

test('it catches a leader that passes a turn on after a time-out', async () => {
  const fault = {
    file: 'rollout/coordinator.ts',
    from: 'if (outstanding.length > 0) return awaitBatch(ledger, outstanding, group);',
    to: `if (outstanding.length > 0 && group.now - ledger.grantedAt < 15_000) return awaitBatch(ledger, outstanding, group);
         for (const unit of outstanding) members.delete(unit);`,
  };
  // The search starts near a seed that finds it, to save time.
  await expect(simulateInWorker(16, 200, fault)).rejects.toThrow(/^seed \d+: .* are restarting; the budget is \d/);
});

test('it catches a journal that notes a restart before the restart is made', async () => {
  const fault = {
    file: 'workload/journal.ts',
    from: 'services[name] = { inputs, digest: UNSURE,',
    to: "services[name] = { inputs, digest: this.inputsDigest(inputs), watch: { since: this.#stored.turn?.startedAt ?? Infinity, old: '', exits: 0 },",
  };
  await expect(simulateInWorker(1, 200, fault)).rejects.toThrow(/^seed \d+: (\w+ on \S+ runs an old |\w+ reached )/);
});
