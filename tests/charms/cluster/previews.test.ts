// A preview is held against what the change then does.
import { beforeEach, expect, test } from '@jest/globals';
import { cloudCredential, createSubnet, setPassword } from '../../../lib/local/azure/index.js';
import { Cluster, CONTROL_PLANE, INTEGRATOR, VNET, WORKER } from './support.js';

let cluster: Cluster;
beforeEach(async () => {
  cluster = await Cluster.deployed({ planes: 1, workers: 1 });
});

async function preview(application: string, config: object) {
  cluster.mark();
  const { results } = await cluster.model.run(`${application}/0`, 'preview', { config });
  expect(await cluster.model.settle()).toBe(0);
  expect(cluster.restarts).toEqual([]);
  return results;
}

test.each([
  [CONTROL_PLANE, 'api-extra-args', 'v=3'],
  [CONTROL_PLANE, 'extra_sans', 'api.example.org'],
  [CONTROL_PLANE, 'dns_domain', 'example.local'],
  [WORKER, 'kubelet-extra-config', 'maxPods: 50'],
])('the preview of %s %s names the restarts that follow, in order', async (application, option, value) => {
  const { restarts, diff } = await preview(application, { [option]: value });
  expect(diff).not.toContain('BEGIN');
  await cluster.change(application, { [option]: value });
  const happened = cluster.restarts.filter(({ unit }) => unit === `${application}/0`);
  expect(restarts).toBe(happened.map(({ service }) => `snap.${service}.daemon`).join(', '));
});

test('the preview of a subnet, and of a password, names the units that then restart', async () => {
  const { azure } = cluster;
  createSubnet(azure, `${VNET}/apps`, '10.20.0.0/24');
  const { attrs } = cloudCredential(azure).credential;
  const credential = (password) =>
    JSON.stringify({ ...attrs, endpoint: azure.endpoint, 'application-password': password });
  await cluster.change(INTEGRATOR, { credentials: credential(attrs['application-password']) });
  setPassword(azure, 'second-password', { keepOld: true });

  for (const config of [{ subnetName: 'apps' }, { credentials: credential('second-password') }]) {
    const results = await preview(INTEGRATOR, config);
    expect(JSON.stringify(results)).not.toContain('second-password');
    await cluster.change(INTEGRATOR, config);
    expect(results['units-affected']).toBe(cluster.restartedUnits().join(', '));
  }
});

test('a preview takes a boolean as text, and does not repeat a password given in place of a secret', async () => {
  expect(await preview(INTEGRATOR, { 'verify-network': 'False' })).toMatchObject({ accepted: 'true' });
  const config = { 'credentials-secret': 'hunter2' };
  const { message } = await cluster.model.run(`${INTEGRATOR}/0`, 'preview', { config });
  expect(message).toMatch(/^credentials-secret is refused: it must be the URI of a secret/);
});

test.each([
  ['1.29/stable', 'snap.kube-controller-manager.daemon, snap.kubelet.daemon', 'snap.kubelet.daemon'],
  ['1.34/stable', 'snap.kube-controller-manager.daemon, the pods of cloud-controller-manager', 'none'],
])("on %s the integrator's preview names what its clients then restart, in order", async (channel, planes, workers) => {
  cluster = await Cluster.deployed({ planes: 1, workers: 1, channel });
  createSubnet(cluster.azure, `${VNET}/apps`, '10.20.0.0/24');
  expect((await preview(INTEGRATOR, { 'verify-network': false })).restarts).toBe('none');
  const { restarts, order } = await preview(INTEGRATOR, { subnetName: 'apps' });
  expect(restarts).toBe(`${CONTROL_PLANE}: ${planes}, the pods of the Azure Disk driver\n${WORKER}: ${workers}`);
  expect(order).toMatch(new RegExp(`^${CONTROL_PLANE}: one unit at a time\nthen ${WORKER}: `));
  await cluster.change(INTEGRATOR, { subnetName: 'apps' });
  expect(cluster.restarts.map(({ service }) => `snap.${service}.daemon`)).toEqual(restarts.match(/snap\.[\w.-]+/g));
});
