import { describe, expect, test } from '@jest/globals';
import { defineInterface, field, option, schema } from '../../lib/index.js';
import { runHook, TestModel } from '../../lib/testing/index.js';
import { charmOf, deployed } from './support.js';

const file = { path: '/etc/site.conf', content: 'listen 80' };
const step = (name, more = {}) => ({ name, inputs: null, run: async () => undefined, ...more });
const service = (more) => ({ files: [file], services: [{ name: 'site', ...more }] });
const secret = (more) => ({ secrets: [{ label: 'x', content: { password: 'p' }, ...more }] });
const archives = [{ path: '/opt/a', source: 'https://x/a', sha256: 'a'.repeat(64) }];

describe('a plan', () => {
  test.each([
    [
      'site lists /etc/site.cnof, which is not a planned file; the nearest is /etc/site.conf',
      service({ files: ['/etc/site.cnof'] }),
    ],
    ['the service site has the unknown key file; the nearest is files', service({ file: [file.path] })],
    ['the plan has the unknown key service; the nearest is services', { service: [] }],
    ['the file /etc/site.conf has the unknown key mod; the nearest is mode', { files: [{ ...file, mod: 0o600 }] }],
    ['site names nginx, which is not a planned snap', service({ snap: 'nginx' })],
    ['site runs server, which is not in programs', service({ program: 'server' })],
    [
      'site comes after steup, which is not a planned step or service; the nearest is setup',
      { ...service({ after: ['steup'] }), steps: [step('setup')] },
    ],
    [
      'the step a has an unknown when: turn-starts; the nearest is turn-start',
      { steps: [step('a', { when: 'turn-starts' })] },
    ],
    [
      'these wait for each other: a after b after a',
      { steps: [step('a', { after: ['b'] }), step('b', { after: ['a'] })] },
    ],
    [
      '/opt/a/data would be lost with each version of the archive /opt/a',
      { archives, directories: [{ path: '/opt/a/data' }] },
    ],
    ['/opt/a/conf would be lost with each version', { archives, files: [{ ...file, path: '/opt/a/conf' }] }],
    ['site lists /etc/site.conf in both files and reloadOn', service({ files: [file.path], reloadOn: [file.path] })],
    ['the secret x has the relation db, which is no id', secret({ relation: 'db' })],
    ['the secret x has an unknown owner: app', secret({ owner: 'app' })],
    ['the secret x has the key db_password, but Juju takes only', secret({ content: { db_password: 'p' } })],
    ['the secret x has no content', secret({ content: { password: undefined } })],
    ['the file "/etc/site.conf" is declared twice', { files: [file, file] }],
    ['the step or service "site" is declared twice', { ...service({}), steps: [step('site')] }],
  ])('is refused when %s', async (message, plan) => {
    await expect(deployed({ plan: () => plan })).rejects.toThrow(message);
    await expect(runHook(charmOf({ plan: () => plan }), 'config-changed')).rejects.toThrow(message);
  });

  test("may leave an application's secret without content on a unit that does not write it", async () => {
    const plan = ({ unit }) => secret({ content: { password: unit.leader ? 'p' : undefined } });
    const model = await deployed({ plan }, { units: 2 });
    expect([model.status('app/1'), model.secrets().length]).toEqual([expect.stringMatching(/^active/), 1]);
  });

  test("is refused when a function makes a secret's key that Juju would not take", async () => {
    await expect(deployed({ plan: () => secret({ content: () => ({ pw: 'p' }) }) })).rejects.toThrow('has the key pw');
  });

  test('that is waiting may name what it will have later', async () => {
    const plan = {
      waiting: ['waiting for a certificate'],
      services: [{ name: 'site', files: ['/etc/site.crt'], after: ['sign'] }],
    };
    expect((await deployed({ plan: () => plan })).status('app/0')).toBe('waiting: waiting for a certificate');
  });

  test('with a slip for the new settings blocks the unit, and leaves the service as it was', async () => {
    const model = await deployed({
      config: { port: option.int({ description: '', default: 80 }) },
      plan: ({ settings: { port } }) => ({
        files: [{ ...file, content: `listen ${port}` }],
        services: [{ name: 'site', files: [port === 80 ? file.path : '/etc/site.cnof'] }],
      }),
    });
    const before = model.machine('app/0').process('site');
    model.config('app', { port: 81 });
    await expect(model.settle()).rejects.toThrow('/etc/site.cnof');
    expect(model.status('app/0')).toMatch(/^blocked: mistake in the charm: site lists \/etc\/site.cnof/);
    expect(model.machine('app/0').process('site')).toBe(before);
    expect(model.machine('app/0').readFile(file.path)).toBe('listen 80');
  });
});

const sql = defineInterface({ name: 'sql', provider: { unit: { host: field.text() } }, requirer: {} });

test.each([
  ['the charm has the unknown key require; the nearest is requires', { require: {} }],
  [
    'the endpoint db has the unknown key limits; the nearest is limit',
    { requires: { db: { interface: sql, limits: 1 } } },
  ],
  [
    'the endpoint name "db" is declared twice',
    { requires: { db: { interface: sql } }, provides: { db: { interface: sql } } },
  ],
  [
    'rollout.follows is dbs, which is not such an endpoint; the nearest is db',
    { requires: { db: { interface: sql } }, rollout: { follows: 'dbs' } },
  ],
  ['on has the unknown key config-change; the nearest is config-changed', { on: { 'config-change': () => undefined } }],
  ['the action "preview" is declared twice', { actions: { preview: { description: '' } } }],
  ['app declares greet with no handler', { actions: { greet: { description: '' } } }],
])('a declaration is refused when %s', (message, parts) => {
  expect(() => charmOf(parts)).toThrow(message);
});

test.each([
  ['state has the unknown key visit; the nearest is visits', { visit: 1 }],
  ['state.visits does not fit its schema', { visits: 'many' }],
])('state is refused when %s', async (message, values) => {
  const steps = [step('count', { run: async ({ setState }) => setState(values) })];
  await expect(deployed({ state: { visits: schema.integer() }, plan: () => ({ steps }) })).rejects.toThrow(message);
});

test('publishing a key that the interface lacks is refused', async () => {
  const model = new TestModel();
  const plan = ({ relations }) => ({ publish: relations.db.map((each) => each.publish({ unit: { hots: 'a' } })) });
  model.deploy(charmOf({ provides: { db: { interface: sql } }, plan }));
  model.deploy(charmOf({ requires: { db: { interface: sql } } }, 'client'));
  model.relate('app', 'client');
  await expect(model.settle()).rejects.toThrow('a published bag has the unknown key hots; the nearest is host');
});
