// Orders of events that the simulation finds only about once in a thousand seeds.
import { expect, test } from '@jest/globals';
import { coordinate } from '../../lib/rollout/coordinator.js';
import { emptyLedger } from '../../lib/rollout/protocol.js';
import { CLOUD_FILE, CRASH, LATENT } from './charms.js';
import { deployCluster, running, settleFully } from './cluster.js';

function decide(ledger, reports, { now = 0, isGone = () => false, skips = {} } = {}) {
  const whole = Object.entries(reports).map(([unit, report]) => [unit, { version: 1, installed: true, ...report }]);
  return coordinate(ledger, { relation: 'peers:1', now, reports: new Map(whole), skips, isGone });
}

const asking = (id) => ({ applied: 'old', wanted: id, change: id });

test('a new leader gives no turn, and keeps its followers waiting, until it has met every unit or that unit is gone', () => {
  const { ledger } = decide(emptyLedger(), { 'a/0': { applied: 'old' }, 'a/1': { applied: 'old' } });
  const met = { 'a/1': asking('new'), 'a/2': { installed: false } };

  const waiting = decide(ledger, met);
  expect([waiting.ledger.batch, waiting.rolling]).toEqual([undefined, true]);
  expect(decide(waiting.ledger, met, { now: 601_000 }).ledger.hold.message).toMatch(
    /a\/0 has not been heard.*skip=a\/0/,
  );
  expect(decide(waiting.ledger, met, { isGone: () => true }).ledger.batch.grants).toEqual({ 'a/1': 'new' });
});

test('a halt outlasts a revert that only the failed unit has heard of', () => {
  const behind = { ...emptyLedger(), agreed: 'older' };
  const failed = { applied: 'old', wanted: 'bad', failed: { id: 'bad', reason: 'it exits' } };
  const { ledger } = decide(behind, { 'a/0': failed, 'a/1': asking('bad') });

  for (const id of ['old', 'older']) {
    const reverted = { 'a/0': { applied: id, wanted: id }, 'a/1': { ...asking('bad'), applied: id } };
    expect(decide(ledger, reverted).ledger.batch).toBeUndefined();
  }
});

test('a late request for a change that failed and was withdrawn starts on the unit that failed, or nowhere', () => {
  const settled = { applied: 'new', wanted: 'new' };
  const late = { applied: 'new', wanted: 'bad', change: 'bad' };
  const failed = { applied: 'old', wanted: 'bad', failed: { id: 'bad', reason: 'it exits' } };
  const halted = decide({ ...emptyLedger(), agreed: 'old' }, { 'a/0': settled, 'a/1': failed }).ledger;
  const { ledger } = decide(halted, { 'a/0': settled, 'a/1': settled });
  expect([halted.halt.unit, ledger.halt]).toEqual(['a/1', undefined]);

  const waiting = decide(ledger, { 'a/0': late, 'a/1': settled }).ledger;
  expect(waiting.batch).toBeUndefined();
  expect(decide(waiting, { 'a/0': late, 'a/1': settled }, { now: 601_000 }).ledger.hold.message).toMatch(/skip=a\/1/);
  expect(decide(waiting, { 'a/0': late, 'a/1': late }).ledger.batch.grants).toEqual({ 'a/1': 'bad' });
  expect(decide(waiting, { 'a/0': late }, { isGone: () => true }).ledger.batch.grants).toEqual({ 'a/0': 'bad' });
});

test('an old skip that is passed on again does not free the turn of a unit that is back', () => {
  const first = { 'a/0': asking('new'), 'a/1': { applied: 'old', wanted: 'old', problem: 'its disk is full' } };
  const skipped = decide(emptyLedger(), first, { skips: { 'a/0': '2' } }).ledger;
  expect(skipped.batch).toBeUndefined();
  const reports = { 'a/0': { ...asking('new'), present: '2' }, 'a/1': asking('new') };
  const { ledger } = decide(skipped, reports, { skips: { 'a/0': '2' } });
  expect(ledger.batch.grants).toEqual({ 'a/0': 'new' });
  expect(decide(ledger, reports, { skips: { 'a/0': '1' } }).ledger.batch.grants).toEqual({ 'a/0': 'new' });
});

test('a unit that got its turn for being down hands it back if it has recovered, while another is still down', async () => {
  let warmUp = 0;
  const { model, broken } = deployCluster({ workers: 1, warmUpSeconds: () => warmUp });
  const drain = async (unit) => {
    while (await model.step(unit));
  };
  await model.settle();
  model.setLeader('control/2');
  broken.add(model.machine('control/1'));
  model.reboot('control/1');
  await model.settle();
  warmUp = 100;
  model.reboot('control/0');
  model.config('control', { flags: 'new' });
  await model.step('control/0');
  await drain('control/2');
  const grants = () =>
    JSON.parse(model.bag(model.relation('control:charmkit-peers').id, 'control')['charmkit-rollout']).batch?.grants;
  expect(Object.keys(grants())).toEqual(['control/0']);

  model.advance(101);
  model.resetCounts();
  await model.settle();
  expect(model.machine('control/0').restarts()).toEqual([]);
});

test('a file that is edited by hand during a turn does not pass the trial in place of the change', async () => {
  const { model } = deployCluster({ workers: 1, warmUpSeconds: () => 25 });
  await model.settle();
  const machine = model.machine('control/0');
  const before = machine.readFile(CLOUD_FILE);
  model.config('source', { subnet: `${LATENT}1` });
  await model.settle({ until: () => machine.readFile(CLOUD_FILE) !== before });
  machine.writeFile(CLOUD_FILE, before, 0o600);
  model.resetCounts();
  model.reboot('control/0');
  await model.settle();
  expect(model.status('control/0')).toContain('rolled back');
  expect(model.machine('control/1').restarts()).toEqual([]);
});

test.each([false, true])('a halt of the followers outlasts their relation (both greet first: %s)', async (greet) => {
  const { model, restarts } = await running({ controls: 1, workers: 2, budget: '1' });
  model.config('worker', { flags: CRASH });
  await settleFully(model);
  model.removeRelation('worker:control', 'control');
  await model.settle();
  model.relate('worker:control', 'control');
  if (greet) for (const unit of ['worker/0', 'worker/1', 'control/0']) while (await model.step(unit));
  model.config('worker', { note: 'another change, with the bad flag still in it' });
  for (let round = 0; round < 10; round++) for (const unit of ['worker/1', 'control/0']) while (await model.step(unit));
  await settleFully(model);
  expect(new Set(restarts())).toEqual(new Set(['worker/0 agent']));
});
