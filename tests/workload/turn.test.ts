import { expect, test } from '@jest/globals';
import { blocked, waiting } from '../../lib/index.js';
import { MemoryMachine } from '../../lib/testing/index.js';
import { Journal } from '../../lib/workload/journal.js';
import { turnAfter, turnStateOf } from '../../lib/workload/turn-state.js';
import { beginTurn, continueTurn } from '../../lib/workload/turn.js';
import { Workload } from '../../lib/workload/workload.js';

const planOf = (db, web, more = {}) => ({
  files: [
    { path: '/db', content: db },
    { path: '/web', content: web },
  ],
  services: [
    { name: 'db', files: ['/db'] },
    { name: 'web', files: ['/web'], ...more.web },
  ],
  steps: more.steps,
});
const step = (when, outcome) => ({ name: when, when, inputs: null, run: async () => outcome });
const lastGood = planOf('old', 'old');

/** A new hook on the same machine. It knows only what the journal has saved. */
function hookOn(machine) {
  const journal = Journal.open(machine, 'app/0', (settings) => settings);
  return new Workload(machine, journal, { unit: 'app/0', charmDir: '.', log: () => undefined, scrub: (text) => text });
}

async function runningMachine() {
  const machine = new MemoryMachine();
  for (const name of ['db', 'web'])
    machine.defineService(name, (process) => process.readFile(`/${name}`) === 'bad' && process.exit('Error: bad'));
  const workload = hookOn(machine);
  await workload.write(workload.resources(lastGood));
  for (const { name, inputs } of workload.delta(lastGood).services) {
    await workload.restart(name, inputs);
    workload.journal.seen(name, 'healthy');
  }
  machine.effects.length = 0;
  return machine;
}

test.each([
  { name: 'a good change', target: planOf('new', 'new'), restarts: ['db', 'web'], runs: ['new', 'new'] },
  { name: 'a change to one service', target: planOf('old', 'new'), restarts: ['web'], runs: ['old', 'new'] },
  {
    name: 'a second service that exits',
    target: planOf('new', 'bad'),
    restarts: ['db', 'web', 'db', 'web'],
    failure: /^web failed: .*Error: bad/,
  },
  {
    name: 'a service that fails verify',
    target: planOf('old', 'new', { web: { verify: async () => 'no page' } }),
    restarts: ['web', 'web'],
    failure: /^web failed: no page/,
  },
  {
    name: 'a service that never gets healthy',
    target: planOf('old', 'new', { web: { health: async () => 'warming up', timeoutSeconds: 50 } }),
    restarts: ['web', 'web'],
    failure: /^web failed: not healthy after 50 s: warming up/,
  },
  {
    name: 'a first step that is blocked',
    target: planOf('new', 'new', { steps: [step('turn-start', blocked('cannot drain'))] }),
    restarts: [],
    failure: /^cannot drain/,
  },
  {
    name: 'a first step that waits for ever',
    target: planOf('new', 'new', { steps: [step('turn-start', waiting('draining'))] }),
    restarts: [],
    failure: /^draining/,
  },
])('a turn with $name', async ({ target, restarts, runs = ['old', 'old'], failure }) => {
  const machine = await runningMachine();
  const first = hookOn(machine);
  await beginTurn(first, first.delta(target), { token: 't', id: 'new', settings: { id: 'new', version: 1, value: 0 } });
  while (await continueTurn(hookOn(machine), { target, lastGood }, '')) await machine.sleep(10_000);

  const { applied, failures } = hookOn(machine).journal.record;
  expect(machine.restarts()).toEqual(restarts);
  expect(['db', 'web'].map((name) => machine.process(name).readFile(`/${name}`))).toEqual(runs);
  expect([applied?.id, failures.change?.reason]).toEqual(
    failure ? [undefined, expect.stringMatching(failure)] : ['new', undefined],
  );
});

test.each([
  ['is blocked', blocked('no such revision'), 'old'],
  ['is followed by a service that exits', undefined, 'bad'],
])('a turn-write step that %s is undone before the files are', async (_, outcome, web) => {
  const machine = await runningMachine();
  const seen = [];
  const note = (name, result) => async () => (seen.push(`${name} with ${machine.readFile('/db')}`), result);
  const steps = [{ ...step('turn-write'), run: note('run', outcome), undo: note('undo') }];
  const target = planOf('new', web, { steps });
  const first = hookOn(machine);
  await beginTurn(first, first.delta(target), { token: 't', id: 'new' });
  while (await continueTurn(hookOn(machine), { target, lastGood }, '')) await machine.sleep(10_000);
  expect([seen, machine.process('db').readFile('/db')]).toEqual([['run with new', 'undo with new'], 'old']);
});

const wayBack = { writes: {}, stop: [], restart: [] };
const failed = { kind: 'failed', reason: 'first' };

test.each([
  ['preparing', []],
  ['writing', ['prepared']],
  ['restarting', ['prepared', 'written', 'service done']],
  ['writing', ['prepared', 'written', 'edited by hand']],
  ['soaking', ['prepared', 'written', { kind: 'all restarted', at: 1 }]],
  ['finishing', ['prepared', 'written', { kind: 'all restarted', at: 1 }, 'soaked']],
  ['finishing', [failed]],
  ['rolling back files', ['prepared', 'written', { ...failed, wayBack }]],
  ['rolling back services', ['prepared', 'written', { ...failed, wayBack }, 'written']],
  ['rolling back services', ['prepared', 'written', { ...failed, wayBack }, 'written', failed]],
])('a turn is %s after %j', (state, events) => {
  const moves = events.map((event) => (typeof event === 'string' ? { kind: event } : event));
  expect(turnStateOf(moves.reduce(turnAfter, { phase: 'prepare', restarted: 0, stepsDone: [] }))).toBe(state);
});

test('a move that its state does not have is an error', () => {
  expect(() => turnAfter({ phase: 'prepare' }, { kind: 'written' })).toThrow(
    'a turn that is preparing cannot take "written"',
  );
});
