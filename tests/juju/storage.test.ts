// What Juju does with storage and resources, as a charm sees it. Each test starts where the last ended.
import { beforeAll, expect } from '@jest/globals';
import { fileURLToPath } from 'node:url';
import { eventually } from '../e2e/support/controller.js';
import { useScratch, zip } from '../local/support/charms.js';
import { onto, SLOW_MS, useModelsWith } from './support/model.js';
import { testWithLogs, untilStates } from './support/site.js';

const [model] = useModelsWith([], 'storage');
const test = (name: string, body: () => Promise<void>) => testWithLogs([model], name, body);
const scratch = useScratch();

const metadata = `name: store
summary: Logs its hooks
description: Logs its hooks.
peers: {peers: {interface: store}}
storage:
  data: {type: filesystem, location: /srv/data}
  logs: {type: filesystem, multiple: {range: 0-1}}
resources:
  seed: {type: file, filename: seed.txt}
  spare: {type: file, filename: spare.txt}`;
const manifest = "bases: [{name: ubuntu, channel: '24.04', architectures: [amd64, arm64]}]";
const dispatch = `#!/bin/bash
case $JUJU_HOOK_NAME in
  *-storage-*) seen="$JUJU_STORAGE_ID $(storage-get location) of $(storage-list)" ;;
  install | upgrade-charm) seen=$(cat $(resource-get seed)) ;;
  peers-relation-departed | stop | remove) ;;
  start) exec status-set active ;;
  *) exit ;;
esac
echo $JUJU_HOOK_NAME $seen >>/var/log/store`;
const files = { 'metadata.yaml': metadata, 'manifest.yaml': manifest };
const charm = scratch.write('store.charm', zip({ ...files, dispatch: [dispatch, 0o755] }));
const seed = (file: string) => `seed=${scratch.write(file, file)}`;

let hooksSeen = 0;

/** Waits until store/0 has run just these hooks since the last call. */
async function untilHooks(...wanted: string[]): Promise<void> {
  const ran = async () => {
    const lines = (await model.onMachine('0', 'cat /var/log/store')).split('\n');
    return expect(lines.slice(hooksSeen)).toEqual(wanted) ?? true;
  };
  await eventually(wanted.join(', '), ran, 120_000);
  hooksSeen += wanted.length;
}

async function expectRefusal(args: string[], reason: string): Promise<void> {
  expect(await model.attempt(args)).toMatchObject({ exitCode: 1, shown: expect.stringContaining(reason) });
}

const exec = (script: string) => model.juju('exec', '--unit', 'store/0', '--', script);

beforeAll(async () => {
  await model.addMachines(2);
  // A machine would go with its last unit, and take the log along.
  await model.juju('deploy', fileURLToPath(new URL('probe/anchor', import.meta.url)), ...onto('0'));
}, SLOW_MS);

test('storage and resources are there before install', async () => {
  const args = [charm, ...onto('0'), '--resource'];
  await expectRefusal(['deploy', ...args, seed('one.zip')], 'incorrect extension on resource upload');
  await model.juju('deploy', ...args, seed('one.txt'));
  await model.juju('add-unit', 'store', '--to', '1');
  await untilStates(model, { store: /^active/ });
  await untilHooks('data-storage-attached data/0 /srv/data of data/0', 'install one.txt');
});

test('the hook tools answer, and refuse', async () => {
  const calls = [
    'resource-get seed',
    'resource-get spare',
    'storage-get -s data',
    'storage-get -s data/9',
    'storage-add logs=0',
  ];
  const answers = await exec(calls.map((call) => `${call} 2>&1; echo " $?"`).join('; '));
  expect(
    answers
      .replaceAll('\n ', ' ')
      .replace(/https:\S+/, 'URL')
      .trim()
      .split('\n'),
  ).toEqual([
    '/var/lib/juju/agents/unit-store-0/resources/seed.txt 0',
    'ERROR could not download resource: HTTP request failed: Get URL while getting resource from charmhub: resource "spare" not found 1',
    'ERROR invalid value "data" for option -s: invalid storage ID "data" 2',
    'ERROR invalid value "data/9" for option -s: storage attachment data/9:store/0 not found 2',
    'ERROR cannot parse constraints for storage "logs": cannot parse count: count must be greater than zero, got "0" 2',
  ]);
});

test('storage is added and detached within its limits', async () => {
  const seen = 'logs/2 /var/lib/juju/storage/logs/2 of data/0 logs/2';
  await model.juju('add-storage', 'store/0', 'logs');
  await untilHooks(`logs-storage-attached ${seen}`);
  await expectRefusal(['add-storage', 'store/0', 'logs'], 'brings the total to 2, exceeding the maximum of 1');
  await expectRefusal(['detach-storage', 'data/0'], 'cannot detach, storage is singular');
  await model.juju('detach-storage', 'logs/2');
  await untilHooks(`logs-storage-detaching ${seen}`);
});

test('a new resource brings upgrade-charm, if its extension is the declared one', async () => {
  await expectRefusal(['attach-resource', 'store', seed('two.zip')], 'expected ".txt"');
  await expectRefusal(['refresh', 'store', '--path', charm, '--resource', seed('two.zip')], 'expected ".txt"');
  await model.juju('attach-resource', 'store', seed('two.txt'));
  await untilHooks('upgrade-charm two.txt');
});

test("a unit's storage is detached before it leaves its relations", async () => {
  await model.juju('remove-unit', 'store/0', '--no-prompt');
  await untilHooks('data-storage-detaching data/0 /srv/data of data/0', 'peers-relation-departed', 'stop', 'remove');
});

// This comes last, since Juju keeps the unit that it could not place, and `juju status` then fails.
test('two units cannot mount the same location of a machine', async () => {
  const mount = 'mount point "/srv/data" for "data" storage';
  await expectRefusal(['add-unit', 'store', '--to', '1'], `${mount} contains ${mount}`);
});
