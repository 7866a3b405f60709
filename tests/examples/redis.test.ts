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
  /** How much has been written. A replica that reaches its primary takes that one's, as a full sync does. */
  offset: number;
}

/** Plays as much of Redis as the charm talks to. */
async function deployed(units = 3) {
  const servers = new Map<MemoryMachine, Server>();
  const starts: MemoryMachine[] = [];
  const cutOff = new Set<MemoryMachine>();
  const at = (address) => [...servers.keys()].find((each) => each.address === address && each.process('redis-server'));
  function info(machine: MemoryMachine): string {
    const server = servers.get(machine);
    const primary = !cutOff.has(machine) && servers.get(at(server.primary));
    if (primary) server.offset = primary.offset;
    const role = server.primary ? `master_link_status:${primary ? 'up' : 'down'}` : 'role:master';
    return `${role}\r\nmaster_repl_offset:${server.offset}\r\n`;
  }
  function onMachine(machine: MemoryMachine): void {
    machine.users.set('redis', []);
    machine.defineService('redis-server', (process) => {
      const config = process.readFile('/etc/redis/redis.conf') + process.readFile('/etc/redis/live.conf');
      starts.push(machine);
      if (config.includes('sometimes')) return process.exit(">>> 'maxmemory-policy sometimes'");
      const users = new Set([...config.matchAll(/^user (\S+)/gm)].map(([, name]) => name));
      servers.set(machine, {
        primary: /^replicaof (\S+)/m.exec(config)?.[1],
        users,
        offset: servers.get(machine)?.offset ?? 0,
      });
    });
    function answer(line: string): string {
      const [server, [command, first, second]] = [servers.get(machine), line.split(' ')];
      if (command === 'PING') return 'PONG';
      if (command === 'INFO') return info(machine);
      if (first === 'USERS') return [...server.users].join('\n');
      if (first === 'DELUSER') return String(Number(server.users.delete(second)));
      if (first === 'SETUSER') server.users.add(second);
      else server.primary = first === 'NO' ? undefined : first;
      return 'OK';
    }
    machine.defineCommand('redis-cli', ([flag, host], { input }) => {
      const target = at(flag === '-h' ? host : machine.address);
      if (!target) return { exitCode: 1, stderr: 'Connection refused' };
      return { stdout: target === machine ? input.trim().split('\n').map(answer).join('\n') : info(target) };
    });
  }
  const model = new TestModel({ onMachine });
  const names = model.deploy(redis, { units });
  for (const charm of [authority, shop]) model.deploy(charm);
  for (const other of ['authority', 'shop']) model.relate('redis', other);
  await model.settle();
  starts.length = 0;
  return {
    model,
    cutOff,
    write(offset: number) {
      servers.get(model.machine('redis/0')).offset = offset;
      for (const machine of servers.keys()) if (machine.process('redis-server')) info(machine);
    },
    async remove(unit: string) {
      model.removeUnit(unit);
      await model.settle();
      model.advance(61);
      await model.settle();
    },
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

test('a replica takes over from a primary that is removed, also with no CA', async () => {
  const { model, server, endpoint, remove } = await deployed();
  model.removeRelation('redis', 'authority');
  expect(server('redis/2').primary).toBe(model.unit('redis/0').address);
  await remove('redis/0');
  expect([server('redis/1').primary, server('redis/2').primary]).toEqual([undefined, model.unit('redis/1').address]);
  expect(shown(model, 'shop/0')).toMatchObject({
    endpoints: [endpoint('redis/1')],
    readOnlyEndpoints: [endpoint('redis/2')],
    tls: true,
  });
});

test.each(['is behind', 'is off'])('the heir has the newest data, when the oldest replica %s', async (trouble) => {
  const { model, server, cutOff, write, remove } = await deployed();
  model.setLeader('redis/2');
  if (trouble === 'is off') model.powerOff('redis/1');
  else cutOff.add(model.machine('redis/1'));
  write(5000);
  await remove('redis/0');
  expect(server('redis/2')).toMatchObject({ primary: undefined, offset: 5000 });
  expect(model.status('redis/2')).toMatch(/^active: primary/);
});

test('a unit that never had the data says so, gets no clients, and becomes the primary only on request', async () => {
  const { model, server, cutOff, write, remove } = await deployed(1);
  write(1000);
  cutOff.add(model.machine(model.addUnit('redis')[0]));
  model.advance(1);
  await model.settle({ until: () => /not in sync/.test(model.status('redis/1')) });
  expect(shown(model, 'shop/0').readOnlyEndpoints).toEqual([]);
  await remove('redis/0');
  expect(model.status('redis/1')).toMatch(/^blocked: redis\/0 is gone, and no unit with its data answers; .*promote$/);
  await model.run('redis/leader', 'promote');
  await model.settle();
  expect([model.status('redis/1'), server('redis/1').primary]).toEqual([
    expect.stringMatching(/^active: primary/),
    undefined,
  ]);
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
