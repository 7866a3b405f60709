import { expect, test } from '@jest/globals';
import { simulateInWorker } from './simulate-in-worker.js';

const BATCH = 500;
const first = Number(process.env.SEED ?? 1);
const count = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : 200));
const batches = Array.from({ length: Math.ceil(count / BATCH) }, (_, index) => [
  first + index * BATCH,
  first + Math.min(count, (index + 1) * BATCH) - 1,
]);

test.each(batches)(
  'seeds %i to %i keep every invariant and converge',
  async (from, to) => expect(await simulateInWorker(from, to)).toBe(to - from + 1),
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
    file: 'workload/workload.ts',
    from: 'services[name] = { inputs, digest: UNSURE,',
    to: "services[name] = { inputs, digest: inputsDigest(inputs, this.journal), watch: { since: this.machine.now(), old: '', exits: 0 },",
  };
  await expect(simulateInWorker(1, 200, fault)).rejects.toThrow(/^seed \d+: (\w+ on \S+ runs an old |\w+ reached )/);
});
