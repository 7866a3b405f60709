import { describe, expect, test } from '@jest/globals';
import { CLOUD_FILE, FLAGS_FILE, worker } from './charms.js';
import { running, settleFully } from './cluster.js';

test('an order that is lost with the leadership fails, and one that succeeds is carried out', async () => {
  const outcomes = new Set();
  for (let point = 1; ; point++) {
    const { model } = await running({ controls: 2, workers: 1 });
    model.faults.interrupt(point, () => model.setLeader('control/1'), { hook: 'rollout-pause' });
    const { status, message } = await model.run('control/0', 'rollout-pause');
    if (model.faults.pending > 0) break;
    await model.settle();
    expect([point, model.status('control/1').includes('paused')]).toEqual([point, status === 'completed']);
    outcomes.add(message);
  }
  expect([...outcomes]).toContainEqual(expect.stringMatching(/lost the leadership.*control\/leader rollout-pause/));
});

describe('drift', () => {
  const edit = (model) =>
    model
      .machine('worker/1')
      .files.set(CLOUD_FILE, { content: '{"subnet":"mine","password":"hunter22"}', mode: 0o644 });

  test('is logged without secrets, and repaired', async () => {
    const { model, restarts } = await running();
    edit(model);
    model.updateStatus();
    await model.settle();
    const { message } = model.log().find((entry) => entry.message.includes('outside the charm'));
    expect(message).toContain('+  "subnet": "mine"');
    expect(message).not.toMatch(/hunter22|password-0/);
    expect(model.machine('worker/1').files.get(CLOUD_FILE)).toEqual({
      content: '{"subnet":"a","password":"password-0"}',
      mode: 0o600,
    });
    expect(restarts()).toEqual(['worker/1 agent']);
  });

  test('and a dead service are only reported while paused', async () => {
    const { model, restarts } = await running();
    await model.run('control/leader', 'rollout-pause');
    await model.settle();
    edit(model);
    model.machine('control/1').killService('api');
    model.updateStatus();
    await model.settle();
    expect(restarts()).toEqual([]);
    expect(model.status('worker/1')).toContain(
      'held: rollout paused; resume with: juju run control/leader rollout-resume',
    );
    expect(model.status('control/1')).toContain('blocked: api is not running');
    expect((await model.run('worker/1', 'show-config')).results.drift).toContain('mode 600 -> 644');

    await model.run('control/leader', 'rollout-resume');
    await model.settle();
    expect(restarts().sort()).toEqual(['control/1 api', 'worker/1 agent']);
  });
});

describe('actions', () => {
  test('preview shows the diff and the order, and has no effect', async () => {
    const { model } = await running();
    const { results } = await model.run('worker/0', 'preview', { config: { flags: 2024 } });
    expect(results).toMatchObject({
      accepted: 'true',
      diff: `${FLAGS_FILE}:\n-  "flags": "plain"\n+  "flags": "2024"`,
      restarts: 'agent',
      order: 'one canary, then batches of 2: worker/0, worker/1, worker/2, worker/3',
    });
    const published = (await model.run('source/0', 'preview', { config: '{subnet: b, password: password-9}' })).results;
    expect(published.relations).toContain('subnet: a -> b\n  password: <redacted>');
    expect(published['units-affected']).toBe('control/0, control/1, control/2, worker/0, worker/1, worker/2, worker/3');
    expect(await model.settle()).toBe(0);
    expect(model.machines().flatMap(({ effects }) => effects)).toEqual([]);
  });

  test('preview gives the reason for a refusal, and the nearest option for a misspelt one', async () => {
    const { model } = await running({ controls: 1, workers: 1 });
    const preview = (config) => model.run('control/0', 'preview', { config });
    expect((await preview({ flags: 'unknown' })).results).toMatchObject({
      accepted: 'false',
      reason: 'api does not know the flag unknown',
    });
    expect(await preview({ flgas: 'x' })).toMatchObject({
      status: 'failed',
      message: expect.stringContaining('the nearest is flags'),
    });
    expect(await preview('[')).toMatchObject({ status: 'failed', message: expect.stringContaining('not valid YAML') });
  });

  test.each(['{password:password-9}', '{password=password-9}'])(
    'preview does not repeat the secret in %s',
    async (config) => {
      const { model } = await running({ controls: 1, workers: 1 });
      const { message } = await model.run('source/0', 'preview', { config });
      expect(message).toBe(
        `an option in config is "password", but a colon and a space must follow it; write it as set='option=value'`,
      );
    },
  );

  test('preview warns of a change that was rolled back, and starts the next on the unit that failed', async () => {
    const { model, broken } = await running({ workers: 1 });
    broken.add(model.machine('control/2'));
    model.config('control', { flags: 'new' });
    await model.settle();
    const preview = async (flags) => (await model.run('control/0', 'preview', { config: { flags } })).results;
    expect((await preview('new')).note).toMatch(/^this change was rolled back on control\/2: api failed/);
    expect(await preview(1.3)).toMatchObject({
      order: 'one unit at a time: control/2, control/0, control/1',
      note: 'YAML read flags as a number; put it in quotes to keep every digit',
    });
  });

  test('show-config tells wanted, written and running apart', async () => {
    const { model } = await running({ controls: 1, workers: 1 });
    await model.run('control/leader', 'rollout-pause');
    model.config('control', { flags: 'new' });
    await model.settle();
    model.machine('control/0').killService('manager');
    const { wanted, written, running: now } = (await model.run('control/0', 'show-config')).results;
    expect(wanted.pending).toBe(`${FLAGS_FILE}:\n-  "flags": "plain"\n+  "flags": "new"`);
    expect([wanted, written].map(({ settings }) => JSON.parse(settings).flags)).toEqual(['new', 'plain']);
    expect(wanted.hash).not.toBe(written.hash);
    expect(now).toBe('api: running the written config, healthy\nmanager: not running');
  });

  test('a pause is named on the applications that wait for it, and each one must be lifted', async () => {
    const { model } = await running({ controls: 1, workers: 2 });
    const run = async (application, action) => {
      const { results } = await model.run(`${application}/leader`, action);
      await model.settle();
      return results;
    };
    await run('worker', 'rollout-pause');
    model.config('source', { subnet: 'b' });
    await model.settle();
    for (const application of ['source', 'control']) {
      expect(model.application(application).status.message).toContain('juju run worker/leader rollout-resume');
      expect((await run(application, 'rollout-status')).paused).toBe('on a related application');
    }
    await run('source', 'rollout-pause');
    expect((await run('worker', 'rollout-resume')).result).toContain('resumed on worker, but still paused on source');
    await run('source', 'rollout-resume');
    expect(model.status('source/0')).toBe('active: applied on 3/3 units');
  });

  test('the leader of the workers does not say that all is applied while it waits for its turn', async () => {
    const { model } = await running({ warmUpSeconds: () => 100 });
    model.config('source', { subnet: 'b' });
    await model.settle({ until: () => model.status('worker/0').startsWith('waiting') });
    expect(model.status('worker/0')).toBe('waiting: waiting for its turn; rolling out 0/4');
  });

  test('rollout-restart on the source is checked, counted, and shows a failure', async () => {
    const { model, restarts, broken } = await running({ workers: 2 });
    const restart = (params) => model.run('source/leader', 'rollout-restart', params);
    expect((await restart({ service: 'agnet' })).message).toContain('name one of api, manager, agent');
    const seen = new Set();
    await restart();
    await model.settle({ until: () => void seen.add(model.status('source/0')) });
    expect(restarts()).toHaveLength(8);
    expect([...seen].filter((status) => status.includes('rolling out'))).not.toEqual([]);
    expect(model.status('source/0')).toBe('active: applied on 5/5 units');

    for (const { name } of model.units('control')) broken.add(model.machine(name));
    await restart({ service: 'api' });
    await settleFully(model);
    expect(model.status('source/0')).toMatch(/^blocked: rollout stopped: control\/\d is unhealthy/);
  });

  test('rollout-status lists every unit and the history', async () => {
    const { model } = await running();
    model.config('worker', { flags: 'crash1' });
    await model.settle();
    for (const unit of ['control/leader', 'worker/2']) {
      const { results } = await model.run(unit, 'rollout-status');
      expect(results.units).toMatch(/worker\/0: generation \d \(\w{16}\), rolled back: agent failed/);
      expect(results.units).toMatch(/worker\/3: generation \d \(\w{16}\), held/);
    }
    expect((await model.run('worker/2', 'rollout-status')).results.history).toMatch(
      /^generation \d .*: halted on worker\/0: .*\ngeneration \d .*: applied/,
    );
  });

  test('a pause on the source holds a rollout that has begun', async () => {
    const { model, restarts } = await running();
    model.config('source', { subnet: 'b' });
    await model.settle({ until: () => restarts().length === 1 });
    await model.run('source/leader', 'rollout-pause');
    await model.settle();
    expect(restarts().length).toBeLessThan(3);
    expect((await model.run('worker/leader', 'rollout-resume')).message).toContain(
      'juju run source/leader rollout-resume',
    );
    await model.run('source/leader', 'rollout-resume');
    await model.settle();
    expect(restarts()).toHaveLength(7);
  });

  test('rollout-restart restarts the named service once on each unit', async () => {
    const { model, restarts } = await running();
    expect((await model.run('control/leader', 'rollout-restart', { service: 'nope' })).message).toContain(
      'name one of api, manager',
    );
    expect((await model.run('control/1', 'rollout-restart', { service: 'api' })).message).toContain(
      'juju run control/leader rollout-restart service=api',
    );
    await model.run('control/leader', 'rollout-restart', { service: 'api' });
    await model.settle();
    expect(restarts().sort()).toEqual(['control/0 api', 'control/1 api', 'control/2 api']);
  });
});

test('followers in another model take their turns from their own leader', async () => {
  const { model } = await running({ controls: 1, workers: 1 });
  const far = model.addModel('far');
  far.deploy(worker, { units: 2 });
  far.relate('worker:control', model.offer('control:workers'));
  await far.settle();
  far.config('worker', { flags: 'new' });
  await far.settle();
  expect(far.application('worker').status.message).toContain('applied on 2/2 units');
  expect(far.units('worker').map(({ name }) => far.machine(name).readFile(FLAGS_FILE))).toEqual(
    Array(2).fill('{"flags":"new"}'),
  );
});
