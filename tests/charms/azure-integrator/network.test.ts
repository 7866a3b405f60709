import { describe, expect, test } from '@jest/globals';
import { createNsg, createSubnet, deleteSubnet } from '../../../lib/local/azure/index.js';
import { opsWorker } from '../shared/interfaces/azure-examples.js';
import { APP, GROUP, SHARED, Site, VNET, integrator, ready } from './site.js';

const READY = ready(2);

describe('the network settings', () => {
  test('each of the five options reaches every client', async () => {
    const site = await Site.running();
    expect(site.status()).toBe(READY);
    expect(site.file()).toMatchObject({ vnetResourceGroup: GROUP, subnetName: 'juju-internal-subnet' });

    createNsg(site.azure, 'guard/wall');
    await site.config({ ...SHARED, vnetSecurityGroup: 'wall', vnetSecurityGroupResourceGroup: 'guard' });

    for (const unit of ['control-plane/0', 'worker/0']) {
      expect(site.file(unit)).toMatchObject({
        ...SHARED,
        securityGroupName: 'wall',
        securityGroupResourceGroup: 'guard',
      });
    }
    expect(site.bag('worker')['x-charmkit-subnet-prefixes']).toBe('["10.2.0.0/24"]');
    expect(site.restarts()).toHaveLength(2);
    expect(site.status()).toBe(READY);
  });

  test('a change of letter case republishes and restarts nothing', async () => {
    const site = await Site.running();
    await site.config({ vnetResourceGroup: GROUP.toUpperCase() });
    expect(site.restarts()).toEqual([]);
    await site.config(SHARED);
    const before = site.bag('worker');
    site.model.resetCounts();

    await site.config({ vnetResourceGroup: 'shared-net' });
    await site.pass(300);

    expect(site.bag('worker')).toEqual(before);
    expect(site.restarts()).toEqual([]);
    expect(site.status()).toBe(READY);
  });

  test('a name is text, whatever it looks like and whatever space is around it', async () => {
    const site = await Site.running();
    for (const [typed, name] of [['2024'], ['true'], ['null'], [' apps ', 'apps'], ['web\n', 'web']]) {
      createSubnet(site.azure, `${VNET}/${name ?? typed}`, '10.3.0.0/24');
      await site.config({ subnetName: typed });
      expect(site.file().subnetName).toBe(name ?? typed);
    }
    await site.config({ subnetName: '' });
    expect(site.file().subnetName).toBe('juju-internal-subnet');
  });

  test('a wrong name blocks with its remedy, and reaches no client', async () => {
    const site = await Site.running();
    const id = createSubnet(site.azure, `${VNET}/web`, '10.3.0.0/24');
    createNsg(site.azure, 'Shared-Net/wall');
    const before = site.bag('worker');
    const defaults = Object.fromEntries([...Object.keys(SHARED), 'vnetSecurityGroup'].map((option) => [option, null]));
    for (const [changes, message] of [
      [{ subnetName: 'a b' }, 'subnetName is "a b", but a subnet name has 1 to 80 letters'],
      [{ subnetName: id }, `that is a resource id; give the name alone: juju config ${APP} subnetName=web`],
      [
        { subnetName: 'aps' },
        `subnetName is "aps", but virtual network juju-internal-network of resource group ${GROUP} has no such subnet (nearest: apps,`,
      ],
      [{ vnetName: 'hub' }, `vnetName is "hub", but resource group ${GROUP} has no such virtual network`],
      [{ vnetResourceGroup: 'shared-nte' }, 'has no such resource group (nearest: Shared-Net,'],
      [{ vnetSecurityGroup: 'nsg' }, 'has no such security group (nearest: juju-internal-nsg)'],
      [
        { ...SHARED, vnetSecurityGroup: 'wall' },
        `vnetSecurityGroupResourceGroup is empty, so security group wall was looked for in resource group ${GROUP}, but it is in Shared-Net`,
      ],
    ]) {
      await site.config({ ...defaults, ...changes });
      expect(site.status()).toMatch(/^blocked: /);
      expect(site.status()).toContain(message);
      expect(site.bag('worker')).toEqual(before);
    }
    await site.config(defaults);
    expect(site.status()).toBe(READY);
    expect(site.restarts()).toEqual([]);
    expect(site.calls(/^(PUT|PATCH|DELETE)/)).toEqual([]);
  });

  test('the invalid pair between two commands reaches no client', async () => {
    const site = await Site.running();
    createSubnet(site.azure, `${GROUP}/second/front`, '10.3.0.0/24');
    await site.config({ vnetName: 'second' });
    expect(site.file().vnetName).toBe('juju-internal-network');
    await site.config({ subnetName: 'front' });
    expect(site.file()).toMatchObject({ vnetName: 'second', subnetName: 'front' });
    expect(site.restarts()).toHaveLength(2);
  });

  test('a name that is created after it was set goes through by itself', async () => {
    const site = await Site.running();
    await site.config({ subnetName: 'later' });
    createSubnet(site.azure, `${VNET}/later`, '10.3.0.0/24');
    await site.pass(60);
    expect(site.file().subnetName).toBe('later');
  });

  test('verify-network=false publishes a name without looking it up', async () => {
    const site = await Site.running();
    await site.config({ subnetName: 'unseen', 'verify-network': false });
    expect(site.file().subnetName).toBe('unseen');
    expect(site.calls(/Microsoft.Network/)).toEqual([]);
  });

  test('only the periodic check calls Azure, and it notices a deleted subnet', async () => {
    const site = await Site.running();
    await site.model.checkIdempotent();
    expect(site.calls()).toEqual([]);

    deleteSubnet(site.azure, `${VNET}/juju-internal-subnet`);
    await site.pass(300);

    expect(site.status()).toMatch(/^blocked: subnetName is "juju-internal-subnet", but .* has no such subnet/);
    expect(site.restarts()).toEqual([]);
  });

  test('a client that joins while a name is refused gets the last good values', async () => {
    const site = await Site.running();
    await site.config({ subnetName: 'apps' });
    await site.config({ subnetName: 'typo' });
    site.model.addUnit('worker');
    site.addClient('worker', { name: 'late' });
    await site.model.settle();
    expect([site.file('worker/1').subnetName, site.file('late/0').subnetName]).toEqual(['apps', 'apps']);
  });

  test('a client in a resource group without the network holds up no other', async () => {
    const site = await Site.running();
    await site.addPythonClient('stray', { ...opsWorker, 'instance-tags': '{}', 'res-group': '"Shared-Net"' });
    await site.config({ subnetName: 'apps' });
    expect(site.status()).toContain('resource group shared-net has no such virtual network');
    expect(site.bag('stray')).toEqual({});
    expect(site.file().subnetName).toBe('apps');
  });

  test.each([
    [
      { 'res-group': '"Shared-Net"' },
      `Shared-Net, but Kubernetes looks for its Nodes only in the control plane's, ${GROUP}`,
    ],
    [{ 'subscription-id': '"other"' }, 'subscription other, but the credential is for 1111'],
  ])('a worker with %j is refused, and holds up no other', async (elsewhere, reason) => {
    const site = await Site.running();
    await site.config({ vnetResourceGroup: GROUP, vnetSecurityGroupResourceGroup: GROUP });
    await site.addPythonClient('stray', { ...opsWorker, ...elsewhere });
    await site.config({ subnetName: 'apps' });
    expect(site.status()).toMatch(/^blocked: cannot serve stray\/0: its VM is in /);
    expect(site.status()).toContain(reason);
    expect([site.bag('stray'), site.file().subnetName]).toEqual([{}, 'apps']);
  });

  test('a worker that was served before its control plane was known stays served, with a warning', async () => {
    const site = new Site();
    const config = { vnetResourceGroup: GROUP, vnetSecurityGroupResourceGroup: GROUP };
    site.model.deploy(integrator, { trust: true, config });
    await site.addPythonClient('stray', { ...opsWorker, 'res-group': '"Shared-Net"' });
    site.addClient('control-plane');
    await site.config({ subnetName: 'apps' });
    expect(site.status()).toMatch(/^active: .*stray\/0 may not work: its VM is in resource group Shared-Net/);
    expect(site.bag('stray')['subnet-name']).toBe('"apps"');
  });

  test('preview looks the names up, shows what would be published, and changes nothing', async () => {
    const site = await Site.running();
    const preview = async (config) => (await site.model.run(`${APP}/0`, 'preview', { config })).results;

    expect(await preview({ subnetName: 'aps' })).toMatchObject({
      accepted: 'false',
      reason: expect.stringContaining('nearest: apps'),
    });
    expect(await preview(SHARED)).toMatchObject({
      accepted: 'true',
      relations: expect.stringContaining('subnet-name: "juju-internal-subnet" -> "front"'),
      'units-affected': 'control-plane/0, worker/0',
    });
    await site.model.settle();
    expect(site.calls(/^(PUT|PATCH|DELETE)/)).toEqual([]);
    expect(site.restarts()).toEqual([]);
  });

  test('every unit publishes the same values, and a new leader has the last good ones', async () => {
    const site = await Site.running({ units: 2 });
    await site.config({ subnetName: 'apps' });
    expect(site.calls(/virtualNetworks/)).toHaveLength(1);
    await site.config({ subnetName: 'typo' });
    const [added] = site.model.addUnit(APP);
    await site.model.settle();
    site.model.setLeader(added);
    await site.model.settle();

    expect(site.bag('worker', added)['subnet-name']).toBe('"apps"');
    for (const { name } of site.model.units(APP)) expect(site.bag('worker', name)).toEqual(site.bag('worker', added));
    expect(site.status()).toContain('blocked: subnetName is "typo"');
    expect(site.restarts()).toHaveLength(2);
  });

  test.each([false, true])(
    'a unit that is down holds back no change (managed identity %s)',
    async (managedIdentity) => {
      const site = await Site.running({ units: 2, managedIdentity });
      const { model, azure } = site;
      async function withoutFirstUnit() {
        for (let round = 0; round < 6; round++) {
          for (const unit of [`${APP}/1`, 'control-plane/0', 'worker/0']) while (await model.step(unit));
          model.advance(5);
        }
      }
      model.setLeader(`${APP}/1`);
      await model.settle();

      azure.application.id = '99999999-0000-4000-8000-000000000009';
      await model.run(`${APP}/1`, 'refresh-credentials');
      await withoutFirstUnit();
      expect(site.file().aadClientId).toBe(azure.application.id);
      model.config(APP, { subnetName: 'apps' });
      await withoutFirstUnit();
      expect(site.bag('worker', `${APP}/0`)['subnet-name']).toBe('"juju-internal-subnet"');
      expect([site.file().subnetName, site.file('worker/0').subnetName]).toEqual(['apps', 'apps']);

      model.resetCounts();
      await model.settle();
      expect([site.status(), site.restarts()]).toEqual([ready(2, managedIdentity), []]);
    },
  );

  test.each([1, 2])('trust may come last, with hooks in any order (seed %i)', async (seed) => {
    const site = new Site({ seed });
    site.model.deploy(integrator, { units: 2, config: { subnetName: 'apps' } });
    site.addClient('worker', { units: 2 });
    await site.model.settle({ order: 'random' });
    expect(site.status()).toBe(`blocked: missing credentials access; grant with: juju trust ${APP}`);

    site.model.trust(APP);
    await site.model.settle({ order: 'random' });

    expect(site.status()).toBe(READY);
    expect(site.file('worker/1').subnetName).toBe('apps');
  });
});
