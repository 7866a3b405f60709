import { describe, expect, test } from '@jest/globals';
import { db, harness, web } from './harness.js';

/** Two units of db in the model `hub`, offered as `store`, and two of web in `site`. */
function offered() {
  const [hub, site] = [harness(1, { name: 'hub' }), harness(2, { name: 'site' })];
  site.model.joinController(hub.model);
  hub.model.deploy(db, { units: 2 });
  site.model.deploy(web, { units: 2 });
  hub.model.offer('db:sql', 'store');
  const settle = () => {
    const ran = {};
    for (let more = true; more; more = [hub, site].some(({ model }) => model.ready().length > 0)) {
      for (const [unit, hooks] of Object.entries({ ...hub.settle(), ...site.settle() }))
        ran[unit] = [...(ran[unit] ?? []), ...(hooks as string[])];
    }
    return ran;
  };
  settle();
  return { hub, site, settle };
}

/** The relation is 0 in `hub` and 1 in `site`. */
function related() {
  const models = offered();
  models.site.model.relate('web', 'admin/hub.store');
  return { ...models, ran: models.settle(), consumer: models.hub.do('db/0', 'relation-list -r 0 --app') };
}

test('each side sees the other under the name of a proxy, with its bags', () => {
  const { hub, site, ran, consumer, settle } = related();
  expect(consumer).toMatch(/^remote-[0-9a-f]{32}$/);
  expect(ran['db/1']).toContain(`sql-relation-joined ${consumer}/1`);
  expect(ran['web/1']).toContain('db-relation-joined store/0');
  site.do('web/1', 'relation-set -r 1 wish=tea');
  hub.do('db/0', 'relation-set -r 0 --app host=example');
  expect(settle()).toMatchObject({ 'db/1': [`sql-relation-changed ${consumer}/1`], 'web/0': ['db-relation-changed'] });
  expect(hub.do('db/1', `relation-get -r 0 wish ${consumer}/1`)).toBe('tea');
  expect(site.do('web/0', 'relation-get -r 1 --app host store')).toBe('example');
  expect(site.do('web/0', 'relation-model-get -r 1')).toBe(`uuid: ${hub.model.settings.uuid}`);
  expect(hub.model.applications().map(({ name }) => name)).toEqual(['db']);
});

test('goal-state shows no consumer, and an offer by its URL without units', () => {
  const { hub, site } = related();
  expect(hub.hook('db/0').json('goal-state').relations).toEqual({});
  expect(site.hook('web/0').json('goal-state').relations).toEqual({
    db: { 'local:admin/hub.store': { status: 'joined', since: '2030-01-01 00:00:00Z' } },
  });
});

describe('a secret', () => {
  test('crosses by its full URI once it is granted, and its revisions are tracked across', () => {
    const { hub, site } = related();
    const uri = hub.do('db/0', 'secret-add key=one');
    const refusal = (line) => {
      const hook = site.hook('web/0');
      return [hook.call(line).stderr, hook.end()][0];
    };
    expect(refusal(`secret-get ${uri}`)).toContain('permission denied');
    hub.do('db/0', `secret-grant ${uri} -r 0`);
    expect(refusal(`secret-get secret:${uri.slice(-20)}`)).toContain('not found');
    expect(site.do('web/0', `secret-get ${uri} key`)).toContain('one');

    hub.do('db/0', `secret-set ${uri} key=two`);
    expect(hub.drain('db/0')).toEqual([]);
    const changed = site.begin('web/0');
    expect(changed.env).toMatchObject({ JUJU_HOOK_NAME: 'secret-changed', JUJU_SECRET_ID: uri });
    expect(changed.json(`secret-get ${uri} --refresh`)).toEqual({ key: 'two' });
    expect(hub.drain('db/0')).toEqual(['secret-remove']);
  });

  test('cannot be granted to one unit, nor by the consumer', () => {
    const { hub, site, consumer } = related();
    const grant = (h, unit, flags) => h.do(unit, `secret-grant ${h.do(unit, 'secret-add key=one')} ${flags}`);
    expect(() => grant(hub, 'db/0', `-r 0 --unit ${consumer}/0`)).toThrow('with a unit across a cross model relation');
    expect(() => grant(site, 'web/0', '-r 1')).toThrow('sharing consumer secrets across a cross model relation');
  });
});

test('a removed unit departs in the other model', () => {
  const { site, settle, consumer } = related();
  site.model.removeUnit('web/1');
  expect(settle()['db/0']).toEqual([`sql-relation-departed ${consumer}/1`]);
});

test.each([
  ['remove-relation by the consumer', ({ site }) => site.model.removeRelation(1)],
  ['remove-relation by the offering model', ({ hub }) => hub.model.removeRelation(0)],
  ['remove-saas', ({ site }) => site.model.removeSaas('store')],
  [
    'remove-offer --force',
    ({ hub }) => (hub.model.removeOffer('store', { force: true }), hub.model.offer('db:sql', 'store')),
  ],
])('%s breaks the relation in both models, and it can be added again', (_, remove) => {
  const models = related();
  const { hub, site, settle } = models;
  remove(models);
  expect(settle()).toMatchObject({
    'db/1': expect.arrayContaining(['sql-relation-broken']),
    'web/1': expect.arrayContaining(['db-relation-broken']),
  });
  expect([hub.model.relations(), site.model.findRelation('web', site.model.consume('hub.store'))]).toEqual([
    [],
    undefined,
  ]);
  site.model.relate('web', 'hub.store');
  expect(settle()['web/0']).toContain('db-relation-joined store/1');
});

test('after remove-saas --force, goal-state fails until the units have left the relation', () => {
  const { hub, site, settle } = related();
  site.model.removeSaas('store', { force: true });
  expect(site.model.saas()).toEqual([]);
  const answers = [];
  site.drain('web/0', ({ call }) => void answers.push(call('goal-state').stderr));
  expect(answers).toEqual(Array(3).fill('ERROR saas application "store" not found\n'));
  settle();
  expect([site.hook('web/0').json('goal-state').relations, hub.model.relations()]).toEqual([{}, []]);
});

test('a forced removal in one model leaves the other to run its hooks', () => {
  const { hub, site, settle } = related();
  site.model.removeRelation(1, { force: true });
  expect(Object.keys(settle()).sort()).toEqual(['db/0', 'db/1']);
  expect(hub.model.relations()).toEqual([]);
});

test.each([
  [({ site }) => site.model.consume('hub.nope'), 'application offer "admin/hub.nope" not found'],
  [({ site }) => site.model.consume('nope.store'), 'model "admin/nope" not found'],
  [({ site }) => site.model.consume('hub.store', 'web'), 'local application with same name already exists'],
  [({ site }) => site.model.configure('store', {}), 'application "store" not found'],
  [({ hub }) => hub.model.offer('db'), 'endpoints must conform to format'],
  [({ hub }) => hub.model.offer('db:nope'), 'application "db" has no "nope" relation'],
  [({ hub }) => hub.model.removeOffer('store'), 'offer has 1 relation'],
  [({ hub }) => hub.model.removeApplication('db'), 'application is used by 1 consumer'],
])('refusal %#', (command, message) => {
  expect(() => command(related())).toThrow(message);
});
