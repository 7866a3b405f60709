// examples/redis in process. tests/juju/redis.test.ts runs it on real Redis.
import { expect, test } from '@jest/globals';
import { TestModel, type MemoryMachine } from 'charmkit/testing';
import { readFileSync } from 'node:fs';
import authority from '../../examples/authority/src/charm.js';
import redis from '../../examples/redis/src/charm.js';
import { shop, shown } from '../interfaces/charms.js';

interface Server {
  primary?: string;
  users: Set<string>;
}

/** Plays as much of Redis as the charm talks to. */
async function deployed(units = 3) {
  const servers = new Map<MemoryMachine, Server>();
  const starts: MemoryMachine[] = [];
  function onMachine(machine: MemoryMachine): void {
    machine.users.set('redis', []);
    machine.defineService('redis-server', (process) => {
      const config = process.readFile('/etc/redis/redis.conf') + process.readFile('/etc/redis/live.conf');
      starts.push(machine);
      if (config.includes('sometimes')) return process.exit(">>> 'maxmemory-policy sometimes'");
      const users = new Set([...config.matchAll(/^user (\S+)/gm)].map(([, name]) => name));
      servers.set(machine, { primary: /^replicaof (\S+)/m.exec(config)?.[1], users });
    });
    function answer(line: string): string {
      const [server, [command, first, second]] = [servers.get(machine), line.split(' ')];
      if (command === 'PING') return 'PONG';
      if (command === 'INFO') return server.primary ? 'master_link_status:up' : 'role:master';
      if (first === 'USERS') return [...server.users].join('\n');
      if (first === 'DELUSER') return String(Number(server.users.delete(second)));
      if (first === 'SETUSER') server.users.add(second);
      else server.primary = first === 'NO' ? undefined : first;
      return 'OK';
    }
    machine.defineCommand('redis-cli', (_args, { input }) =>
      machine.process('redis-server')
        ? { stdout: input.trim().split('\n').map(answer).join('\n') }
        : { exitCode: 1, stderr: 'Connection refused' },
    );
  }
  const model = new TestModel({ onMachine });
  const names = model.deploy(redis, { units });
  for (const charm of [authority, shop]) model.deploy(charm);
  for (const other of ['authority', 'shop']) model.relate('redis', other);
  await model.settle();
  starts.length = 0;
  return {
    model,
    server: (unit: string) => servers.get(model.machine(unit)),
    restarted: () => starts.map((machine) => names.find((name) => model.machine(name) === machine)),
    endpoint: (unit: string) => `${model.unit(unit).address}:6379`,
  };
}

test('it has at most 200 lines', () => {
  expect(readFileSync('examples/redis/src/charm.ts', 'utf8').trimEnd().split('\n').length).toBeLessThanOrEqual(200);
});

test('a client comes and goes with no restart, and leaves no user or secret behind', async () => {
  const { model, server, restarted, endpoint } = await deployed(1);
  const { username, endpoints, tls } = shown(model, 'shop/0');
  expect([endpoints, tls]).toEqual([[endpoint('redis/0')], true]);
  expect(server('redis/0').users).toContain(username);
  await model.checkIdempotent();

  const secrets = model.secrets().length;
  model.removeRelation('redis', 'shop');
  await model.settle();
  expect(server('redis/0').users).not.toContain(username);
  expect(model.secrets()).toHaveLength(secrets - 2);
  expect(restarted()).toEqual([]);
});

test('a setting reaches the primary last, and a bad setting never', async () => {
  const { model, restarted } = await deployed();
  const preview = JSON.stringify((await model.run('redis/0', 'preview', { set: 'extra-config=hz' })).results);
  expect(preview).toContain('+hz');
  model.config('redis', { 'max-memory': 64 });
  await model.settle();
  expect([restarted().length, restarted().indexOf('redis/0')]).toEqual([3, 2]);

  model.config('redis', { 'extra-config': 'maxmemory-policy sometimes' });
  await model.settle();
  expect(model.application('redis').status.message).toContain('maxmemory-policy sometimes');
  expect([['redis/1'], ['redis/2']]).toContainEqual([...new Set(restarted().slice(3))]);
  for (const { name } of model.units('redis'))
    expect(model.machine(name).process('redis-server').readFile('/etc/redis/redis.conf')).not.toContain('sometimes');
});

test('the oldest replica takes over from a primary that is removed', async () => {
  const { model, server, endpoint } = await deployed();
  expect(server('redis/2').primary).toBe(model.unit('redis/0').address);
  model.removeUnit('redis/0');
  await model.settle();
  expect([server('redis/1').primary, server('redis/2').primary]).toEqual([undefined, model.unit('redis/1').address]);
  expect(shown(model, 'shop/0')).toMatchObject({
    endpoints: [endpoint('redis/1')],
    readOnlyEndpoints: [endpoint('redis/2')],
  });
});

test('renewed certificates restart each server once, and clients keep their credentials', async () => {
  const { model, restarted } = await deployed();
  const access = shown(model, 'shop/0');
  model.advance(61 * 86_400);
  model.updateStatus();
  await model.settle();
  expect(restarted().sort()).toEqual(['redis/0', 'redis/1', 'redis/2']);
  expect(shown(model, 'shop/0')).toEqual(access);
});
