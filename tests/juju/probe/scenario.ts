// The commands that the recordings were made with. A change here needs new recordings.
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Files, zip } from '../../local/support/charms.js';
import type { Recorder } from './recorder.js';

function filesOf(folder: string): Files {
  const root = fileURLToPath(new URL(folder, import.meta.url));
  const paths = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(root, path), [readFileSync(path), statSync(path).mode]]));
}

export function packProbes(directory: string): void {
  writeFileSync(join(directory, 'anchor.charm'), zip(filesOf('anchor')));
  writeFileSync(join(directory, 'probe.charm'), zip(filesOf('charm')));
  writeFileSync(join(directory, 'probe2.charm'), zip({ ...filesOf('charm'), second: 'Makes this a new revision.\n' }));
}

/** Needs a new model with the machines 0, 1 and 2. */
export async function playScenario(recorder: Recorder): Promise<void> {
  const juju = (line: string, ...args: string[]) => recorder.command([...line.split(' '), ...args]);
  const settle = (heading: string) => recorder.settle(heading);
  const change = async (line: string) => {
    await juju(line);
    await settle(line.replace('./', ''));
  };
  const step = (unit: string, name: string, ...params: string[]) =>
    juju(`run ${unit} step name=${name} --wait=5m`, ...params);

  await juju('deploy ./anchor.charm -n 3 --to 0,1,2');
  await change('deploy ./probe.charm a --to 0');
  await change('add-unit a --to 1');
  await change('add-unit a --to 2');
  await change('deploy ./probe.charm b --to 2');
  await change('integrate a:out b:in');
  await step('a/0', 'read');
  await step('a/1', 'read');

  await change('config a text=changed');
  await change('config a text=changed');
  await change('config a --reset text');
  for (const refused of ['count=x', 'nope=1', 'token=nonsense']) await juju(`config a ${refused}`);

  await step('a/0', 'write');
  await settle('a/0 (leader) writes');
  await step('a/1', 'write');
  await settle('a/1 writes');
  await step('a/0', 'after');
  for (const name of ['after', 'fail', 'soft-fail', 'after-fail']) await step('a/1', name);
  await settle('failed actions on a/1');
  await step('a/0', 'params', 'config={subnetName: apps}', 'dry-run=true');
  await step('a/0', 'params2', 'config.subnetName=007');
  await step('a/0', 'params3', 'nope=1');

  await step('a/0', 'secret-add');
  await settle('secret-add and grant');
  await step('a/0', 'secret-own');
  await step('a/1', 'secret-follower');
  await step('b/0', 'secret-use');
  await settle('secret reads');
  await step('a/0', 'secret-set');
  await settle('secret-set');
  await step('a/0', 'secret-same');
  await settle('secret-set, same content');
  for (const name of ['secret-own-later', 'secret-twice', 'secret-absent']) await step('a/0', name);
  await step('a/2', 'secret-big');
  await step('a/0', 'secret-revoke');
  await step('b/0', 'secret-revoked');
  await settle('secret-revoke');

  const token = await recorder.model.juju('add-secret', 'mine', 'key=one');
  await change(`config b token=${token.trim()}`);
  await step('b/0', 'secret-user');
  await change('grant-secret mine b');
  await step('b/0', 'secret-user-granted');
  await change('update-secret mine key=two');
  await change('remove-secret mine');
  await change('trust b');

  // This restarts every unit's daemon, so the later steps show units after a restart.
  await juju('model-config automatically-retry-hooks=false');
  await change('config b fail=config-changed');
  await change('config b fail=');
  await change('resolved b/0');
  await juju('exec --unit b/0 --', 'state-get; env | grep "^JUJU_\\(HOOK\\|DISPATCH\\)"; echo err >&2; exit 4');
  await change('refresh a --path ./probe2.charm');
  await step('a/2', 'big');
  await settle('a/2 writes much');
  await juju('exec --unit a/2 --', 'relation-set -r $(relation-ids peers) zbig=');
  await settle('exec deletes it');

  await change('remove-relation a:out b:in');
  await change('integrate a:out b:in');
  await juju('remove-unit a/0 --no-prompt');
  await recorder.until('a new leader', (logs) => /^leader-elected/m.test(logs['a-1'] + logs['a-2']));
  await settle('remove-unit a/0 (the leader)');
  await change('remove-application b --no-prompt');
  await change('remove-application a --no-prompt');
}
