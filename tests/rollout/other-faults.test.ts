import { describe, expect, test } from '@jest/globals';
import { waiting } from '../../lib/index.js';
import { CONFIG, site } from './site.js';

const ALL_NEW = ['new', 'new', 'new'];

describe('a good change', () => {
  test('starts a service that had died, and goes through with no rollback', async () => {
    const { model, values, restarted } = await site();
    model.machine('app/0').killService('db');
    model.config('app', { value: 'new' });
    await model.settle();
    expect([values(), restarted()]).toEqual([ALL_NEW, ['app/0 db', 'app/0 web', 'app/1 web', 'app/2 web']]);
  });

  test('that fails beside a broken service goes on by itself once that is repaired', async () => {
    const world = await site();
    const { model, values, minutes } = world;
    world.exits = (service, machine) => service === 'db' && machine.id === '0';
    model.machine('app/0').killService('db');
    model.config('app', { value: 'new' });
    await minutes(5);
    expect(model.status('app/0')).toContain('it is tried again once that is repaired');
    expect(values().slice(1)).toEqual(['old', 'old']);
    world.exits = () => false;
    await minutes(3);
    expect(values()).toEqual(ALL_NEW);
  });

  test.each(['db', 'web'])('goes through when %s is stopped in the middle of its turn', async (service) => {
    const { model, values, valueOn, minutes } = await site();
    const machine = model.machine('app/0');
    model.config('app', { value: 'new' });
    await model.settle({ until: () => valueOn(machine) === 'new' });
    machine.killService(service);
    if (service === 'db') machine.process('web').exit();
    await minutes(8);
    expect(values()).toEqual(ALL_NEW);
  });

  test('goes through when a service that has passed in its turn is stopped, and the next one needs it', async () => {
    const world = await site();
    const { model, values, minutes } = world;
    world.dbFiles = [CONFIG];
    await minutes(6);
    const machine = model.machine('app/0');
    world.unhealthy = (service, on) => service === 'web' && on.readFile(CONFIG) === 'new';
    model.config('app', { value: 'new' });
    await model.settle({ until: () => values()[0] === 'new' });
    machine.killService('db');
    world.unhealthy = (service, on) => service === 'web' && !on.process('db');
    await minutes(8);
    expect(values()).toEqual(ALL_NEW);
  });

  test('goes through when what its turn waits for comes hours later', async () => {
    const world = await site({ units: 1 });
    const { model, values, minutes } = world;
    const comesAt = model.now() + 2 * 3600_000;
    const run = async () => (model.now() < comesAt ? waiting('the registry is down', 300) : undefined);
    world.steps = [{ name: 'pull', inputs: null, when: 'turn-start', run }];
    model.config('app', { value: 'new' });
    const statuses = new Set();
    while (model.now() < comesAt + 25 * 60_000) {
      await minutes(1);
      statuses.add(model.status('app/0'));
    }
    expect(statuses).toContain('blocked: rolled back: the registry is down; nothing was written, so it is tried again');
    expect(values()).toEqual(['new']);
  });

  test('is not held up by a clock that steps back in its turn', async () => {
    const { model, values } = await site();
    const began = model.now();
    model.config('app', { value: 'new' });
    await model.settle({ until: () => values().includes('new') });
    for (const machine of model.machines()) machine.clockOffsetMs = -3600_000;
    await model.settle();
    expect(values()).toEqual(ALL_NEW);
    expect(model.now() - began).toBeLessThan(90_000);
  });
});

test('a bad change whose rollback is slow to recover is tried only a few times', async () => {
  const world = await site();
  const { model, minutes, valueOn } = world;
  let [tries, damagedUntil] = [0, 0];
  world.exits = (service, _, process) => {
    if (service !== 'web') return false;
    if (process.readFile(CONFIG) === 'bad' && model.now() >= damagedUntil)
      [tries, damagedUntil] = [tries + 1, model.now() + 90_000];
    return model.now() < damagedUntil;
  };
  model.config('app', { value: 'bad' });
  await minutes(30);
  expect([tries, model.machines().map(valueOn)]).toEqual([4, ['old', 'old', 'old']]);
});

test('the last working copy waits, and the unit whose copy needs the change goes first', async () => {
  const world = await site({ units: 2 });
  const { model, restarted, values, minutes, valueOn } = world;
  world.sparesOnlyWithPeer = true;
  model.config('app', { value: 'new' });
  // Both units have asked for their turns as healthy ones.
  await model.step('app/1');
  world.unhealthy = (service, machine) => service === 'web' && machine.id === '1' && valueOn(machine) === 'old';
  await minutes(1);
  expect([values(), restarted()]).toEqual([
    ['new', 'new'],
    ['app/1 web', 'app/0 web'],
  ]);
});

test.each(['unhealthy', 'exits'])(
  'during a halt, a corrected change reaches a unit that is down (%s) and uses up the budget',
  async (fault) => {
    const world = await site({ units: 2 });
    const { model, values, minutes } = world;
    world.exits = (service, _, process) => service === 'web' && process.readFile(CONFIG) === 'bad';
    model.config('app', { value: 'bad' });
    await model.settle();
    world[fault] = (service, machine) => service === 'web' && machine.id === '1' && machine.readFile(CONFIG) === 'old';
    model.machine('app/1').process('web').exit();
    for (let rounds = 0; rounds < 3; rounds++) {
      model.updateStatus();
      await minutes(2);
    }
    expect(model.status('app/1')).toMatch(/^blocked: web is unhealthy/);
    model.config('app', { value: 'new' });
    await minutes(2);
    expect(values()).toEqual(['new', 'new']);
  },
);

test.each([
  [/no answer/, ['app/1 web']],
  [/deadlock/, []],
])('a service that stays unhealthy, with stuckWhen %s, gets the restarts %j', async (stuckWhen, restarts) => {
  const world = await site();
  const stuck = world.model.machine('app/1').process('web');
  Object.assign(world, { stuckWhen, unhealthy: (service, machine) => machine.process(service) === stuck });
  world.model.updateStatus();
  await world.minutes(10);
  expect(world.restarted()).toEqual(restarts);
});

test('a turn ends when its service becomes the last working copy after the files are written', async () => {
  const world = await site({ units: 2 });
  const { model, values, minutes, valueOn, restarted } = world;
  world.sparesOnlyWithPeer = true;
  const [first, second] = model.machines();
  let isStricken = false;
  world.unhealthy = (service, machine) => {
    isStricken ||= first.readFile(CONFIG) === 'new';
    return isStricken && service === 'web' && machine === second && valueOn(machine) === 'old';
  };
  model.config('app', { value: 'new' });
  for (let rounds = 0; rounds < 4; rounds++) {
    await minutes(4);
    model.updateStatus();
  }
  expect([values(), restarted()]).toEqual([
    ['new', 'new'],
    ['app/1 web', 'app/0 web'],
  ]);
});

test('a service that dies during a long soak is started again at once', async () => {
  const { model } = await site({ config: { 'rollout-soak': '1h' } });
  model.config('app', { value: 'new' });
  await model.settle();
  model.machine('app/0').killService('db');
  await model.settle();
  expect([model.status('app/0'), model.machine('app/0').running()]).toEqual([
    expect.stringContaining('as the canary'),
    ['db', 'web'],
  ]);
});

test('a new service that has begun to work since the last look is restarted only in a turn', async () => {
  const world = await site({ units: 1 });
  const { model, restarted, minutes, values } = world;
  await model.run('app/leader', 'rollout-pause');
  world.unhealthy = (service, machine) => service === 'web' && machine.id === '1';
  model.addUnit('app');
  await model.settle({ until: () => /waiting for web to become healthy/.test(model.status('app/1')) });
  Object.assign(world, { unhealthy: () => false, suffix: '+', restarts: [] });
  await minutes(1);
  expect(restarted()).toEqual([]);
  await model.run('app/leader', 'rollout-resume');
  await minutes(1);
  expect(values()).toEqual(['old+', 'old+']);
});

test('during a halt, a unit that is coming back does not go ahead of the one that failed', async () => {
  const world = await site({ units: 2 });
  const { model, minutes } = world;
  const reached = new Set();
  world.exits = (service, machine, process) =>
    service === 'web' && process.readFile(CONFIG) === 'bad' && !!reached.add(machine.id);
  model.config('app', { value: 'bad' });
  await model.settle();
  let recoversAt = { db: Infinity, web: Infinity };
  world.unhealthy = (service, machine) => machine.id === '1' && model.now() < recoversAt[service];
  model.updateStatus();
  await minutes(8);
  recoversAt = { db: model.now(), web: model.now() + 30_000 };
  model.config('app', { note: 'another change, with the bad value still in it' });
  await minutes(3);
  expect([...reached]).toEqual(['0']);
});

describe('a turn that has timed out', () => {
  async function waitingFor(world, minutes) {
    const comesAt = world.model.now() + minutes * 60_000;
    const run = async () => (world.model.now() < comesAt ? waiting('the registry is down', 300) : undefined);
    world.steps = [{ name: 'pull', inputs: null, when: 'turn-start', run }];
    world.model.config('app', { value: 'new' });
    while (world.model.now() < comesAt) await world.minutes(1);
  }

  test('is tried again while the service that it would cure is down', async () => {
    const world = await site({ units: 1 });
    world.unhealthy = (name, machine) => name === 'web' && world.valueOn(machine) === 'old';
    await waitingFor(world, 20);
    await world.minutes(10);
    expect(world.values()).toEqual(['new']);
  });

  test('does not use up the tries after another fault', async () => {
    const world = await site({ units: 1 });
    await waitingFor(world, 70);
    let struckAt;
    world.unhealthy = (_name, machine) => {
      if (world.valueOn(machine) === 'new') struckAt ??= world.model.now();
      return world.model.now() < struckAt + 10 * 60_000;
    };
    await world.minutes(45);
    expect([struckAt > 0, world.values()]).toEqual([true, ['new']]);
  });
});
