import { describe, expect, test } from '@jest/globals';
import { clearFaults, createNsg, deleteSubnet, injectFault } from '../../../lib/local/azure/index.js';
import { putNetworkResource } from '../../../lib/local/azure/network.js';
import { erase, find, lastSegment, members, networkId } from '../../../lib/local/azure/state.js';
import { APP, GROUP, SHARED, Site, VNET, integrator } from './site.js';

const NAME = 'integrator-0a1b';
const WRITES = /^(PUT|PATCH|DELETE)/;
const REQUEST = { id: '0a1b', name: 'web', protocol: 'tcp', port_mapping: { 443: 8443 }, sent_hash: 'first' };

/** The integrator under Juju's rights, and an application of two units that asks it for load balancers. */
class Shop extends Site {
  static async asking(request, { prepare = (shop) => shop.model.deploy(integrator, { trust: true }) } = {}) {
    const shop = new Shop({ rights: 'juju' });
    shop.consumer = shop.model.deployStandIn('shop', { requires: { lb: 'loadbalancer' }, units: 2 });
    prepare(shop);
    shop.relation = shop.model.relate(APP, 'shop');
    await shop.ask(request);
    return shop;
  }

  async ask(changes, name = 'web') {
    const text = typeof changes === 'string' ? changes : JSON.stringify({ ...REQUEST, name, ...changes });
    this.consumer.setAppData(this.relation, { version: '1', [`request_${name}`]: text });
    await this.model.settle();
  }

  response = (name = 'web') => JSON.parse(this.model.bag(this.relation, APP)[`response_${name}`] ?? 'null');
  resource = (path, group = GROUP) => find(this.azure, networkId(this.azure, group, path));
  balancer = () => this.resource(`loadBalancers/${NAME}`).properties;
  addresses = () => this.model.units('shop').map(({ address }) => address);
  pool = () =>
    this.balancer().backendAddressPools[0].properties.loadBalancerBackendAddresses.map(
      ({ properties }) => properties.ipAddress,
    );
  rules = (name = 'juju-internal-nsg', group = GROUP) =>
    this.resource(`networkSecurityGroups/${name}`, group).properties.securityRules;
  made = () => ['/loadBalancers', '/publicIPAddresses'].flatMap((kind) => members(this.azure, kind));

  /** As someone other than this charm would. */
  put(path, body) {
    const { azure } = this;
    const resource = { location: azure.location, sku: { name: 'Standard' }, ...body };
    putNetworkResource(azure, networkId(azure, GROUP, path), resource, { principal: azure.application.objectId });
  }
}

function openTo(priority, destinationAddressPrefix) {
  const from = { sourceAddressPrefix: '*', sourcePortRange: '*' };
  const to = { destinationAddressPrefix, destinationPortRange: '8443' };
  return { properties: { access: 'Allow', direction: 'Inbound', protocol: 'Tcp', priority, ...from, ...to } };
}

describe('load balancers', () => {
  test('a public one is made, follows its backends, and goes with its relation', async () => {
    const health_checks = [{ protocol: 'https', port: 8443, path: '/up', interval: 10, retries: 2 }];
    const shop = await Shop.asking(
      { health_checks, sticky: true },
      {
        prepare(site) {
          site.model.deploy(integrator, { trust: true });
          site.put('networkSecurityGroups/juju-internal-nsg/securityRules/theirs', openTo(300, '10.9.9.9'));
          injectFault(site.azure, { match: 'GET .*/networkInterfaces$', pageSize: 1 });
        },
      },
    );
    const address = shop.resource(`publicIPAddresses/${NAME}-public-ip`).properties.ipAddress;
    expect(shop.response()).toMatchObject({ address, error: null, received_hash: 'first' });
    expect(shop.status()).toMatch(/^active/);
    expect(shop.balancer()).toMatchObject({
      loadBalancingRules: [
        { properties: { frontendPort: 443, backendPort: 8443, loadDistribution: 'SourceIP', probe: {} } },
      ],
      probes: [{ properties: { protocol: 'Https', requestPath: '/up', intervalInSeconds: 10, probeThreshold: 2 } }],
    });
    expect(shop.pool()).toEqual(shop.addresses());
    shop.forget();
    await shop.pass(300);
    expect(shop.calls(WRITES)).toEqual([]);

    shop.model.addUnit('shop');
    shop.model.removeUnit('shop/0');
    await shop.model.settle();
    expect([shop.pool(), shop.response().address]).toEqual([shop.addresses(), address]);
    expect(shop.rules()[1].properties).toMatchObject({
      priority: 301,
      destinationAddressPrefixes: shop.addresses(),
      destinationPortRanges: ['8443'],
    });

    shop.model.removeRelation(APP, 'shop');
    await shop.model.settle();
    expect([shop.made(), shop.rules().map(({ name }) => name)]).toEqual([[], ['theirs']]);
    expect(shop.status()).toMatch(/^active/);
  });

  test('a changed request keeps the address, unless it turns internal; a withdrawn one leaves nothing', async () => {
    const shop = await Shop.asking({});
    const { address } = shop.response();
    await shop.ask({ protocol: 'udp', port_mapping: { 53: 5353 }, backends: ['192.168.3.3'], sent_hash: 'second' });
    expect(shop.response()).toMatchObject({ address, received_hash: 'second' });
    expect(shop.balancer().loadBalancingRules).toMatchObject([{ properties: { protocol: 'Udp', frontendPort: 53 } }]);
    expect(shop.pool()).toEqual(['192.168.3.3']);
    expect(shop.rules()).toMatchObject([{ properties: { protocol: 'Udp', destinationPortRanges: ['5353'] } }]);

    await shop.ask({ public: false, sent_hash: 'third' });
    expect(shop.response().address).toMatch(/^192\.168\.0\./);
    expect([shop.made().length, shop.rules()]).toEqual([1, []]);
    await shop.ask('');
    expect([shop.made(), shop.response()]).toEqual([[], null]);
  });

  test('an internal one keeps its address when the subnet option moves, until it is told or its subnet goes', async () => {
    const shop = await Shop.asking({ public: false });
    const { address } = shop.response();
    await shop.config({ subnetName: 'apps' });
    expect(shop.response().address).toBe(address);
    expect(shop.status()).toMatch(
      /^active: .*web of shop is still in subnet juju-internal-subnet .*move-load-balancers/,
    );

    await shop.model.run(`${APP}/0`, 'move-load-balancers');
    await shop.model.settle();
    expect([shop.response().address, shop.pool()]).toEqual(['10.1.0.4', shop.addresses()]);
    expect(shop.status()).toMatch(/^active: (?!.*still in)/);

    await shop.config({ subnetName: null });
    expect(shop.response().address).toBe('10.1.0.4');
    deleteSubnet(shop.azure, `${VNET}/apps`);
    await shop.pass(300);
    expect(shop.response().address).toMatch(/^192\.168\.0\./);
  });

  test("it cannot go to a network that is not its backends', and one that exists stays", async () => {
    const shop = await Shop.asking({ public: false });
    const before = shop.response();
    await shop.config(SHARED);
    await shop.ask({ id: 'other', public: false }, 'second');
    const reason = 'its backends are in the virtual network juju-internal-network';
    expect(shop.response('second')).toMatchObject({
      error: 'provider_error',
      error_message: expect.stringContaining(reason),
    });
    await shop.ask('', 'second');
    await shop.model.run(`${APP}/0`, 'move-load-balancers');
    await shop.model.settle();
    expect(shop.status()).toMatch(`blocked: cannot provide load balancer web of shop: ${reason}`);
    expect([shop.response(), shop.made().length]).toEqual([before, 1]);
  });

  test('the rule follows the security group option, and stays in the group that guards the backends', async () => {
    const shop = await Shop.asking({});
    createNsg(shop.azure, 'guard/wall');
    await shop.config({ ...SHARED, vnetSecurityGroup: 'wall', vnetSecurityGroupResourceGroup: 'guard' });
    expect([shop.rules().length, shop.rules('wall', 'guard').length]).toEqual([1, 1]);
    expect(shop.status()).toMatch(/^active/);
    await shop.config({ vnetSecurityGroup: null, vnetSecurityGroupResourceGroup: null });
    expect([shop.rules().length, shop.rules('wall', 'guard').length]).toEqual([1, 0]);
  });

  test('what Azure cannot do is refused by key, and the load balancer stays as it was', async () => {
    const shop = await Shop.asking({});
    const { address } = shop.response();
    shop.forget();
    for (const [key, value] of [
      ['id', '../x'],
      ['protocol', 'https'],
      ['port_mapping', { 80: 8080, 81: 8080 }],
      ['port_mapping', { 0: 80 }],
      ['backends', ['shop.example']],
      ['algorithm', ['least_conn']],
      ['health_checks', [{ protocol: 'tcp', port: 80, path: '/' }]],
      ['tls_termination', true],
      ['ingress_address', '10.0.0.9'],
    ]) {
      await shop.ask({ [key]: value, sent_hash: key });
      const { error_fields, ...response } = shop.response();
      expect([Object.keys(error_fields), response]).toMatchObject([
        [key],
        { address, error: 'unsupported', received_hash: key },
      ]);
      expect(shop.status()).toMatch(`blocked: load balancer web of shop is refused: ${key} `);
    }
    for (const text of ['{', '[]', JSON.stringify({ ...REQUEST, extra: 1, sent_hash: 'x' }), 'x'.repeat(70_000)]) {
      await shop.ask(text);
      expect(shop.response()).toMatchObject({ error: 'unsupported', error_message: expect.stringMatching(/^it /) });
    }
    await shop.ask({ backends: ['172.16.0.9'], sent_hash: 'far' });
    expect(shop.response().error_message).toContain('172.16.0.9 is not in the virtual network');
    await shop.ask({});
    await shop.ask({ port_mapping: { 22: 22 } }, 'another');
    expect(shop.response('another').error_fields).toEqual({ id: 'is that of another request' });
    expect([shop.response().error, shop.calls(WRITES)]).toEqual([null, []]);
  });

  test('slow operations span hooks, an outage withdraws no address, and a deleted one is made again', async () => {
    const shop = await Shop.asking(
      {},
      {
        prepare(site) {
          site.model.deploy(integrator, { trust: true });
          injectFault(site.azure, { match: 'PUT .*/loadBalancers/[^/]*$', polls: 14, times: 1 });
        },
      },
    );
    await shop.pass(60);
    const answered = shop.response();
    expect([answered.error, shop.calls(/PUT .*loadBalancers\/[^/]*$/).length]).toEqual([null, 1]);

    for (const status of [503, 403]) {
      injectFault(shop.azure, { match: '/loadBalancers/', status });
      await shop.pass(300);
      expect([shop.status(), shop.response()]).toEqual([expect.stringContaining(String(status)), answered]);
      clearFaults(shop.azure);
    }
    erase(shop.azure, networkId(shop.azure, GROUP, `loadBalancers/${NAME}`));
    await shop.pass(300);
    expect([shop.pool(), shop.response()]).toEqual([shop.addresses(), answered]);
  });

  test('one that was half made is removed with its request', async () => {
    const shop = await Shop.asking(
      {},
      {
        prepare(site) {
          site.model.deploy(integrator, { trust: true });
          injectFault(site.azure, {
            match: 'PUT .*/loadBalancers/',
            status: 400,
            code: 'LoadBalancerCountLimitReached',
          });
        },
      },
    );
    expect(shop.response().error_message).toContain('LoadBalancerCountLimitReached');
    expect(shop.made()).toHaveLength(1);
    await shop.ask('');
    expect([shop.made(), shop.rules()]).toEqual([[], []]);
  });

  test('replacing the leader changes nothing', async () => {
    const shop = await Shop.asking({});
    const before = shop.response();
    shop.forget();
    shop.model.setLeader(shop.model.addUnit(APP)[0]);
    shop.model.removeUnit(`${APP}/0`);
    await shop.model.settle({ order: 'random' });
    expect([shop.status(), shop.response(), shop.calls(WRITES)]).toEqual([
      expect.stringMatching(/^active/),
      before,
      [],
    ]);
  });

  test("the Python charm's is taken over with its address, and its untried health check stays off", async () => {
    let python;
    const shop = await Shop.asking(
      { health_checks: [{ protocol: 'http', port: 8443 }] },
      { prepare: ({ model }) => (python = model.deployStandIn(APP, { provides: { 'lb-consumers': 'loadbalancer' } })) },
    );
    const publicIp = `publicIPAddresses/${NAME}-public-ip`;
    shop.put(publicIp, { properties: { publicIPAllocationMethod: 'Static' } });
    const { id, properties } = shop.resource(publicIp);
    const loadBalancerBackendAddresses = shop.addresses().map((ipAddress) => ({ properties: { ipAddress } }));
    shop.put(`loadBalancers/${NAME}`, {
      properties: {
        frontendIPConfigurations: [{ name: 'LoadBalancerFrontEnd', properties: { publicIPAddress: { id } } }],
        backendAddressPools: [{ name: `${NAME}-pool`, properties: { loadBalancerBackendAddresses } }],
        loadBalancingRules: [{ name: `${NAME}-rule-443-8443`, properties: { frontendPort: 443, backendPort: 8443 } }],
      },
    });
    for (const [index, backend] of shop.addresses().entries())
      shop.put(
        `networkSecurityGroups/juju-internal-nsg/securityRules/${NAME}-${backend}-8443`,
        openTo(300 + index, backend),
      );
    const response = { address: properties.ipAddress, error: null, received_hash: 'first' };
    python.setAppData(shop.relation, { version: '1', response_web: JSON.stringify(response) });
    shop.model.trust(APP);
    await shop.model.settle();

    injectFault(shop.azure, { match: '/networkInterfaces', status: 403 });
    shop.model.refresh(APP, integrator);
    await shop.model.settle();
    expect([shop.status(), shop.response()]).toMatchObject([expect.stringMatching(/^blocked/), response]);
    clearFaults(shop.azure);
    await shop.pass(60);
    expect([shop.status(), shop.response()]).toMatchObject([expect.stringMatching(/^active/), response]);
    expect(shop.calls(WRITES).map((call) => `${call.split(' ')[0]} ${lastSegment(call)}`)).toEqual([
      `PUT ${NAME}-allow`,
      ...shop.addresses().map((backend) => `DELETE ${NAME}-${backend}-8443`),
    ]);
  });
});
