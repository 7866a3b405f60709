// Our control plane against the library that kubeapi-load-balancer and the Python integrators answer with.
import { beforeAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import controlPlane from '../../charms/kubernetes-control-plane/src/charm.js';
import { SimulatedCloud } from '../../charms/demo/simulated/index.js';
import { CONTROL_PLANE } from '../charms/cluster/support.js';
import { python } from './support.js';

const PLANE = `${CONTROL_PLANE}/0`;
const { model } = new SimulatedCloud();
let balancer;
let relation: number;

beforeAll(async () => {
  model.deploy(controlPlane);
  balancer = model.deployStandIn('balancer', { provides: { 'lb-consumers': 'loadbalancer' } });
  relation = model.relate(`${CONTROL_PLANE}:loadbalancer-external`, 'balancer');
  await model.settle();
}, 120_000);

/** Gives the requests as the library read them. */
async function respond(answer: object) {
  const input = JSON.stringify({ app: model.bag(relation, CONTROL_PLANE), unit: model.bag(relation, PLANE) });
  const script = ['tests/peers/loadbalancer_provider.py', JSON.stringify(answer)];
  const { requests, bag } = JSON.parse((await execa(python('tools/bin/python'), script, { input })).stdout);
  balancer.setAppData(relation, bag);
  await model.settle();
  return requests;
}

test.each([
  [{ error: 'provider_error', error_message: 'over quota' }, 'over quota'],
  [{ error: 'unsupported', error_fields: { public: 'only private ones' } }, 'only private ones'],
])('the error %j blocks with its reason', async (answer, reason) => {
  await respond(answer);
  expect(model.status(PLANE)).toMatch(new RegExp(`^blocked: balancer made no external load balancer: .*${reason}`));
});

test.each([
  ['203.0.113.7', 'https://203.0.113.7:443'],
  ['2001:db8::7', 'https://[2001:db8::7]:443'],
  ['API.example.org.', 'https://api.example.org:443'],
])('the library reads our request, and its address %s reaches the kubeconfig', async (address, server) => {
  balancer.setAppData(relation, { 'response_api-server-external': '' });
  expect(await respond({ address })).toMatchObject([
    { protocol: 'tcp', public: true, port_mapping: { 443: 6443 }, backends: [model.unit(PLANE).address] },
  ]);
  const { kubeconfig, note } = (await model.run(PLANE, 'get-kubeconfig')).results;
  expect([JSON.parse(kubeconfig).clusters[0].cluster.server, note]).toEqual([server, undefined]);
});
