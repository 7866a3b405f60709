import { expect, test } from '@jest/globals';
import { WAIT } from '../../lib/rollout/clearance.js';
import { coordinate } from '../../lib/rollout/coordinator.js';
import { emptyLedger } from '../../lib/rollout/protocol.js';
import { unitStateOf } from '../../lib/rollout/unit-state.js';

const idle = { version: 1, installed: true, applied: 'old', wanted: 'old', budget: '2' };
const asking = { ...idle, wanted: 'new', change: 'new' };
const busy = { ...idle, wanted: 'new', busy: true };
const passed = { ...idle, applied: 'new', wanted: 'new', lastTurn: { token: '1/1', id: 'new', ok: true } };
const failed = {
  ...idle,
  ...{ wanted: 'new', problem: 'rolled back', failed: { id: 'new', reason: 'it exited' } },
  lastTurn: { token: '1/1', id: 'new', ok: false, rolledBack: true },
};
const down = (report, more = {}) => ({ ...report, down: ['api'], ...more });
const afterCanary = { attempt: 1, batch: { grants: { 'app/0': 'new' } } };
const corrected = { ...asking, wanted: 'newer', change: 'newer' };
const halted = { halt: { id: 'new', unit: 'app/1', reason: 'it exited', applied: 'old', agreed: 'old' } };

test.each([
  { name: 'nobody when none asks', units: [idle, idle], granted: [] },
  { name: 'one canary first', units: [asking, asking, asking], granted: [0] },
  { name: 'nobody else while the canary is in its turn', ledger: afterCanary, units: [busy, asking], granted: [0] },
  {
    name: 'a batch within the budget after the canary',
    ledger: afterCanary,
    units: [passed, asking, asking, asking],
    granted: [1, 2],
  },
  {
    name: 'a smaller batch while a unit is down',
    ledger: afterCanary,
    units: [down(passed), asking, asking],
    granted: [1],
  },
  {
    name: 'nobody for a moment while others have yet to ask',
    ledger: afterCanary,
    units: [passed, asking, idle],
    seconds: 5,
    granted: [],
  },
  { name: 'those that ask once that moment is over', ledger: afterCanary, units: [passed, asking, idle], granted: [1] },
  {
    name: 'nobody after the canary has failed',
    ledger: afterCanary,
    units: [failed, asking],
    granted: [],
    hold: 'rollout halted on app/0: it exited',
  },
  {
    name: 'the unit that failed, for the corrected change',
    ledger: halted,
    units: [corrected, corrected],
    granted: [1],
  },
  { name: 'a unit that is down before the others', units: [asking, down(asking)], granted: [1] },
  {
    name: 'nobody when those that are down use up the budget',
    units: [asking, down(idle), down(idle)],
    granted: [],
    hold: 'app/1 is unhealthy',
  },
  { name: 'nobody while it is paused', units: [{ ...asking, paused: true }], granted: [], hold: 'rollout paused' },
  { name: 'nobody while the gate is shut', units: [asking], gate: () => WAIT, granted: [] },
  {
    name: 'nobody else when the canary is silent',
    ledger: afterCanary,
    units: [asking, asking],
    seconds: 601,
    granted: [0],
    hold: 'app/0 has not ended its turn',
  },
  {
    name: 'the next unit when the silent one is skipped',
    ledger: afterCanary,
    units: [asking, asking],
    skips: { 'app/0': '1' },
    granted: [1],
  },
  {
    name: 'a repair, when a unit that was unsure of its change has gone silent',
    ledger: { proven: ['new'], awaitingSince: 0 },
    units: [
      { ...passed, unsure: true },
      { ...asking, repair: 'renewal' },
    ],
    seconds: 601,
    granted: [1],
  },
])('the turn goes to $name', ({ ledger: before, units, seconds = 20, skips = {}, gate, granted, hold }) => {
  const reports = new Map(units.map((report, number) => [`app/${number}`, report]));
  const group = { relation: 'peers:1', now: seconds * 1000, date: 0, reports, skips, gate, isGone: () => true };
  const { ledger } = coordinate({ ...emptyLedger(), agreed: 'old', ...before }, group);
  expect(Object.keys(ledger.batch?.grants ?? {})).toEqual(granted.map((number) => `app/${number}`));
  expect(ledger.hold?.message).toEqual(hold && expect.stringContaining(hold));
});

test.each([
  ['a unit that might show the harm stays quiet', { ...asking, blindSpots: ['pods'] }, [idle]],
  ['each unit loses its pods only in its turn, as in a drain', asking, []],
])('batches follow three blind canaries, though %s', (_, waiting, others) => {
  const reports = new Map([...Array(7).fill(waiting), ...others].map((report, number) => [`app/${number}`, report]));
  const sizes = [];
  let ledger = { ...emptyLedger(), agreed: 'old' };
  for (let now = 0; sizes.at(-1) !== 0; now += 30_000) {
    ({ ledger } = coordinate(ledger, { relation: 'peers:1', now, date: 0, reports, skips: {}, isGone: () => true }));
    const granted = Object.keys(ledger.batch?.grants ?? {});
    const lastTurn = { ...passed.lastTurn, token: `1/${ledger.attempt}`, blindSpots: ['pods'] };
    for (const unit of granted) reports.set(unit, { ...passed, lastTurn });
    sizes.push(granted.length);
  }
  expect(sizes).toEqual([1, 1, 1, 2, 2, 0]);
});

test.each([
  ['idle', idle],
  ['asking', asking],
  ['asking', down(asking)],
  ['paused', { ...asking, paused: true }],
  ['in turn', busy],
  ['rolled back', failed],
  ['blocked', { ...idle, problem: 'a refused option' }],
  ['installing', { version: 1, installed: false }],
  ['unhealthy', down(idle)],
  ['applying', { ...idle, pending: true }],
])('a unit is %s when it reports %j', (state, report) => {
  expect(unitStateOf(report)).toBe(state);
});
