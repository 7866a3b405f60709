import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import https from 'node:https';
import { createServer } from 'node:net';
import { json } from 'node:stream/consumers';
import * as standIn from '../../../lib/local/azure/index.js';
import { assignments } from '../../../lib/local/azure/roles.js';

const { addMachine, createAzure, createNsg, createSubnet, deleteSubnet, handle, setPassword, show } = standIn;

/** Logs in as kube-controller-manager does, and gives a way to call Microsoft.Network in the model's group. */
function client(azure, password = 'local-password') {
  const body = new URLSearchParams({ client_id: azure.application.id, client_secret: password }).toString();
  const login = handle(azure, { url: `${azure.endpoint}/${azure.tenantId}/oauth2/token`, method: 'POST', body }, 0);
  const headers = { Authorization: `Bearer ${JSON.parse(login.body).access_token}` };
  const network = `${azure.endpoint}/subscriptions/${azure.subscriptionId}/resourceGroups/JUJU-local/providers/Microsoft.Network`;
  return (method, path, content = undefined, now = 0) => {
    const request = { url: `${network}/${path}?api-version=1`, method, headers, body: JSON.stringify(content) };
    const { status, body } = handle(azure, request, now);
    return { status, ...JSON.parse(body) };
  };
}

const balancer = (...subnets) => ({
  location: 'westeurope',
  properties: {
    frontendIPConfigurations: subnets.map((id, index) => ({ name: `f${index}`, properties: { subnet: { id } } })),
  },
});

test('a frontend gets a free address in its subnet, and keeps it when the subnet goes', () => {
  const azure = createAzure();
  const call = client(azure);
  const old = createSubnet(azure, 'juju-local/net/old', '10.7.0.0/24');
  addMachine(azure, 'machine-0', '10.7.0.4');
  call('PUT', 'loadBalancers/internal', balancer(old));
  deleteSubnet(azure, 'juju-local/net/old');
  const next = createSubnet(azure, 'juju-local/net/next', '10.8.0.0/24');

  expect(call('GET', 'virtualNetworks/net/subnets/old').error.code).toBe('NotFound');
  expect(call('PUT', 'loadBalancers/internal', balancer(old, old)).error.code).toBe('InvalidResourceReference');
  expect(call('PUT', 'loadBalancers/internal', balancer(old, next)).status).toBe(200);
  expect(show(azure).frontends.map(({ address }) => address)).toEqual(['10.7.0.5', '10.8.0.4']);
  expect(show(azure).requests.at(-1).subnets).toEqual([old, next]);
});

test('a subnet in another resource group cannot be joined without a role there', () => {
  const azure = createAzure();
  for (const { properties } of assignments(azure)) properties.scope += '/resourceGroups/juju-local';
  const shared = createSubnet(azure, 'shared/hub/apps', '10.8.0.0/24');
  expect(client(azure)('PUT', 'loadBalancers/internal', balancer(shared))).toMatchObject({
    status: 403,
    error: { code: 'LinkedAuthorizationFailed' },
  });
});

test('the log tells passwords apart without showing them, and a token outlives its password for an hour', () => {
  const azure = createAzure();
  const before = client(azure);
  setPassword(azure, 'second-password');
  const statuses = [before, client(azure), client(azure, 'second-password')].map(
    (call) => call('GET', 'loadBalancers').status,
  );

  expect(statuses).toEqual([200, 401, 200]);
  expect(
    show(azure)
      .requests.slice(-3)
      .map(({ password }) => password),
  ).toEqual([1, undefined, 2]);
  expect(JSON.stringify(show(azure))).not.toContain('-password');
  expect(before('GET', 'loadBalancers', undefined, 3_601_000).error.code).toBe('ExpiredAuthenticationToken');
});

test('the log is bounded', () => {
  const azure = createAzure();
  for (let count = 0; count < 1005; count++) handle(azure, { url: `${azure.endpoint}/metadata/endpoints` }, 0);
  expect([azure.requests.length, azure.requests[0].sequence]).toEqual([1000, 6]);
});

test('bad commands say what is wrong', () => {
  const azure = createAzure();
  expect(() => createSubnet(azure, 'net/apps', '10.0.0.0/24')).toThrow('does not have the form RG/VNET/SUBNET');
  expect(() => createSubnet(azure, 'a/net/apps', '10.0.0.0')).toThrow('the prefix is "10.0.0.0"');
  expect(() => createNsg(azure, 'a/b c')).toThrow('a security group name has');
  expect(() => deleteSubnet(azure, 'a/net/apps')).toThrow(
    'there are: juju-local/juju-internal-network/juju-internal-subnet',
  );
  expect(show(azure).resourceGroups).toEqual(['juju-local']);
});

test('a saved state is restored, unless it is from a newer release', () => {
  const saved = JSON.parse(JSON.stringify(createAzure()));
  expect(client(standIn.restoreAzure(saved))('GET', 'networkSecurityGroups/juju-internal-nsg').status).toBe(200);
  expect(() => standIn.restoreAzure({ ...saved, version: 2 })).toThrow('has format 2');
});

test('the server speaks TLS for ARM, and plain HTTP for instance metadata', async () => {
  const probes = [createServer().listen(0, '127.0.0.1'), createServer().listen(0, '127.0.0.1')];
  await Promise.all(probes.map((probe) => once(probe, 'listening')));
  const [port, metadataPort] = probes.map((probe) => probe.address().port);
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  const azure = { ...createAzure({ host: '127.0.0.1', port }), metadataEndpoint: `http://127.0.0.1:${metadataPort}` };
  addMachine(azure, 'machine-0', '10.7.0.4');
  const tls = await standIn.createTls(azure);
  const server = await standIn.serveAzure(azure, tls);
  try {
    const [response] = await once(https.get(`${azure.endpoint}/metadata/endpoints`, { ca: tls.cert }), 'response');
    expect((await json(response)).authentication.loginEndpoint).toBe(`${azure.endpoint}/`);
    const url = `${standIn.machineEnvironment(azure, 'machine-0').AZURE_METADATA_URL}/metadata/instance`;
    const instance = await (await fetch(url, { headers: { Metadata: 'true' } })).json();
    expect(instance.compute).toMatchObject({ name: 'machine-0', resourceGroupName: 'juju-local' });
  } finally {
    await server.close();
  }
});
