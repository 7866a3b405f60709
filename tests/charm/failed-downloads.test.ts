// A new version that cannot be fetched costs no restart, unless the turn had written something else first.
import { describe, expect, test } from '@jest/globals';
import { option } from '../../lib/index.js';
import { TestModel } from '../../lib/testing/index.js';
import { charmOf } from './support.js';

const SUMS = { 1: 'a'.repeat(64), 2: 'b'.repeat(64) };
const config = { edition: option.string({ description: 'What to run.', default: '1' }) };
const conf = (edition) => [{ path: '/etc/db.conf', content: edition }];
const archive = (edition) => [{ path: '/opt/db', source: edition, sha256: SUMS[edition] }];

const PLANS = {
  'a package': (edition) => ({
    packages: [`db=${edition}`],
    files: conf(edition),
    services: [{ name: 'db', packages: ['db'], files: ['/etc/db.conf'] }],
  }),
  'a package that had no version': (edition) => ({
    packages: [edition === '1' ? 'db' : `db=${edition}`],
    files: conf(edition),
    services: [{ name: 'db', packages: ['db'], files: ['/etc/db.conf'] }],
  }),
  'an archive': (edition) => ({
    archives: archive(edition),
    files: conf(edition),
    services: [{ name: 'db', files: ['/opt/db', '/etc/db.conf'] }],
  }),
};

function offer(machine, editions) {
  machine.availableVersions.set('db', editions);
  for (const edition of editions) machine.defineArchive(edition, SUMS[edition], { main: edition });
}

async function running(plan) {
  const model = new TestModel();
  model.deploy(charmOf({ config, plan: ({ settings }) => plan(settings.edition) }));
  const machine = model.machine('app/0');
  offer(machine, ['1']);
  await model.settle();
  machine.effects.splice(0);
  return { model, machine, runs: () => machine.process('db').readFile('/etc/db.conf') };
}

describe.each(Object.entries(PLANS))('when %s cannot be fetched', (_, plan) => {
  test('nothing restarts, then or after the revert', async () => {
    const { model, machine, runs } = await running(plan);
    model.config('app', { edition: '2' });
    await model.settle();
    expect(model.status('app/0')).toMatch(/^blocked: rolled back: .*correct or revert the setting/);
    model.config('app', { edition: '1' });
    model.updateStatus();
    await model.settle();
    expect(model.status('app/0')).toMatch(/^active/);
    expect([runs(), machine.restarts()]).toEqual(['1', []]);
  });

  test('a retry applies it, once it is there', async () => {
    const { model, machine, runs } = await running(plan);
    model.config('app', { edition: '2' });
    await model.settle();
    offer(machine, ['1', '2']);
    await model.run('app/leader', 'rollout-retry');
    await model.settle();
    expect(model.status('app/0')).toMatch(/^active/);
    expect([runs(), machine.restarts()]).toEqual(['2', ['db']]);
  });
});

test('the old version runs, wherever the hook is killed', async () => {
  for (let point = 1, isKilled = true; isKilled; point++) {
    const { model, runs } = await running(PLANS['a package']);
    model.config('app', { edition: '2' });
    await model.step();
    model.faults.kill(point, { hook: 'charmkit-peers-relation-changed' });
    await model.settle();
    isKilled = model.faults.pending === 0;
    expect(isKilled || point > 5).toBe(true);
    expect([runs(), model.status('app/0')]).toEqual(['1', expect.stringMatching(/^blocked: rolled back/)]);
  }
});

test('a package that was installed before an archive failed is taken back, with a restart', async () => {
  const { model, machine } = await running((edition) => ({
    ...PLANS['a package'](edition),
    archives: archive(edition),
  }));
  machine.availableVersions.set('db', ['1', '2']);
  model.config('app', { edition: '2' });
  await model.settle();
  expect(model.status('app/0')).toMatch(/^blocked: rolled back/);
  expect([machine.packageVersions.get('db'), machine.restarts()]).toEqual(['1', ['db']]);
});
