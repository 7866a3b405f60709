import { afterAll, afterEach, expect, test } from '@jest/globals';
import { createServer as createHttpsServer } from 'node:https';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { apiProxyConfig } from '../../../../../charms/shared/kubernetes/programs/config.js';
import { createBench, until } from './support.js';

const bench = await createBench();
afterEach(() => bench.stopAll());
afterAll(() => bench.remove());

async function apiServer(name) {
  const state = { readyz: 200, watches: 0 };
  const server = await bench.serveHttps((request, response) => {
    if (request.url === '/watch') return void (state.watches += 1);
    if (request.url === '/echo') return void request.pipe(response);
    if (request.url !== '/readyz') return void response.end(name);
    if (state.readyz === 'hang') return;
    response.writeHead(request.headers.authorization === 'Bearer t' ? state.readyz : 401).end();
  });
  return Object.assign(state, server);
}

async function startProxy(backends, more = {}) {
  const base = { listen: await bench.freeAddress(), caFile: bench.caFile, token: 't', probeIntervalMs: 50 };
  const configure = (servers) =>
    bench.write('proxy.json', apiProxyConfig({ ...base, ...more, backends: servers.map(({ url }) => url) }));
  const program = bench.start('api-proxy', configure(backends));
  await until(() => program.log.includes('listening'));
  const ask = (path, body?) => bench.ask(base.listen.port, path, body);
  const answers = async () => new Set(await Promise.all([...Array(8)].map(async () => (await ask('/')).body)));
  const said = (server, health) => until(() => program.log.includes(`${server.url} is ${health}`));
  return { configure, ask, answers, said };
}

test('it carries a large body both ways, and follows its config', async () => {
  const [a, b] = [await apiServer('a'), await apiServer('b')];
  const proxy = await startProxy([a]);
  const body = 'x'.repeat(2_000_000);
  expect((await proxy.ask('/echo', body)).body === body).toBe(true);

  proxy.configure([b]);
  await proxy.said(b, 'ready');
  expect(await proxy.answers()).toEqual(new Set(['b']));

  await b.stop();
  await expect(proxy.ask('/')).rejects.toThrow(/disconnected|ECONNRESET/);
});

test('no client notices a server that has stopped since the last probe', async () => {
  const [a, b] = [await apiServer('a'), await apiServer('b')];
  b.readyz = 500;
  const proxy = await startProxy([a, b], { probeIntervalMs: 600_000 });
  await Promise.all([proxy.said(a, 'ready'), proxy.said(b, 'not ready')]);
  expect(await proxy.answers()).toEqual(new Set(['a']));

  await a.stop();
  expect(await proxy.answers()).toEqual(new Set(['b']));
});

test('a server that accepts connections and says nothing is passed over', async () => {
  const [mute, b] = [await bench.listen(createServer()), await apiServer('b')];
  b.readyz = 500;
  const proxy = await startProxy([mute, b], { timeoutMs: 2000 });
  await proxy.said(b, 'not ready');
  expect(await proxy.answers()).toEqual(new Set(['b']));
});

test('a load balancer that shows a certificate for its own address alone gets no client', async () => {
  const pair = await bench.newPair('balancer', ['127.0.0.3']);
  const server = createHttpsServer(pair, (_, response) => response.end('balancer'));
  const [balancer, a] = [await bench.listen(server, '127.0.0.3'), await apiServer('a')];
  a.readyz = 500;
  const proxy = await startProxy([balancer, a]);
  await Promise.all([proxy.said(balancer, 'unusable'), proxy.said(a, 'not ready')]);
  expect(await proxy.answers()).toEqual(new Set(['a']));
});

test('a load balancer that passes TLS through is used, though the certificate does not name it', async () => {
  const a = await apiServer('a');
  const pass = (client) => pipeline(client, connect(a.port, '127.0.0.1'), client, () => {});
  const balancer = await bench.listen(createServer(pass), '127.0.0.3');
  const proxy = await startProxy([balancer]);
  await proxy.said(balancer, 'ready');
  expect(await proxy.answers()).toEqual(new Set(['a']));
});

test('a slow server is waited for when there is no other', async () => {
  const a = await apiServer('a');
  const delay = (client) => setTimeout(() => pipeline(client, connect(a.port, '127.0.0.1'), client, () => {}), 300);
  const proxy = await startProxy([await bench.listen(createServer(delay))], {
    timeoutMs: 50,
    probeIntervalMs: 600_000,
  });
  expect((await proxy.ask('/')).body).toBe('a');
});

test.each([
  ['is no longer ready', 500],
  ['hangs', 'hang'],
])('the clients of a server that %s are moved to a ready one', async (_, readyz) => {
  const [a, b] = [await apiServer('a'), await apiServer('b')];
  const proxy = await startProxy([a], { timeoutMs: 500 });
  const watch = proxy.ask('/watch').catch((error) => error.code);
  await until(() => a.watches === 1);

  a.readyz = readyz;
  proxy.configure([a, b]);
  expect(await watch).toBe('ECONNRESET');
  await until(async () => [...(await proxy.answers())].join() === 'b');
});
