// What Juju's daemons do around an error and after a restart.
import { describe, expect, test } from '@jest/globals';
import { related } from './harness.js';

test('a command hides the error of a failed unit while it runs, and `resolved` is refused meanwhile', () => {
  const h = related();
  h.hook('web/0').end(1);
  h.model.enqueueExec('web/0', 'wake', { local: true });
  const command = h.begin('web/0');
  command.out('status-set active fine');
  expect(h.model.unit('web/0')).toMatchObject({
    workload: { current: 'active', message: 'fine' },
    agent: { current: 'executing', message: 'running commands' },
  });
  expect(() => h.model.resolve('web/0')).toThrow('is not in an error state');
  command.end();
  const log = h.model.statusLog('web/0').slice(-4);
  expect(log.map(({ kind, current }) => `${kind} ${current}`)).toEqual([
    'juju-unit error',
    'juju-unit executing',
    'workload active',
    'juju-unit error',
  ]);
  h.model.resolve('web/0');
  expect(h.drain('web/0')).toEqual(['update-status']);
});

describe("after a restart of the machine's daemon", () => {
  test('a pod bridge comes first, in network-get and then in the bags', () => {
    const h = related();
    h.model.restartMachineAgent('0', { bridges: [{ name: 'cni0', cidr: '10.1.8.1/24' }] });
    const hook = h.begin('web/0');
    expect(hook.name).toBe('config-changed');
    expect(hook.json('network-get db')).toMatchObject({
      'bind-addresses': [
        { 'interface-name': 'cni0', addresses: [{ value: '10.1.8.1', cidr: '10.1.8.0/24' }] },
        { 'interface-name': 'eth0', addresses: [{ value: '10.0.0.10', cidr: '10.0.0.0/16' }] },
      ],
      'egress-subnets': ['10.1.8.1/32'],
      'ingress-addresses': ['10.1.8.1', '10.0.0.10'],
    });
    hook.end();
    expect(h.do('db/0', 'relation-get -r 1 ingress-address web/0')).toBe('10.1.8.1');
  });

  test.each([
    ['without', false, { 'db-relation-broken': 'db' }],
    ['with', true, { 'db-relation-broken': '', 'ring-relation-broken': '' }],
  ])('%s it, which `broken` hooks a removed unit gets, and their remote application', (_, restart, expected) => {
    const h = related();
    if (restart) h.model.restartMachineAgent('1');
    h.model.removeUnit('web/1');
    const broken = {};
    h.drain('web/1', ({ name, env }) => void (name.endsWith('broken') && (broken[name] = env.JUJU_REMOTE_APP)));
    expect(broken).toEqual(expected);
  });

  test("a secret-changed that was due is lost, unless it is the unit's first", () => {
    const h = related();
    const uri = h.model.addSecret('login', { key: 'one' });
    h.model.grantSecret(uri, ['web']);
    h.do('web/0', `secret-get ${uri}`);
    const hooks = ['two', 'three'].map((key) => {
      h.model.updateSecret(uri, { content: { key } });
      h.model.restartMachineAgent('0');
      return h.drain('web/0');
    });
    expect(hooks).toEqual([['secret-changed'], []]);
  });

  test('a relation that the unit had only entered gets no `created`', () => {
    const h = related();
    h.model.removeRelation(1, { force: true });
    h.model.relate('web', 'db');
    expect(h.model.next('web/0')).toMatchObject({ name: 'db-relation-created' });
    h.model.restartMachineAgent('0');
    expect(h.drain('web/0')).toEqual([]);
    expect(h.do('web/0', 'relation-ids db')).toBe('db:2');
  });
});

test('a change to automatically-retry-hooks restarts the daemon of every unit', () => {
  const h = related();
  h.model.configureModel({ retryHooks: false });
  expect(h.settle()).toEqual({ 'web/1': ['leader-settings-changed'], 'db/1': ['leader-settings-changed'] });
});

test('a relation that ends between entry and `created` gets `broken` alone', () => {
  const h = related();
  h.model.removeRelation(1, { force: true });
  const id = h.model.relate('web', 'db');
  h.model.next('web/0');
  h.model.removeRelation(id);
  expect(h.drain('web/0')).toEqual(['db-relation-broken']);
});

test('relation-ids can omit a relation from its last `departed` on', () => {
  const h = related(1, { traits: { brokenRelation: 'omitted' } });
  h.model.removeRelation(1);
  const listed = [];
  h.drain('web/0', ({ json }) => void listed.push(json('relation-ids db')));
  expect(listed).toEqual([['db:1'], [], []]);
});
