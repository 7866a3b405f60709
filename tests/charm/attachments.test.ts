import { hash } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { charmFiles } from '../../lib/charm/metadata.js';
import { defineCharm } from '../../lib/index.js';
import { runHook, TestModel } from '../../lib/testing/index.js';

const about = { name: 'db', summary: 's', description: 'd' };
const declared = {
  storage: { data: { location: '/srv/data', optional: true }, logs: { multiple: { maximum: 3 } } },
  resources: { seed: { filename: 'seed.sql' } },
};

const db = defineCharm({
  ...about,
  ...declared,
  observe: ({ storage, resources }) => ({ data: storage.data, logs: storage.logs, seed: resources.seed }),
  plan: ({ facts: { data, logs, seed } }) =>
    data === undefined
      ? { waiting: ['the storage data'] }
      : {
          files: [{ path: '/etc/db.conf', content: JSON.stringify({ data, logs, seed }) }],
          services: [{ name: 'db', files: ['/etc/db.conf'] }],
        },
});
const running = (machine) => JSON.parse(machine.process('db')?.readFile('/etc/db.conf') ?? 'null');

async function deployed(options = {}, charm = db) {
  const model = new TestModel();
  model.deploy(charm, { storage: { data: '1G' }, ...options });
  await model.settle();
  return model;
}

test('a service runs on its storage, and nothing starts before install', async () => {
  const model = new TestModel();
  model.deploy(db, { storage: { data: '1G' } });
  expect((await model.step())?.name).toBe('data-storage-attached');
  expect(model.machine('db/0').effects).toEqual([]);
  await model.settle();
  expect(running(model.machine('db/0'))).toEqual({ data: '/srv/data', logs: [] });

  model.addStorage('db/0', 'logs', '2');
  await model.settle();
  expect(running(model.machine('db/0')).logs).toEqual([1, 2].map((n) => `/var/lib/juju/storage/logs/${n}`));
  await model.checkIdempotent();
});

test('a service stops within the detaching hook, even while paused, and starts again on new storage', async () => {
  const model = await deployed({ units: 2 });
  const machine = model.machine('db/1');
  machine.files.set('/srv/data/rows', { content: 'x', mode: 0o600 });
  await model.run('db/leader', 'rollout-pause');
  await model.settle();
  model.detachStorage('data/1');
  expect((await model.step('db/1'))?.name).toBe('data-storage-detaching');
  expect([machine.running(), machine.readFile('/srv/data/rows')]).toEqual([[], undefined]);
  await model.run('db/leader', 'rollout-resume');
  await model.settle();
  expect(model.status('db/1')).toMatch(/^waiting: .*the storage data/);
  expect([machine.running(), model.machine('db/0').running()]).toEqual([[], ['db']]);

  model.addStorage('db/1', 'data');
  await model.settle();
  expect([machine.running(), model.status('db/1')]).toEqual([['db'], 'active: generation 1']);
});

test('planned files and directories are made again on storage that covers them', async () => {
  const planned = {
    directories: [{ path: '/srv/data', mode: 0o700 }],
    files: [{ path: '/srv/data/id', content: 'x' }],
  };
  const model = await deployed({ storage: {} }, defineCharm({ ...about, ...declared, plan: () => planned }));
  model.addStorage('db/0', 'data');
  expect(model.machine('db/0').readFile('/srv/data/id')).toBeUndefined();
  await model.settle();
  expect([model.machine('db/0').readFile('/srv/data/id'), model.machine('db/0').fileMode('/srv/data')]).toEqual([
    'x',
    0o700,
  ]);
});

test('a unit that is removed stops before its storage goes, and asks for no turn', async () => {
  const model = await deployed({ units: 2 });
  const machine = model.machine('db/1');
  model.resetCounts();
  model.removeUnit('db/1');
  expect((await model.step('db/1'))?.name).toBe('data-storage-detaching');
  expect(machine.running()).toEqual([]);
  await model.settle();
  expect([machine.restarts(), model.machine('db/0').restarts()]).toEqual([[], []]);
});

test('a new resource restarts the services that follow its sum, and an empty one counts as none', async () => {
  const model = await deployed({ units: 2, resources: { seed: '' } });
  expect(running(model.machine('db/0')).seed).toBeUndefined();
  for (const content of ['one', 'two']) {
    model.attachResource('db', 'seed', content);
    await model.settle();
    for (const machine of model.machines()) {
      const { path, sha256 } = running(machine).seed;
      expect([machine.readFile(path), sha256]).toEqual([content, hash('sha256', content)]);
    }
  }
});

test('a download that fails keeps the earlier resource, and is tried again', async () => {
  const model = await deployed({ resources: { seed: 'one' } });
  const machine = model.machine('db/0');
  model.attachResource('db', 'seed', 'two');
  machine.diskFull = true;
  await model.step('db/0');
  expect(running(machine).seed.sha256).toBe(hash('sha256', 'one'));
  machine.diskFull = false;
  await model.settle();
  expect(running(machine).seed.sha256).toBe(hash('sha256', 'two'));
});

test('a charm pays for storage and resources only in the hooks that may have changed them', async () => {
  const calls = async (charm, options, act) => {
    const model = await deployed(options, charm);
    model.resetCounts();
    await act(model);
    await model.settle();
    return model.counts().toolCalls;
  };
  const bare = defineCharm({ ...about, plan: () => ({}) });
  const blind = defineCharm({ ...about, ...declared, plan: () => ({}) });
  const reading = defineCharm({ ...about, ...declared, observe: db.observe, plan: () => ({}) });
  const update = (model) => model.updateStatus();
  expect(await calls(blind, {}, update)).toBe(await calls(bare, { storage: {} }, update));
  const trust = (model) => model.trust('db');
  expect(await calls(reading, { resources: { seed: 'x' } }, trust)).toBe(await calls(blind, {}, trust));
});

test('runHook takes storage and resources, and gives them back', async () => {
  const attached = await runHook(db, 'data-storage-attached', { storage: ['data/4'], resources: { seed: 'one' } });
  expect(running(attached.machine)).toMatchObject({ data: '/srv/data', seed: { sha256: hash('sha256', 'one') } });
  const detached = await runHook(db, 'data-storage-detaching', attached);
  expect([detached.storage, detached.machine.running()]).toEqual([[], []]);
  await expect(runHook(db, 'data-storage-detaching', detached)).rejects.toThrow('needs a storage instance');
  await expect(runHook(db, 'start', { storage: ['data/0', 'data/1'] })).rejects.toThrow('cannot have 2');
});

test('typed declarations join those under metadata', () => {
  const metadata = { storage: { old: { type: 'block' } } };
  expect(charmFiles(defineCharm({ ...about, ...declared, metadata, plan: () => ({}) })).metadata).toMatchObject({
    storage: {
      old: { type: 'block' },
      data: { type: 'filesystem', location: '/srv/data', multiple: { range: '0-1' } },
      logs: { multiple: { range: '0-3' } },
    },
    resources: { seed: { type: 'file', filename: 'seed.sql' } },
  });
});

test.each([
  [{ storage: { data: { locaton: '/srv' } } }, 'the nearest is location'],
  [{ storage: { Data: {} } }, 'lower-case letters'],
  [{ storage: { data: { location: 'srv' } } }, 'an absolute path'],
  [{ storage: { data: { minimumSize: 'big' } } }, 'such as 10G'],
  [{ storage: { data: { multiple: { minimum: 3, maximum: 2 } } } }, 'at least the minimum'],
  [{ storage: { data: {} }, metadata: { storage: { data: {} } } }, 'declared twice'],
  [{ resources: { seed: { filename: 'a/b' } } }, 'no / in it'],
  [{ resources: { a: { filename: 'x.tgz' }, b: { filename: 'x.tgz' } } }, 'filename "x.tgz" is declared twice'],
])('a mistake in the declaration is named (%#)', (given, reason) => {
  expect(() => defineCharm({ ...about, ...given, plan: () => ({}) })).toThrow(reason);
});
