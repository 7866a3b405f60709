import { describe, expect, test } from '@jest/globals';
import { blocked, option } from '../../lib/index.js';
import { charmOf, deployed } from '../charm/support.js';

const text = (value) => option.string({ description: 'A value.', default: value });

/** What was done to the service on any unit since the last call, in order. */
function takeEffects(model, service) {
  const all = model.units().flatMap(({ name }) =>
    model
      .machine(name)
      .effects.splice(0)
      .map((each) => ({ ...each, name })),
  );
  const ordered = all.filter(({ target }) => target === service).sort((a, b) => a.time - b.time);
  return ordered.map(({ kind, name }) => `${kind} ${name}`);
}

describe('reloadOn', () => {
  async function proxy() {
    const plan = ({ settings }) => {
      const backends = settings.backends.split(',').map((name) => ({ path: `/etc/proxy/${name}`, content: name }));
      return {
        files: [{ path: '/etc/proxy.conf', content: settings.port }, ...backends],
        services: [{ name: 'proxy', files: ['/etc/proxy.conf'], reloadOn: backends.map(({ path }) => path) }],
      };
    };
    const model = await deployed({ config: { port: text('80'), backends: text('a,b') }, plan }, { units: 2 });
    takeEffects(model, 'proxy');
    const change = async (config) => {
      model.config('app', config);
      await model.settle();
      return takeEffects(model, 'proxy');
    };
    return { model, change, process: () => model.machine('app/0').process('proxy') };
  }

  test('a file that comes or goes reloads the same process, in turns', async () => {
    const { model, change, process } = await proxy();
    const { startedAt } = process();
    const { results } = await model.run('app/0', 'preview', { set: 'backends=a,c' });
    expect(results.restarts).toBe('proxy (only a reload)');
    expect(await change({ backends: 'a,c' })).toEqual(['reload app/0', 'reload app/1']);
    expect(process().startedAt).toBe(startedAt);
    expect(['b', 'c'].map((name) => process().readFile(`/etc/proxy/${name}`))).toEqual([undefined, 'c']);
  });

  test('any other input restarts it, and so does rollout-restart', async () => {
    const { model, change } = await proxy();
    expect(await change({ backends: 'a', port: '81' })).toEqual(['restart app/0', 'restart app/1']);
    await model.run('app/leader', 'rollout-restart');
    expect(await change({ backends: 'b' })).toEqual(expect.arrayContaining(['restart app/0', 'restart app/1']));
  });

  test('a refused reload is rolled back with no restart', async () => {
    const { model, change, process } = await proxy();
    process().onReload(() => (process().readFile('/etc/proxy/bad') ? 'no such backend' : undefined));
    expect(await change({ backends: 'a,bad' })).toEqual(['reload app/0', 'reload app/0']);
    expect(model.status('app/0')).toMatch(/^blocked: rolled back: proxy failed: it did not reload: no such backend/);
    expect([process().readFile('/etc/proxy/b'), model.machine('app/0').files.has('/etc/proxy/bad')]).toEqual([
      'b',
      false,
    ]);
  });

  test('a reload that ends the service is rolled back', async () => {
    const { model, change, process } = await proxy();
    const behave = (running) => running.readFile('/etc/proxy/bad') && running.exit('fatal: bad backend');
    model.machine('app/0').defineService('proxy', behave);
    const running = process();
    running.onReload(() => void behave(running));
    expect(await change({ backends: 'bad' })).toEqual(['reload app/0', 'restart app/0']);
    expect(process().readFile('/etc/proxy/a')).toBe('a');
  });
});

describe('turnOrder', () => {
  const parts = (edition = 1) => ({
    config: { value: text('old') },
    rollout: { batches: true },
    plan: ({ settings, unit }) => ({
      files: [{ path: '/etc/db.conf', content: `${settings.value} ${edition}` }],
      services: [{ name: 'db', files: ['/etc/db.conf'] }],
      turnOrder: unit.name === 'app/0' ? 1 : 0,
    }),
  });
  async function database() {
    const model = await deployed(parts(), { units: 3, config: { 'rollout-max-unavailable': '100%' } });
    takeEffects(model, 'db');
    return model;
  }
  const REPLICAS_FIRST = ['restart app/1', 'restart app/2', 'restart app/0'];

  test.each([
    ['a change', (model) => model.config('app', { value: 'new' })],
    ['a refresh', (model) => model.refresh('app', charmOf(parts(2)))],
    ['rollout-restart', (model) => model.run('app/leader', 'rollout-restart')],
  ])('in %s the primary goes last, though it hears first', async (_, act) => {
    const model = await database();
    await act(model);
    while (await model.step('app/0'));
    await model.settle();
    expect(takeEffects(model, 'db')).toEqual(REPLICAS_FIRST);
  });

  test('the preview gives that order', async () => {
    const { results } = await (await database()).run('app/2', 'preview', { set: 'value=new' });
    expect(results.order).toMatch(/: app\/1, app\/2, app\/0$/);
  });

  test('a replica that stays silent is named, and can be skipped', async () => {
    const model = await database();
    model.powerOff('app/2');
    model.config('app', { value: 'new' });
    await model.settle();
    model.advance(700);
    await model.settle();
    expect(takeEffects(model, 'db')).toEqual(['restart app/1']);
    expect(model.status('app/0')).toContain('app/2 has not asked for its turn in 10 minutes');
    await model.run('app/leader', 'rollout-retry', { skip: 'app/2' });
    await model.settle();
    expect(takeEffects(model, 'db')).toEqual(['restart app/0']);
  });

  test('a repair that only the primary needs goes ahead', async () => {
    const model = await database();
    model.machine('app/0').files.get('/etc/db.conf').content = 'edited';
    model.updateStatus();
    await model.settle();
    expect(takeEffects(model, 'db')).toEqual(['restart app/0']);
  });

  test('after a failure on the primary, the correction starts there and reaches all', async () => {
    const model = await database();
    model
      .machine('app/0')
      .defineService('db', ({ readFile, exit }) => readFile('/etc/db.conf') === 'bad 1' && exit('no'));
    model.config('app', { value: 'bad' });
    await model.settle();
    takeEffects(model, 'db');
    model.config('app', { value: 'good' });
    await model.settle();
    expect(takeEffects(model, 'db')).toEqual(['restart app/0', 'restart app/1', 'restart app/2']);
  });
});

test.each([
  ['primary is app/0', 'active', 'primary is app/0; applied on 2/2 units'],
  [blocked('add a third unit'), 'blocked', 'add a third unit; applied on 2/2 units'],
])('appStatus %j is the status of the application alone', async (appStatus, name, message) => {
  const model = await deployed({ plan: () => ({ appStatus, message: 'ready' }) }, { units: 2 });
  expect(model.application('app').status).toMatchObject({ current: name, message });
  expect(model.status('app/0')).toBe('active: ready; applied on 2/2 units');
});
