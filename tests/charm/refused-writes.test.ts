// Writes that Juju checks only when it commits them.
import { describe, expect, test } from '@jest/globals';
import { WriteGuard } from '../../lib/charm/write-guard.js';
import { defineInterface, field, option } from '../../lib/index.js';
import { runHook, TestModel } from '../../lib/testing/index.js';
import { charmOf } from './support.js';

const keyring = defineInterface({ name: 'keyring', provider: { app: { uri: field.text() } }, requirer: {} });

const ownerOf = (grantsOf = ({ id }) => [{ relation: id }]) =>
  charmOf(
    {
      config: { key: option.string({ description: '', default: 'first-key', sensitive: true }) },
      provides: { keyring: { interface: keyring } },
      observe: ({ config }) => config.key,
      plan({ facts, relations, secretUri }) {
        const grants = relations.keyring.flatMap(grantsOf);
        return {
          secrets: grants.length > 0 ? [{ label: 'key', content: { key: facts }, grants }] : [],
          publish: relations.keyring.map((relation) => relation.publish({ app: { uri: secretUri('key') } })),
        };
      },
    },
    'owner',
  );
const eachUnit = ({ id, units }) => units.map(({ name }) => ({ relation: id, unit: name }));

const reader = charmOf(
  {
    requires: { keyring: { interface: keyring }, spare: { interface: keyring } },
    observe: ({ relations, secrets }) =>
      [...relations.keyring, ...relations.spare]
        .flatMap(({ app }) => app.data.uri ?? [])
        .map((uri) => [uri, secrets.latest(uri)?.key])[0],
    plan: ({ facts: [uri, key] = [] }) => ({
      files: key ? [{ path: '/etc/key', content: key, secret: true }] : [],
      acceptSecrets: uri ? [uri] : [],
    }),
  },
  'reader',
);

async function started({ owner = ownerOf(), units = 1, ...options } = {}) {
  const failures = [];
  const model = new TestModel({ ...options, afterHook: (hook) => hook.result === 'failed' && failures.push(hook) });
  model.deploy(owner);
  model.deploy(reader, { units });
  await model.settle();
  return {
    model,
    failures,
    keys: () => model.units('reader').map(({ name }) => model.machine(name).readFile('/etc/key')),
  };
}

const failedHooks = (failures) => failures.filter(({ name }) => name !== 'charmkit-wake');

describe.each(['3.6-rc1', '3.6.11'])('on Juju %s', (jujuVersion) => {
  test.each([
    ['the relation', (model) => model.removeRelation('owner', 'reader:keyring')],
    ['the reader', (model) => model.removeApplication('reader')],
    ['the owner', (model) => model.removeApplication('owner')],
  ])('%s may be removed at any moment of a new relation and a rotation', async (_what, remove) => {
    for (let hooks = 0; hooks < 30; hooks++) {
      const { model, failures } = await started({ jujuVersion, seed: hooks + 1 });
      model.relate('owner', 'reader:keyring');
      for (let step = 0; step < hooks; step++) if (!(await model.step())) model.config('owner', { key: `key-${step}` });
      remove(model);
      model.advance(1);
      await model.settle({ order: 'random' });
      expect({ hooks, failed: failedHooks(failures), secrets: model.secrets() }).toEqual({
        hooks,
        failed: [],
        secrets: [],
      });
      expect(model.relations().filter(({ key }) => key.includes('keyring'))).toEqual([]);
    }
  });

  test('old revisions go, though Juju repeats secret-remove after its daemon restarts', async () => {
    const { model, failures, keys } = await started({ jujuVersion });
    model.relate('owner', 'reader:keyring');
    for (const key of ['second-key', 'third-key', 'fourth-key']) {
      model.config('owner', { key });
      await model.settle({ until: () => model.trace().at(-1).name === 'secret-remove' });
      model.restartAgent('owner/0');
    }
    await model.settle();
    expect([keys(), failedHooks(failures)]).toEqual([['fourth-key'], []]);
    expect(model.secrets()[0].revisions).toHaveLength(1);
  });
});

test('a secret is named to a reader only once it can read it', async () => {
  const { model, keys } = await started({ owner: ownerOf(eachUnit), units: 3 });
  model.relate('owner', 'reader:keyring');
  await model.settle();
  expect(keys()).toEqual(Array(3).fill('first-key'));
  expect(model.secrets()[0].grants).toHaveLength(3);
});

test('a reader that is related twice keeps its secret through either relation', async () => {
  const { model, failures, keys } = await started();
  model.relate('owner', 'reader:keyring');
  model.relate('owner', 'reader:spare');
  await model.settle();
  model.removeRelation('owner', 'reader:keyring');
  model.config('owner', { key: 'second-key' });
  await model.settle();
  // A grant fires no hook.
  model.updateStatus();
  await model.settle();
  expect([keys(), failures]).toEqual([['second-key'], []]);
});

test('a grant that Juju always refuses is given up and named, and holds back no other', async () => {
  const { model, failures, keys } = await started({ owner: ownerOf(eachUnit), units: 2 });
  const far = model.addModel('far');
  far.deploy(reader);
  far.relate('reader:keyring', model.offer('owner:keyring'));
  model.relate('owner', 'reader:keyring');
  await model.settle();
  expect(keys()).toEqual(['first-key', 'first-key']);
  expect(model.status('owner/0')).toMatch(
    /^blocked: Juju refuses to grant the secret key to remote-\w+\/0; .* juju run owner\/leader rollout-retry$/,
  );
  expect(far.status('reader/0')).toMatch(/^waiting: waiting for access to the secret secret:/);
  expect(failedHooks(failures)).toEqual([]);

  const refusals = failures.length;
  model.advance(86_400);
  model.updateStatus();
  await model.settle();
  expect(failures).toHaveLength(refusals);
  await model.run('owner/0', 'rollout-retry');
  await model.settle();
  expect(failures.length).toBeGreaterThan(refusals);
});

test('a single hook of a test still shows its grants', async () => {
  const relations = [{ endpoint: 'keyring', remoteApp: 'reader' }];
  const { secrets } = await runHook(ownerOf(), 'config-changed', { relations });
  expect(secrets).toMatchObject([{ label: 'key', grants: [{ to: 'reader' }] }]);
});

describe('the guard', () => {
  /** Runs wake-ups until nothing is put off. Juju refuses a commit for which `refuses` holds. */
  function run(writes, refuses) {
    const wanted = new Set(writes);
    let [record, commit, now, wakeUps] = [undefined, 1, 0, 0];
    for (;;) {
      const guard = new WriteGuard(record, { commit, now, inWakeUp: true, retry: '' });
      const sent = [...wanted].filter((write) => guard.ask(write, 'racy') === 'go');
      record = guard.record(true);
      const lost = refuses(sent, ++wakeUps);
      if (!lost && record?.attempt) commit++;
      if (!lost) sent.forEach((write) => wanted.delete(write));
      if (!lost && guard.postponed.length === 0) return { left: [...wanted], wakeUps };
      now += lost ? 5000 : Math.max(1, guard.wakeSeconds) * 1000;
    }
  }
  const thousand = Array.from({ length: 1000 }, (_, index) => `w${index}`);

  test.each([[['w0']], [['w999']], [['w3', 'w700']]])('finds %j among a thousand in few wake-ups', (bad) => {
    const { left, wakeUps } = run(thousand, (sent) => sent.some((write) => bad.includes(write)));
    expect(left).toEqual(bad);
    expect(wakeUps).toBeLessThan(50 * bad.length);
  });

  test('blames no write for a controller that refuses every commit for a while', () => {
    expect(run(['only'], (_sent, wakeUp) => wakeUp <= 50).left).toEqual([]);
  });
});
