// examples/redis on real Redis, by the commands of its how-to page. Each test starts where the last ended.
import { beforeAll, expect } from '@jest/globals';
import { execa } from 'execa';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, ROOT } from '../e2e/support/controller.js';
import { useScratch } from '../local/support/charms.js';
import { python } from '../peers/support.js';
import { argumentsOf, commandsInBlocks } from './support/documented.js';
import { onto, SLOW_MS, useModelsWith } from './support/model.js';
import { failedHooks, testWithLogs, untilStates } from './support/site.js';

const [model] = useModelsWith(['--package', 'redis-server'], 'redis');
const test = (name: string, body: () => Promise<void>) => testWithLogs([model], name, body);
const scratch = useScratch().root;

const MACHINES = ['0', '1', '2'];
const documented = commandsInBlocks('docs/how-to/write-a-stateful-charm.md').map(argumentsOf);
const [goodChange, badChange, reset] = documented.filter(([verb]) => verb === 'config');
const juju = ([verb, ...args]: string[]) => model.juju(verb, ...args);

/** Its libraries are for the machines' Python, which need not be this one. */
async function clientCharm(): Promise<string> {
  const charm = join(scratch, 'redis-client');
  cpSync(join(ROOT, 'tests/juju/redis-client'), charm, { recursive: true });
  const [version] = /\d+\.\d+/.exec(await model.onMachine('0', 'python3 --version'));
  const pinned = ['--constraint', join(ROOT, 'tests/peers/requirements/interfaces.txt')];
  const target = ['--target', join(charm, 'venv'), '--python-version', version, '--only-binary=:all:'];
  await execa(python('tools/bin/pip'), ['install', '--quiet', ...target, ...pinned, 'dpcharmlibs-interfaces']);
  return charm;
}

/** What the primary and each replica answer to the ops charm. */
async function send(command: string): Promise<string[]> {
  const tasks = JSON.parse(await model.juju('run', '--format=json', 'redis-client/0', 'send', `command=${command}`));
  return tasks['redis-client/0'].results.answers.split('\n');
}

async function untilReplicated(key: string, value: string, copies = 3): Promise<void> {
  const has = async () => expect(await send(`GET ${key}`)).toEqual(Array(copies).fill(value)) ?? true;
  await eventually(`every server to have ${key}`, has);
}

/** When each machine's server started, in microseconds. */
async function startTimes(): Promise<number[]> {
  const script = 'date +%s%6N -r /run/redis/redis.sock';
  return (await model.onMachines(MACHINES, script)).map(Number);
}

/** A value as the running servers have it. */
function running(key: string): Promise<string[]> {
  const login = 'export REDISCLI_AUTH=$(sed -n "s/^masterauth //p" /etc/redis/redis.conf)';
  return model.onMachines(
    MACHINES,
    `${login}; redis-cli -s /run/redis/redis.sock --user admin CONFIG GET ${key} | tail -1`,
  );
}

async function untilApplication(pattern: RegExp): Promise<void> {
  const says = async () => {
    const { current, message } = (await model.status()).applications.redis['application-status'];
    return expect(`${current}: ${message}`).toMatch(pattern) ?? true;
  };
  await eventually(`redis to say ${pattern}`, says, 300_000);
}

let client: string;

beforeAll(async () => {
  const pack = ['bin/charmkit.js', 'pack', '--output', 'build', 'examples/redis', 'examples/authority'];
  const machines = model.addMachines(MACHINES.length).then(clientCharm);
  [client] = await Promise.all([machines, execa(process.execPath, pack, { cwd: ROOT })]);
}, SLOW_MS);

test('an ops client writes over TLS, to its own keys only, and the replicas follow', async () => {
  for (const args of documented.filter(([verb]) => verb === 'deploy'))
    await juju([...args, ...(args[1].includes('redis') ? onto(...MACHINES) : onto('1'))]);
  for (const args of documented.filter(([verb]) => verb === 'integrate')) await juju(args);
  await model.juju('deploy', client, ...onto('2'));
  await model.juju('integrate', 'redis', 'redis-client');
  await untilStates(model, { redis: /^active/, 'redis-client': /^active/ });

  expect((await model.units())['redis-client/0']['workload-status'].message).toBe('+OK');
  await untilReplicated('shop:first', 'hello');
  expect((await send('SET shop:second 2')).map((each) => each.split(' ')[0])).toEqual([
    '+OK',
    '-READONLY',
    '-READONLY',
  ]);
  expect((await send('SET other:key 1'))[0]).toMatch(/^-NOPERM/);
  expect(await running('port')).toEqual(['0', '0', '0']);
  expect(await model.onMachine('0', 'stat -c "%U %a" /etc/redis/tls/key.pem /var/lib/redis')).toBe(
    'redis 600\nredis 750',
  );
});

test('the replicas restart before the primary, and the data stays', async () => {
  const before = await startTimes();
  await juju(goodChange);
  const changed = async () => (await running('maxmemory')).every((bytes) => Number(bytes) === 256 * 2 ** 20);
  await eventually('every server to have the limit', changed, 300_000);
  await untilApplication(/^active: .*applied on 3\/3/);

  const [primary, ...replicas] = await startTimes();
  expect(Math.min(...replicas)).toBeGreaterThan(Math.max(...before));
  expect(primary).toBeGreaterThan(Math.max(...replicas));
  await untilReplicated('shop:second', '2');
});

test('a bad setting is rolled back on one replica, and reaches no other server', async () => {
  const before = await startTimes();
  await juju(badChange);
  await untilApplication(/^blocked: .*maxmemory-policy sometimes/);
  await untilStates(model, { redis: /^(active|blocked|waiting)/ });

  const restarted = (await startTimes()).flatMap((time, index) => (time === before[index] ? [] : index));
  expect([[1], [2]]).toContainEqual(restarted);
  expect(await running('maxmemory-policy')).toEqual(['noeviction', 'noeviction', 'noeviction']);
  expect((await send('SET shop:third 3'))[0]).toBe('+OK');
  await untilReplicated('shop:third', '3');
  await juju(reset);
  await untilStates(model, { redis: /^active/ });
});

test('when the primary is removed, a replica takes its place with the data', async () => {
  await model.juju('remove-unit', 'redis/0', '--no-prompt', '--destroy-storage');
  await eventually('redis/0 to go', async () => !('redis/0' in (await model.units())), 300_000);
  await untilApplication(/^active: the primary is redis\/[12]; applied on 2\/2/);
  await untilStates(model, { redis: /^active/, 'redis-client': /^active/ });

  expect((await send('INCR shop:third'))[0]).toBe(':4');
  await untilReplicated('shop:third', '4', 2);
  expect(await failedHooks(model)).toEqual([]);
});

// A forced removal runs no hook, so Redis would keep its storage busy and the model could not be destroyed.
test('when the application is removed, Redis stops and lets go of its storage', async () => {
  await model.juju('remove-application', 'redis', '--no-prompt', '--destroy-storage');
  await eventually('redis to go', async () => !('redis' in (await model.status()).applications), 300_000);
  expect(await model.onMachines(['1', '2'], 'systemctl is-active redis-server; true')).toEqual([
    'inactive',
    'inactive',
  ]);
  expect(await failedHooks(model)).toEqual([]);
});
