import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { show } from '../../lib/local/azure/index.js';
import { members } from '../../lib/local/azure/state.js';
import { APP, Site, integrator } from '../charms/azure-integrator/site.js';
import { python } from './support.js';

test("the integrator meets the Python library's requests, and the library takes its answers", async () => {
  const { model, azure } = new Site({ rights: 'juju' });
  model.deploy(integrator, { trust: true });
  const shop = model.deployStandIn('shop', { requires: { lb: 'loadbalancer' } });
  const relation = model.relate(APP, 'shop');
  await model.settle();
  async function library(ask = {}) {
    const input = JSON.stringify({ provider: model.bag(relation, APP), own: model.bag(relation, 'shop'), ask });
    const { stdout } = await execa(python('tools/bin/python'), ['tests/peers/loadbalancer_consumer.py'], { input });
    const { bag, complete } = JSON.parse(stdout);
    shop.setAppData(relation, bag);
    await model.settle();
    return complete;
  }

  const unanswered = await library({
    // As the Python control plane asks.
    'api-server-external': {
      protocol: 'tcp',
      port_mapping: { 443: 6443 },
      health_checks: [{ protocol: 'http', port: 6443, path: '/livez' }],
    },
    inside: { protocol: 'udp', port_mapping: { 53: 53 }, public: false, algorithm: ['least_conn', 'SourceIP'] },
    web: { protocol: 'https', port_mapping: { 443: 443 }, health_checks: [{ protocol: 'udp', port: 53 }] },
    far: { protocol: 'tcp', port_mapping: { 80: 80 }, backends: ['172.16.0.9'] },
  });
  expect(unanswered).toEqual({});

  const [outside, inside] = show(azure).frontends.map(({ address }) => address);
  expect([outside, inside]).toEqual([expect.stringMatching(/^203\./), expect.stringMatching(/^192\.168\./)]);
  expect(await library()).toMatchObject({
    'api-server-external': { address: outside, error: null },
    inside: { address: inside, error: null },
    web: { error: 'unsupported', error_fields: { protocol: 'must be tcp or udp', health_checks: expect.any(String) } },
    far: { error: 'provider_error', error_message: expect.stringContaining('172.16.0.9') },
  });
  // The API server speaks only TLS on that port.
  expect(members(azure, '/loadBalancers')[0].properties.probes).toMatchObject([
    { properties: { protocol: 'Tcp', port: 6443 } },
  ]);

  expect(await library({ far: { protocol: 'tcp', backends: [] } })).not.toHaveProperty('far');
  expect((await library()).far).toMatchObject({ address: show(azure).frontends[2].address, error: null });
});
