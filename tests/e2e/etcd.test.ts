// Plays one story on real etcd processes and on the simulated etcd, and expects the same answers from both.
import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SimulatedEtcd } from '../../charms/demo/simulated/etcd.js';
import { REFUSED } from '../../charms/demo/simulated/host.js';
import { Etcd, EtcdPeer } from '../../charms/shared/kubernetes/etcd.js';
import { BinaryCache, cacheDirectory, systemEntry } from '../../lib/local/machines/cache.js';
import { sendRequest } from '../../lib/workload/ubuntu/http.js';
import { eventually } from './support/controller.js';

const NAMES = ['a', 'b', 'c', 'd'];
const SETTLE_MS = 5500;
const directory = mkdtempSync(join(tmpdir(), 'etcd-test-'));
const processes = new Map<string, ReturnType<typeof execa>>();
const urls: Record<string, { client: string; peer: string }> = {};

afterAll(async () => {
  for (const child of processes.values()) child.kill('SIGKILL');
  await Promise.all(processes.values());
  rmSync(directory, { recursive: true });
});

async function chooseUrls() {
  const servers = NAMES.flatMap(() => [createServer(), createServer()]);
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  const free = servers.map((server) => `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  for (const name of NAMES) urls[name] = { client: free.pop(), peer: free.pop() };
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
}

const environmentOf = (name: string, cluster: string) => ({
  ETCD_NAME: name,
  ETCD_DATA_DIR: join(directory, name),
  ETCD_LISTEN_CLIENT_URLS: urls[name].client,
  ETCD_ADVERTISE_CLIENT_URLS: urls[name].client,
  ETCD_LISTEN_PEER_URLS: urls[name].peer,
  ETCD_INITIAL_ADVERTISE_PEER_URLS: urls[name].peer,
  ETCD_INITIAL_CLUSTER: [...cluster].map((each) => `${each}=${urls[each].peer}`).join(),
  ETCD_INITIAL_CLUSTER_STATE: cluster === 'a' ? 'new' : 'existing',
  ETCD_PRE_VOTE: 'true',
});

function realEtcd(binary: string) {
  const run = (env, args = []) => execa(binary, args, { env, reject: false, stdout: 'ignore' });
  return {
    request: sendRequest,
    start: (name: string, env) => void processes.set(name, run(env)),
    isRunning: (name: string) => processes.get(name).exitCode === null && !processes.get(name).killed,
    async kill(name: string) {
      processes.get(name).kill('SIGKILL');
      await processes.get(name);
    },
    async force(name: string, env) {
      const child = run(env, ['--force-new-cluster']);
      processes.set(name, child);
      for await (const line of child.iterable({ from: 'stderr' })) if (/ready to serve client/.test(line)) child.kill();
    },
  };
}

function simulatedEtcd() {
  const etcd = new SimulatedEtcd(() => 1);
  const running = new Set<string>();
  const hostOf = (name: string, files = new Map<string, string>()) => ({
    name,
    now: () => performance.now(),
    readFile: (path: string) => files.get(path),
    writeFile: (path: string, content: string) => files.set(path, content),
    isRunning: () => running.has(name),
    exit: () => running.delete(name),
  });
  const hosts = Object.fromEntries(NAMES.map((name) => [name, hostOf(name)]));
  return {
    async request({ url, body }) {
      const { origin, pathname } = new URL(url);
      const name = NAMES.find((each) => Object.values(urls[each]).includes(origin));
      const isPeer = origin === urls[name].peer;
      return (isPeer ? etcd.answerPeer(hosts[name], pathname) : etcd.answer(hosts[name], pathname, body)) ?? REFUSED;
    },
    start(name: string, env) {
      const lines = Object.entries(env).map((pair) => pair.join('='));
      hosts[name].writeFile('/etc/etcd/member.env', lines.join('\n'));
      running.add(name);
      if (etcd.start(hosts[name])) running.delete(name);
    },
    isRunning: (name: string) => running.has(name),
    kill: async (name: string) => void running.delete(name),
    force: async (name: string) => void etcd.run(hosts[name], ['--force-new-cluster']),
  };
}

const titlesOf = (members) =>
  members
    ?.map(({ name, isLearner }) => `${name || '?'}${isLearner ? '(learner)' : ''}`)
    .sort()
    .join(' ') ?? 'silent';

function questionsTo(world) {
  const client = (name: string) => new Etcd(world, [urls[name].client], undefined);
  const words = ({ problem }) => problem?.replace('etcdserver: ', '').replace(/^http.*/, 'silent') ?? 'done';
  const change = (verb: 'promote' | 'remove') => async (via: string, name: string) => {
    const member = (await client(via).list()).value?.find(({ peerURLs }) => peerURLs[0] === urls[name].peer);
    return words(await client(via)[verb](member ?? {}));
  };
  return {
    add: async (via: string, name: string) => words(await client(via).addLearner(urls[name].peer)),
    promote: change('promote'),
    remove: change('remove'),
    list: async (via: string) => words(await client(via).list()),
    health: async (via: string) => (await client(via).unhealthy())?.replace(/:.*/, '') ?? 'healthy',
    peer: async (via: string) => titlesOf(await new EtcdPeer(world, urls[via].peer, undefined).members()),
    revision: async (via: string) => String(await new EtcdPeer(world, urls[via].peer, undefined).revision()),
    runs: async (name: string) => String(world.isRunning(name)),
  };
}

test('the simulated etcd has the rules of the real one', async () => {
  const system = await new BinaryCache(cacheDirectory()).ensure(systemEntry());
  await chooseUrls();
  const worlds = [realEtcd(join(system, 'packages/etcd-server/usr/bin/etcd')), simulatedEtcd()];
  const [real, simulated] = worlds.map(questionsTo);
  const act = async (verb: 'start' | 'kill' | 'force', name: string, cluster = name) => {
    for (const world of worlds) await world[verb](name, environmentOf(name, cluster));
  };
  async function ask(question: string, answer: string) {
    const [verb, ...names] = question.split(' ');
    const isAnswered = async () => (expect(await real[verb](...names)).toBe(answer), true);
    await eventually(`real etcd's answer to "${question}"`, isAnswered, 30_000);
    expect([question, await simulated[verb](...names)]).toEqual([question, answer]);
  }

  await act('start', 'a');
  await ask('remove a a', 're-configuration failed due to not enough started members');
  await ask('add a b', 'done');
  await ask('add a b', 'Peer URLs already exists');
  await ask('add a c', 'too many learner members in cluster');
  await ask('promote a b', 'can only promote a learner member which is in sync with leader');
  await ask('peer a', '?(learner) a');
  await act('start', 'b', 'abc');
  await ask('runs b', 'false');
  await act('start', 'b', 'ab');
  await ask('health b', 'healthy');
  await ask('list b', 'rpc not supported for learner');
  await ask('promote a b', 'done');
  await ask('promote a b', 'can only promote a learner member');
  // etcd's rules count the time for which members have been connected.
  await sleep(SETTLE_MS);
  await ask('add a c', 'done');
  await act('start', 'c', 'abc');
  await ask('promote a c', 'done');
  await ask('peer b', 'a b c');

  await act('kill', 'c');
  await sleep(SETTLE_MS);
  await ask('add a d', 'unhealthy cluster');
  await ask('remove a b', 'unhealthy cluster');
  await ask('remove a c', 'done');
  await act('start', 'c', 'abc');
  await ask('runs c', 'false');

  await ask('peer b', 'a b');
  // A member notes on disk that an entry was committed only with the next entry, which a health check makes.
  await ask('health b', 'healthy');
  await act('kill', 'a');
  await ask('health b', 'etcd has no quorum');
  await ask('list b', 'done');
  await act('kill', 'b');
  await act('start', 'b');
  await ask('peer b', 'a b');
  await ask('revision b', '1');
  await ask('health b', 'etcd does not answer');
  await act('kill', 'b');
  await act('force', 'b');
  await act('start', 'b');
  await ask('health b', 'healthy');
  await ask('peer b', 'b');
  await act('start', 'a');
  await ask('runs a', 'false');

  await ask('add b d', 'done');
  await act('start', 'd', 'bd');
  await ask('promote b d', 'done');
  await sleep(SETTLE_MS);
  await ask('remove d b', 'done');
  await ask('runs b', 'false');
  await ask('health d', 'healthy');
});
