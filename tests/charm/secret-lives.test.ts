// Secrets that end with a relation, that a unit owns, and that rotate.
import { expect, test } from '@jest/globals';
import { randomUUID } from 'node:crypto';
import { defineInterface, field } from '../../lib/index.js';
import { charmOf, deployed } from './support.js';

const login = defineInterface({ name: 'login', provider: { unit: { uri: field.text() } }, requirer: {} });
const newPassword = () => ({ password: randomUUID() });

const client = (name) =>
  charmOf(
    {
      requires: { db: { interface: login } },
      observe: ({ relations, secrets }) =>
        relations.db.flatMap(({ units }) => units).flatMap(({ data }) => (data.uri ? secrets.latest(data.uri) : [])),
      plan: ({ facts }) => ({ message: facts.map((secret) => secret?.password.length).join() }),
    },
    name,
  );

test.each(['application', 'unit'])(
  "a secret of the %s's is granted to its relation and ends with it",
  async (owner) => {
    const model = await deployed({
      provides: { db: { interface: login } },
      plan: ({ relations, secretUri }) => ({
        secrets: relations.db.map(({ id }) => ({ label: id, owner, relation: id, content: newPassword })),
        publish: relations.db.map((relation) => relation.publish({ unit: { uri: secretUri(relation.id) } })),
        // What is gone must be removed even while the plan waits for something else.
        waiting: relations.db.length < 2 ? ['waiting for two clients'] : [],
      }),
    });
    for (const name of ['one', 'two']) {
      model.deploy(client(name));
      model.relate('app', name);
    }
    await model.settle();
    expect([model.status('one/0'), model.secrets().length]).toEqual(['active: 36; applied on 1/1 units', 2]);
    model.removeRelation('app', 'one');
    await model.settle();
    expect(model.secrets().map(({ label }) => label)).toEqual([`db:${model.relation('app', 'two').id}`]);
  },
);

const withKey = (secret) => ({
  observe: ({ secrets }) => secrets.owned('key'),
  plan: ({ facts }) => ({
    secrets: [{ label: 'key', ...secret }],
    ...(facts
      ? {
          files: [{ path: '/etc/key', content: JSON.stringify(facts), secret: true }],
          services: [{ name: 'db', files: ['/etc/key'] }],
        }
      : { waiting: ['waiting for the key'] }),
  }),
});
const keysIn = (model) => model.machines().map((machine) => JSON.parse(machine.process('db').readFile('/etc/key')));

test('each unit has a secret of its own, which a new leader leaves alone', async () => {
  const model = await deployed(withKey({ owner: 'unit', content: newPassword }), { units: 2 });
  const keys = keysIn(model);
  expect(keys[0]).not.toEqual(keys[1]);
  expect(model.secrets().map(({ owner }) => owner)).toEqual(['app/0', 'app/1']);
  model.setLeader('app/1');
  await model.settle();
  expect([keysIn(model), model.secrets().length]).toEqual([keys, 2]);
});

test.each(['application', 'unit'])("a rotation of the %s's secret reaches every service", async (owner) => {
  const content = (previous) => ({ ...newPassword(), former: previous?.password ?? 'none' });
  const model = await deployed(withKey({ owner, content, rotate: 'hourly' }), { units: 2 });
  const before = keysIn(model);
  model.advance(3601);
  model.updateStatus();
  await model.settle();
  expect(keysIn(model).map(({ former }) => former)).toEqual(before.map(({ password }) => password));
  expect(model.secrets()[0].revisions).toHaveLength(1);
});

test('a rotation is made once and on time, wherever in its hook the leadership moves', async () => {
  const content = (previous) => ({ ...newPassword(), former: previous?.password ?? 'none' });
  const model = await deployed(withKey({ content, rotate: 'daily' }), { units: 2 });
  for (let point = 1; model.faults.pending === 0; point++) {
    const [before] = keysIn(model);
    const [leader, other] = model.units().sort((a, b) => Number(b.leader) - Number(a.leader));
    model.advance(23 * 3600);
    model.updateStatus();
    await model.settle();
    expect(keysIn(model)).toEqual([before, before]);

    model.advance(3600);
    model.updateStatus(leader.name);
    model.faults.interrupt(point, () => model.setLeader(other.name), { unit: leader.name, hook: 'update-status' });
    await model.settle({ retryFailed: true });
    expect(keysIn(model).map(({ former }) => former)).toEqual([before.password, before.password]);
  }
});
