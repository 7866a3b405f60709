import { describe, expect, test } from '@jest/globals';
import { defineCharm } from '../../lib/index.js';
import { TestModel } from '../../lib/testing/index.js';
import { CONFIG, declaration, poller, site } from './site.js';

const running = (model) => model.machines().map((machine) => machine.process('site')?.readFile(CONFIG));

async function deployed(charm = site, options = {}, units = 2) {
  const model = new TestModel(options);
  model.deploy(charm, { units });
  await model.settle();
  model.resetCounts();
  return model;
}

test('a change reaches the running process of every unit, with one restart each', async () => {
  const model = await deployed();
  model.config('site', { port: 81 });
  expect(running(model)).toEqual(['port=8080 db=', 'port=8080 db=']);
  expect(await model.settle()).toBe(model.counts('site').hooks);
  expect(running(model)).toEqual(['port=81 db=', 'port=81 db=']);
  expect(model.machines().map((machine) => machine.restarts())).toEqual([['site'], ['site']]);
  expect(model.unit('site/1').ports).toEqual(['81/tcp']);
  expect((await model.run('site/leader', 'rollout-status')).results.status).toContain('2/2');
  await model.checkIdempotent();
});

test('a machine with no power runs nothing, and catches up once it is back', async () => {
  const model = await deployed();
  model.powerOff('site/1');
  model.config('site', { port: 81 });
  await model.settle();
  expect([running(model), model.counts('site/1').hooks]).toEqual([['port=81 db=', undefined], 0]);
  model.powerOn('site/1');
  expect(running(model)[1]).toBe('port=8080 db=');
  await model.settle();
  expect(running(model)).toEqual(['port=81 db=', 'port=81 db=']);
});

test('a clock that steps back does not delay the restart of a service that exited', async () => {
  const model = await deployed();
  const machine = model.machine('site/0');
  machine.process('site').exit();
  machine.clockOffsetMs = -3_600_000;
  model.advance(2);
  expect([machine.running(), model.now() - machine.now()]).toEqual([['site'], 3_600_000]);
});

test('a stand-in exchanges data, and the machines go with their units', async () => {
  const model = await deployed(site, {}, 1);
  const db = model.deployStandIn('db', { provides: { sql: 'sql' } });
  const id = model.relate('site', 'db');
  db.setUnitData(id, { host: 'db.example' });
  await model.settle();
  expect([running(model)[0], model.bag(id, 'site/0').database]).toEqual(['port=8080 db=db.example', 'shop']);
  const uri = db.shareSecret(id, { password: 'one' });
  db.updateSecret(uri, { password: 'two' });
  expect(model.secrets().at(-1)).toMatchObject({ revision: 2, grants: [{ to: 'site' }] });
  model.removeApplication('site');
  await model.settle();
  expect([model.machines().length, model.relations()]).toEqual([1, []]);
});

test('steps follow the seed', async () => {
  const steps = async (seed) => {
    const model = new TestModel({ seed });
    model.deploy(site, { units: 3 });
    const units = [];
    for (let hook = await model.step(); hook; hook = await model.step()) units.push(hook.unit);
    return units.join();
  };
  expect(await steps(5)).toBe(await steps(5));
  expect(await steps(5)).not.toBe(await steps(6));
});

test('skipped peer hooks leave a model that still rolls out', async () => {
  const joined = [];
  const model = new TestModel({ afterHook: ({ name }) => name.endsWith('joined') && joined.push(name) });
  model.deploy(site, { units: 5 });
  await model.settle({ skipPeerHooks: ['site'] });
  model.config('site', { port: 81 });
  await model.settle();
  expect([joined, new Set(running(model))]).toEqual([[], new Set(['port=81 db='])]);
});

describe('time', () => {
  test('a far wake-up comes only with advance, and is lost in a reboot', async () => {
    let periodic = true;
    const model = await deployed(
      defineCharm({ ...declaration, plan: () => (periodic ? { wakeAfter: 300 } : {}) }),
      {},
      1,
    );
    model.advance(299);
    expect(await model.settle()).toBe(0);
    model.advance(1);
    expect([await model.settle(), model.trace().at(-1).name]).toEqual([1, 'charmkit-wake']);
    periodic = false;
    model.reboot('site/0');
    expect([await model.settle(), model.trace().at(-1).name]).toEqual([1, 'start']);
    model.advance(600);
    expect(await model.settle()).toBe(0);
  });

  test('a unit that polls does not keep settle going, and goes on in the next', async () => {
    const model = await deployed(poller, {}, 1);
    expect(model.status('site/0')).toContain('for /go');
    model.machine('site/0').writeFile('/go', 'x', 0o644);
    await model.settle();
    expect(model.status('site/0')).toMatch(/^active/);
  });
});

describe('faults', () => {
  test('a kill stops the hook at that point, and Juju queues it again', async () => {
    const model = await deployed(site, {}, 1);
    model.config('site', { port: 81 });
    model.faults.kill(3, { hook: 'config-changed' });
    expect(await model.step()).toMatchObject({ name: 'config-changed', result: 'killed', toolCalls: 2 });
    expect(await model.step()).toMatchObject({ name: 'config-changed', result: 'done' });
  });

  test('a charm that swallows the kill reaches nothing more', async () => {
    const swallow = (effect) => Promise.resolve().then(effect).catch(String);
    const on = {
      'update-status': async ({ machine }) => {
        for (const path of ['/a', '/b', '/c']) await swallow(() => machine.writeFile(path, '', 0o644));
      },
    };
    const afterEffect = ({ target }) => target === '/a' && model.faults.kill(1);
    const model = await deployed(defineCharm({ ...declaration, plan: () => ({}), on }), { afterEffect }, 1);
    model.updateStatus();
    expect((await model.step()).result).toBe('killed');
    expect(model.machine('site/0').effects.map(({ target }) => target)).toEqual(['/a']);
  });

  test('a failed commit puts the unit in error until it is retried', async () => {
    const model = await deployed();
    model.config('site', { port: 81 });
    model.faults.failCommit({ unit: 'site/0' });
    await model.step('site/0');
    expect(model.status('site/0')).toBe('error: hook failed: "config-changed"');
    await model.settle();
    expect(running(model)).toEqual(['port=81 db=', 'port=81 db=']);
  });

  test('a relation can vanish in the middle of a hook', async () => {
    const model = await deployed();
    model.deployStandIn('db', { provides: { sql: 'sql' } });
    model.relate('site', 'db');
    model.faults.interrupt(2, () => model.removeRelation('site', 'db', { force: true }), {
      hook: 'db-relation-joined',
    });
    await model.settle();
    expect([model.faults.pending, model.relations().length]).toEqual([0, 1]);
  });
});

describe('what settle reports', () => {
  const withHandler = (on) => defineCharm({ ...declaration, plan: () => ({}), on });

  test("a failed hook, with the charm's error and a trace", async () => {
    const buggy = withHandler({ start: () => JSON.parse('{') });
    await expect(deployed(buggy)).rejects.toThrow(
      /start failed on site\/0: exit status 1\nSyntaxError[^]*site\/0 install/,
    );
  });

  test('a loop', async () => {
    const model = new TestModel();
    let count = 0;
    const onHook = (juju) => juju.call('relation-set', ['-r', '0', '--app', `n=${count++}`]);
    model.deployStandIn('echo', { peers: { ring: 'ring' }, onHook });
    await expect(model.settle()).rejects.toThrow('does it write a new value each time?');
  });

  test('a broken invariant, which the charm does not see', async () => {
    const afterEffect = ({ kind }) => expect(kind).not.toBe('restart');
    await expect(deployed(site, { afterEffect })).rejects.toThrow('not "restart"');
  });

  test('a charm that is not idempotent', async () => {
    const model = await deployed(withHandler({ 'update-status': ({ machine }) => machine.restartService('x') }));
    await expect(model.checkIdempotent()).rejects.toThrow('restart x on machine 0');
  });
});

test('six seeds in a row meet each version of Juju with both kinds of relation-ids', async () => {
  const met = new Set();
  for (let seed = 7; seed < 13; seed++) {
    const model = new TestModel({ seed });
    const onHook = (juju) => {
      if (juju.env.JUJU_HOOK_NAME === 'sql-relation-broken')
        met.add(`${juju.env.JUJU_VERSION} ${juju.call('relation-ids', ['sql']).stdout}`);
    };
    model.deployStandIn('db', { provides: { sql: 'sql' }, onHook });
    model.deployStandIn('web', { requires: { db: 'sql' } });
    model.relate('web', 'db');
    await model.settle();
    model.removeRelation('web', 'db');
    await model.settle();
  }
  expect(met.size).toBe(6);
});
