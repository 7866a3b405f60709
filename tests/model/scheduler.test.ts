import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Model } from '../../lib/model/index.js';
import { charm, db, harness, logger, options, related, web } from './harness.js';

describe('order', () => {
  test('a unit starts as in Juju, and has no relation in install', () => {
    const h = harness();
    h.model.deploy(web, { units: 2 });
    expect(h.model.ready()).toEqual([]);
    h.startMachines();
    const install = h.begin('web/0');
    expect([install.json('relation-ids ring'), install.json('is-leader')]).toEqual([[], true]);
    expect(h.model.unit('web/0').workload.message).toBe('installing charm software');
    install.end();
    expect(h.drain('web/0')).toEqual(['ring-relation-created', 'leader-elected', 'config-changed', 'start']);
    expect(h.drain('web/1').join(', ')).toBe(
      'install, ring-relation-created, leader-settings-changed, config-changed, start, ' +
        'ring-relation-joined web/0, ring-relation-changed web/0',
    );
    expect(h.model.unit('web/0').workload.current).toBe('unknown');
  });

  test('changes coalesce, and those that end where they began wake nobody', () => {
    const h = related();
    for (const port of [1, 2, 3]) h.model.configure('web', { port });
    expect(h.settle()).toEqual({ 'web/0': ['config-changed'], 'web/1': ['config-changed'] });
    for (const port of [4, 3]) h.model.configure('web', { port });
    h.do('db/0', 'relation-set -r 1 absent=');
    expect(h.settle()).toEqual({});
    h.model.configure('web', { title: 'home' });
    expect(h.drain('web/0')).toEqual(['config-changed']);
    h.model.trust('web');
    expect(h.drain('web/0')).toEqual(['config-changed']);
    h.model.configureModel({ cloud: { type: 'azure', name: 'azure' } });
    expect(h.drain('web/0')).toEqual([]);
  });

  test('the order across relations follows the seed, with peers last and units in string order', () => {
    const order = (seed) => {
      const h = harness(seed);
      h.model.deploy(charm('hub', { requires: { a: 'sql', b: 'sql' }, peers: { ring: 'ring' } }), { units: 2 });
      h.model.deploy(db, { units: 11 });
      h.model.relate('hub:a', 'db');
      h.model.relate('hub:b', 'db');
      h.startMachines();
      for (const { name } of h.model.units()) if (name !== 'hub/0') h.drain(name);
      return h.drain('hub/0').filter((name) => name.includes('joined'));
    };
    expect(order(1)).toEqual(order(1));
    expect(order(1)).not.toEqual(order(2));
    expect(order(1).at(-1)).toBe('ring-relation-joined hub/1');
    const units = order(1).flatMap((name) => /^a-.* db\/(\d+)/.exec(name)?.[1] ?? []);
    expect(units.slice(0, 4)).toEqual(['0', '1', '10', '2']);
  });

  test('an application bag is reported before any unit joins, with an empty remote unit', () => {
    const h = related();
    h.do('db/0', 'relation-set -r 1 --app name=shop');
    h.model.addUnits('web');
    h.startMachines();
    const seen = [];
    h.drain('web/2', ({ env, json }) => {
      if (env.JUJU_RELATION === 'db') seen.push([env.JUJU_HOOK_NAME, env.JUJU_REMOTE_UNIT, json('relation-list')]);
    });
    expect(seen.slice(0, 3)).toEqual([
      ['db-relation-created', '', []],
      ['db-relation-changed', '', []],
      ['db-relation-joined', 'db/0', ['db/0']],
    ]);
  });

  test('the leader is woken by its peer application bag, and by none of its other writes', () => {
    const h = related();
    h.do('web/0', 'relation-set -r 1 --app a=1', 'relation-set -r 1 a=1', 'relation-set -r 0 a=1', 'leader-set a=1');
    expect(h.drain('web/0')).toEqual([]);
    expect(h.drain('web/1')).toEqual(['leader-settings-changed', 'ring-relation-changed web/0']);
    h.do('web/0', 'relation-set -r 0 --app a=1');
    expect([h.drain('web/0'), h.drain('web/1')]).toEqual([['ring-relation-changed'], ['ring-relation-changed']]);
  });

  test('units on one machine take turns, except for a parallel action', () => {
    const h = related();
    h.model.addUnits('web', 1, ['2']);
    h.settle();
    const hook = h.hook('db/0');
    h.model.updateStatus('web/2');
    expect(h.model.ready()).toEqual([]);
    h.model.enqueueAction('web/2', 'look');
    h.begin('web/2').end();
    expect(h.model.ready()).toEqual([]);
    hook.end();
    expect(h.model.ready()).toEqual(['web/2']);
  });

  test('update-status ticks, and another hook absorbs it', () => {
    const h = related();
    expect(h.model.tick() - h.clock.time).toBeGreaterThanOrEqual(240_000);
    h.clock.time += 360_000;
    h.model.tick();
    h.model.configure('web', { port: 1 });
    expect([h.drain('web/0'), h.drain('db/0')]).toEqual([['config-changed'], ['update-status']]);
  });

  test('a reboot runs start again, and --now repeats the hook', () => {
    const h = related();
    h.model.configure('web', { port: 1 });
    const hook = h.begin('web/0');
    hook.out('juju-reboot --now');
    expect(hook.end('killed')).toEqual({ result: 'requeued', reboot: true });
    h.model.stopMachine('0');
    expect(h.model.unit('web/0').agent.current).toBe('rebooting');
    expect(h.settle()['web/0']).toEqual(['start', 'config-changed']);
  });
});

describe('failure', () => {
  test('a failed hook stops all but actions, and is retried ever more slowly', () => {
    const h = related(1, { updateStatusMs: 0 });
    h.do('web/0', 'status-set active ready');
    h.model.configure('web', { port: 1 });
    const delays = [1, 2, 3].map(() => {
      expect(h.drain('web/0', () => 1)).toEqual(['config-changed']);
      const delay = h.model.tick() - h.clock.time;
      h.clock.time += delay;
      h.model.tick();
      return Math.round(delay / 5000);
    });
    expect(delays).toEqual([1, 2, 4]);
    expect(h.model.application('web').status).toMatchObject({ message: 'hook failed: "config-changed"' });
    h.model.enqueueAction('web/0', 'look');
    expect(h.drain('web/0')).toEqual(['', 'config-changed']);
    expect(h.model.unit('web/0').workload.message).toBe('ready');
    expect(() => h.model.resolve('web/0')).toThrow('unit "web/0" is not in an error state');
  });

  test('resolving with no retry still runs the follow-up', () => {
    const h = harness();
    h.model.deploy(db);
    h.settle(({ name }) => (name === 'config-changed' ? 1 : 0));
    h.model.resolve('db/0', { retry: false });
    expect(h.drain('db/0')).toEqual(['start']);
  });

  test('a failed hook whose relation is removed by force is dropped', () => {
    const h = related();
    h.do('db/0', 'relation-set -r 1 a=1');
    h.drain('web/0', () => 1);
    h.model.removeRelation(1, { force: true });
    h.model.resolve('web/0');
    expect([h.drain('web/0'), h.model.unit('web/0').workload.current]).toEqual([[], 'unknown']);
  });
});

describe('refresh', () => {
  test('runs upgrade-charm and config-changed on the new code, and keeps the values that are still valid', () => {
    const h = related();
    h.model.configure('web', { port: '80', title: 'x' });
    h.settle();
    h.model.refresh('web', { ...web, ref: 'new', config: { options: { ...options, port: { type: 'string' } } } });
    expect(h.model.unit('web/0').charm.revision).toBe(0);
    const refs = [];
    expect(h.drain('web/0', ({ run }) => refs.push(run.charm.ref) && 0)).toEqual(['upgrade-charm', 'config-changed']);
    expect([refs, h.model.application('web').settings]).toEqual([['new', 'new'], { title: 'x' }]);
    expect(() => h.model.refresh('web', charm('web'))).toThrow('would break relation "web:db db:sql"');
  });

  test('--force-units swaps the code of a failed unit and skips upgrade-charm', () => {
    const h = related();
    h.model.updateStatus('web/0');
    h.drain('web/0', () => 1);
    h.model.refresh('web', web, { forceUnits: true });
    h.model.resolve('web/0');
    expect([h.drain('web/0'), h.model.unit('web/0').charm.revision]).toEqual([['update-status'], 1]);
  });
});

describe('removal', () => {
  test('a unit leaves its relations, peers last and unbroken, then stops; the others only see it depart', () => {
    const h = related();
    h.model.removeUnit('web/0');
    const departing = new Set();
    const ran = h.settle(({ env }) => void departing.add(env.JUJU_DEPARTING_UNIT));
    expect(ran['web/0'].join(', ')).toBe(
      'db-relation-departed db/0, db-relation-departed db/1, db-relation-broken, ring-relation-departed web/1, stop, remove',
    );
    expect(ran['db/0']).toEqual(['sql-relation-departed web/0']);
    expect(ran['web/1'].sort()).toEqual(['leader-elected', 'ring-relation-departed web/0']);
    expect(departing).toEqual(new Set([undefined, 'web/0']));
    expect(h.events).toContainEqual({ kind: 'machine-removed', machine: '0' });
    expect(h.model.addUnits('web')).toEqual(['web/2']);
  });

  test('a relation lasts until all have left it, and its id is not used again', () => {
    const h = related();
    h.model.removeRelation(h.model.findRelation('db', 'web'));
    h.drain('web/0', ({ json }) => {
      expect(json('relation-ids db')).toEqual(['db:1']);
    });
    expect(() => h.model.relate('web', 'db')).toThrow('is dying, but not yet removed');
    h.settle();
    expect(h.model.relate('web', 'db')).toBe(2);
  });

  test('a forced removal runs no hook on the unit, even in the middle of one', () => {
    const h = related();
    const hook = h.hook('db/1');
    h.model.removeUnit('db/1', { force: true });
    expect(hook.call('is-leader').exitCode).toBe(1);
    hook.end();
    const departed = ['db-relation-departed db/1'];
    expect(h.settle()).toEqual({ 'web/0': departed, 'web/1': departed });
  });

  test('a subordinate comes with each principal, sees only it, and goes with the relation', () => {
    const h = related();
    expect(() => h.model.deploy(logger, { units: 1 })).toThrow('cannot use --num-units');
    h.model.deploy(logger);
    const onWeb = h.model.relate('logger', 'web');
    h.model.relate('logger', 'db');
    expect(Object.keys(h.settle()).sort()).toEqual(['logger/0', 'logger/1', 'logger/2', 'logger/3']);
    const [subordinate] = h.model.unit('web/1').subordinates;
    expect(h.model.unit(subordinate)).toMatchObject({ machine: '1', principal: 'web/1' });
    expect(h.do(subordinate, 'relation-ids host')).toBe(`host:${onWeb}`);
    expect(h.do(subordinate, `relation-list -r ${onWeb}`)).toBe('web/1');
    expect(() => h.model.removeUnit(subordinate)).toThrow('is a subordinate');
    h.model.removeRelation(onWeb);
    expect(h.settle()[subordinate].slice(-2)).toEqual(['stop', 'remove']);
    expect(h.model.application('logger').units).toHaveLength(2);
  });

  test('any commands in any order, with saves between, leave consistent views and can be torn down', () => {
    const pick = (list, n) => list[n % list.length];
    const commands = [
      (m) => m.deploy(web),
      (m) => m.deploy(db, { units: 2 }),
      (m) => m.deploy(logger),
      (m, n) =>
        m.relate(
          ...pick(
            [
              ['web', 'db'],
              ['logger', 'web'],
              ['logger', 'db'],
            ],
            n,
          ),
        ),
      (m, n) =>
        m.relate(
          ...pick(
            [
              ['web', 'db'],
              ['logger', 'web'],
            ],
            n,
          ),
        ),
      (m, n) => m.addUnits(pick(['web', 'db'], n)),
      (m, n) => m.removeUnit(pick(m.units(), n)?.name ?? 'x/0', { force: n % 3 === 0 }),
      (m, n) => m.removeRelation(pick(m.relations(), n)?.id ?? -1, { force: n % 3 === 0 }),
      (m, n) => m.removeApplication(pick(['web', 'db', 'logger'], n), { force: n % 2 === 0 }),
      (m, n) => m.setLeader(pick(m.units(), n)?.name ?? 'x/0'),
      (m) => m.refresh('web', web),
    ];
    const script = fc.array(fc.tuple(fc.nat(commands.length - 1), fc.nat(29)), { minLength: 15, maxLength: 40 });
    const property = fc.property(fc.nat(), script, (seed, steps) => {
      const h = related(seed);
      for (const [command, n] of steps) {
        try {
          commands[command](h.model, n);
        } catch (error) {
          if (error.name !== 'ModelError') throw error;
        }
        h.startMachines();
        for (let count = 0; count < n && h.model.pick(); count++) h.begin(h.model.pick()).end();
        if (n === 7) h.model = Model.restore(h.host, h.model.save());
      }
      h.settle();
      expect(h.model.units().filter(({ name, life }) => life === 'dying' || !h.model.isIdle(name))).toEqual([]);
      for (const { id, ends } of h.model.relations().filter(({ key }) => key.includes('sql'))) {
        const others = h.model.application('db').units.sort();
        for (const unit of Object.keys(ends[0].units))
          expect(h.do(unit, `relation-list -r ${id}`)).toBe(others.join('\n'));
      }
      for (const { name } of h.model.applications()) h.model.removeApplication(name);
      h.settle();
      expect([h.model.applications(), h.model.relations(), h.model.machines()]).toEqual([[], [], []]);
    });
    fc.assert(property, { numRuns: 40, seed: 1 });
  });
});
