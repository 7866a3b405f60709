import { describe, expect, test } from '@jest/globals';
import { clearFaults, createSubnet, injectFault } from '../../../lib/local/azure/index.js';
import { APP, SHARED, Site, integrator } from './site.js';

describe('when Azure misbehaves', () => {
  test.each([
    [{ status: 403 }, /^blocked: cannot verify the network: .*\(403 AuthorizationFailed\).*verify-network=false/],
    [{ status: 401 }, /^blocked: cannot verify the network: Azure no longer accepts the credential/],
    [{ status: 503 }, /^waiting: cannot verify the network for now: azure.invalid:8443 answered 503/],
    [{ status: 0 }, /^waiting: .* did not answer \(connection reset\)/],
    [{ status: 200 }, /^waiting: cannot verify the network for now: /],
    [{ delayMs: 600_000 }, /^waiting: .* did not answer \(timed out\)/],
  ])('%j on a look-up is not taken for a missing name, and is tried again', async (fault, status) => {
    const site = await Site.running();
    injectFault(site.azure, { match: 'GET .*/virtualNetworks/', ...fault });
    site.model.config(APP, { subnetName: 'apps' });
    const start = site.model.now();
    await site.model.step(`${APP}/0`);
    expect(site.model.now() - start).toBeLessThanOrEqual(20_000);
    expect(site.status()).toMatch(status);
    expect(site.file().subnetName).toBe('juju-internal-subnet');

    clearFaults(site.azure);
    await site.pass(60);
    expect(site.file().subnetName).toBe('apps');
  });

  test.each([
    { match: 'GET .*/virtualNetworks/', status: 401, times: 1 },
    { match: 'GET .*/virtualNetworks/', status: 429, retryAfterSeconds: 3, times: 2 },
    { match: 'POST .*/token', status: 500, times: 4 },
    { match: 'openid-configuration', status: 502, times: 1 },
    { match: 'PUT .*/roleAssignments/', status: 400, code: 'PrincipalNotFound', times: 6 },
    { match: 'PUT .*/roleAssignments/', status: 404, code: 'PrincipalNotFound', times: 1 },
    { match: 'PUT .*/roleAssignments/', status: 409, times: 1 },
    { match: 'GET .*/roleAssignments$', pageSize: 1, times: 6 },
  ])('%j passes with no operator', async (fault) => {
    const site = await Site.running({ managedIdentity: true });
    injectFault(site.azure, fault);
    await site.config(SHARED);
    expect(site.azure.faults).toEqual([]);
    expect(site.file().subnetName).toBe('front');
    expect(site.roles(site.vm('control-plane/0').principal)).toContain('lb-manager on shared-net');
    expect(site.calls(/PUT .*resourceGroups\/juju/)).toEqual([]);
  });

  test('an assignment that already exists counts as made', async () => {
    const site = await Site.running({ managedIdentity: true });
    injectFault(site.azure, { match: 'PUT .*/roleAssignments/', status: 409, code: 'RoleAssignmentExists' });
    await site.config(SHARED);
    expect(site.file().subnetName).toBe('front');
  });

  test('a long Retry-After is kept to, whatever hooks come meanwhile', async () => {
    const site = await Site.running();
    injectFault(site.azure, { match: 'GET .*/virtualNetworks/', status: 429, retryAfterSeconds: 120, times: 1 });
    await site.config({ subnetName: 'apps' });
    expect(site.status()).toContain('is throttling (429)');
    site.forget();
    site.model.updateStatus();
    site.model.advance(100);
    // `settle` would go on to the wake-up that ends the wait.
    while (await site.model.step(`${APP}/0`));
    expect(site.calls()).toEqual([]);
    await site.pass(20);
    expect(site.file().subnetName).toBe('apps');
  });

  test('a slow operation spans hooks, none of them long, and is started once', async () => {
    let [last, longest] = [0, 0];
    const afterHook = ({ unit }) => {
      if (unit.startsWith(APP) && last > 0) longest = Math.max(longest, site.model.now() - last);
    };
    const site = new Site({ managedIdentity: true, afterHook });
    site.model.deploy(integrator, { trust: true });
    site.addClient('worker');
    injectFault(site.azure, { match: 'PATCH .*/virtualMachines/[^/]*$', polls: 15 });
    do last = site.model.now();
    while (await site.model.step());

    expect(site.file('worker/0').useManagedIdentityExtension).toBe(true);
    expect(site.calls(/PATCH .*virtualMachines\/[^/]*$/)).toHaveLength(1);
    expect(longest).toBeGreaterThan(10_000);
    expect(longest).toBeLessThanOrEqual(20_000);
  });

  test('a hook that is killed or lost anywhere in a change leaves no unit without its role', async () => {
    const site = await Site.running({ managedIdentity: true });
    const { principal } = site.vm('control-plane/0');
    for (let point = 1; point < 70; point += 13) {
      const group = `n${point}`;
      createSubnet(site.azure, `${group}/hub/front`, '10.5.0.0/24');
      site.model.faults.kill(point, { unit: `${APP}/0` });
      site.model.faults.failCommit({ unit: `${APP}/0`, hook: point % 2 ? 'config-changed' : 'peers-relation-changed' });
      await site.config({ ...SHARED, vnetResourceGroup: group });
      expect(site.file().vnetResourceGroup).toBe(group);
      expect(site.roles(principal)).toContain(`lb-manager on ${group}`);
    }
  });
});
