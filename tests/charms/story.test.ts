// The main story of the three charms, which `npm test` runs. `npm run test:charms` has their other suites.
import { expect, test } from '@jest/globals';
import { createNsg, createSubnet } from '../../lib/local/azure/index.js';
import { Cluster, CONTROL_PLANE, INTEGRATOR, VNET, WORKER } from './cluster/support.js';
import { step } from '../support/steps.js';

let cluster: Cluster;
const statuses = (application?: string) => cluster.nodes(application).map((unit) => cluster.model.status(unit));
const blockedUnits = () => cluster.nodes().filter((unit) => cluster.model.status(unit).startsWith('blocked'));
const nodeNames = () => cluster.kubernetes.controllers.list('nodes').map(({ metadata }) => metadata.name);

test('a cluster on 1.29 is changed again and again, grows, shrinks and leaves Azure', async () => {
  cluster = await Cluster.deployed();
  for (const path of [`${VNET}/apps`, 'juju-local/other/apps', 'shared/other/apps', 'shared/other/2024']) {
    createSubnet(cluster.azure, path, '10.20.0.0/24');
  }
  for (const path of ['juju-local/strict', 'shared/strict']) createNsg(cluster.azure, path);

  await step('a hook with nothing to do writes and restarts nothing', async () => {
    await cluster.model.checkIdempotent();
    expect(cluster.model.counts().hooks).toBeGreaterThanOrEqual(12);
    expect(cluster.restarts).toEqual([]);
  });

  await step('a subnet change reaches the running processes of every unit', async () => {
    await cluster.change(INTEGRATOR, { subnetName: 'apps' });
    cluster.expectEverywhere({ subnetName: 'apps' });
    cluster.expectActive();
  });

  await step('it restarts only what reads the file: one control-plane unit after another, and then the workers', () => {
    const order = cluster.restartedUnits();
    expect(order.slice(0, 3).sort()).toEqual(cluster.nodes(CONTROL_PLANE));
    expect(order.slice(3).sort()).toEqual(cluster.nodes(WORKER));
    const readers = (unit) => (unit.startsWith(WORKER) ? ['kubelet'] : ['kube-controller-manager', 'kubelet']);
    expect(cluster.restarts).toEqual(order.flatMap((unit) => readers(unit).map((service) => ({ unit, service }))));
    expect(cluster.fewestReadyApiServers).toBe(3);
  });

  await step('it is counted on the integrator', () => {
    const counts = cluster.integratorStatuses.flatMap((status) => /rolling out (\d)\/5/.exec(status)?.[1] ?? []);
    expect(counts[0]).toBe('0');
    expect(counts.length).toBeGreaterThan(2);
    expect(counts).toEqual(counts.toSorted());
    expect(cluster.integratorStatuses.at(-1)).toMatch(/^active: .*applied on 5\/5 units$/);
  });

  await step.each([
    ['vnetName', 'other', 'vnetName'],
    ['vnetResourceGroup', 'shared', 'vnetResourceGroup'],
    ['subnetName', '2024', 'subnetName'],
    ['vnetSecurityGroup', 'strict', 'securityGroupName'],
    ['vnetSecurityGroupResourceGroup', 'shared', 'securityGroupResourceGroup'],
  ])('%s=%s reaches every unit', async (option, value, key) => {
    await cluster.change(INTEGRATOR, { [option]: value });
    cluster.expectEverywhere({ [key]: value });
    cluster.expectActive();
  });

  await step('a subnet that does not exist blocks the integrator and reaches no unit', async () => {
    await cluster.change(INTEGRATOR, { subnetName: 'typo' });
    expect(cluster.model.status(`${INTEGRATOR}/0`)).toMatch(/^blocked: .*typo/);
    cluster.expectEverywhere({ subnetName: '2024' });
    await cluster.change(INTEGRATOR, { subnetName: '2024' });
    cluster.expectActive();
    expect(cluster.restarts).toEqual([]);
  });

  await step('a flag that the binary does not know is refused before any restart', async () => {
    await cluster.change(CONTROL_PLANE, { 'api-extra-args': 'no-such-flag=1' });
    expect(statuses(CONTROL_PLANE)).toEqual(Array(3).fill(expect.stringMatching(/^blocked: .*no-such-flag/)));
    expect(cluster.restarts).toEqual([]);
  });

  await step('a flag that makes the API server exit is rolled back on one unit, until it is corrected', async () => {
    await cluster.change(CONTROL_PLANE, { 'api-extra-args': 'audit-policy-file=/root/cdk/missing.yaml' });
    const [failed] = blockedUnits();
    expect(cluster.restartedUnits()).toEqual([failed]);
    expect(cluster.model.status(failed)).toMatch(/rolled back: .*missing\.yaml: no such file or directory/);
    expect(statuses(CONTROL_PLANE).filter((status) => status.startsWith('waiting: held: '))).toHaveLength(2);
    expect(cluster.flags(failed, 'kube-apiserver')['audit-policy-file']).toBe('/root/cdk/audit/audit-policy.yaml');
    expect(cluster.kubernetes.readyApiServers()).toHaveLength(3);
    expect(cluster.fewestReadyApiServers).toBe(2);

    await cluster.change(CONTROL_PLANE, { 'api-extra-args': 'oidc-username-prefix="my corp\'s:"' });
    cluster.expectActive();
    expect(cluster.restartedUnits()[0]).toBe(failed);
    expect(cluster.fewestReadyApiServers).toBe(2);
    for (const unit of cluster.nodes(CONTROL_PLANE)) {
      expect(cluster.flags(unit, 'kube-apiserver')['oidc-username-prefix']).toBe("my corp's:");
    }
  });

  await step.each([
    [CONTROL_PLANE, 'a trial run failed'],
    [WORKER, 'kubelet'],
  ])('a fatal cloud config touches one unit of %s, until it is reverted', async (application, finder) => {
    await cluster.change(application, { 'cloud-config-extra': 'cloudProviderBackoffRetries: many' });
    const [failed] = blockedUnits();
    expect(cluster.restartedUnits()).toEqual([failed]);
    expect(cluster.model.status(failed)).toMatch(new RegExp(`rolled back: .*${finder}.*cloudProviderBackoffRetries`));
    const { written, running } = cluster.cloudConfig(failed);
    expect(running).toEqual(written);
    expect(written).not.toHaveProperty('cloudProviderBackoffRetries');

    await cluster.change(application, { 'cloud-config-extra': null });
    cluster.expectActive();
    expect(cluster.restarts).toEqual([]);
  });

  await step('units that are added later match the others, and restart nobody', async () => {
    const { model } = cluster;
    cluster.mark();
    const added = [...model.addUnit(CONTROL_PLANE), ...model.addUnit(WORKER)];
    await model.settle({ order: 'random' });
    cluster.expectActive();
    expect(cluster.restartedUnits().sort()).toEqual(added);
    for (const unit of added) {
      const elder = `${unit.split('/')[0]}/0`;
      expect(cluster.cloudConfig(unit)).toEqual(cluster.cloudConfig(elder));
      expect(model.machine(unit).running()).toEqual(model.machine(elder).running());
    }
    expect(cluster.flags(added[0], 'kube-apiserver')['oidc-username-prefix']).toBe("my corp's:");
    expect(cluster.kubernetes.etcd.members.filter(({ isLearner }) => !isLearner)).toHaveLength(4);
    expect(model.status(`${INTEGRATOR}/0`)).toContain('applied on 7/7 units');
  });

  await step('units that are removed, by force too, leave etcd and the Nodes', async () => {
    const { model } = cluster;
    cluster.mark();
    model.removeUnit(`${CONTROL_PLANE}/leader`);
    model.removeUnit(`${WORKER}/0`);
    await model.settle({ order: 'random' });
    model.removeUnit(cluster.nodes(CONTROL_PLANE).at(-1), { force: true });
    await model.settle({ order: 'random' });
    cluster.expectActive();
    expect(cluster.restarts).toEqual([]);
    const members = cluster.kubernetes.etcd.members.map(({ name }) => name);
    expect(members.sort()).toEqual(cluster.nodes(CONTROL_PLANE).map((unit) => unit.replace('/', '-')));
    expect(nodeNames().sort()).toEqual(
      cluster
        .nodes()
        .map((unit) => model.machine(unit).hostname())
        .sort(),
    );
  });

  await step('removing the azure relations removes the file and its flags', async () => {
    for (const application of [CONTROL_PLANE, WORKER])
      cluster.model.removeRelation(`${INTEGRATOR}:clients`, application);
    await cluster.model.settle({ order: 'random' });
    cluster.expectActive();
    for (const unit of cluster.nodes()) {
      expect(cluster.cloudConfig(unit)).toEqual({ written: null, running: null });
      expect(cluster.flags(unit, 'kubelet')).toHaveProperty('node-ip');
      expect(cluster.flags(unit, 'kubelet')).not.toHaveProperty('cloud-config');
    }
  });

  await step('no log line holds the password', () => {
    const [{ value }] = cluster.azure.application.passwords;
    expect(cluster.model.log().length).toBeGreaterThan(0);
    expect(cluster.model.log().filter(({ message }) => message.includes(value))).toEqual([]);
  });
});
