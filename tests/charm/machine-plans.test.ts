// Packages, users, directories, owners and archives, as an operator sees them on the machines.
import { describe, expect, test } from '@jest/globals';
import { option } from '../../lib/index.js';
import { TestModel } from '../../lib/testing/index.js';
import { charmOf, deployed } from './support.js';

const text = (value) => option.string({ description: 'A value.', default: value });
const effectsOf = (machine) => machine.effects.map(({ kind, target }) => `${kind} ${target}`);
const forget = (model) => model.machines().forEach((machine) => machine.effects.splice(0));

describe('packages', () => {
  const versions = (model) => model.machines().map((machine) => machine.packageVersions.get('db'));
  const pinned = {
    config: { version: text('14.1') },
    plan: ({ settings }) => ({
      packages: [settings.version ? `db=${settings.version}` : 'db'],
      services: [{ name: 'db', packages: ['db'] }],
    }),
  };

  test.each([
    ['another in its place', ['postgresql-16']],
    ['one more', ['postgresql-14', 'postgresql-16']],
  ])('a paused refresh installs nothing when it brings %s', async (_, packages) => {
    const charm = (names) => charmOf({ plan: () => ({ packages: names, services: [{ name: 'db' }] }) });
    const model = new TestModel();
    model.deploy(charm(['postgresql-14']), { units: 3 });
    await model.settle();
    await model.run('app/leader', 'rollout-pause');
    await model.settle();
    model.refresh('app', charm(packages));
    await model.settle();
    const installed = () => model.machines().map((machine) => machine.packages.has('postgresql-16'));
    expect(installed()).toEqual([false, false, false]);
    expect(model.status('app/1')).toMatch(/^waiting: held: .*paused/);

    await model.run('app/leader', 'rollout-resume');
    await model.settle();
    expect(installed()).toEqual([true, true, true]);
    expect(model.status('app/0')).toBe('active: applied on 3/3 units');
  });

  test('a step that needs a new package waits for it', async () => {
    const seen = [];
    const step = { name: 'use', inputs: 1, run: async ({ machine }) => void seen.push(machine.packages.has('tool')) };
    const model = await deployed({ plan: () => ({ packages: ['old'], services: [{ name: 'db' }] }) });
    model.refresh('app', charmOf({ plan: () => ({ packages: ['tool'], services: [{ name: 'db' }], steps: [step] }) }));
    await model.settle();
    expect(seen).toEqual([true]);
  });

  test('a new version is installed in a turn, before the restart', async () => {
    const model = await deployed(pinned, { units: 2 });
    forget(model);
    const { results } = await model.run('app/0', 'preview', { set: 'version=16.2' });
    expect(results).toMatchObject({ diff: 'package db: 14.1 -> 16.2', restarts: 'db' });
    model.config('app', { version: '16.2' });
    await model.settle();
    expect(versions(model)).toEqual(['16.2', '16.2']);
    const [first, second] = model.machines().map(({ effects }) => effects.filter(({ target }) => target === 'db'));
    expect(first.map(({ kind }) => kind)).toEqual(['install-package', 'restart']);
    expect(second[0].time).toBeGreaterThan(first[1].time);
  });

  test.each(['14.1', ''])('a version that does not run is taken back to what ran (planned as %j)', async (version) => {
    const model = await deployed(pinned, { units: 2, config: { version } });
    const before = versions(model);
    for (const machine of model.machines())
      machine.defineService(
        'db',
        ({ exit }) => machine.packageVersions.get('db') === '16.2' && exit('fatal: old data'),
      );
    forget(model);
    model.config('app', { version: '16.2' });
    await model.settle();
    expect(versions(model)).toEqual(before);
    expect(model.machines().map((machine) => machine.restarts().length)).toEqual([2, 0]);
    expect(model.status('app/0')).toMatch(/^blocked: rolled back: db failed: .*old data; correct or revert/);
  });

  test.each([
    ['9.9', /^blocked: rolled back: .*Version '9.9' for 'db' was not found/],
    ['1 --purge', /^blocked: a package is "db=1 --purge", but it must be NAME or NAME=VERSION/],
  ])('the version %j blocks, and the old one keeps running', async (version, status) => {
    const model = await deployed(pinned);
    model.machine('app/0').availableVersions.set('db', ['14.1']);
    model.config('app', { version });
    await model.settle();
    expect(model.status('app/0')).toMatch(status);
    expect([versions(model), model.machine('app/0').running()]).toEqual([['14.1'], ['db']]);
  });

  test("the first release's list of packages causes no turn", async () => {
    const model = await deployed({ plan: () => ({ packages: ['db', 'tool=2.0'], services: [{ name: 'db' }] }) });
    const machine = model.machine('app/0');
    const file = machine.files.get('/var/lib/charmkit/app-0/journal.json');
    file.content = JSON.stringify({ ...JSON.parse(file.content), resources: {}, packages: ['db', 'tool=2.0'] });
    await model.run('app/0', 'rollout-pause');
    model.updateStatus();
    await model.settle();
    expect(model.status('app/0')).toBe('active: applied on 1/1 units; rollout paused');
  });
});

describe('users, directories and owners', () => {
  const owned = {
    config: { user: text('db') },
    plan: ({ settings: { user } }) => ({
      files: [{ path: '/etc/db.conf', content: 'x', owner: `root:${user}`, mode: 0o640 }],
      directories: [
        { path: '/srv/db', owner: user, mode: 0o700 },
        { path: '/run/db', owner: user },
      ],
      users: [{ name: user, groups: ['ssl-cert'] }],
      services: [{ name: 'db', files: ['/etc/db.conf'] }],
    }),
  };

  test('they are there before the service starts', async () => {
    const machine = (await deployed(owned)).machine('app/0');
    expect(machine.users.get('db')).toEqual(['ssl-cert']);
    expect(machine.directories.get('/srv/db')).toEqual({ owner: 'db:db', mode: 0o700 });
    expect(machine.files.get('/etc/db.conf')).toEqual({ content: 'x', owner: 'root:db', mode: 0o640 });
    expect(effectsOf(machine).filter((each) => !each.includes('/charmkit/'))).toEqual([
      ...['write /etc/passwd', 'write /srv/db', 'write /run/db', 'write /etc/db.conf', 'restart db'],
    ]);
  });

  test('a new owner takes a turn, and is rolled back with the rest', async () => {
    const model = await deployed(owned, { units: 2 });
    const owners = () => model.machines().map((machine) => machine.directories.get('/srv/db').owner);
    const first = model.machine('app/0');
    first.defineService(
      'db',
      ({ exit }) => first.directories.get('/srv/db').owner !== 'db:db' && exit('fatal: denied'),
    );
    model.config('app', { user: 'other' });
    await model.settle();
    expect(model.status('app/0')).toMatch(/^blocked: rolled back: .*denied/);
    expect([owners(), first.files.get('/etc/db.conf').owner]).toEqual([['db:db', 'db:db'], 'root:db']);
  });

  test('an owner changed by hand is put back, and so is a directory that a reboot took', async () => {
    const model = await deployed(owned);
    const machine = model.machine('app/0');
    forget(model);
    model.reboot('app/0');
    await model.settle();
    expect([machine.directories.get('/run/db')?.owner, machine.restarts()]).toEqual(['db:db', []]);
    machine.files.get('/etc/db.conf').owner = 'root:root';
    model.updateStatus();
    await model.settle();
    expect(machine.files.get('/etc/db.conf').owner).toBe('root:db');
    expect(model.log().map(({ message }) => message)).toContainEqual(expect.stringContaining('root:db -> root:root'));
  });

  test('a directory outlasts its plan and its unit', async () => {
    const model = await deployed(owned);
    const machine = model.machine('app/0');
    model.refresh('app', charmOf({ config: owned.config }));
    await model.settle();
    model.removeApplication('app');
    await model.settle();
    expect([machine.directories.has('/srv/db'), machine.files.has('/etc/db.conf')]).toEqual([true, false]);
  });

  test('a name that could pass for a flag blocks the unit', async () => {
    const model = await deployed(owned);
    model.config('app', { user: '--root' });
    await model.settle();
    expect(model.status('app/0')).toMatch(/^blocked: a user is "--root", but it must be a name of/);
  });
});

describe('archives', () => {
  const sums = { one: 'a'.repeat(64), two: 'b'.repeat(64), bad: 'c'.repeat(64) };
  async function withArchive() {
    const model = new TestModel();
    const plan = ({ settings }) => ({
      archives: [{ path: '/opt/app', source: settings.url, sha256: settings.sum }],
      services: [{ name: 'app', files: ['/opt/app'] }],
    });
    model.deploy(charmOf({ config: { url: text('https://x/one'), sum: text(sums.one) }, plan }));
    const machine = model.machine('app/0');
    for (const [name, sum] of Object.entries(sums)) machine.defineArchive(`https://x/${name}`, sum, { main: name });
    machine.defineService('app', ({ readFile, exit }) => readFile('/opt/app/main') === 'bad' && exit('fatal: bad'));
    await model.settle();
    forget(model);
    return { model, machine, runs: () => machine.process('app').readFile('/opt/app/main') };
  }

  test('a new sum restarts the service on the new files, and a new source alone does nothing', async () => {
    const { model, machine, runs } = await withArchive();
    model.config('app', { url: 'https://mirror/one' });
    await model.settle();
    expect([runs(), machine.restarts()]).toEqual(['one', []]);
    model.config('app', { url: 'https://x/two', sum: ` ${sums.two.toUpperCase()}\r\n` });
    await model.settle();
    expect([runs(), machine.restarts()]).toEqual(['two', ['app']]);
  });

  test('no version outlasts its unit', async () => {
    const { model, machine } = await withArchive();
    machine.files.set(`/opt/.app.versions/${sums.two}/main`, { content: 'two', mode: 0o644 });
    model.removeApplication('app');
    await model.settle();
    expect(machine.listDirectory('/opt')).toEqual([]);
  });

  test.each([
    [{ url: 'https://x/bad', sum: sums.bad }, /rolled back: app failed: .*fatal: bad/],
    [{ url: 'https://x/bad', sum: sums.two }, /rolled back: the archive for \/opt\/app has the sha256 c+, but b+ is/],
    [{ sum: '../etc' }, /the sha256 of \/opt\/app is "..\/etc", but it must be 64 hexadecimal digits/],
  ])('with %j the old files stay', async (config, status) => {
    const { model, runs } = await withArchive();
    model.config('app', config);
    await model.settle();
    expect(model.status('app/0')).toMatch(status);
    expect(runs()).toBe('one');
  });
});

test.each(['2', 'bad'])('a turn to %s ends rightly, wherever its hook is killed', async (to) => {
  const sums = { 1: 'a'.repeat(64), 2: 'b'.repeat(64), bad: 'c'.repeat(64) };
  const plan = ({ settings: { edition } }) => ({
    packages: [`db=1.${edition}`],
    users: [{ name: `db-${edition}` }],
    directories: [{ path: '/srv/db', owner: `db-${edition}` }],
    archives: [{ path: '/opt/db', source: edition, sha256: sums[edition] }],
    files: [{ path: '/etc/proxy.conf', content: edition }],
    services: [
      { name: 'proxy', reloadOn: ['/etc/proxy.conf'] },
      { name: 'db', packages: ['db'], files: ['/opt/db'] },
    ],
  });
  const expected = to === 'bad' ? '1' : to;
  for (let point = 1, isKilled = true; isKilled; point++) {
    const model = new TestModel();
    model.deploy(charmOf({ config: { edition: text('1') }, plan }));
    const machine = model.machine('app/0');
    for (const [name, sum] of Object.entries(sums)) machine.defineArchive(name, sum, { main: name });
    machine.defineService('db', ({ readFile, exit }) => readFile('/opt/db/main') === 'bad' && exit('fatal: bad'));
    await model.settle();
    forget(model);
    model.config('app', { edition: to });
    await model.step();
    model.faults.kill(point, { hook: 'charmkit-peers-relation-changed' });
    await model.settle();
    isKilled = model.faults.pending === 0;
    expect(isKilled || point > 20).toBe(true);
    expect([
      machine.process('proxy').readFile('/etc/proxy.conf'),
      machine.process('db').readFile('/opt/db/main'),
      machine.packageVersions.get('db'),
      machine.directories.get('/srv/db').owner,
      machine.restarts().includes('proxy'),
    ]).toEqual([expected, expected, `1.${expected}`, `db-${expected}:db-${expected}`, false]);
  }
});
