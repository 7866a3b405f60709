import { afterEach, expect, test } from '@jest/globals';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useDaemon } from './support/daemon.js';

const local = useDaemon();
const { juju, attempt, json } = local;
const modelName = async (...flags: string[]) => (await json('status', ...flags)).model.name;

afterEach(() => void delete process.env.JUJU_MODEL);

test('a command works in the model of -m, or else of JUJU_MODEL, or else of switch', async () => {
  await juju('add-model', 'one');
  await juju('add-model', 'two', '--no-switch', '--config', 'mode=');
  expect([await modelName(), await modelName('-m', 'juju-local:admin/two')]).toEqual(['one', 'two']);
  expect(await juju('model-config', '-m', 'two', 'mode')).toBe('\n');
  process.env.JUJU_MODEL = 'two';
  expect([await modelName(), await modelName('-m', 'one')]).toEqual(['two', 'one']);
  expect((await attempt('switch', 'default')).stderr).toContain('JUJU_MODEL is overriding');
  delete process.env.JUJU_MODEL;
  await juju('switch', 'default');
  expect(await juju('switch')).toBe('juju-local:admin/default\n');
  expect(await juju('models')).toMatch(/^default\*.*\none .*\ntwo /m);
});

test.each([
  [['add-model', 'default'], 1, 'model "default" for admin already exists'],
  [['add-model', '../Up'], 2, 'is not a valid name'],
  [['add-model', 'x', '--config', 'nope=1'], 1, 'no model key "nope"'],
  [['status', '-m', 'nope'], 1, 'model juju-local:admin/nope not found; the models are: default'],
  [['destroy-model', 'default'], 1, 'model destruction: aborted'],
  [['consume', 'hub.db:out'], 2, "shouldn't include endpoint"],
])('%j is refused', async (args, exitCode, message) => {
  expect(await attempt(...args)).toMatchObject({ exitCode, stderr: expect.stringContaining(message) });
  expect((await json('models')).models).toHaveLength(1);
});

test('the record of a controller that knew only one model still opens', async () => {
  writeFileSync(join(local.home.controller, 'controller.json'), '{"format":1,"model":"default"}\n');
  expect(await modelName('-m', 'default')).toBe('default');
  expect(local.home.debugLog('default')).toBe(join(local.home.controller, 'debug-log.jsonl'));
});

test('an offer is related from another model, which outlives the model that made it', async () => {
  await juju('add-model', 'hub', '--no-switch');
  await juju('deploy', '-m', 'hub', local.probe, 'db');
  await juju('wait', '-m', 'hub');
  await juju('deploy', local.probe, 'app');
  const { stderr } = await attempt('offer', 'hub.db:out', 'store');
  expect(stderr).toBe('Application "db" endpoints [out] available at "admin/hub.store"\n');
  await juju('integrate', 'app:in', 'admin/hub.store');
  await juju('wait', '-m', 'hub');
  await juju('exec', '-m', 'hub', '-u', 'db/0', '--', 'relation-set -r $(relation-ids out) host=example');
  await local.wait();
  expect(await local.exec('app/0', 'relation-get -r $(relation-ids in) host store/0')).toBe('example\n');
  expect(await juju('status')).toMatch(/^store +active +juju-local +admin\/hub.store$/m);
  expect(await juju('status', '-m', 'hub')).toMatch(/^store +db +probe +0 +1\/1 +out +probe +provider$/m);
  expect(await juju('debug-log', '-m', 'hub', '--replay')).not.toContain('unit-app-0');
  expect((await attempt('remove-offer', 'hub.store')).stderr).toContain('offer has 1 relation');

  await juju('destroy-model', 'hub', '--no-prompt');
  await local.wait();
  expect(existsSync(local.machines[0].hostPath('/'))).toBe(false);
  expect(local.history(1, 'app/0').slice(-2)).toEqual(['in-relation-departed', 'in-relation-broken']);
  expect(await juju('status')).toMatch(/^store +terminated/m);
  await juju('remove-saas', 'store');
  expect(await json('status')).not.toHaveProperty('application-endpoints');
});

test('a hook that fails stops destroy-model, unless it is forced', async () => {
  await juju('add-model', 'other', '--no-switch');
  await juju('deploy', '-m', 'other', local.probe, '--config', 'on-hook=[ $hook != stop ]');
  await juju('wait', '-m', 'other');
  expect((await attempt('destroy-model', 'other', '--no-prompt')).stderr).toContain('probe/0: hook failed: "stop"');
  expect((await json('show-status-log', '-m', 'other', 'probe/0')).at(-1)).toMatchObject({ status: 'error' });
  await juju('destroy-model', 'other', '--no-prompt', '--force');
  expect(JSON.parse(readFileSync(join(local.home.controller, 'controller.json'), 'utf8')).models).toEqual(['default']);
});
