import { describe, expect, test } from '@jest/globals';
import { defineInterface, field, option } from '../../lib/index.js';
import { TestModel } from '../../lib/testing/index.js';
import { charmOf, deployed } from './support.js';

const usingKey = (key) =>
  key
    ? { files: [{ path: '/etc/key', content: key, secret: true }], services: [{ name: 'app', files: ['/etc/key'] }] }
    : { waiting: ['waiting for the key'] };
const keys = (model, application = 'app') =>
  model.units(application).map(({ name }) => model.machine(name).process('app')?.readFile('/etc/key'));

describe('an owned secret', () => {
  let made = 0;
  const parts = {
    observe: ({ secrets }) => secrets.owned('ca')?.key,
    plan: ({ facts }) => ({
      ...usingKey(facts),
      secrets: [{ label: 'ca', content: () => ({ key: `generated-${++made}` }) }],
    }),
  };

  test('is made once, and every unit and a new leader use it', async () => {
    const model = await deployed(parts, { units: 2 });
    model.addUnit('app');
    model.setLeader('app/1');
    await model.settle();
    expect(keys(model)).toEqual(Array(3).fill(`generated-${made}`));
    expect(model.secrets()).toHaveLength(1);
    expect(model.machine('app/2').fileMode('/etc/key')).toBe(0o600);
    await model.checkIdempotent();
  });

  test('starts nothing before it is committed', async () => {
    const model = new TestModel();
    model.deploy(charmOf(parts));
    model.faults.failCommit({ hook: 'charmkit-peers-relation-created' });
    await model.settle();
    expect(model.faults.pending).toBe(0);
    expect(model.machine('app/0').restarts()).toEqual(['app']);
    expect(model.secrets()).toHaveLength(1);
    expect(keys(model)).toEqual([`generated-${made}`]);
  });
});

test('a granted secret follows its content, sheds old revisions, and goes with its relation', async () => {
  const keyring = defineInterface({ name: 'keyring', provider: { app: { uri: field.text() } }, requirer: {} });
  const owner = charmOf(
    {
      config: { key: option.string({ description: '', default: 'first-key', sensitive: true }) },
      provides: { keyring: { interface: keyring } },
      observe: ({ config }) => config.key,
      plan: ({ facts, relations, secretUri }) => ({
        secrets: relations.keyring.map(({ id }) => ({
          label: 'key',
          content: { key: facts },
          grants: [{ relation: id }],
        })),
        publish: relations.keyring.map((relation) => relation.publish({ app: { uri: secretUri('key') } })),
      }),
    },
    'owner',
  );
  const model = await deployed({
    requires: { keyring: { interface: keyring } },
    observe: ({ relations, secrets }) =>
      relations.keyring.flatMap(({ app }) => app.data.uri ?? []).map((uri) => [uri, secrets.latest(uri)?.key])[0],
    plan: ({ facts: [uri, key] = [] }) => ({ ...usingKey(key), acceptSecrets: uri ? [uri] : [] }),
  });
  model.deploy(owner);
  model.relate('app', 'owner');
  await model.settle();
  model.config('owner', { key: 'second-key' });
  await model.settle();
  expect(keys(model)).toEqual(['second-key']);
  expect(model.secrets().map(({ revisions }) => revisions.map(({ revision }) => revision))).toEqual([[2]]);
  expect(JSON.stringify([model.relations(), model.log()])).not.toMatch(/first-key|second-key/);

  model.removeRelation('app', 'owner');
  await model.settle();
  expect(model.secrets()).toEqual([]);
});

describe('a user secret', () => {
  const parts = {
    config: { secret: option.secret({ description: '' }) },
    observe: ({ config: { secret }, secrets }) =>
      secret && { latest: secrets.latest(secret)?.key, accepted: secrets.accepted(secret)?.key },
    plan({ facts, settings }) {
      if (facts?.latest?.startsWith('bad'))
        return { ...usingKey(facts.accepted), blocked: [`${facts.latest} was rejected`] };
      return { ...usingKey(facts?.latest), acceptSecrets: facts ? [settings.secret] : [] };
    },
  };

  test('is picked up after its grant, which fires no hook; bad content is never accepted or shown', async () => {
    const model = await deployed(parts);
    model.config('app', { secret: model.addSecret('mine', { key: 'good-one' }) });
    await model.settle();
    expect(model.status('app/0')).toBe('waiting: waiting for the key');
    model.grantSecret('mine', 'app');
    model.advance(61);
    await model.settle();
    model.updateSecret('mine', { key: 'good-two' });
    await model.settle();
    model.addUnit('app');
    await model.settle();
    expect(keys(model)).toEqual(['good-two', 'good-two']);

    model.updateSecret('mine', { key: 'bad-three' });
    await model.settle();
    expect(keys(model)).toEqual(['good-two', 'good-two']);
    expect(model.status('app/0')).toBe('blocked: <redacted> was rejected');
  });
});

test('a secret is not granted to a unit that is on its way out, which would fail the hook for ever', async () => {
  const keyring = defineInterface({ name: 'keyring', provider: {}, requirer: {} });
  const model = await deployed({
    config: { share: option.boolean({ description: '', default: false }) },
    provides: { keyring: { interface: keyring } },
    plan: ({ settings, relations }) => {
      const grants = relations.keyring.flatMap(({ id, units }) =>
        units.map(({ name }) => ({ relation: id, unit: name })),
      );
      return { secrets: [{ label: 'key', content: { key: 'the-key' }, grants: settings.share ? grants : [] }] };
    },
  });
  model.deployStandIn('client', { requires: { keyring: 'keyring' }, units: 2 });
  model.relate('app', 'client');
  await model.settle();
  model.removeUnit('client/0');
  model.config('app', { share: true });
  expect(await model.step('app/0')).toMatchObject({ name: 'config-changed', result: 'done' });
  model.advance(1);
  expect(await model.step('app/0')).toMatchObject({ name: 'charmkit-wake', result: 'done' });
  expect(model.secrets()[0].grants.map(({ to }) => to)).toEqual(['client/1']);
});

test("an earlier charm's secret keeps its URI under the new label", async () => {
  const model = new TestModel();
  const earlier = model.deployStandIn('app', {});
  await model.settle();
  earlier.exec((juju) => juju.call('secret-add', ['--label', 'old', 'key=first']));
  const [{ id }] = model.secrets();
  model.refresh(
    'app',
    charmOf({ plan: () => ({ secrets: [{ label: 'new', formerLabel: 'old', content: { key: 'second' } }] }) }),
  );
  await model.settle();
  expect(model.secrets().map((each) => [each.id, each.label, each.revisions.at(-1).content])).toEqual([
    [id, 'new', { key: 'second' }],
  ]);
});

test.each([['x'.repeat(1 << 20)], ['secret:a\0b']])(
  'a URI that no hook tool could be given reads as a missing secret',
  async (uri) => {
    const model = await deployed({ observe: ({ secrets }) => secrets.latest(uri) });
    expect(model.status('app/0')).toMatch(/^waiting: waiting for access to the secret/);
  },
);
