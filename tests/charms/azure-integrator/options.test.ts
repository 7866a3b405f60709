import { describe, expect, test } from '@jest/globals';
import { createNsg, createSubnet, setPassword } from '../../../lib/local/azure/index.js';
import { APP, GROUP, Site, integrator } from './site.js';

const inFile = (key, value) => (site) => expect(site.file('worker/0')[key]).toBe(value);
const saidIdle = (name) => (site) => expect(site.status()).toContain(`${name} has no effect`);

function withPassword(site, password) {
  setPassword(site.azure, password, { keepOld: true });
  const credential = site.credential();
  site.azure.application.passwords.reverse();
  return credential;
}

/** For each option: a change, and where an operator sees it once the status says that it is applied. */
const CHANGES = {
  vnetName: [
    (site) => (createSubnet(site.azure, `${GROUP}/hub/juju-internal-subnet`, '10.3.0.0/24'), 'hub'),
    inFile('vnetName', 'hub'),
  ],
  vnetResourceGroup: [
    (site) => (createSubnet(site.azure, 'net/juju-internal-network/juju-internal-subnet', '10.3.0.0/24'), 'net'),
    inFile('vnetResourceGroup', 'net'),
  ],
  subnetName: [() => 'apps', inFile('subnetName', 'apps')],
  vnetSecurityGroup: [(site) => (createNsg(site.azure, `${GROUP}/wall`), 'wall'), inFile('securityGroupName', 'wall')],
  vnetSecurityGroupResourceGroup: [
    (site) => (createNsg(site.azure, 'guard/juju-internal-nsg'), 'guard'),
    inFile('securityGroupResourceGroup', 'guard'),
  ],
  'verify-network': [() => false, (site) => expect(site.calls(/virtualNetworks/)).toEqual([])],
  'managed-identity': [() => 'true', inFile('useManagedIdentityExtension', true)],
  credentials: [(site) => JSON.stringify(withPassword(site, 'by-option')), inFile('aadClientSecret', 'by-option')],
  'credentials-secret': [
    (site) => {
      const uri = site.model.addSecret('azure', withPassword(site, 'by-secret'));
      site.model.grantSecret(uri, APP);
      return uri;
    },
    inFile('aadClientSecret', 'by-secret'),
  ],
  install_sources: [() => '- deb x', saidIdle('install_sources')],
  install_keys: [() => '- null', saidIdle('install_keys')],
};

describe('an option that is applied has its effect, or is said to have none', () => {
  test.each(Object.keys(integrator.config))('%s', async (name) => {
    const [valueFor, check] = CHANGES[name];
    const site = await Site.running();
    await site.pass(300);
    expect(() => check(site)).toThrow();
    site.forget();
    await site.config({ [name]: valueFor(site) });
    expect(site.status()).toMatch(/^active: .*applied on 2\/2 units$/);
    check(site);
  });

  test('credentials, beside credentials-secret', async () => {
    const site = await Site.running();
    await site.config({ 'credentials-secret': CHANGES['credentials-secret'][0](site), credentials: 'anything' });
    expect(site.status()).toMatch(/^active: .*credentials has no effect beside credentials-secret/);
  });
});
