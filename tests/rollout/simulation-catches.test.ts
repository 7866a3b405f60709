// The simulation is only worth its time if it can fail.
import { expect, jest, test } from '@jest/globals';

const COORDINATOR = '../../lib/rollout/coordinator.js';

async function simulateUntilCaught() {
  const { simulate } = await import('./simulation.js');
  for (let seed = 1; seed <= 200; seed++) await simulate(seed);
}

test('it catches a journal that notes a restart before the restart is made', async () => {
  const { Workload } = await import('../../lib/workload/workload.js');
  const { inputsDigest } = await import('../../lib/workload/delta.js');
  const { restart } = Workload.prototype;
  Workload.prototype.restart = function (name, inputs) {
    const watch = { since: this.machine.now(), old: '', exits: 0 };
    this.journal.services[name] = {
      ...this.journal.services[name],
      inputs,
      digest: inputsDigest(inputs, this.journal),
      watch,
    };
    this.save();
    this.log(`restarting ${name}`);
    return restart.call(this, name, inputs);
  };
  await expect(simulateUntilCaught()).rejects.toThrow(/^seed \d+: \w+ on \S+ runs an old \/etc/);
});

test('it catches a leader that passes a turn on after a time-out', async () => {
  const real = await import(COORDINATOR);
  jest.resetModules();
  jest.unstable_mockModule(COORDINATOR, () => ({
    ...real,
    coordinate(ledger, group) {
      if (group.now - ledger.grantedAt < 15_000) return real.coordinate(ledger, group);
      const idle = [...group.reports].map(([unit, report]) => [unit, { ...report, busy: undefined }]);
      return real.coordinate({ ...ledger, batch: undefined }, { ...group, reports: new Map(idle) });
    },
  }));
  await expect(simulateUntilCaught()).rejects.toThrow(/^seed \d+: .* are restarting; the budget is \d/);
});
