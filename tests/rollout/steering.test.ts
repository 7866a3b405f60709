import { describe, expect, test } from '@jest/globals';
import { CLOUD_FILE, FLAGS_FILE } from './charms.js';
import { running } from './cluster.js';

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

  test('rollout-status lists every unit and the history', async () => {
    const { model } = await running();
    model.config('worker', { flags: 'crash1' });
    await model.settle();
    for (const unit of ['control/leader', 'worker/2']) {
      const { results } = await model.run(unit, 'rollout-status');
      expect(results.units).toMatch(/worker\/0: generation \d \(\w{16}\), rolled back: agent failed/);
      expect(results.units).toMatch(/worker\/3: generation \d \(\w{16}\), waiting for its turn/);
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
    expect((await model.run('control/1', 'rollout-restart')).message).toContain(
      'juju run control/leader rollout-restart',
    );
    await model.run('control/leader', 'rollout-restart', { service: 'api' });
    await model.settle();
    expect(restarts().sort()).toEqual(['control/0 api', 'control/1 api', 'control/2 api']);
  });
});
