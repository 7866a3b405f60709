import { afterAll, afterEach, beforeEach, expect, test } from '@jest/globals';
import { rmSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { tokenWebhookConfig } from '../../../../../charms/shared/kubernetes/programs/config.js';
import { createBench, until } from './support.js';

const bench = await createBench();
const secrets = new Map();
const api = { lists: 0, down: false };
let config, configPath, program;

function addSecret(name, fields, type = 'juju.is/token-auth') {
  const data = Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, btoa(value)]));
  secrets.set(name, { metadata: { name }, type, data });
}

const post = (token) => {
  const review = { apiVersion: 'authentication.k8s.io/v1beta1', kind: 'TokenReview', spec: { token } };
  return bench.ask(config.listen.port, '/v1?timeout=30s', JSON.stringify(review));
};
const verdict = async (token) => JSON.parse((await post(token)).body).status;

beforeEach(async () => {
  secrets.clear();
  Object.assign(api, { lists: 0, down: false });
  const server = await bench.serveHttps(async (request, response) => {
    // The real API server asks the webhook about the webhook's own token.
    const caller = await verdict(request.headers.authorization.replace('Bearer ', ''));
    const name = /secrets\/(.*)/.exec(request.url)?.[1];
    if (!name) api.lists += 1;
    const found = name ? secrets.get(name) : { items: [...secrets.values()] };
    response.statusCode = api.down ? 500 : !caller.authenticated ? 401 : found ? 200 : 404;
    response.end(JSON.stringify(found));
  });
  config = {
    listen: await bench.freeAddress(),
    certFile: bench.write('server.crt', bench.pair.cert),
    keyFile: bench.write('server.key', bench.pair.key),
    adminToken: 'admin::first',
    knownTokensFile: bench.caFile.replace('ca.crt', 'known_tokens.csv'),
    api: { server: server.url, caFile: bench.caFile },
  };
  configPath = bench.write('webhook.json', tokenWebhookConfig(config));
  program = bench.start('token-webhook', configPath);
  await until(() => program.log.includes('listening'));
});

afterEach(async () => {
  await bench.stopAll();
  rmSync(config.knownTokensFile, { force: true });
  expect(program.log).not.toMatch(/admin::|k::/);
});

afterAll(() => bench.remove());

test('the admin token works with no help from the API server', async () => {
  expect(JSON.parse((await post('admin::first')).body)).toEqual({
    apiVersion: 'authentication.k8s.io/v1beta1',
    kind: 'TokenReview',
    status: { authenticated: true, user: { username: 'admin', uid: 'admin', groups: ['system:masters'] } },
  });
  expect(api.lists).toBe(0);
});

test('known_tokens.csv is read as people save it', async () => {
  bench.write('known_tokens.csv', '\ufeffone,alice,a1,"dev, ops"\r\n\r\n# two,eve,e\r\n three , bob \r\n,nobody,n\r\n');
  expect((await verdict('one')).user).toEqual({ username: 'alice', uid: 'a1', groups: ['dev', 'ops'] });
  expect((await verdict('three')).user).toEqual({ username: 'bob', uid: 'bob', groups: [] });
  expect(await Promise.all(['# two', ''].map(verdict))).toEqual([{ authenticated: false }, { authenticated: false }]);
});

test('a new token works at once, lasts through an outage, and stops when its Secret is deleted', async () => {
  addSecret('other', { password: 'opaque', username: 'eve' }, 'Opaque');
  addSecret('auth-k', { password: 'k::1', username: 'system:node:a', uid: 'k', groups: 'system:nodes' });
  expect((await verdict('k::1')).user).toEqual({ username: 'system:node:a', uid: 'k', groups: ['system:nodes'] });

  api.down = true;
  expect((await verdict('k::1')).authenticated).toBe(true);
  expect((await post('k::unknown')).status).toBe(503);
  api.down = false;

  secrets.delete('auth-k');
  expect(await Promise.all(['k::1', 'opaque'].map(verdict))).toEqual(Array(2).fill({ authenticated: false }));
});

test('unknown tokens cause at most one list a second', async () => {
  const [lists, started] = [api.lists, Date.now()];
  const verdicts = await Promise.all(Array.from({ length: 50 }, (_, index) => verdict(`unknown-${index}`)));
  expect(verdicts).toEqual(Array(50).fill({ authenticated: false }));
  expect(api.lists - lists).toBeLessThanOrEqual(1 + (Date.now() - started) / 990);
});

test.each([
  ['not JSON', 'token', 400],
  ['no token', '{"spec":{"token":7}}', 400],
  ['too large', JSON.stringify({ spec: { token: 'x'.repeat(66_000) } }), 413],
])('a request that is %s is refused', async (_, body, status) => {
  expect((await bench.ask(config.listen.port, '/v1', body)).status).toBe(status);
});

test('a renewed certificate is served with no restart', async () => {
  const renewed = await bench.newPair('renewed');
  bench.write('server.crt', renewed.cert);
  await until(() => program.log.includes('cannot use'));
  expect((await bench.ask(config.listen.port, '/healthz')).served).toBe('server');
  bench.write('server.key', renewed.key);
  await until(async () => (await bench.ask(config.listen.port, '/healthz')).served === 'renewed');
});

test('only a token that is unknown here goes to the other webhook, whose silence is an error and not a no', async () => {
  const asked = [];
  const other = await bench.serveHttps(async (request, response) => {
    const { token } = (await json(request)).spec;
    asked.push(token);
    const status = { authenticated: token === 'outside', user: { username: 'olive' } };
    response.end(token === 'garbled' ? `what is ${token}` : JSON.stringify({ status }));
  });
  bench.write('webhook.json', tokenWebhookConfig({ ...config, forwardTo: `${other.url}/review` }));
  expect((await verdict('admin::first')).authenticated).toBe(true);
  expect(await verdict('outside')).toEqual({ authenticated: true, user: { username: 'olive' } });
  expect((await verdict('nobody')).authenticated).toBe(false);
  expect((await post('garbled')).status).toBe(503);
  expect(asked).toEqual(['outside', 'nobody', 'garbled']);
  expect(program.log).not.toContain('garbled');
});

test('a changed config counts at once, and a broken or newer one leaves the last good one', async () => {
  bench.write('webhook.json', tokenWebhookConfig({ ...config, adminToken: 'admin::second' }));
  expect((await verdict('admin::second')).authenticated).toBe(true);
  expect((await verdict('admin::first')).authenticated).toBe(false);

  for (const text of ['{"adminToken": admin::third', JSON.stringify({ ...config, version: 2 })]) {
    bench.write('webhook.json', text);
    expect((await verdict('admin::second')).authenticated).toBe(true);
  }
  await until(() => program.log.includes('it has version 2'));
  expect(await bench.start('token-webhook', configPath).exited).toBe(1);
});
