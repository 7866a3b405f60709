import { describe, expect, test } from '@jest/globals';
import { attachIdentity, clearFaults, createIdentity, createNsg } from '../../../lib/local/azure/index.js';
import { injectFault, realMachineEnvironment, setRights } from '../../../lib/local/azure/index.js';
import { assignRole, assignments } from '../../../lib/local/azure/roles.js';
import { erase, groupId, subscriptionId } from '../../../lib/local/azure/state.js';
import { APP, GROUP, PASSWORD, SHARED, Site, integrator, ready } from './site.js';

const FELL_BACK =
  'active: Ready; clients use the service principal (the credential cannot assign roles); applied on 2/2 units';
const AS_PRINCIPAL = { useManagedIdentityExtension: false, aadClientSecret: PASSWORD };
const AS_IDENTITY = { useManagedIdentityExtension: true, aadClientSecret: '' };

/** Does what the `az` command in the status says. */
function runCommand({ azure, status }) {
  const [, principal, role, scope] =
    /az role assignment create --assignee-object-id (\S+) --assignee-principal-type ServicePrincipal --role '(.*?)' --scope ([\w/-]+)/.exec(
      status(),
    );
  assignRole(azure, principal, role, scope);
}

async function deploy(site, config = {}) {
  site.model.deploy(integrator, { trust: true, config });
  site.addClient('control-plane');
  site.addClient('worker');
  await site.model.settle();
  return site;
}

describe("the credential's rights", () => {
  test("Juju's own credential serves the clients as the service principal, in any resource group", async () => {
    const site = await deploy(new Site({ rights: 'juju' }));
    expect(site.status()).toBe(FELL_BACK);
    expect(site.file()).toMatchObject(AS_PRINCIPAL);

    createNsg(site.azure, 'guard/wall');
    await site.config({ ...SHARED, vnetSecurityGroup: 'wall', vnetSecurityGroupResourceGroup: 'guard' });
    expect(site.status()).toBe(FELL_BACK);
    expect(site.file()).toMatchObject({ subnetName: 'front', securityGroupName: 'wall' });
    expect(site.calls(/^(PUT|PATCH|DELETE)/)).toEqual([]);
  });

  test("an owner's gives them managed identities, and false takes those away again", async () => {
    const site = await Site.running({ rights: 'owner' });
    expect([site.status(), site.file()]).toMatchObject([ready(2, true), AS_IDENTITY]);

    await site.config({ 'managed-identity': ' False ' });
    expect([site.status(), site.file()]).toMatchObject([ready(2), AS_PRINCIPAL]);
    await site.pass(900);
    expect(site.roles(site.vm('worker/0').principal)).toEqual([]);

    site.model.resetCounts();
    await site.config({ 'managed-identity': 'flase' });
    expect(site.status()).toMatch(/^blocked: managed-identity is "flase", but it must be auto, true or false; /);
    expect(site.restarts()).toEqual([]);
  });

  test('true without the rights blocks with a command that cures it, and other changes go on meanwhile', async () => {
    const site = await Site.running({ rights: 'juju' });
    const config = { 'managed-identity': 'true' };
    expect((await site.model.run(`${APP}/0`, 'preview', { config })).results.reason).toContain('az role assignment');
    await site.config(config);
    expect(site.status()).toMatch(/^blocked: managed-identity is true, but the credential cannot assign roles; /);
    expect(site.restarts()).toEqual([]);
    await site.config({ subnetName: 'apps' });
    expect(site.file()).toMatchObject({ ...AS_PRINCIPAL, subnetName: 'apps' });

    runCommand(site);
    await site.pass(60);
    expect([site.status(), site.file()]).toMatchObject([ready(2, true), AS_IDENTITY]);
  });

  test('a new cluster that asks for true gets no password while it waits', async () => {
    const site = await deploy(new Site({ rights: 'juju' }), { 'managed-identity': 'true' });
    expect([site.status(), site.file()]).toEqual([expect.stringContaining('az role assignment create'), null]);
    await site.config({ 'managed-identity': 'auto' });
    expect(site.status()).toBe(FELL_BACK);
  });

  test.each([
    ['Owner of the resource group alone', [['Owner', GROUP]], 'assign roles'],
    ['Contributor', [['Contributor']], 'assign roles'],
    ['an owner of the group who cannot define roles', [['Owner', GROUP], ['Contributor']], 'assign roles'],
    ['User Access Administrator', [['User Access Administrator']], `change the VMs in ${GROUP}`],
  ])('%s is not enough for auto, and true says what is', async (_, roles, ability) => {
    const site = new Site({ rights: 'juju' });
    const { azure } = site;
    for (const { id } of assignments(azure)) erase(azure, id);
    for (const [role, group] of roles)
      assignRole(azure, azure.application.objectId, role, group ? groupId(azure, group) : subscriptionId(azure));
    await deploy(site);
    expect(site.status()).toBe(FELL_BACK.replace('assign roles', ability));

    await site.config({ 'managed-identity': 'true' });
    runCommand(site);
    await site.pass(60);
    expect(site.status()).toBe(ready(2, true));
  });

  test('an outage is not taken for a lack of rights', async () => {
    const site = new Site({ rights: 'owner' });
    injectFault(site.azure, { match: '/permissions$', status: 503 });
    await deploy(site);
    expect([site.status(), site.file()]).toEqual([expect.stringMatching(/^waiting: .*503/), null]);
    clearFaults(site.azure);
    await site.pass(60);
    expect(site.file()).toMatchObject(AS_IDENTITY);
  });

  test('clients that run stay as they are when the rights change', async () => {
    const grown = await Site.running({ rights: 'juju' });
    setRights(grown.azure, 'owner');
    await grown.pass(900);
    expect([grown.restarts(), grown.file()]).toMatchObject([[], AS_PRINCIPAL]);

    const shrunk = await Site.running({ rights: 'owner' });
    setRights(shrunk.azure, 'juju');
    await shrunk.pass(900);
    expect([shrunk.restarts(), shrunk.status()]).toEqual([[], ready(2, true)]);
    shrunk.model.addUnit('worker');
    await shrunk.model.settle();
    expect(shrunk.status()).toMatch(/^blocked: cannot serve worker\/1: /);
    runCommand(shrunk);
    await shrunk.pass(60);
    expect(shrunk.status()).toBe(ready(3, true));
  });

  test.each([
    ['juju', 'owner', false],
    ['owner', 'juju', true],
  ])('a refresh from a release with no such option keeps the login (%s, then %s)', async (before, after, identity) => {
    const site = await Site.running({ rights: before });
    setRights(site.azure, after);
    const forget = (context) => void context.setAppState({ clientLogin: undefined });
    site.model.refresh(APP, { ...integrator, on: { 'upgrade-charm': forget } });
    await site.model.settle();
    await site.pass(300);
    expect([site.restarts(), site.status()]).toEqual([[], ready(2, identity)]);
  });

  test('a credential with no password is not taken until it can give the clients identities', async () => {
    const site = await Site.running({ rights: 'juju' });
    const { azure } = site;
    attachIdentity(azure, site.vm(`${APP}/0`).name, createIdentity(azure, 'juju-identity'));
    const [juju, ofIdentity] = assignments(azure);
    ofIdentity.properties.roleDefinitionId = juju.properties.roleDefinitionId;
    const credentials = JSON.stringify({
      'managed-identity-path': 'juju-identity',
      'subscription-id': azure.subscriptionId,
    });
    await site.config({ credentials, 'managed-identity': 'false' });
    expect(site.status()).toMatch(/^blocked: managed-identity is false, but credentials is a managed identity/);
    await site.config({ 'managed-identity': 'auto', subnetName: 'apps' });
    expect(site.status()).toMatch(/^blocked: credentials is not in use yet: it has no password/);
    expect(site.file()).toMatchObject({ ...AS_PRINCIPAL, subnetName: 'apps' });

    runCommand(site);
    await site.pass(60);
    expect([site.status(), site.file()]).toMatchObject([ready(2, true), AS_IDENTITY]);
  });

  test("on juju-local's machines, Kubernetes is never sent to the metadata address for a token", async () => {
    const site = new Site({ rights: 'owner' });
    site.model.deploy(integrator, { trust: true });
    const machine = site.model.machine(`${APP}/0`);
    for (const entry of Object.entries(realMachineEnvironment(site.azure, machine.hostname())))
      machine.variables.set(...entry);
    await site.model.settle();
    expect(site.status()).toBe('active: Ready; clients use managed identities');

    site.addClient('control-plane');
    await site.model.settle();
    site.model.resetCounts();
    await site.config({ 'managed-identity': 'true' });
    expect(site.status()).toMatch(/^blocked: managed-identity is true, but Kubernetes cannot use a managed identity/);
    expect(site.file()).toMatchObject(AS_PRINCIPAL);
    expect(site.restarts()).toEqual([]);
  });

  test('auto waits for instance metadata that does not answer, and does not take that for Azure Stack', async () => {
    const site = new Site({ rights: 'owner' });
    site.model.deploy(integrator, { trust: true });
    const metadata = site.model.machine(`${APP}/0`).environment('AZURE_METADATA_URL');
    let isDown = true;
    site.model.serve(
      (url) => isDown && url.startsWith(metadata),
      () => ({ status: 0, body: 'connection reset' }),
    );
    site.addClient('control-plane');
    await site.model.settle();
    expect(site.status()).toMatch(/^waiting: cannot choose between managed-identity=true and false for now: /);
    isDown = false;
    await site.pass(300);
    expect(site.file().useManagedIdentityExtension).toBe(true);
  });

  test('auto leaves managed identity off on Azure Stack', async () => {
    const site = new Site({ rights: 'owner' });
    site.model.deploy(integrator, { trust: true });
    const compute = { vmId: 'x', name: 'vm', location: 'l', resourceGroupName: GROUP, subscriptionId: 's' };
    site.model.serve(site.model.machine(`${APP}/0`).environment('AZURE_METADATA_URL'), () => ({
      body: JSON.stringify({ compute: { ...compute, azEnvironment: 'AzureStack' } }),
    }));
    await site.model.settle();
    expect(site.status()).toBe(
      'active: Ready; clients use the service principal (this cloud is taken for Azure Stack)',
    );
  });
});
