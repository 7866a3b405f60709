import { expect, test } from '@jest/globals';
import { defineCharm, defineInterface } from '../../lib/index.js';
import { runHook } from '../../lib/testing/index.js';
import { CONFIG, declaration, site } from './site.js';

const db = { endpoint: 'db', id: 7, remoteUnits: { 'pg/3': { host: 'pg.example' } } };

test('the state after one hook is the state before the next', async () => {
  const installed = await runHook(site, 'install');
  expect(installed.relations).toEqual([]);
  const started = await runHook(site, 'start', { ...installed, relations: [db] });
  expect(started.machine.process('site').readFile(CONFIG)).toBe('port=8080 db=pg.example');
  expect(started.relations[0]).toMatchObject({ id: 7, remoteApp: 'pg', unitData: { database: 'shop' } });
  expect(started.secrets).toContainEqual(expect.objectContaining({ owner: 'app', label: 'session' }));

  const refused = await runHook(site, 'config-changed', { ...started, config: { port: 70_000 } });
  expect(refused.status).toEqual({ name: 'blocked', message: expect.stringContaining('70000') });
  expect(refused.effects.filter(({ kind }) => kind === 'restart')).toEqual([]);
  expect(refused.secrets.map(({ uri }) => uri)).toEqual(started.secrets.map(({ uri }) => uri));

  const departed = await runHook(site, 'db-relation-departed', started);
  expect(departed.relations[0].remoteUnits).toEqual({});
  const broken = await runHook(site, 'db-relation-broken', departed);
  expect(broken.relations.map(({ endpoint }) => endpoint)).toEqual(['charmkit-peers']);
  expect((await runHook(site, { action: 'show-config' }, broken)).task.status).toBe('completed');
});

test("a follower reads another's secret at the pinned revision, and a subordinate needs no principal", async () => {
  const uri = `secret:${'a'.repeat(20)}`;
  const charm = defineCharm({
    ...declaration,
    subordinate: true,
    requires: {
      host: { interface: defineInterface({ name: 'juju-info', provider: {}, requirer: {} }), scope: 'container' },
    },
    observe: ({ secrets, unit, log }) => log(`${unit.leader} ${secrets.accepted(uri).key} ${secrets.latest(uri).key}`),
    plan: () => ({}),
  });
  const secrets = [{ uri, tracked: { key: 'old-value' }, content: { key: 'new-value' } }];
  const relations = [{ endpoint: 'host', remoteUnits: { 'web/0': {} } }];
  const after = await runHook(charm, 'secret-changed', { leader: false, secrets, relations });
  expect(after.log[0].message).toMatch(/^false /);
  expect(after.secrets).toEqual(secrets);
});

test.each([
  ['config-changed', { config: { prot: 1 } }, 'unknown option "prot"'],
  ['config-changed', { config: { port: true } }, 'expected int'],
  ['start', { relations: [{ endpoint: 'bd' }] }, 'no endpoint "bd"'],
  ['start', { relations: [db, { endpoint: 'db' }] }, 'limit of 1'],
  ['start', { relations: [db, db] }, 'two relations have the id 7'],
  ['start', { relations: [{ ...db, remoteApp: 'other' }] }, '"pg/3" is not a remote unit of other'],
  ['start', { relations: [{ ...db, unitData: { n: 1 } }] }, 'a bag holds only text'],
  ['start', { secrets: [{ uri: `secret:${'a'.repeat(20)}`, content: { a_b: 'x' } }] }, 'key "a_b" not valid'],
  ['start', { status: { name: 'error', message: '' } }, 'invalid status'],
  ['install', { relations: [db] }, 'no relation in install'],
  ['leader-elected', { leader: false }, 'does not run on a unit that is not the leader'],
  ['db-relation-changed', {}, 'needs a relation'],
  ['db-relation-created', { relations: [db] }, 'sees no remote units'],
  ['secret-changed', {}, 'needs a tracked secret'],
  ['config-change', {}, 'there is no hook'],
])('%s with an impossible state is refused (%#)', async (hook, state, reason) => {
  await expect(runHook(site, hook, state)).rejects.toThrow(
    new RegExp(`^Juju could not produce this state: .*${reason}`),
  );
});
