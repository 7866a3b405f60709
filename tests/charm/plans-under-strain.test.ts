// Archives, directories, storage, secrets and the order of turns, while something else goes wrong or moves.
import { describe, expect, test } from '@jest/globals';
import { randomUUID } from 'node:crypto';
import { combine, option } from '../../lib/index.js';
import { charmOf, deployed } from './support.js';

const text = (value) => option.string({ description: 'A value.', default: value });
const SUM = 'a'.repeat(64);
const confOf = (value) => ({ path: '/etc/db.conf', content: value });
const db = { name: 'db', files: ['/etc/db.conf'] };

async function pause(model) {
  await model.run('app/leader', 'rollout-pause');
  await model.settle();
}

describe.each([
  ['package', { packages: ['plugin=9.9'] }],
  ['archive', { archives: [{ path: '/opt/plugin', source: 'https://x/gone', sha256: SUM }] }],
])('while an added %s cannot be fetched', (_, plugin) => {
  async function failing() {
    const model = await deployed({
      config: { port: text('80'), plugin: text('no') },
      plan: ({ settings }) => ({
        files: [confOf(settings.port)],
        services: [db],
        ...(settings.plugin === 'yes' && plugin),
      }),
    });
    model.machine('app/0').availableVersions.set('plugin', []);
    model.config('app', { plugin: 'yes' });
    await model.settle();
    expect(model.status('app/0')).toMatch(/^blocked: .*trying again every minute/);
    return model;
  }

  test('a correction that needs a turn gets it', async () => {
    const model = await failing();
    model.config('app', { plugin: 'no', port: '81' });
    await model.settle();
    expect(model.machine('app/0').process('db').readFile('/etc/db.conf')).toBe('81');
    expect(model.status('app/0')).toMatch(/^active/);
  });

  test('a dead service is started again', async () => {
    const model = await failing();
    model.machine('app/0').killService('db');
    model.updateStatus();
    await model.settle();
    expect(model.machine('app/0').running()).toEqual(['db']);
    expect(model.status('app/0')).toMatch(/^blocked: .*trying again every minute/);
  });
});

test.each(['https://x/app', 'https://x/gone'])('an archive from %s spares what was at its path', async (source) => {
  const model = await deployed({ plan: () => ({ services: [{ name: 'db' }] }) });
  const machine = model.machine('app/0');
  machine.files.set('/opt/app/main', { content: 'earlier', mode: 0o755 });
  machine.defineArchive('https://x/app', SUM, { main: 'new' });
  const restarts = machine.restarts();
  const archives = [{ path: '/opt/app', source, sha256: SUM }];
  model.refresh('app', charmOf({ plan: () => ({ archives, services: [{ name: 'db', files: ['/opt/app'] }] }) }));
  await model.settle();
  expect([machine.readFile('/opt/app/main'), machine.restarts()]).toEqual(['earlier', restarts]);
  expect(model.status('app/0')).toMatch(/^blocked: rolled back: \/opt\/app is in the way of an archive; move it/);
});

test('an archive in reloadOn reloads its service', async () => {
  const plan = ({ settings: { digit } }) => ({
    archives: digit ? [{ path: '/srv/site', source: digit, sha256: digit.repeat(64) }] : [],
    services: [{ name: 'db', reloadOn: digit ? ['/srv/site'] : [] }],
  });
  const model = await deployed({ config: { digit: text('') }, plan });
  const machine = model.machine('app/0');
  machine.effects.splice(0);
  machine.defineArchive('1', '1'.repeat(64), { index: 'one' });
  model.config('app', { digit: '1' });
  await model.settle();
  expect([machine.process('db').readFile('/srv/site/index'), machine.restarts()]).toEqual(['one', []]);
});

describe('a directory that a reboot took comes back', () => {
  const parts = {
    config: { port: text('80') },
    rollout: { soak: 60 },
    plan: ({ settings }) => ({ directories: [{ path: '/run/db' }], files: [confOf(settings.port)], services: [db] }),
  };
  async function intoTurn(model) {
    model.config('app', { port: '81' });
    while (model.machine('app/0').process('db').readFile('/etc/db.conf') !== '81')
      expect(await model.step()).toBeDefined();
  }

  test.each([
    ['a pause', pause],
    ['a turn', intoTurn],
  ])('during %s', async (_, enter) => {
    const model = await deployed(parts);
    await enter(model);
    model.reboot('app/0');
    await model.settle();
    expect(model.machine('app/0').directories.has('/run/db')).toBe(true);
  });
});

describe('storage', () => {
  const parts = {
    config: { port: text('80') },
    rollout: { soak: 60 },
    storage: { data: { location: '/srv/data', optional: true } },
    observe: ({ storage }) => storage.data,
  };
  const withData = { storage: { data: '1G' } };

  test('new storage gets the planned files before its service starts', async () => {
    const files = [{ path: '/srv/data/conf', content: 'x' }];
    const plan = ({ facts }) =>
      facts ? { files, services: [{ name: 'db', files: ['/srv/data/conf'] }] } : { waiting: ['the storage'] };
    const model = await deployed({ ...parts, plan }, withData);
    model.detachStorage('data/0');
    await model.settle();
    model.addStorage('app/0', 'data');
    await model.settle();
    expect(model.machine('app/0').process('db').readFile('/srv/data/conf')).toBe('x');
  });

  test('storage that comes in a pause gets its directories, and keeps its files when it goes', async () => {
    const mount = { directories: [{ path: '/srv/data', mode: 0o700 }] };
    const onVolume = { directories: [{ path: '/srv/data/db' }], files: [{ path: '/srv/data/id', content: '7' }] };
    const model = await deployed({ ...parts, plan: ({ facts }) => combine(mount, facts ? onVolume : {}) });
    const machine = model.machine('app/0');
    await pause(model);
    const [id] = model.addStorage('app/0', 'data');
    await model.settle();
    expect(['/srv/data', '/srv/data/db'].map((path) => machine.fileMode(path))).toEqual([0o700, 0o755]);
    await model.run('app/leader', 'rollout-resume');
    await model.settle();
    model.detachStorage(id);
    await model.settle();
    expect(machine.effects.filter(({ kind }) => kind === 'remove')).toEqual([]);
  });

  test('a unit that waits for new storage uses up the budget', async () => {
    const plan = ({ facts, settings }) =>
      facts ? { files: [confOf(settings.port)], services: [db] } : { waiting: ['the storage'] };
    const model = await deployed({ ...parts, rollout: {}, plan }, { ...withData, units: 2 });
    const ports = () => model.machines().map((machine) => machine.process('db')?.readFile('/etc/db.conf'));
    model.detachStorage('data/1');
    await model.settle();
    model.config('app', { port: '81' });
    await model.settle();
    expect([ports(), model.status('app/0')]).toEqual([
      ['80', undefined],
      expect.stringContaining('app/1 is unhealthy'),
    ]);
    model.addStorage('app/1', 'data');
    await model.settle();
    expect(ports()).toEqual(['81', '81']);
  });

  test('a turn ends when its service loses its storage', async () => {
    const plan = ({ facts, settings }) => ({ files: [confOf(settings.port)], services: facts ? [db] : [] });
    const model = await deployed({ ...parts, plan }, withData);
    const machine = model.machine('app/0');
    model.config('app', { port: '81' });
    while (machine.process('db').readFile('/etc/db.conf') !== '81') expect(await model.step()).toBeDefined();
    model.detachStorage('data/0');
    await model.settle();
    model.advance(120);
    await model.settle();
    expect([machine.running(), model.status('app/0')]).toEqual([[], expect.stringMatching(/^active/)]);
  });
});

describe('secrets', () => {
  const content = () => ({ password: randomUUID() });

  test.each([
    ['application', 'unit'],
    ['unit', 'application'],
  ])("the %s's secret is kept when a refresh gives its label to the %s", async (before, after) => {
    const ownedBy = (owner) => ({ plan: () => ({ secrets: [{ label: 'key', owner, content }] }) });
    const model = await deployed(ownedBy(before), { units: 2 });
    const secrets = JSON.stringify(model.secrets());
    model.refresh('app', charmOf(ownedBy(after)));
    await model.settle();
    expect(model.status('app/1')).toContain(`blocked: the secret key is the ${before}'s, and cannot change its owner`);
    expect(JSON.stringify(model.secrets())).toBe(secrets);
  });

  test('a rotation waits for a pause to end, since the service could not take the new content', async () => {
    const model = await deployed({
      observe: ({ secrets }) => secrets.owned('key'),
      plan: ({ facts }) => ({ secrets: [{ label: 'key', content, rotate: 'hourly' }], message: facts?.password }),
    });
    const revisions = () => JSON.stringify(model.secrets()[0].revisions);
    await pause(model);
    const before = revisions();
    model.advance(3601);
    model.updateStatus();
    await model.settle();
    expect(revisions()).toBe(before);
    await model.run('app/leader', 'rollout-resume');
    await model.settle();
    expect(revisions()).not.toBe(before);
  });
});

describe('turnOrder', () => {
  test('a replica that has become the primary since it asked still goes last', async () => {
    let primary = 'app/0';
    const parts = {
      config: { port: text('80') },
      observe: ({ unit }) => unit.name === primary,
      plan: ({ facts, settings }) => ({ files: [confOf(settings.port)], services: [db], turnOrder: facts ? 1 : 0 }),
    };
    const model = await deployed(parts, { units: 3 });
    const restartOf = (unit) => model.machine(unit).effects.findLast(({ kind }) => kind === 'restart').time;
    const granted = () =>
      /"grants":\{"(app\/\d)"/.exec(Object.values(model.bag(model.relations()[0].id, 'app')).join());
    model.config('app', { port: '81' });
    while (!granted()) expect(await model.step()).toBeDefined();
    primary = granted()[1];
    await model.settle();
    const order = ['app/0', 'app/1', 'app/2'].sort((a, b) => restartOf(a) - restartOf(b));
    expect(order.indexOf(primary)).toBeGreaterThan(0);
    expect(model.machines().map((each) => each.process('db').readFile('/etc/db.conf'))).toEqual(['81', '81', '81']);
  });

  test('one that JSON cannot carry is a mistake', async () => {
    await expect(deployed({ plan: () => ({ turnOrder: Infinity }) })).rejects.toThrow('turnOrder is Infinity');
  });
});

test('a version with a wildcard, which the first release passed to apt, is still installed', async () => {
  const model = await deployed({ plan: () => ({ packages: ['db=14.*'], services: [{ name: 'db' }] }) });
  expect([model.machine('app/0').packages.has('db'), model.machine('app/0').running()]).toEqual([true, ['db']]);
});

test.each([true, false])('a plan that waits swaps a package only in a turn (from its start: %s)', async (fromStart) => {
  const running = (name, waits) => ({
    plan: () => ({ packages: [name], services: [{ name: 'db' }], waiting: waits ? ['a CA'] : [] }),
  });
  const model = await deployed(running('pg-14', fromStart), { units: 2 });
  const installed = () => model.machines().map(({ packages }) => packages.has('pg-16'));
  model.refresh('app', charmOf(running('pg-16', true)));
  while (await model.step('app/1'));
  expect(installed()).toEqual([false, false]);
  await model.settle();
  expect(installed()).toEqual([true, true]);
});

test('a port is closed when the part that planned it goes', async () => {
  const plan = ({ settings }) => (settings.admin === 'on' ? { ports: ['9000/tcp'] } : {});
  const model = await deployed({ config: { admin: text('on') }, plan });
  expect(model.unit('app/0').ports).toEqual(['9000/tcp']);
  model.config('app', { admin: 'off' });
  await model.settle();
  expect(model.unit('app/0').ports).toEqual([]);
});
