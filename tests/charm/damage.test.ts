// What a unit has stored can be damaged, and its disk can be full. No hook may fail for that.
import { describe, expect, test } from '@jest/globals';
import { defineInterface, schema } from '../../lib/index.js';
import { runHook, TestModel } from '../../lib/testing/index.js';
import { CONFIG, site } from '../rollout/site.js';
import { charmOf, deployed } from './support.js';

const JOURNAL = '/var/lib/charmkit/app-1/journal.json';

describe('a journal that is', () => {
  const damages = [
    ['cut', (text) => text.slice(0, text.length / 2)],
    ['zeroed', () => '\0'.repeat(4096)],
    ['empty', () => ''],
    ['null', () => 'null'],
    ['only a version', () => '{"version":1}'],
    ['missing', () => undefined],
  ];
  function damage(machine, change) {
    const content = change(machine.readFile(JOURNAL));
    if (content === undefined) machine.files.delete(JOURNAL);
    else machine.files.set(JOURNAL, { content, mode: 0o600 });
  }

  test.each(damages)('%s is named and rebuilt with no restart, and changes go on', async (_, change) => {
    const { model, restarted, values } = await site();
    damage(model.machine('app/1'), change);
    model.updateStatus();
    await model.settle();
    expect(model.status('app/1')).toMatch(`active: rebuilt the damaged ${JOURNAL}`);
    expect(restarted()).toEqual([]);
    model.config('app', { value: 'new' });
    await model.settle();
    expect([values(), restarted()]).toEqual([
      ['new', 'new', 'new'],
      ['app/0 web', 'app/1 web', 'app/2 web'],
    ]);
  });

  test('lost while a service is down lets no change reach that service unjudged', async () => {
    const world = await site({ units: 2 });
    const machine = world.model.machine('app/1');
    world.exits = (_, __, process) => process.readFile(CONFIG) !== 'old';
    machine.killService('web');
    damage(machine, () => '');
    world.model.config('app', { value: 'bad' });
    await world.minutes(10);
    expect(world.values()).toEqual(['old', 'old']);
  });

  test('lost while a bad change waits keeps that change from its unit', async () => {
    const world = await site();
    world.exits = (_, __, process) => process.readFile(CONFIG) === 'bad';
    world.model.config('app', { value: 'bad' });
    await world.model.settle();
    damage(world.model.machine('app/1'), () => '');
    world.model.updateStatus();
    await world.minutes(2);
    expect(world.restarted()).toEqual(['app/0 web', 'app/0 web']);
  });

  test('lost between a write and its restart still gets the service restarted', async () => {
    const { model, values, minutes } = await site();
    const machine = model.machine('app/1');
    const write = machine.writeFile.bind(machine);
    machine.writeFile = (path, ...rest) => {
      write(path, ...rest);
      if (path !== CONFIG) return;
      machine.writeFile = write;
      model.faults.interrupt(1, () => damage(machine, () => ''), { unit: 'app/1' });
      model.faults.kill(1, { unit: 'app/1' });
    };
    model.config('app', { value: 'new' });
    await minutes(2);
    expect(model.status('app/1')).toContain('rebuilt the damaged');
    expect(values()).toEqual(['new', 'new', 'new']);
  });
});

describe('a full disk', () => {
  test('in a check blocks the unit with the reason', async () => {
    const check = async (machine) => machine.writeFile('/tmp/trial', '', 0o600);
    const plan = ({ settings }) => ({
      files: [{ path: CONFIG, content: settings.value }],
      services: [{ name: 'db' }, { name: 'web', files: [CONFIG], check }],
    });
    const { model, values, minutes } = await site({ units: 1, more: { plan } });
    model.machine('app/0').diskFull = true;
    model.config('app', { value: 'new' });
    await model.settle();
    expect(model.status('app/0')).toMatch(/^blocked: cannot .*no space left/);
    model.machine('app/0').diskFull = false;
    model.updateStatus();
    await minutes(6);
    expect(values()).toEqual(['new']);
  });

  test('does not keep the stop handler from running, though the journal is damaged and a handler is overdue', async () => {
    const stopped = [];
    const on = {
      install: ({ machine }) => machine.writeFile('/etc/note', '', 0o644),
      stop: ({ unit }) => void stopped.push(unit.name),
    };
    const model = await deployed({ on }, {}, { onMachine: (machine) => (machine.diskFull = true) });
    model.machine('app/0').files.set('/var/lib/charmkit/app-0/journal.json', { content: '', mode: 0o600 });
    model.removeUnit('app/0');
    await model.settle();
    expect([stopped, model.units()]).toEqual([['app/0'], []]);
  });

  test('in a handler blocks the unit, and the handler runs once there is room', async () => {
    const on = { install: ({ machine, event }) => machine.writeFile('/etc/event', event.name, 0o644) };
    const model = await deployed({ on }, {}, { onMachine: (machine) => (machine.diskFull = true) });
    expect(model.status('app/0')).toMatch(/^blocked: cannot change \/etc\/event: .*no space left/);
    model.machine('app/0').diskFull = false;
    model.advance(61);
    await model.settle();
    expect([model.status('app/0'), model.machine('app/0').readFile('/etc/event')]).toEqual([
      expect.stringMatching(/^active/),
      'install',
    ]);
  });
});

const deep = `${'['.repeat(30_000)}${']'.repeat(30_000)}`;
const JUNK = [
  '{',
  'null',
  '5',
  '[null]',
  '{}',
  '{"version":1}',
  '{"version":"1"}',
  `{"version":1,"installed":true,"x":${deep}}`,
];
const WRONG = [null, 5, 'x', [null], { x: null }];
const KEYS = `applied shared change lastTurn failed harmed down disturbs problem budget skip stuck skipped services onChange
  attempt grantedAt batch halt failures members proven history snapshot restarts retries values secrets entries value`;
const wellFormed = {
  version: 1,
  installed: true,
  change: 'x',
  attempt: 0,
  grantedAt: 0,
  proven: [],
  history: [],
  skipped: {},
};
const texts = [
  ...JUNK,
  ...KEYS.split(/\s+/).flatMap((key) => WRONG.map((value) => JSON.stringify({ ...wellFormed, [key]: value }))),
];
const bagOf = (text) =>
  Object.fromEntries(['report', 'rollout', 'controls', 'upstream', 'source'].map((key) => [`charmkit-${key}`, text]));

test.each(['leads', 'follows', 'watches', 'reportsTo'])(
  'no hook fails on our keys in a bag of an endpoint in rollout.%s',
  async (role) => {
    const link = defineInterface({ name: 'link', provider: {}, requirer: {} });
    const model = new TestModel();
    model.deploy(charmOf({ provides: { link: { interface: link } }, rollout: { [role]: 'link' } }));
    const other = model.deployStandIn('other', { requires: { link: 'link' } });
    const id = model.relate('app', 'other');
    await model.settle();
    for (const text of texts) {
      other.setUnitData(id, { charmkit: '1', ...bagOf(text) });
      other.setAppData(id, bagOf(text));
      for (let hook; (hook = await model.step());)
        expect([text.slice(0, 200), hook.result]).toEqual([text.slice(0, 200), 'done']);
    }
  },
);

test('no hook fails on our keys in the peer data', async () => {
  const charm = charmOf({ plan: () => ({ secrets: [{ label: 'key', content: { key: 'a long value' } }] }) });
  for (const text of texts) {
    const appData = { ...bagOf(text), 'charmkit-settings': text, 'charmkit-secrets': text, 'charmkit-options': text };
    const relations = [{ endpoint: 'charmkit-peers', appData, remoteUnits: { 'app/1': bagOf(text) } }];
    expect((await runHook(charm, 'update-status', { relations })).status.name).not.toBe('error');
  }
});

test.each([
  ['{', 'it is not what the charm wrote'],
  ['{"version":1,"value":{"names":5}}', 'names must be array'],
  ['{"version":1,"value":{"names":[true]}}', 'names 0 must be string'],
  ['{"version":0,"value":{}}', 'it is not what the charm wrote'],
  [`{"version":1,"value":{"other":${'['.repeat(64)}${']'.repeat(64)}}}`, 'it is not what the charm wrote'],
])('appState that is %s blocks the unit, and is named', async (text, problem) => {
  const charm = charmOf({
    appState: { names: schema.array(schema.string()) },
    plan: ({ appState }) => ({ message: appState.names?.join() }),
  });
  const relations = [{ endpoint: 'charmkit-peers', appData: { 'charmkit-state': text } }];
  const { status } = await runHook(charm, 'config-changed', { relations });
  expect(status).toEqual({
    name: 'blocked',
    message: expect.stringContaining(`charmkit-state in the peers' application data is damaged: ${problem}`),
  });
});

test('state that is too deep to be read again is not stored', async () => {
  const tree = JSON.parse(`${'['.repeat(64)}${']'.repeat(64)}`);
  const charm = charmOf({ state: { tree: schema.unknown() }, on: { install: ({ setState }) => setState({ tree }) } });
  await expect(runHook(charm, 'install', {})).rejects.toThrow('state is nested more than 64 levels deep');
});

test('damaged controls read as a pause, which rollout-resume ends', async () => {
  const relations = [{ endpoint: 'charmkit-peers', appData: { 'charmkit-controls': '{"version":1,"paus' } }];
  const paused = await runHook(charmOf({}), 'config-changed', { relations });
  expect(paused.status.message).toContain('rollout paused');
  const resumed = await runHook(charmOf({}), { action: 'rollout-resume' }, paused);
  expect((await runHook(charmOf({}), 'config-changed', resumed)).status.message).not.toContain('paused');
});

test('a handler that damaged appState has kept from running runs once that is put back', async () => {
  const ran = [];
  const charm = charmOf({ on: { 'upgrade-charm': ({ appState }) => void ran.push(appState) } });
  const peers = (text) => [{ endpoint: 'charmkit-peers', appData: { 'charmkit-state': text } }];
  const damaged = await runHook(charm, 'upgrade-charm', { relations: peers('{') });
  await runHook(charm, 'config-changed', { ...damaged, relations: peers('{"version":1,"value":{}}') });
  expect(ran).toEqual([{}]);
});
