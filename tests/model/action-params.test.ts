import { expect, test } from '@jest/globals';
import { actionArgument, actionParams } from '../../lib/model/index.js';
import { charm, harness } from './harness.js';

const sent = (words, options?) => actionParams(words.map(actionArgument), options);

test.each([
  [
    ['set=a=b c=d', 'dry-run=yes', 'count=3', 'empty=', 'list=[a, 1]'],
    {},
    { set: 'a=b c=d', 'dry-run': true, count: 3, empty: '', list: ['a', 1] },
  ],
  [['config.a=1', 'config.b=x'], {}, { config: { a: 1, b: 'x' } }],
  [['config={a: 1}'], { stringArgs: true }, { config: '{a: 1}' }],
  [['config.a=2'], { file: { config: { a: 1, subnetName: 'x' } } }, { config: { a: 2, subnetName: 'x' } }],
  [['config={a: 1}', 'config.b=2'], {}, { config: { b: 2 } }],
])('juju run sends %j with %j', (words, options, params) => {
  expect(sent(words, options)).toEqual(params);
});

test.each([
  ['config={a: 1}', 'json: unsupported type: map[interface {}]interface {}'],
  ['note=a: b', 'json: unsupported type'],
  ['list=[{}]', 'json: unsupported type'],
  ['config.subnetName=a', 'key "subnetName" must start and end with lowercase alphanumeric'],
  ['config', 'must be of the form key.key.key...=value'],
])('juju run refuses %s', (word, message) => {
  expect(() => sent([word])).toThrow(message);
});

test('a map needs `properties` in its schema, at every level', () => {
  const { model } = harness();
  const params = { bare: { type: 'object' }, open: { type: 'object', properties: { inner: { type: 'object' } } } };
  model.deploy(charm('app', {}, { actions: { go: { params } } }));
  expect(() => model.enqueueAction('app/0', 'go', { bare: {} })).toThrow('"bare" was given a map');
  expect(() => model.enqueueAction('app/0', 'go', { open: { inner: {} } })).toThrow('"inner" was given a map');
  expect(model.enqueueAction('app/0', 'go', { open: { other: { a: 1 } } }).status).toBe('pending');
});
