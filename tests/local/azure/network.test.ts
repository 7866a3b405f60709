import { beforeEach, expect, test } from '@jest/globals';
import { addMachine, createAzure, handle, type Azure } from '../../../lib/local/azure/index.js';
import { networkId } from '../../../lib/local/azure/state.js';

const location = 'westeurope';
const sku = { name: 'Standard' };
const NSG = 'networkSecurityGroups/juju-internal-nsg';
const CARD = 'networkInterfaces/machine-0-primary';

let azure: Azure;
let authorization: string;
beforeEach(() => {
  azure = createAzure();
  addMachine(azure, 'machine-0', '192.168.0.4');
  const body = new URLSearchParams({ client_id: azure.application.id, client_secret: 'local-password' }).toString();
  const login = handle(azure, { url: `${azure.endpoint}/adfs/oauth2/v2.0/token`, method: 'POST', body }, 0);
  authorization = `Bearer ${JSON.parse(login.body).access_token}`;
});

const ref = (path: string) => ({ id: networkId(azure, 'juju-local', path) });

function call(method: string, path: string, content?: object, headers = {}) {
  const url = `${azure.endpoint}${path.startsWith('/') ? path : ref(path).id}?api-version=1`;
  const answer = handle(
    azure,
    { url, method, headers: { authorization, ...headers }, body: JSON.stringify(content) },
    0,
  );
  return { status: answer.status, headers: answer.headers, ...JSON.parse(answer.body || '{}') };
}

const putAddress = (name: string) =>
  call('PUT', `publicIPAddresses/${name}`, { location, sku, properties: { publicIPAllocationMethod: 'Static' } });

const putBalancer = (name: string, frontend: object, more = {}) =>
  call('PUT', `loadBalancers/${name}`, {
    location,
    sku,
    properties: {
      frontendIPConfigurations: [{ name: 'front', properties: frontend }],
      backendAddressPools: [{ name: 'pool' }],
      ...more,
    },
  });

const inSubnet = (more = {}) => ({
  subnet: ref('virtualNetworks/juju-internal-network/subnets/juju-internal-subnet'),
  ...more,
});

function joinPools(...balancers: string[]) {
  const { properties } = call('GET', CARD);
  const pools = balancers.map((name) => ref(`loadBalancers/${name}/backendAddressPools/pool`));
  properties.ipConfigurations[0].properties.loadBalancerBackendAddressPools = pools;
  return call('PUT', CARD, { location, properties });
}

test('a new public IP has its address only once its operation is done, and cannot go while it is used', () => {
  const created = putAddress('a');
  expect(created).toMatchObject({ status: 201, properties: { provisioningState: 'Updating' } });
  expect(created.properties.ipAddress).toBeUndefined();
  expect(call('GET', new URL(created.headers['azure-asyncoperation']).pathname).status).toBe('Succeeded');
  putBalancer('lb', { publicIPAddress: ref('publicIPAddresses/a') });

  expect(call('GET', 'publicIPAddresses/a').properties).toMatchObject({
    ipAddress: '203.0.113.4',
    ipConfiguration: ref('loadBalancers/lb/frontendIPConfigurations/front'),
  });
  expect(call('DELETE', 'publicIPAddresses/a').error.code).toBe('PublicIPAddressCannotBeDeleted');
  expect(['loadBalancers/lb', 'publicIPAddresses/a'].map((path) => call('DELETE', path).status)).toEqual([202, 202]);
});

test('a load balancer is refused for what it refers to', () => {
  call('PUT', 'publicIPAddresses/basic', { location });
  const rule = { name: 'r', properties: { probe: ref('loadBalancers/lb/probes/none') } };
  const fixed = (privateIPAddress: string) => inSubnet({ privateIPAllocationMethod: 'Static', privateIPAddress });
  const refusals = [
    putBalancer('lb', { publicIPAddress: ref('publicIPAddresses/none') }),
    putBalancer('lb', { publicIPAddress: ref('publicIPAddresses/basic') }),
    putBalancer('lb', inSubnet(), { loadBalancingRules: [rule] }),
    putBalancer('lb', fixed('10.0.0.9')),
    putBalancer('lb', fixed('192.168.0.4')),
    call('PUT', 'loadBalancers/lb', {}),
  ];
  expect(refusals.map(({ error }) => error.code)).toEqual([
    'InvalidResourceReference',
    'PublicIPAndLBSkuDoNotMatch',
    'InvalidResourceReference',
    'PrivateIPAddressNotInSubnet',
    'PrivateIPAddressInUse',
    'LocationRequired',
  ]);
  expect(call('GET', 'loadBalancers').value).toEqual([]);
});

test('a card is behind one load balancer of each type, and leaves one that is deleted', () => {
  putAddress('a');
  putBalancer('outer', { publicIPAddress: ref('publicIPAddresses/a') });
  for (const name of ['inner', 'other']) putBalancer(name, inSubnet());

  expect(joinPools('none').error.code).toBe('InvalidResourceReference');
  expect(joinPools('inner', 'other').status).toBe(400);
  expect(joinPools('inner', 'outer').status).toBe(200);
  expect(call('GET', 'loadBalancers/inner/backendAddressPools/pool').properties.backendIPConfigurations).toEqual([
    ref(`${CARD}/ipConfigurations/primary`),
  ]);
  call('DELETE', 'loadBalancers/inner');
  expect(call('GET', CARD).properties.ipConfigurations[0].properties.loadBalancerBackendAddressPools).toHaveLength(1);
});

test('security rules are written one by one, and a stale copy of their group is refused', () => {
  const ends = { sourceAddressPrefix: '*', sourcePortRange: '*', destinationAddressPrefix: '*' };
  const rule = { ...ends, destinationPortRange: '443', protocol: 'Tcp', access: 'Allow', direction: 'Inbound' };
  const put = (name: string, priority: number) =>
    call('PUT', `${NSG}/securityRules/${name}`, { properties: { ...rule, priority } });
  const { etag } = call('GET', NSG);

  expect(put('a', 500).status).toBe(201);
  expect([put('b', 500), put('b', 99)].map(({ error }) => error.code)).toEqual([
    'SecurityRuleConflict',
    'SecurityRuleInvalidPriority',
  ]);
  expect(call('PUT', NSG, { location }, { 'If-Match': etag }).status).toBe(412);
  expect(call('GET', `${NSG}/securityRules`).value.map(({ name }) => name)).toEqual(['a']);
  expect(call('DELETE', `${NSG}/securityRules/a`).status).toBe(202);
  expect(call('GET', `${NSG}/securityRules/a`).status).toBe(404);
});
