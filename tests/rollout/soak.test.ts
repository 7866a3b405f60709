import { expect, test } from '@jest/globals';
import { CONFIG, site } from './site.js';

/** The harm shows this many seconds after `web` has started with the value `bad`. */
const harmAfter =
  (world, seconds, kind = 'blocked') =>
  (machine) =>
    world.valueOn(machine) === 'bad' && world.model.now() - machine.process('web').startedAt >= seconds * 1000
      ? kind
      : undefined;

test.each([
  ['30s', 30],
  [' 1M 30s ', 90],
  ['10m', 600],
  ['0s', 0],
])('with rollout-soak=%j only the canary is watched, for %i s', async (soak, seconds) => {
  const { model, restarts, values, minutes } = await site({ config: { 'rollout-soak': soak } });
  model.config('app', { value: 'new' });
  await minutes(12);
  expect(values()).toEqual(['new', 'new', 'new']);
  const [first, second, third] = restarts.map(({ at }) => at / 1000);
  expect(second - first).toBeGreaterThanOrEqual(seconds);
  expect(second - first).toBeLessThan(seconds + (seconds > 300 ? 80 : 15));
  expect(third - second).toBeLessThan(15);
});

test.each(['soon', '25h', '-5s'])('rollout-soak=%s is refused, with the remedy', async (soak) => {
  const { model } = await site({ units: 1 });
  model.config('app', { 'rollout-soak': soak });
  await model.settle();
  expect(model.status('app/0')).toBe(
    `blocked: rollout-soak is "${soak}", but it must be a duration of at most 24h, such as 30s, 2m or 1m30s; ` +
      'set another with: juju config app rollout-soak=<value>',
  );
});

test.each(['blocked', 'waiting'])('harm that is %s within the soak is rolled back on the canary', async (kind) => {
  const world = await site();
  world.harm = harmAfter(world, 20, kind);
  world.model.config('app', { value: 'bad' });
  await world.minutes(5);
  expect([world.values(), world.restarted()]).toEqual([
    ['old', 'old', 'old'],
    ['app/0 web', 'app/0 web'],
  ]);
  expect(world.model.status('app/0')).toMatch(/^blocked: rolled back: a page is gone; correct or revert/);
});

test('a service that keeps exiting only after it got healthy is rolled back on the canary', async () => {
  const { model, values, valueOn } = await site();
  model.config('app', { value: 'bad' });
  const machine = model.machine('app/0');
  const crashLate = () => {
    if (valueOn(machine) === 'bad' && model.now() - machine.process('web').startedAt > 8000)
      machine.process('web').exit('panic: late');
  };
  await model.settle({ until: crashLate });
  expect(values()).toEqual(['old', 'old', 'old']);
  expect(model.status('app/0')).toContain('web failed: it keeps exiting: panic: late');
});

test.each([
  ['was there before', () => () => 'blocked'],
  [
    'passes',
    (world) => (machine) => (harmAfter(world, 0)(machine) && !harmAfter(world, 40)(machine) ? 'waiting' : undefined),
  ],
])('harm that %s is not blamed on the change', async (_, harm) => {
  const world = await site();
  world.harm = harm(world);
  world.model.config('app', { value: 'bad' });
  await world.minutes(1);
  expect(world.values()).toEqual(['bad', 'bad', 'bad']);
});

async function lateHarm() {
  const world = await site({ units: 5 });
  world.harm = (machine) =>
    machine.id === '0' && world.values()[1] === 'bad' && world.valueOn(machine) === 'bad' ? 'blocked' : undefined;
  world.model.config('app', { value: 'bad' });
  await world.minutes(3);
  expect(world.values().slice(3)).toEqual(['old', 'old']);
  expect(world.model.status('app/0')).toMatch(/^blocked: since the last change: a page is gone; correct or revert/);
  expect(world.model.status('app/4')).toContain('held: rollout halted on app/0: a page is gone');
  return world;
}

test.each([
  ['the setting is reverted', ({ model }) => model.config('app', { value: 'old' }), 'old'],
  ['the operator goes on', ({ model }) => model.run('app/leader', 'rollout-retry'), 'bad'],
  ['the harm is gone', (world) => (world.harm = () => undefined), 'bad'],
])('harm that shows after the soak halts the remaining units until %s', async (_, remedy, value) => {
  const world = await lateHarm();
  await remedy(world);
  await world.minutes(3);
  expect(world.values()).toEqual(Array(5).fill(value));
  expect(world.model.application('app').status).toMatchObject({ current: 'active', message: 'applied on 5/5 units' });
});

test.each([[{ note: 'unrelated' }], [{ password: 'another one', note: 'too' }]])(
  'late harm still halts the rest after the change %j',
  async (config) => {
    const world = await lateHarm();
    const before = world.values();
    world.model.config('app', config);
    await world.minutes(3);
    expect(world.values()).toEqual(before);
    world.model.config('app', { value: 'corrected' });
    await world.minutes(3);
    expect(world.values()).toEqual(Array(5).fill('corrected'));
  },
);

test('a canary in a long soak is not taken for a silent unit', async () => {
  const { model, minutes } = await site({ config: { 'rollout-soak': '1h' } });
  model.config('app', { value: 'new' });
  await minutes(3);
  expect(model.status('app/0')).toBe('maintenance: in its turn; as the canary, it is watched for 3600 s');
  expect(model.application('app').status.message).toBe('rolling out 0/3');
});

test('a corrected change starts though one unit has late harm and another has halted the rollout', async () => {
  const world = await site();
  const { model, values, minutes, valueOn } = world;
  world.exits = (service, machine, process) =>
    machine.id === '1' && service === 'web' && process.readFile(CONFIG) === 'bad';
  model.config('app', { value: 'bad' });
  await model.settle();
  world.harm = (machine) => (valueOn(machine) === 'bad' ? 'blocked' : undefined);
  await minutes(2);
  expect(model.application('app').status.message).toMatch(/^rollout halted on app\/0: a page is gone; applied on/);
  model.config('app', { value: 'corrected' });
  await minutes(4);
  expect(values()).toEqual(Array(3).fill('corrected'));
});

test('a journal that is lost in the soak does not let the harm pass as something that was always so', async () => {
  const world = await site();
  const { model, values, minutes } = world;
  world.harm = harmAfter(world, 10);
  model.config('app', { value: 'bad' });
  await model.settle({ until: () => model.status('app/0').includes('as the canary') });
  model.machine('app/0').files.delete('/var/lib/charmkit/app-0/journal.json');
  model.advance(11);
  await minutes(3);
  expect(values()).toEqual(['old', 'old', 'old']);
  expect(world.restarted().filter((line) => !line.startsWith('app/0'))).toEqual([]);
});

test('a plan that loses its probes in the soak does not pass the change', async () => {
  const world = await site();
  const { model, values, minutes } = world;
  world.harm = harmAfter(world, 10);
  model.config('app', { value: 'bad' });
  await model.settle({ until: () => model.status('app/0').includes('as the canary') });
  world.lacksFact = true;
  await model.settle({ until: () => model.now() - world.restarts[0].at > 60_000 });
  expect(model.status('app/0')).toBe('maintenance: in its turn; cannot judge the change: waiting for a fact');
  world.lacksFact = false;
  await minutes(1);
  expect(values()).toEqual(['old', 'old', 'old']);
});
