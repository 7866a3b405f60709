import { describe, expect, test } from '@jest/globals';
import { knownCloud } from '../../../../charms/shared/azure/clouds.js';
import { parseCredential } from '../../../../charms/shared/azure/credential.js';
import { cloudConfig, providerId, readInstance } from '../../../../charms/shared/azure/index.js';
import { nameInId, nameProblem } from '../../../../charms/shared/azure/names.js';
import { proxyFor } from '../../../../charms/shared/azure/proxy.js';
import { send } from '../../../../charms/shared/azure/transport.js';

describe('names', () => {
  test.each([
    ['subnet', 'a'],
    ['subnet', '2024'],
    ['subnet', 'a.b-c_'],
    ['subnet', 'a'.repeat(80)],
    ['virtual network', 'a'.repeat(64)],
    ['resource group', 'Réseau_(prod)-'],
  ] as const)('a %s may be called %s', (kind, name) => expect(nameProblem(kind, name)).toBeUndefined());

  test.each([
    ['subnet', ''],
    ['subnet', '-a'],
    ['subnet', 'a.'],
    ['subnet', 'a b'],
    ['subnet', 'a\n'],
    ['subnet', 'é'],
    ['subnet', 'a'.repeat(81)],
    ['virtual network', 'a'],
    ['resource group', '..'],
    ['resource group', 'a/b'],
  ] as const)('a %s may not be called %j', (kind, name) => expect(nameProblem(kind, name)).toContain(`a ${kind} name`));

  test('each name is found in a resource id', () => {
    const id = '/subscriptions/s/resourcegroups/net/providers/Microsoft.Network/virtualNetworks/hub/subnets/apps';
    expect(nameInId('resource group', id)).toBe('net');
    expect(nameInId('virtual network', id)).toBe('hub');
    expect(nameInId('subnet', id)).toBe('apps');
    expect(nameInId('security group', id)).toBeUndefined();
  });
});

describe('credentials', () => {
  const fields = {
    'application-id': 'cccccccc-0000-4000-8000-00000000000c',
    'application-password': 'pä"ss~word',
    'subscription-id': '11111111-2222-4333-8444-555555555555',
  };
  const json = JSON.stringify(fields, null, 2);
  const base64 = (text, encoding = 'utf8') => Buffer.from(text, encoding).toString('base64');

  test.each([
    ['plain JSON', json],
    ['JSON with a BOM and CRLF', `\ufeff${json.replaceAll('\n', '\r\n')}\r\n`],
    ['base64', base64(json)],
    ['base64 wrapped at 76 columns', `${base64(json).replace(/.{76}/g, '$&\r\n')}\n`],
    ['base64 of a file with a BOM', base64(`\ufeff${json}`)],
    ['base64 of UTF-16', base64(json, 'utf16le')],
    ['base64 of UTF-16 with a BOM', base64(`\ufeff${json}`, 'utf16le')],
    ['keys in another case', json.replace('application-id', 'Application_ID')],
    ['values with stray spaces', json.replace('"1111', '" 1111')],
  ])('%s is accepted', (_, text) => {
    expect(parseCredential(text)).toMatchObject({
      applicationId: fields['application-id'],
      password: 'pä"ss~word',
      subscriptionId: fields['subscription-id'],
    });
  });

  test.each([
    [{ 'subscription-id': undefined }, 'it lacks subscription-id'],
    [{ 'application-id': 'my-app' }, 'its application-id is not a GUID'],
    [{ 'tenant-id': 'a/b' }, 'its tenant-id is neither a GUID nor a domain'],
    [{ endpoint: 'http://arm.example' }, 'its endpoint is not of the form https://HOST'],
    [{ 'managed-identity': 'maybe' }, 'its managed-identity is not true or false'],
  ])('%j is refused by key', (change, problem) => {
    expect(parseCredential(JSON.stringify({ ...fields, ...change }))).toEqual({ problem });
  });

  test('broken JSON is refused without being quoted', () => {
    expect(parseCredential(json.replace('\n}', ',}'))).toEqual({
      problem: expect.stringContaining('a trailing comma'),
    });
    expect(parseCredential('hunter2')).toEqual({
      problem: expect.stringContaining('it is neither a JSON object nor the base64 of one'),
    });
    expect(parseCredential('['.repeat(100_000))).toEqual({ problem: 'it is longer than 64 KiB' });
  });

  describe('as the Azure CLI prints them', () => {
    const [appId, password, tenant] = [fields['application-id'], '.x8Q~a-b_c', 'dddddddd-0000-4000-8000-00000000000d'];
    const printed = JSON.stringify({ appId, displayName: 'my cluster', password, tenant }, null, 2);
    const yaml = `appId: ${appId}\ndisplayName: my cluster\npassword: ${password}\ntenant: ${tenant}\n`;
    const table = [
      `${'AppId'.padEnd(36)}  DisplayName    Password    Tenant`,
      `${'-'.repeat(36)}  -------------  ----------  ${'-'.repeat(36)}`,
      `${appId}  my cluster     ${password}  ${tenant}`,
    ];

    test.each([
      ['json', printed],
      ['json, after a warning', `WARNING: The output includes credentials that you must protect.\n${printed}`],
      ['jsonc', printed.replace(/"(\w+)":/g, '\u001b[94m"$1"\u001b[39;49;00m:')],
      ['credential reset', JSON.stringify({ appId, password, tenant })],
      ['yaml', yaml],
      ['yaml, in base64', base64(yaml)],
      ['tsv', `${appId}\tmy cluster\t${password}\t${tenant}\n`],
      ['tsv of credential reset', `${appId}\t${password}\t${tenant}\r\n`],
      ['table', `${table.join('\r\n')}\r\n`],
    ])('%s', (_, text) => {
      const expected = { applicationId: appId, password, tenantId: tenant, subscriptionId: '' };
      expect(parseCredential(text)).toMatchObject(expected);
    });

    test('YAML that was pasted with its fence is refused for that', () => {
      expect(parseCredential(`\`\`\`\n${yaml}\`\`\``)).toEqual({
        problem: expect.stringContaining('a Markdown fence'),
      });
    });

    test('--json-auth, which names the subscription and the cloud', () => {
      const text = JSON.stringify({
        clientId: appId,
        clientSecret: password,
        subscriptionId: fields['subscription-id'],
        tenantId: tenant,
        activeDirectoryEndpointUrl: 'https://login.chinacloudapi.cn',
        resourceManagerEndpointUrl: 'https://management.chinacloudapi.cn/',
        managementEndpointUrl: 'https://management.core.chinacloudapi.cn/',
      });
      expect(parseCredential(text)).toEqual({
        applicationId: appId,
        password,
        tenantId: tenant,
        subscriptionId: fields['subscription-id'],
        endpoint: 'https://management.chinacloudapi.cn',
        identityPath: '',
      });
    });

    test.each([
      [{ appId, fileWithCertAndPrivateKey: '/tmp/a.pem', password: null, tenant }, 'a certificate and no password'],
      [{ appId, password, clientSecret: 'another' }, 'its application-password under two names'],
      [{ id: fields['subscription-id'], tenantId: tenant }, 'it lacks subscription-id and application-id'],
    ])('%j is refused', (given, problem) => {
      expect(parseCredential(JSON.stringify(given))).toEqual({ problem: expect.stringContaining(problem) });
    });
  });

  test('the managed subscription is the one that is used', () => {
    const managed = '99999999-2222-4333-8444-555555555555';
    const text = JSON.stringify({ ...fields, 'managed-subscription-id': managed });
    expect(parseCredential(text)).toMatchObject({ subscriptionId: managed });
  });
});

test.each([
  ['', 'http://squid:3128'],
  ['localhost, .example', undefined],
  ['*.example', undefined],
  ['ARM.example:443', undefined],
  ['m.example,10.0.0.0/8', 'http://squid:3128'],
  ['*', undefined],
])('no-proxy %j sends arm.example through %s', (noProxy, proxy) => {
  expect(proxyFor('arm.example', { https: 'squid:3128', noProxy })).toBe(proxy);
});

test('no-proxy may hold an address range', () => {
  expect(proxyFor('10.1.2.3', { https: 'http://squid:3128', noProxy: '10.0.0.0/8' })).toBeUndefined();
});

test('requests go through the proxy, but not those for instance metadata', async () => {
  const proxies = [];
  const machine = {
    monotonic: () => 0,
    readFile: () => undefined,
    environment: () => 'http://metadata.invalid',
    request: async ({ proxy }) => (proxies.push(proxy), { status: 404, headers: {}, body: '' }),
  };
  const proxy = { https: 'http://squid:3128', noProxy: '' };
  await send({ machine, proxy, caCertificates: [], deadline: 1000 }, { url: 'https://arm.invalid/' });
  await readInstance(machine);
  expect(proxies).toEqual(['http://squid:3128', undefined]);
});

describe('cloud-config.conf', () => {
  const vm = {
    vmId: 'id',
    name: 'machine-1',
    location: 'westeurope',
    resourceGroup: 'Juju-K8s',
    subscriptionId: 'sub',
    cloud: 'AzurePublicCloud',
    standardMetadata: true,
  };
  const network = {
    location: 'westeurope',
    vnetName: 'hub',
    vnetResourceGroup: 'net',
    subnetName: '2024',
    securityGroupName: 'nsg',
    securityGroupResourceGroup: '',
  };
  const login = { cloud: '', endpoint: '', useManagedIdentity: true, tenantId: 't', clientId: 'c', clientSecret: '' };

  test("has the Python charms' keys, in their order", () => {
    expect(JSON.stringify(cloudConfig(vm, network, login))).toBe(
      '{"useInstanceMetadata":true,"useManagedIdentityExtension":true,"subscriptionId":"sub",' +
        '"resourceGroup":"Juju-K8s","location":"westeurope","vnetName":"hub","vnetResourceGroup":"net",' +
        '"subnetName":"2024","securityGroupName":"nsg","loadBalancerSku":"standard","securityGroupResourceGroup":"",' +
        '"aadClientId":"c","aadClientSecret":"","tenantId":"t"}',
    );
  });

  test("names the VM's own cloud when the integrator names none", () => {
    expect(cloudConfig({ ...vm, cloud: 'AZURECHINACLOUD' }, network, login).cloud).toBe('AzureChinaCloud');
  });

  test('names the endpoint of a custom cloud', () => {
    const custom = { ...login, cloud: 'AzureStackCloud', endpoint: 'https://arm.example' };
    expect(cloudConfig(vm, network, custom)).toMatchObject({
      cloud: custom.cloud,
      resourceManagerEndpoint: custom.endpoint,
    });
  });

  test('the provider id has the resource group in lower case', () => {
    expect(providerId(vm)).toBe(
      'azure:///subscriptions/sub/resourceGroups/juju-k8s/providers/Microsoft.Compute/virtualMachines/machine-1',
    );
  });
});

test.each([
  ['https://management.azure.com/', 'https://login.microsoftonline.com'],
  ['https://management.chinacloudapi.cn', 'https://login.chinacloudapi.cn'],
  ['AzureUSGovernmentCloud', 'https://login.microsoftonline.us'],
  ['https://arm.example', undefined],
])('the cloud %s logs in at %s', (cloud, authority) => expect(knownCloud(cloud)?.authority).toBe(authority));

test.each([
  [{ status: 0, body: 'timed out' }, 'did not answer (timed out)'],
  [{ status: 200, body: '<html>' }, 'does not describe an Azure VM'],
])('instance metadata that gives %j is a problem, not an error', async (response, problem) => {
  const machine = { environment: () => 'http://metadata.invalid', request: async () => ({ ...response, headers: {} }) };
  expect(await readInstance(machine)).toEqual({ problem: expect.stringContaining(problem) });
});
