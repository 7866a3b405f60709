import { expect, test } from '@jest/globals';
import { TestModel } from '../../../../lib/testing/index.js';
import { CLOUD_CONFIG, GROUP, clientCharm, opsWorker, pythonIntegrator } from './azure-examples.js';
import { reactiveControlPlane, withoutAddresses } from './azure-examples.js';

const compute = {
  vmId: 'bbbbbbbb-0000-4000-8000-000000000003',
  name: 'machine-3',
  location: 'westeurope',
  resourceGroupName: GROUP,
  subscriptionId: '11111111-2222-4333-8444-555555555555',
};

async function withPythonIntegrator(role = 'worker') {
  const model = new TestModel({
    onMachine: ({ variables }) => variables.set('AZURE_METADATA_URL', 'http://vm.invalid'),
  });
  model.serve('http://vm.invalid/metadata/instance', () => ({ body: JSON.stringify({ compute }) }));
  const integrator = model.deployStandIn('azure-integrator', { provides: { clients: 'azure-integration' } });
  const [unit] = model.deploy(clientCharm(role));
  const relation = model.relate(role, 'azure-integrator');
  await model.settle();
  const request = withoutAddresses(model.bag(relation, unit));
  const completed = `{"${compute.vmId}": ${request.requested}}`;
  async function answer(bag) {
    integrator.setUnitData(relation, bag);
    await model.settle();
    return JSON.parse(model.machine(unit).readFile(CLOUD_CONFIG) ?? 'null');
  }
  return { request, completed, answer };
}

test('a worker asks for what the Python worker asks for, in the same text', async () => {
  const { request } = await withPythonIntegrator();
  expect(request).toMatchObject({ ...opsWorker, requested: expect.stringMatching(/^"[0-9a-f]{64}"$/) });
  expect(Object.keys(request).filter((key) => !(key in opsWorker) && !key.includes('charmkit'))).toEqual([]);
});

test('a control plane asks for the features and tags that the Python one asks for', async () => {
  const { request } = await withPythonIntegrator('control-plane');
  const wishes = (bag) =>
    Object.fromEntries(Object.entries(bag).filter(([key]) => /^(enable|instance|charm$)/.test(key)));
  expect(wishes(request)).toEqual(wishes(reactiveControlPlane));
});

test("the Python integrator's answer is used once it echoes the token, and so is a later change", async () => {
  const { completed, answer } = await withPythonIntegrator();
  expect(await answer(pythonIntegrator)).toBeNull();
  expect(await answer({ completed })).toMatchObject({
    useManagedIdentityExtension: true,
    location: 'westeurope',
    vnetName: 'juju-internal-network',
    vnetResourceGroup: GROUP,
    subnetName: 'juju-internal-subnet',
    securityGroupName: 'juju-internal-nsg',
    securityGroupResourceGroup: '',
    aadClientId: 'cccccccc-0000-4000-8000-00000000000c',
    aadClientSecret: 'example-not-a-secret',
    tenantId: 'dddddddd-0000-4000-8000-00000000000d',
  });
  expect(await answer({ 'subnet-name': '2024' })).toMatchObject({ subnetName: '2024' });
});

test('an integrator from before 2021, which sends no login, means managed identity', async () => {
  const { completed, answer } = await withPythonIntegrator();
  const old = Object.fromEntries(Object.entries(pythonIntegrator).slice(0, 6));
  expect(await answer({ ...old, completed })).toMatchObject({ useManagedIdentityExtension: true, aadClientSecret: '' });
});

test.each([
  [{ completed: '[1]' }],
  [{ completed: '{' }],
  [{ 'subnet-name': '"unclosed' }],
  [{ 'vnet-name': 'null' }],
  [{ 'use-managed-identity': 'false', 'aad-client-secret': '""' }],
])('an answer with %j is not used, until it is put right', async (damage) => {
  const { completed, answer } = await withPythonIntegrator();
  expect(await answer({ ...pythonIntegrator, completed, ...damage })).toBeNull();
  expect(await answer({ ...pythonIntegrator, completed })).toMatchObject({ subnetName: 'juju-internal-subnet' });
});
