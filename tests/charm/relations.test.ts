import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { defineInterface, field, option, schema } from '../../lib/index.js';
import { TestModel } from '../../lib/testing/index.js';
import { charmOf, deployed } from './support.js';

const database = defineInterface({
  name: 'database',
  provider: { unit: { port: field.json(schema.integer({ maximum: 65535 })) } },
  requirer: { unit: { note: field.text() } },
});

const partsOf = (keepBags) => ({
  config: { note: option.string({ description: '' }) },
  requires: { db: { interface: database, keepBags } },
  plan({ settings: { note }, relations: { db } }) {
    const units = db.flatMap((relation) => relation.units);
    return {
      publish: db.map((relation) => relation.publish({ unit: { note } })),
      blocked: units.flatMap(({ problems }) => problems),
      waiting: db.length > 0 && units.length === 0 ? ['waiting for a database unit'] : [],
      message: `ports ${units.map(({ data }) => data.port ?? 'none').join()}`,
    };
  },
});

async function related({ units = 1, keepBags = false } = {}) {
  const model = await deployed(partsOf(keepBags));
  const remote = model.deployStandIn('db', { provides: { db: 'database' }, units });
  const relation = model.relate('app', 'db');
  await model.settle();
  return { model, remote, relation };
}

test('any text reaches the other side whole, and a value that is left out is withdrawn', async () => {
  const { model, relation } = await related();
  const awkward = fc.constantFrom(' padded \n', '\u0085\u2028\u007f😀', '010', 'null', 'a/b\\"');
  await fc.assert(
    fc.asyncProperty(fc.oneof(awkward, fc.string({ unit: 'binary', minLength: 1 })), async (note) => {
      model.config('app', { note });
      await model.settle();
      expect(model.bag(relation, 'app/0').note).toBe(note);
    }),
    { numRuns: 30 },
  );
  model.config('app', { note: null });
  await model.settle();
  expect(model.bag(relation, 'app/0')).not.toHaveProperty('note');
});

test.each([
  ['70000', 'port from db/0 is invalid: must be <= 65535'],
  ['{', 'port from db/0 cannot be read'],
])('the invalid value %s is named, and fails no hook', async (port, problem) => {
  const { model, remote, relation } = await related();
  remote.setUnitData(relation, { port });
  await model.settle();
  expect(model.status('app/0')).toBe(`blocked: ${problem}`);
});

test('a relation that is added again works from relation-created alone', async () => {
  const { model } = await related();
  model.removeRelation('app', 'db');
  await model.settle();
  const again = model.relate('app', 'db');
  model.config('app', { note: 'again' });
  expect(await model.step('app/0')).toMatchObject({ name: 'db-relation-created', result: 'done' });
  expect(model.status('app/0')).toBe('waiting: waiting for a database unit');
  expect(model.bag(again, 'app/0').note).toBe('again');
});

test('a relation may vanish at any point of a hook', async () => {
  for (let point = 1; ; point++) {
    const { model } = await related({ units: 2 });
    model.config('app', { note: 'changed' });
    model.faults.interrupt(point, () => model.removeRelation('app', 'db', { force: true }), { hook: 'config-changed' });
    let hook = await model.step('app/0');
    // No charm can take back a write to a relation that then vanishes. Juju refuses that one commit, and retries.
    if (hook.error === 'permission denied') hook = (model.resolve('app/0'), await model.step('app/0'));
    expect([point, hook]).toMatchObject([point, { name: 'config-changed', result: 'done' }]);
    if (model.faults.pending > 0) return expect(point).toBeGreaterThan(8);
  }
});

test('with keepBags a hook reads one bag however many there are, and update-status heals a skipped one', async () => {
  const calls = [];
  for (const units of [2, 20]) {
    const { model, remote, relation } = await related({ units, keepBags: true });
    remote.setUnitData(relation, { port: '81' }, 'db/1');
    calls.push((await model.step('app/0')).toolCalls);
    expect(model.status('app/0')).toContain('ports none,81');

    const path = `/var/lib/charmkit/app-0/bags/db-${relation}.json`;
    const { files } = model.machine('app/0');
    files.set(path, { ...files.get(path), content: files.get(path).content.replace('"81"', '"1"') });
    model.updateStatus();
    await model.settle();
    expect(model.status('app/0')).toContain('ports none,81');
  }
  expect(calls[1]).toBe(calls[0]);
});

test('among many kept bags update-status checks some, and all once one of those is out of date', async () => {
  const { model, relation } = await related({ units: 260, keepBags: true });
  async function callsOfUpdateStatus() {
    model.advance(300);
    await model.settle();
    model.updateStatus('app/0');
    return (await model.step('app/0')).toolCalls;
  }
  expect(await callsOfUpdateStatus()).toBeLessThan(150);

  const path = `/var/lib/charmkit/app-0/bags/db-${relation}.json`;
  const { files } = model.machine('app/0');
  files.set(path, { ...files.get(path), content: files.get(path).content.replace('"db/7":{', '$&"port":"1",') });
  const calls = [];
  do calls.push(await callsOfUpdateStatus());
  while (model.status('app/0').includes('1') && calls.length < 20);
  expect(model.status('app/0')).not.toContain('1');
  expect(calls.at(-1)).toBeGreaterThan(260);
});

test('a hook asks which relations there are only when that may have changed', async () => {
  const { model, remote, relation } = await related();
  const callsFor = async (change) => {
    change();
    await model.settle();
    return model.trace().at(-1).toolCalls;
  };
  const idle = await callsFor(() => model.config('app', { note: 'a' }));
  expect(idle).toBeLessThan(await callsFor(() => model.updateStatus('app/0')));

  model.deployStandIn('other', { provides: { db: 'database' } });
  model.relate('app', 'other');
  remote.setUnitData(relation, { port: '5' });
  await model.settle();
  expect(model.status('app/0')).toContain('ports 5,none');
  model.removeRelation('app', 'db');
  await model.settle();
  expect(model.status('app/0')).toContain('ports none');
});

test("no hook fails while goal-state does, after the forced removal of another model's application", async () => {
  const model = new TestModel();
  const far = model.addModel('far');
  far.deployStandIn('db', { provides: { db: 'db' } });
  const requires = { db: { interface: defineInterface({ name: 'db', provider: {}, requirer: {} }) } };
  model.deploy(charmOf({ requires, observe: ({ goalState }) => goalState() }));
  model.relate('app', far.offer('db:db'));
  await model.settle();

  model.removeSaas('db', { force: true });
  await model.settle();
  const messages = model.statusLog('app/0').map(({ message }) => message);
  expect(messages).toContain("waiting for Juju to finish removing another model's application");
  expect(model.status('app/0')).toMatch(/^active/);
});

test("a departed unit's bag can still be read by name, and a stranger's is empty", async () => {
  const plan = ({ relations: { db } }) => ({
    message: db.map((relation) => ['db/0', 'db/9'].map((unit) => relation.bagOf(unit).data.port ?? 'none')).join(),
  });
  const model = await deployed({ ...partsOf(false), plan });
  const remote = model.deployStandIn('db', { provides: { db: 'database' }, units: 2 });
  remote.setUnitData(model.relate('app', 'db'), { port: '5432' }, 'db/0');
  model.removeUnit('db/0');
  await model.settle();
  expect(model.status('app/0')).toContain('5432,none');
});

describe('the list of relations', () => {
  const sql = defineInterface({ name: 'sql', provider: {}, requirer: {} });
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  async function related(on = {}) {
    const model = await deployed({
      requires: Object.fromEntries(names.map((name) => [name, { interface: sql }])),
      plan: ({ relations }) => ({ message: `related: ${names.filter((name) => relations[name].length > 0)}` }),
      on,
    });
    model.deployStandIn('db', { provides: { db: 'sql' } });
    model.relate('app:c', 'db');
    await model.settle();
    return model;
  }

  test('update-status does not ask about every endpoint', async () => {
    const [many, none] = [await related(), await deployed({})];
    for (const model of [many, none]) {
      model.resetCounts();
      model.updateStatus('app/0');
      await model.step('app/0');
    }
    expect(many.counts('app/0')).toEqual(none.counts('app/0'));
  });

  test('a relation is gone though its broken hook failed and was skipped', async () => {
    const model = await related({
      'c-relation-broken': () => {
        throw new Error('a bug');
      },
    });
    model.removeRelation('app:c', 'db');
    await expect(model.settle()).rejects.toThrow('c-relation-broken');
    model.resolve('app/0', { retry: false });
    model.updateStatus('app/0');
    await model.settle();
    expect(model.status('app/0')).toBe('active: related: ; applied on 1/1 units');
  });
});
