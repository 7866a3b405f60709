import { expect, test } from '@jest/globals';
import { KubernetesApi, pathOf } from '../../../../charms/shared/kubernetes/api.js';
import { minorOf, parseChannel } from '../../../../charms/shared/kubernetes/version.js';

function client(...answers) {
  const requests = [];
  const request = async (sent) => {
    requests.push(sent);
    const [status, body] = answers.shift();
    return { status, headers: {}, body: typeof body === 'string' ? body : JSON.stringify(body) };
  };
  return { requests, api: new KubernetesApi({ request }, { server: 'https://api.test', ca: 'CA', token: 't' }) };
}

const node = { apiVersion: 'v1', kind: 'Node', name: 'a' };

test.each([
  [node, '/api/v1/nodes/a'],
  [{ apiVersion: 'v1', kind: 'Endpoints', namespace: 'n' }, '/api/v1/namespaces/n/endpoints'],
  [{ apiVersion: 'x.io/v1', kind: 'NetworkPolicy' }, '/apis/x.io/v1/networkpolicies'],
  [
    { apiVersion: 'x.io/v1', kind: 'IPAddress', name: 'system:a/../b?' },
    '/apis/x.io/v1/ipaddresses/system:a%2F..%2Fb%3F',
  ],
])('the path of %j', (ref, path) => {
  expect(pathOf(ref)).toBe(path);
});

test('an empty name never deletes a whole collection', async () => {
  await expect(client().api.delete({ ...node, name: '' })).rejects.toThrow('empty name');
});

test('a list follows its pages', async () => {
  const page = (name, next?) => [200, { items: [{ metadata: { name } }], metadata: { continue: next } }];
  const { api, requests } = client(page('a', 'more'), page('b'));
  const { value } = await api.list(node, { labelSelector: 'k=v' });
  expect(value.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual(['Node a', 'Node b']);
  expect(requests[1].url).toBe('https://api.test/api/v1/nodes?labelSelector=k%3Dv&limit=500&continue=more');
});

test('a dry run is a forced server-side apply, and its refusal carries the reason', async () => {
  const { api, requests } = client([422, { reason: 'Invalid', message: 'spec.x: bad' }]);
  const result = await api.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'a' } }, { dryRun: true });
  expect(result).toEqual({ ok: false, status: 422, reason: 'Invalid', message: 'spec.x: bad', transient: false });
  expect(requests[0]).toMatchObject({
    method: 'PATCH',
    url: 'https://api.test/api/v1/nodes/a?fieldManager=charmkit&force=true&dryRun=All',
    headers: { authorization: 'Bearer t', 'content-type': 'application/apply-patch+yaml' },
  });
});

test('absence is a value, and an outage is a passing failure', async () => {
  const { api } = client([404, {}], [404, {}], [0, 'connect ECONNREFUSED']);
  expect(await api.get(node)).toEqual({ ok: true, value: undefined });
  expect(await api.delete(node)).toEqual({ ok: true, value: false });
  expect(await api.get(node)).toMatchObject({
    reason: 'Unreachable',
    message: 'connect ECONNREFUSED',
    transient: true,
  });
});

test.each(['1.34', '1.34/stable', ' v1.34/Stable\r\n'])('the channel %j', (text) => {
  expect(parseChannel(text)).toEqual({ name: '1.34/stable', minor: 34 });
});

test.each([
  ['latest/edge', 'a minor version'],
  ['1.34.3', 'a minor version'],
  ['1.27/stable', '1.28 to 1.36'],
])('the channel %j is refused', (text, rule) => {
  expect(parseChannel(text)).toMatchObject({ kind: 'blocked', message: expect.stringContaining(rule) });
});

test('the minor version of what programs print', () => {
  expect(['Kubernetes v1.34.3', '1.29/edge', '21.4', ''].map(minorOf)).toEqual([34, 29, undefined, undefined]);
});
