import { describe, expect, test } from '@jest/globals';
import { addMachine, setPassword, show } from '../../../lib/local/azure/index.js';
import { assignRole } from '../../../lib/local/azure/roles.js';
import { find, groupId, store, subscriptionId, vmId } from '../../../lib/local/azure/state.js';
import { clientCharm, opsWorker, pythonIntegrator, reactiveControlPlane } from '../shared/interfaces/azure-examples.js';
import { APP, GROUP, PASSWORD, Site, integrator, ready } from './site.js';

function deployed() {
  const site = new Site({ managedIdentity: true });
  site.model.deploy(integrator, { trust: true });
  return site;
}

describe('with Python clients', () => {
  test("an ops client gets exactly the Python integrator's bag", async () => {
    const site = deployed();
    await site.addPythonClient('worker', opsWorker);
    expect(site.bag('worker')).toEqual(pythonIntegrator);
    expect(site.model.bag(site.model.relation(APP, 'worker').id, APP)).toEqual({});
    expect(site.status()).toContain('1 not reporting');

    await site.config({ subnetName: 'apps' });
    setPassword(site.azure, 'pässword');
    await site.pass(300);
    const changes = { 'subnet-name': '"apps"', 'aad-client-secret': '"p\\u00e4ssword"' };
    expect(site.bag('worker')).toEqual({ ...pythonIntegrator, ...changes });
  });

  test('a reactive client is served, and served again when its token changes', async () => {
    const site = deployed();
    const { client, relation } = await site.addPythonClient('control-plane', reactiveControlPlane);
    const completed = (token) => `{"aaaaaaaa-0000-4000-8000-000000000001": "${token}"}`;
    expect(site.bag('control-plane')).toEqual({ ...pythonIntegrator, completed: completed('q7ZpL2xa') });

    client.setUnitData(relation, { 'enable-dns-management': 'true', requested: '12345678' });
    await site.model.settle();
    expect(site.bag('control-plane').completed).toBe(completed('12345678'));
    const { principal } = show(site.azure).machines.find(({ name }) => name === 'machine-1');
    expect(site.roles(principal)).toContain(`DNS Zone Contributor on ${GROUP}`);
  });

  test.each([
    [{ 'vm-id': '' }, /^active/],
    [{ 'instance-tags': '[' }, /^blocked: cannot serve worker\/0: .*instance-tags/],
    [{ 'res-group': '"a/b"' }, /^blocked: cannot serve worker\/0: its vm-id, vm-name or res-group is not valid/],
  ])('a request with %j is not served, until it is put right', async (damage, status) => {
    const site = deployed();
    const { client, relation } = await site.addPythonClient('worker', { ...opsWorker, ...damage });
    expect([site.bag('worker'), site.status()]).toEqual([{}, expect.stringMatching(status)]);
    client.setUnitData(relation, opsWorker);
    await site.model.settle();
    expect(site.bag('worker')).toEqual(pythonIntegrator);
  });

  test('None and numbers, which the Python library passes on, are read as it reads them', async () => {
    const site = deployed();
    const odd = { 'instance-tags': '{"a": null, "b": 7}', 'enable-instance-inspection': '1' };
    await site.addPythonClient('worker', { ...opsWorker, ...odd, 'enable-object-storage-management': 'null' });
    const { principal, tags } = show(site.azure).machines.find(({ name }) => name === 'machine-3');
    expect(tags).toEqual({ 'juju-machine-name': 'machine-3', b: '7' });
    expect(site.roles(principal)).toEqual([`vm-reader on ${GROUP}`]);
  });

  test('the password leaves the bag once the client is refreshed to ours', async () => {
    const site = deployed();
    await site.addPythonClient('worker', opsWorker);
    site.model.refresh('worker', clientCharm('worker'));
    await site.model.settle();
    expect(JSON.stringify(site.bag('worker'))).not.toContain(PASSWORD);
    expect(site.status()).toBe(ready(1, true));
  });
});

describe('taking over from the Python integrator', () => {
  const published = { ...pythonIntegrator, completed: `{"0-departed": "x", ${pythonIntegrator.completed.slice(1)}` };

  /** Counts the client's hooks from the refresh on. */
  async function takeOver(prepare = () => {}) {
    const site = new Site({ managedIdentity: true });
    const { model, azure } = site;
    const options = Object.fromEntries(['subnetName', 'install_sources'].map((name) => [name, { type: 'string' }]));
    const python = model.deployStandIn(APP, {
      provides: { clients: 'azure-integration', 'lb-consumers': 'loadbalancer' },
      options,
    });
    model.trust(APP);
    const hooks = [];
    const client = model.deployStandIn('worker', {
      requires: { azure: 'azure-integration' },
      onHook: () => hooks.push(1),
    });
    const relation = model.relate(APP, 'worker');
    client.setUnitData(relation, opsWorker);
    python.setUnitData(relation, published);

    addMachine(azure, 'machine-3', '10.9.0.1');
    const identity = { type: 'SystemAssigned', principalId: 'machine-3' };
    Object.assign(find(azure, vmId(azure, 'machine-3')), {
      identity,
      tags: { 'k8s-io-cluster-name': 'kubernetes-x7k2' },
    });
    const roleName = `juju-charm-vm-reader-${azure.subscriptionId}`;
    store(azure, `${subscriptionId(azure)}/providers/Microsoft.Authorization/roleDefinitions/1`, {
      properties: { roleName },
    });
    for (const role of [roleName, 'Storage Blob Data Contributor'])
      assignRole(azure, 'machine-3', role, groupId(azure, GROUP));
    prepare(model);
    await model.settle();

    hooks.length = 0;
    model.refresh(APP, integrator);
    await model.settle();
    return { site, hooks, client, relation };
  }

  test('changes nothing in Azure or in the bag, and never revokes what the Python charm granted', async () => {
    const { site, hooks } = await takeOver((model) => model.config(APP, { install_sources: '- deb x' }));
    await site.pass(900);
    expect(site.status()).toMatch(/^active/);
    expect([site.bag('worker'), hooks]).toEqual([published, []]);

    await site.config({ subnetName: 'apps' });
    expect(site.bag('worker')).toEqual({ ...published, 'subnet-name': '"apps"' });
    site.model.removeUnit('worker/0');
    await site.model.settle();
    expect(site.calls(/^(PUT|PATCH|DELETE)/)).toEqual([]);
  });

  test('an option that the Python charm never passed on waits for adopt', async () => {
    const { site, hooks, client, relation } = await takeOver((model) => model.config(APP, { subnetName: 'apps' }));
    const adopt = async (params) => {
      const { results } = await site.model.run(`${APP}/0`, 'adopt', params);
      await site.model.settle();
      return results;
    };
    expect(site.status()).toMatch(/^blocked: .*would change subnet-name for worker; .*adopt$/);
    expect(await adopt({ 'dry-run': true })).toMatchObject({ differences: 'subnet-name for worker', adopted: 'false' });
    expect([site.bag('worker'), hooks]).toEqual([published, []]);

    client.setUnitData(relation, { requested: 'again' });
    await site.model.settle();
    expect(site.bag('worker')).toEqual({ ...published, completed: expect.stringContaining('"again"') });

    await adopt({});
    expect(site.bag('worker')['subnet-name']).toBe('"apps"');
    expect(site.status()).toMatch(/^active/);
    expect(await adopt({})).toMatchObject({ differences: 'none' });
  });
});
