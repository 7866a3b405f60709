import { describe, expect, test } from '@jest/globals';
import { attachIdentity, createIdentity, setPassword } from '../../../lib/local/azure/index.js';
import { APP, GROUP, PASSWORD, Site, integrator, ready } from './site.js';

const NEW = 'another "pass" word';

/** All that someone without access to secrets can read. */
function visible({ model }) {
  return JSON.stringify([model.relations(), model.units(), model.log()]);
}

describe('credentials', () => {
  test('our own clients get the password through a secret, and nowhere else', async () => {
    const site = await Site.running();
    expect(site.file()).toMatchObject({
      aadClientSecret: PASSWORD,
      tenantId: site.azure.tenantId,
      cloud: 'AzureStackCloud',
      resourceManagerEndpoint: site.azure.endpoint,
    });
    expect(visible(site)).not.toContain(PASSWORD);
  });

  test('under managed identity they get no password, so a rotation restarts nothing', async () => {
    const site = await Site.running({ managedIdentity: true });
    expect(site.file()).toMatchObject({ useManagedIdentityExtension: true, aadClientSecret: '' });
    expect(site.model.secrets().flatMap(({ grants }) => grants.map(({ to }) => to))).not.toContain('worker');
    setPassword(site.azure, NEW);
    await site.pass(300);
    expect(site.status()).toBe(ready(2, true));
    expect(site.restarts()).toEqual([]);
  });

  test('a changed cloud credential is rolled out with no command, even while a name is refused', async () => {
    const site = await Site.running();
    await site.config({ subnetName: 'typo' });
    setPassword(site.azure, NEW);
    await site.pass(300);
    expect(site.file()).toMatchObject({ aadClientSecret: NEW, subnetName: 'juju-internal-subnet' });
    expect(site.restarts()).toHaveLength(2);
  });

  test('refresh-credentials does it at once', async () => {
    const site = await Site.running();
    setPassword(site.azure, NEW);
    const { results } = await site.model.run(`${APP}/0`, 'refresh-credentials');
    await site.model.settle();
    expect(results).toMatchObject({ changed: 'true', source: 'the cloud credential' });
    expect(site.file().aadClientSecret).toBe(NEW);
  });

  test('the option needs no trust, as wrapped base64 or as plain JSON', async () => {
    const site = new Site();
    const wrapped = Buffer.from(JSON.stringify(site.credential())).toString('base64').replace(/.{76}/g, '$&\n');
    site.model.deploy(integrator, { config: { credentials: wrapped } });
    site.addClient('worker');
    await site.model.settle();
    expect(site.file('worker/0').aadClientSecret).toBe(PASSWORD);
    site.model.resetCounts();
    await site.config({ credentials: JSON.stringify(site.credential()) });
    expect(site.status()).toMatch(/^active/);
    expect(site.restarts()).toEqual([]);
  });

  test("the Azure CLI's output serves as it is, in the subscription of the integrator's VM", async () => {
    const site = new Site({ rights: 'juju' });
    const { application, tenantId: tenant } = site.azure;
    const printed = JSON.stringify({ appId: application.id, displayName: 'k8s', password: PASSWORD, tenant });
    const uri = site.model.addSecret('azure', { credentials: printed });
    site.model.deploy(integrator, { config: { 'credentials-secret': uri }, units: 2 });
    site.model.grantSecret(uri, APP);
    site.addClient('worker');
    await site.model.settle();
    expect(site.file('worker/0')).toMatchObject({ aadClientId: application.id, aadClientSecret: PASSWORD });
    expect(visible(site)).not.toContain(PASSWORD);
  });

  test('a bad one blocks without showing a value, and the old one stays in use', async () => {
    const site = await Site.running();
    const other = '99999999-2222-4333-8444-555555555555';
    for (const [changes, reason] of [
      [{ 'subscription-id': undefined }, 'it lacks subscription-id'],
      [{ 'application-password': 'wrong-password' }, 'AADSTS7000215: Invalid client secret provided'],
      [{ 'application-id': other }, 'AADSTS700016'],
      [{ 'subscription-id': other }, '(404 SubscriptionNotFound)'],
    ]) {
      await site.config({ credentials: JSON.stringify(site.credential(changes)) });
      expect(site.status()).toMatch(/^blocked: credentials is refused: /);
      expect(site.status()).toContain(reason);
      expect(visible(site)).not.toMatch(new RegExp(`wrong-password|${PASSWORD}`));
    }
    expect(site.restarts()).toEqual([]);
    await site.config({ subnetName: 'apps' });
    expect(site.file()).toMatchObject({ aadClientSecret: PASSWORD, subnetName: 'apps' });
  });

  test('a secret named before its grant blocks with the command, and recovers by itself', async () => {
    const site = new Site();
    const uri = site.model.addSecret('azure', site.credential());
    site.model.deploy(integrator, { config: { 'credentials-secret': uri } });
    await site.model.settle();
    expect(site.status()).toMatch(new RegExp(`^blocked: .*juju grant-secret ${uri} ${APP}$`));
    site.model.grantSecret(uri, APP);
    await site.pass(60);
    expect(site.status()).toBe('active: Ready; clients use the service principal');
  });

  test('new content of a secret is tried first, and then reaches old and new units alike', async () => {
    const site = await Site.running();
    const uri = site.model.addSecret('azure', site.credential());
    site.model.grantSecret(uri, APP);
    await site.config({ 'credentials-secret': uri });

    site.model.updateSecret(uri, site.credential({ 'application-password': NEW }));
    site.model.setLeader(site.model.addUnit(APP)[0]);
    site.model.addUnit('worker');
    await site.model.settle();
    expect(site.status()).toMatch(/^blocked: credentials-secret is refused: AADSTS7000215/);
    expect(site.file('worker/1').aadClientSecret).toBe(PASSWORD);

    setPassword(site.azure, NEW);
    await site.pass(60);
    site.model.addUnit('worker');
    await site.model.settle();
    for (const { name } of site.model.units('worker')) expect(site.file(name).aadClientSecret).toBe(NEW);
    expect(site.status()).toBe(ready(4));
  });

  test.each([undefined, 'Shared-Net'])(
    "Juju's managed-identity credential logs in once the VM has the identity (its group: %s)",
    async (group) => {
      const attrs = {
        'managed-identity-path': group ? `${group}/juju-identity` : 'juju-identity',
        'subscription-id': '11111111-2222-4333-8444-555555555555',
      };
      const site = await Site.running({
        cloud: (spec) => ({ ...spec, credential: { 'auth-type': 'managed-identity', attrs } }),
      });
      const id = createIdentity(site.azure, 'juju-identity', group);
      const remedy = (unit) =>
        `this machine does not have the managed identity juju-identity; attach it with: az vm identity assign ` +
        `-g ${GROUP} -n ${site.vm(unit).name} --identities ${group ? id : 'juju-identity'}`;
      await site.pass(60);
      expect(site.status()).toBe(`blocked: the cloud credential is refused: ${remedy(`${APP}/0`)}`);

      attachIdentity(site.azure, site.vm(`${APP}/0`).name, id);
      await site.pass(60);
      expect(site.file()).toMatchObject({ useManagedIdentityExtension: true, tenantId: site.azure.tenantId });
      expect(site.calls(/^POST/)).toEqual([]);

      site.model.setLeader(site.model.addUnit(APP)[0]);
      await site.model.settle();
      expect(site.status()).toContain(remedy(`${APP}/1`));
    },
  );

  test.each(['credentials', 'credentials-secret'])(
    'while %s is unusable, the kept credential serves and checks, until trust is withdrawn',
    async (option) => {
      const site = await Site.running();
      const { model, azure } = site;
      await site.config({ [option]: option === 'credentials' ? 'oops' : model.addSecret('azure', site.credential()) });
      model.addUnit('worker');
      await model.settle();
      expect(site.file('worker/1')).toMatchObject({ aadClientSecret: PASSWORD });
      site.forget();
      await model.checkIdempotent();
      expect(site.calls()).toEqual([]);
      await site.pass(300);
      expect(site.calls(/virtualNetworks/)).toHaveLength(1);
      expect(site.status()).toMatch(`blocked: ${option} is `);

      model.trust(APP, false);
      site.forget();
      await site.pass(600);
      expect(azure.requests).toEqual([]);
    },
  );

  test('without trust it leaves Azure alone, and the clients as they are', async () => {
    const site = await Site.running();
    const before = site.bag('worker');
    site.model.trust(APP, false);
    await site.model.settle();
    await site.pass(600);
    expect(site.status()).toContain('juju trust');
    expect([site.bag('worker'), site.calls(), site.restarts()]).toEqual([before, [], []]);
  });

  test("the cloud's certificates are trusted as well as the machine's", async () => {
    const site = await Site.running({ cloud: (spec) => ({ ...spec, cacertificates: ['CLOUD'] }) });
    site.model.machine(`${APP}/0`).writeFile('/etc/ssl/certs/ca-certificates.crt', 'SYSTEM', 0o644);
    await site.config({ subnetName: 'apps' });
    expect(site.sent.findLast(({ url }) => url.startsWith('https')).tls).toEqual({ ca: 'SYSTEM\nCLOUD' });
  });
});
