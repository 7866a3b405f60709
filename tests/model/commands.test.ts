import { expect, test } from '@jest/globals';
import { Model } from '../../lib/model/index.js';
import { charm, db, harness, related, web } from './harness.js';

test.each([
  ['port', '+80', 80],
  ['ratio', '1e3', 1000],
  ['debug', 'T', true],
  ['title', '', ''],
  ['title', ' 1.0 ', ' 1.0 '],
  ['login', `secret:${'a'.repeat(20)}`, `secret:${'a'.repeat(20)}`],
])('config %s=%j is %j', (key, text, value) => {
  const { model } = harness();
  expect(model.deploy(web, { config: { [key]: text } }).config[key]).toBe(value);
});

test.each([
  [{ port: '1.0' }, 'option "port" expected int, got "1.0"'],
  [{ port: '0x10' }, 'expected int'],
  [{ port: '' }, 'expected int'],
  [{ debug: 'yes' }, 'expected boolean'],
  [{ title: 123 }, 'option "title" expected string, got 123'],
  [{ login: 'my-secret' }, 'invalid secret URI for option "login"'],
  [{ constructor: 'x' }, 'unknown option "constructor"'],
])('config %j is refused whole', (changes, message) => {
  const { model } = harness();
  model.deploy(web);
  expect(() => model.configure('web', { ratio: 2, ...changes })).toThrow(message);
  expect(model.application('web').config).toEqual({ title: 'home' });
});

test.each([
  [charm('a', { provides: { 'juju-x': 'x' } }), 'reserved relation name'],
  [charm('a', { provides: { x: 'x' }, requires: { x: 'x' } }), 'duplicated relation name'],
  [charm('a', { subordinate: true }), 'lacks "requires" relation with container scope'],
  [charm('a', { assumes: ['juju >= 3.10'] }), 'Charm cannot be deployed because'],
  [charm('a', { assumes: [{ 'any-of': ['k8s-api', 'juju < 3'] }] }), 'Charm cannot be deployed because'],
  [charm('a', {}, { config: {} }), 'invalid config: empty configuration'],
  [charm('a', {}, { actions: { do_it: {} } }), 'bad action name do_it'],
  [charm('a-1'), 'invalid application name'],
])('a bad charm is refused (%#)', (source, message) => {
  const { model } = harness();
  expect(() => model.deploy(source)).toThrow(message);
  expect(model.machines()).toEqual([]);
});

test('relating needs exactly one pair, and respects limits', () => {
  const { model } = related();
  model.deploy(db, { name: 'other' });
  model.deploy(charm('hub', { requires: { a: 'sql', b: 'sql' } }));
  expect(() => model.relate('db', 'other')).toThrow('no relations found');
  expect(() => model.relate('hub', 'db')).toThrow('could refer to "hub:a db:sql"; "hub:b db:sql"');
  expect(() => model.relate('web:x', 'db')).toThrow('application "web" has no "x" relation');
  expect(() => model.relate('web', 'db')).toThrow('already exists');
  expect(() => model.relate('web', 'other')).toThrow('would exceed its maximum relation limit of 1');
});

test('action parameters are validated before defaults are filled in', () => {
  const { model } = related();
  expect(() => model.enqueueAction('web/0', 'nap')).toThrow('action "nap" not defined on unit "web/0"');
  expect(() => model.enqueueAction('web/0', 'backup')).toThrow(
    'validation failed: (root) : "target" property is missing',
  );
  expect(() => model.enqueueAction('web/0', 'backup', { target: 'a', x: 1 })).toThrow('"x" is not allowed');
  expect(model.enqueueAction('web/leader', 'backup', { target: 'a' }).action.params).toEqual({ target: 'a', level: 3 });
});

test('a saved model carries on as the original does, and a hook under way counts as failed', () => {
  const h = related();
  h.do('db/0', 'relation-set -r 1 __proto__=x');
  h.model.enqueueAction('web/1', 'look', { list: ['map', 1, 2] });
  h.hook('db/1');
  const saved = h.model.save();
  const copy = Model.restore(h.host, saved);
  expect(copy.relations()).toEqual(h.model.relations());
  expect(copy.task('2').action.params).toEqual({ list: ['map', 1, 2] });
  expect(copy.next('web/0')).toEqual(h.model.next('web/0'));
  expect(copy.unit('db/1').workload.message).toBe('hook failed: "update-status"');
  expect(() => Model.restore(h.host, saved.replace('"format":1', '"format":2'))).toThrow('use a newer charmkit');
  expect(() => Model.restore(h.host, saved.slice(0, 99))).toThrow('damaged');
});
