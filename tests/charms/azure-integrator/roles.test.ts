import { describe, expect, test } from '@jest/globals';
import { clearFaults, createNsg, createSubnet, injectFault, removeMachine } from '../../../lib/local/azure/index.js';
import { assignRole, assignments } from '../../../lib/local/azure/roles.js';
import { erase, find, groupId, networkId, store, vmId } from '../../../lib/local/azure/state.js';
import { APP, GROUP, SHARED, Site, integrator, ready } from './site.js';

const own = (...roles) => roles.map((role) => `${role} on ${GROUP}`);
const WORKER = own('Storage Blob Data Contributor', 'vm-reader');
const CONTROL_PLANE = [
  ...own('Network Contributor', 'Security Manager (Legacy)', 'disk-manager', 'lb-manager'),
  ...WORKER,
].sort();
const BACK = { vnetResourceGroup: null, vnetName: null, subnetName: null };

describe('identities and roles', () => {
  test('each VM gets an identity, its tags and its roles, and keeps what it had', async () => {
    const site = new Site({ managedIdentity: true });
    site.model.deploy(integrator, { trust: true });
    site.addClient('control-plane');
    site.addClient('worker');
    const name = site.model.machine('worker/0').hostname();
    const vm = find(site.azure, vmId(site.azure, name));
    vm.identity = { type: 'UserAssigned', userAssignedIdentities: { other: {} } };
    await site.model.settle();

    expect(site.roles(site.vm('worker/0').principal)).toEqual(WORKER);
    expect(site.roles(site.vm('control-plane/0').principal)).toEqual(CONTROL_PLANE);
    expect(vm.tags).toEqual({ 'juju-machine-name': name, 'k8s-io-cluster-name': 'kubernetes-x7k2' });
    expect(vm.identity.userAssignedIdentities).toEqual({ other: {} });
    expect(site.calls(/PUT .*roleDefinitions/)).toHaveLength(3);
  });

  test.each([true, false])(
    'a role on another group comes before its name (managed identity %s)',
    async (managedIdentity) => {
      const site = await Site.running({ managedIdentity });
      const principal = managedIdentity ? site.vm('control-plane/0').principal : site.azure.application.objectId;
      createNsg(site.azure, 'guard/wall');
      injectFault(site.azure, { match: 'PUT .*/guard/.*/roleAssignments/', status: 403 });
      await site.config({ ...SHARED, vnetSecurityGroup: 'wall', vnetSecurityGroupResourceGroup: 'guard' });
      expect(site.status()).toMatch(
        /^blocked: cannot serve .*: Azure refused to grant nsg-manager on resource group guard/,
      );
      expect(site.file().subnetName).toBe('juju-internal-subnet');

      clearFaults(site.azure);
      await site.pass(60);
      expect(site.roles(principal)).toEqual(
        expect.arrayContaining(['lb-manager on shared-net', 'nsg-manager on guard']),
      );
      expect(site.file().subnetName).toBe('front');
    },
  );

  test('a service principal that has the right is granted nothing', async () => {
    const site = await Site.running();
    assignRole(site.azure, site.azure.application.objectId, 'Contributor', groupId(site.azure, 'Shared-Net'));
    await site.config(SHARED);
    expect(site.file().subnetName).toBe('front');
    expect(site.calls(/role(Assignments|Definitions)|virtualMachines/)).toEqual([]);
  });

  test.each(['virtualNetworks/hub', 'virtualNetworks/hub/subnets/front'])(
    'so is one with rights on %s and the security group alone, which cannot assign roles',
    async (path) => {
      const site = await Site.running();
      const { azure } = site;
      for (const scope of [networkId(azure, 'Shared-Net', path), createNsg(azure, 'guard/wall')])
        assignRole(azure, azure.application.objectId, 'Network Contributor', scope);
      injectFault(azure, { match: 'PUT .*/role(Assignments|Definitions)/', status: 403 });
      await site.config({ ...SHARED, vnetSecurityGroup: 'wall', vnetSecurityGroupResourceGroup: 'guard' });
      expect(site.status()).toBe(ready(2));
      expect(site.file()).toMatchObject({ subnetName: 'front', securityGroupName: 'wall' });

      createSubnet(azure, 'Shared-Net/other/front', '10.3.0.0/24');
      await site.config({ vnetName: 'other' });
      expect(site.status()).toMatch(/^blocked: cannot serve the clients: /);
      expect(site.file().vnetName).toBe('hub');
    },
  );

  test('an unverified subnet that does not exist yet counts as its resource group', async () => {
    const site = await Site.running();
    assignRole(site.azure, site.azure.application.objectId, 'Contributor', groupId(site.azure, 'Shared-Net'));
    await site.config({ ...SHARED, subnetName: 'later', 'verify-network': false });
    expect(site.file().subnetName).toBe('later');
    expect(site.calls(/^PUT/)).toEqual([]);
  });

  test.each([false, true])(
    'another service principal is published only after the grants (managed identity turned on: %s)',
    async (managedIdentity) => {
      const site = await Site.running({ units: 2 });
      const { azure, model } = site;
      await site.config({ ...SHARED, credentials: JSON.stringify(site.credential()) });
      const old = { ...azure.application };
      Object.assign(azure.application, { id: '99999999-0000-4000-8000-000000000009', objectId: 'successor' });
      for (const { properties } of assignments(azure))
        if (!/shared-net/i.test(properties.scope)) properties.principalId = 'successor';
      injectFault(azure, { match: 'PUT .*/roleAssignments/', status: 403 });
      model.resetCounts();

      await site.config({ credentials: JSON.stringify(site.credential({ 'managed-identity': managedIdentity })) });
      expect(site.status()).toMatch(/^blocked: credentials is not in use yet: .*Azure refused to grant/);
      for (const { name } of model.units(APP)) await model.run(name, 'refresh-credentials');
      await site.pass(60);
      expect([site.file().aadClientId, site.restarts()]).toEqual([old.id, []]);

      clearFaults(azure);
      await site.pass(60);
      const principal = managedIdentity ? site.vm('control-plane/0').principal : 'successor';
      expect(site.roles(principal)).toContain('lb-manager on shared-net');
      expect(site.file()).toMatchObject({
        aadClientId: azure.application.id,
        useManagedIdentityExtension: managedIdentity,
      });
      await site.pass(900);
      expect(site.roles(old.objectId)).toEqual([]);
      expect(site.roles(principal)).toContain('lb-manager on shared-net');
      expect(site.status()).toBe(ready(2, managedIdentity));
    },
  );

  test('an old role is revoked in time, though the clock was a year ahead when it was replaced', async () => {
    const site = await Site.running({ managedIdentity: true });
    const { principal } = site.vm('control-plane/0');
    const machine = site.model.machine(`${APP}/0`);
    await site.config(SHARED);
    machine.clockOffsetMs = 365 * 86_400_000;
    await site.config(BACK);
    expect(site.roles(principal)).toContain('lb-manager on shared-net');
    machine.clockOffsetMs = 0;
    for (let round = 0; round < 3; round++) await site.pass(900);
    expect(site.roles(principal)).toEqual(CONTROL_PLANE);
  });

  test('a unit whose VM is missing holds up no other', async () => {
    const site = await Site.running({ managedIdentity: true });
    const [lost, fine] = site.model.addUnit('control-plane', { units: 2 });
    removeMachine(site.azure, site.model.machine(lost).hostname());
    const { subscriptionId } = site.azure;
    const compute = { vmId: 'x', name: 'gone', location: 'l', resourceGroupName: GROUP, subscriptionId };
    site.model.serve(site.model.machine(lost).environment('AZURE_METADATA_URL'), () => ({
      body: JSON.stringify({ compute }),
    }));
    await site.config({ subnetName: 'apps' });

    expect(site.status()).toMatch(`blocked: cannot serve ${lost}: Azure refused to read gone`);
    expect(JSON.parse(site.bag('control-plane').completed)).not.toHaveProperty('x');
    expect(site.roles(site.vm(fine).principal)).toEqual(CONTROL_PLANE);
    expect(site.bag('control-plane')['subnet-name']).toBe('"apps"');
  });

  test('a removed unit loses the roles that this charm granted, and no others', async () => {
    const site = await Site.running({ managedIdentity: true });
    const { principal } = site.vm('worker/0');
    assignRole(site.azure, principal, 'Network Contributor', groupId(site.azure, GROUP));
    site.model.removeUnit('worker/0');
    await site.model.settle();
    expect(site.roles(principal)).toEqual(own('Network Contributor'));
    expect(site.roles(site.vm('control-plane/0').principal)).toEqual(CONTROL_PLANE);
  });

  test('a relation that is removed and added again loses its roles and gets them back', async () => {
    const site = await Site.running({ managedIdentity: true });
    const { principal } = site.vm('worker/0');
    site.model.removeRelation(APP, 'worker');
    await site.model.settle();
    await site.pass(300);
    expect(site.roles(principal)).toEqual([]);
    site.model.relate(APP, 'worker');
    await site.model.settle();
    expect(site.roles(principal)).toEqual(WORKER);
    expect(site.status()).toBe(ready(2, true));
  });

  test.each([1, 2])('replacing the leader revokes and restarts nothing (seed %i)', async (seed) => {
    const site = await Site.running({ managedIdentity: true, seed });
    await site.config(SHARED);
    site.model.resetCounts();
    const [added] = site.model.addUnit(APP);
    site.model.removeUnit(`${APP}/0`);
    await site.model.settle({ order: 'random' });
    await site.pass(900);
    expect(site.calls(/^DELETE/)).toEqual([]);
    expect(site.restarts()).toEqual([]);
    expect(site.model.status(added)).toBe(ready(2, true));
  });

  test('a new unit that leads before it has seen the clients takes nothing from them', async () => {
    const site = await Site.running();
    site.model.addUnit('worker', { units: 2 });
    await site.model.settle();
    site.model.resetCounts();
    const secrets = site.model.secrets();
    const [added] = site.model.addUnit(APP);
    site.model.setLeader(added);
    const completed = site.bag('worker', `${APP}/0`).completed;
    while (await site.model.step(added)) {
      while (await site.model.step(`${APP}/0`));
      expect(site.bag('worker', `${APP}/0`).completed).toBe(completed);
    }
    await site.model.settle();
    expect(site.model.secrets()).toMatchObject(secrets.map(({ id, revision }) => ({ id, revision })));
    expect(site.restarts()).toEqual([]);
  });

  test('the role on an old group stays while a client or a load balancer still uses it', async () => {
    const site = await Site.running({ managedIdentity: true });
    const { azure, model } = site;
    const holdsOldRole = () => site.roles(site.vm('control-plane/0').principal).includes('lb-manager on shared-net');
    await site.config(SHARED);

    await model.run('control-plane/0', 'rollout-pause');
    await site.config(BACK);
    await site.pass(900);
    expect(holdsOldRole()).toBe(true);

    const subnet = { id: createSubnet(azure, 'Shared-Net/hub/front', '10.2.0.0/24') };
    const balancer = networkId(azure, GROUP, 'loadBalancers/kubernetes-internal');
    store(azure, balancer, { properties: { frontendIPConfigurations: [{ name: 'a', properties: { subnet } }] } });
    await model.run('control-plane/0', 'rollout-resume');
    await model.settle();
    await site.pass(900);
    expect(site.file().subnetName).toBe('juju-internal-subnet');
    expect(holdsOldRole()).toBe(true);

    erase(azure, balancer);
    await site.pass(300);
    expect(site.roles(site.vm('control-plane/0').principal)).toEqual(CONTROL_PLANE);
  });

  test('managed identity can be turned on, and the password is then withdrawn', async () => {
    const site = await Site.running();
    await site.config({ credentials: JSON.stringify(site.credential({ 'managed-identity': true })) });
    expect(site.roles(site.vm('worker/0').principal)).toEqual(WORKER);
    expect(site.file('worker/0')).toMatchObject({ useManagedIdentityExtension: true, aadClientSecret: '' });
    expect(site.model.secrets().map(({ label }) => label)).not.toContain('azure-client-login');
  });
});
