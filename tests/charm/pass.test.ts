import { describe, expect, test } from '@jest/globals';
import { blocked, option, schema, waiting } from '../../lib/index.js';
import { charmOf, deployed } from './support.js';

const text = (value) => option.string({ description: '', default: value });

describe('steps', () => {
  function stepping(outcome = () => undefined) {
    const runs = [];
    const parts = {
      config: { zone: text('a') },
      state: { zone: schema.string() },
      plan: ({ settings: { zone }, state }) => ({
        message: `in ${state.zone}`,
        steps: [
          { name: 'announce', inputs: zone, after: ['register'], run: async () => void runs.push(`announce ${zone}`) },
          {
            name: 'register',
            inputs: zone,
            run: async ({ setState }) => outcome() ?? void (runs.push(`register ${zone}`), setState({ zone })),
          },
        ],
      }),
    };
    return { runs, parts };
  }

  test('run in order, once for each change of their inputs', async () => {
    const { runs, parts } = stepping();
    const model = await deployed(parts);
    for (const zone of ['b', 'a']) {
      model.config('app', { zone });
      await model.checkIdempotent();
    }
    expect(runs).toEqual(['a', 'b', 'a'].flatMap((zone) => [`register ${zone}`, `announce ${zone}`]));
  });

  test.each([waiting('no answer'), blocked('denied')])(
    'that stop say why, and try again by themselves',
    async (stop) => {
      let outcome = stop;
      const { runs, parts } = stepping(() => outcome);
      const model = await deployed(parts);
      expect([model.status('app/0'), runs]).toEqual([`${stop.kind}: ${stop.message}`, []]);
      outcome = undefined;
      model.advance(61);
      await model.settle();
      expect(model.status('app/0')).toContain('active: in a');
    },
  );

  test('run again when Juju drops what they stored', async () => {
    const model = await deployed(stepping().parts);
    model.config('app', { zone: 'b' });
    model.faults.failCommit();
    await model.settle();
    expect(model.status('app/0')).toContain('active: in b');
  });
});

describe('a machine', () => {
  const parts = {
    config: {
      port: option.int({ description: '', default: 80, minimum: 1, maximum: 65535 }),
      extra: option.boolean({ description: '', default: true }),
    },
    plan: ({ settings: { port, extra } }) => ({
      packages: ['site'],
      snaps: [{ name: 'cache', channel: '1/stable', options: { args: `--port=${port}` } }],
      files: extra ? [{ path: '/etc/extra', content: 'x' }] : [],
      services: [
        { name: 'snap.cache.daemon', snap: 'cache' },
        ...(extra ? [{ name: 'extra', files: ['/etc/extra'] }] : []),
      ],
      ports: [`${port}/tcp`],
      workloadVersion: '1.2',
    }),
  };

  test('gets what is planned, and loses what no longer is', async () => {
    const model = await deployed(parts);
    const machine = model.machine('app/0');
    expect([machine.running(), [...machine.packages]]).toEqual([['extra', 'snap.cache.daemon'], ['site']]);
    model.config('app', { port: 81, extra: false });
    await model.settle();
    expect(machine.process('snap.cache.daemon').snapOption('cache', 'args')).toBe('--port=81');
    expect([machine.running(), machine.readFile('/etc/extra')]).toEqual([['snap.cache.daemon'], undefined]);
    expect(model.unit('app/0')).toMatchObject({ ports: ['81/tcp'], version: '1.2' });
  });

  test('keeps running when an option is out of range', async () => {
    const model = await deployed(parts);
    model.resetCounts();
    model.config('app', { port: 70000 });
    await model.settle();
    expect(model.status('app/0')).toBe(
      'blocked: port is 70000, but it must be <= 65535; set another with: juju config app port=<value>',
    );
    expect([model.machine('app/0').effects, model.unit('app/0').ports]).toEqual([[], ['80/tcp']]);
  });

  test('is left with no service and no file when its unit goes', async () => {
    const model = await deployed(parts);
    const machine = model.machine('app/0');
    model.deploy(charmOf({}, 'other'), { to: [machine.id] });
    model.removeUnit('app/0');
    await model.settle();
    expect([machine.running(), [...machine.files.keys()].filter((path) => !path.includes('other'))]).toEqual([[], []]);
  });
});

describe('a refresh', () => {
  const serving = (port) => ({
    files: [{ path: '/etc/port', content: port }],
    services: [{ name: 'app', files: ['/etc/port'] }],
  });
  const first = {
    config: { port: text('80') },
    state: { visits: schema.integer() },
    on: { install: ({ setState }) => setState({ visits: 3 }) },
    plan: ({ settings }) => serving(settings.port),
  };
  const second = {
    config: first.config,
    state: { counts: schema.record(schema.integer()) },
    storedVersion: 2,
    migrate: ({ kind, value }) => (kind === 'settings' ? { listen: { port: value.port } } : { counts: value }),
    settings: ({ config }) => ({ listen: { port: config.port } }),
    plan: ({ settings, state }) => ({ ...serving(settings.listen.port), message: `${state.counts.visits} visits` }),
  };

  test('migrates what is stored and restarts nothing; going back is refused and loses nothing', async () => {
    const model = await deployed(first, { units: 2 });
    model.resetCounts();
    model.refresh('app', charmOf(second));
    await model.settle();
    expect(model.status('app/1')).toContain('active: 3 visits');

    const stored = () =>
      JSON.stringify([model.unit('app/1').state, [...model.machine('app/1').files], model.relations()]);
    const before = stored();
    model.refresh('app', charmOf(first));
    await model.settle();
    expect(model.status('app/1')).toMatch(
      /^blocked: .* has format version 2, but this revision of the charm knows only up to 1/,
    );
    expect(stored()).toBe(before);

    model.refresh('app', charmOf(second));
    await model.settle();
    expect(model.status('app/1')).toContain('active: 3 visits');
    expect(model.machines().flatMap((machine) => machine.restarts())).toEqual([]);
  });

  test('leaves a journal from a later release as it is', async () => {
    const model = await deployed(first);
    const journal = { content: '{"version":2}', mode: 0o600 };
    model.machine('app/0').files.set('/var/lib/charmkit/app-0/journal.json', journal);
    model.config('app', { port: '81' });
    await model.settle();
    expect(model.status('app/0')).toContain('journal.json has format version 2');
    expect(model.machine('app/0').files.get('/var/lib/charmkit/app-0/journal.json')).toBe(journal);
    expect(model.machine('app/0').readFile('/etc/port')).toBe('80');
  });
});

describe('a machine that another charm set up', () => {
  const parts = {
    config: { approved: option.boolean({ description: '', default: false }) },
    plan: ({ settings }) => ({
      files: [
        { path: '/etc/a', content: 'same' },
        { path: '/etc/b', content: 'ours' },
      ],
      services: [
        { name: 'a', files: ['/etc/a'] },
        { name: 'b', files: ['/etc/b'] },
      ],
      inherit: {
        services: ['a', 'b'],
        effective: (_name, text) => text.trim(),
        hold: settings.approved ? undefined : 'there are differences',
      },
    }),
  };
  function onMachine(machine) {
    machine.writeFile('/etc/a', ' same\n', 0o644);
    machine.writeFile('/etc/b', 'by hand', 0o644);
    for (const name of ['a', 'b']) void machine.restartService(name);
    machine.effects.length = 0;
  }

  test('stays as it is until approved, and then only what differs restarts', async () => {
    const model = await deployed(parts, { units: 2 }, { onMachine });
    const machine = model.machine('app/1');
    expect([model.status('app/1'), machine.readFile('/etc/b')]).toEqual(['blocked: there are differences', 'by hand']);
    model.config('app', { approved: true });
    await model.checkIdempotent();
    expect([machine.restarts(), machine.process('b').readFile('/etc/b')]).toEqual([['b'], 'ours']);
    expect(machine.readFile('/var/lib/charmkit/app-1/inherited/files/etc/b')).toBe('by hand');
    expect(model.status('app/1')).toMatch(/^active/);
  });
});

test('an action gets its typed parameters, and a Stop fails it', async () => {
  const model = await deployed({
    actions: { greet: { description: '', params: { name: schema.string(), times: schema.integer({ default: 2 }) } } },
    run: {
      greet: (_context, { name, times }) => (name ? { said: { text: name.repeat(times) } } : blocked('name is empty')),
    },
  });
  expect((await model.run('app/0', 'greet', { name: 'hi' })).results.said).toEqual({ text: 'hihi' });
  expect(await model.run('app/0', 'greet', { name: '' })).toMatchObject({ status: 'failed', message: 'name is empty' });
  await expect(model.run('app/0', 'greet', { nmae: 'hi' })).rejects.toThrow(/validation failed/);
});
