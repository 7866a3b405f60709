import { expect, test } from '@jest/globals';
import { createSubnet } from '../../../lib/local/azure/index.js';
import { Cluster, CONTROL_PLANE, INTEGRATOR, VNET } from './support.js';

test('on 1.34 a subnet change rolls the cloud controller manager once, and restarts no kubelet', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.34/stable' });
  const { controllers } = cluster.kubernetes;
  const generation = () =>
    controllers.get('deployments', 'cloud-controller-manager', 'kube-system').metadata.generation;
  const initialised = (...taints) => ({ providerID: expect.stringMatching(/^azure:/), taints });
  const reserved = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };
  expect(controllers.list('nodes').map(({ spec }) => spec)).toEqual([initialised(reserved), initialised()]);
  const before = generation();

  createSubnet(cluster.azure, `${VNET}/apps`, '10.20.0.0/24');
  await cluster.change(INTEGRATOR, { subnetName: 'apps' });

  cluster.expectActive();
  expect(generation()).toBe(before + 1);
  const [config] = Object.values(controllers.get('secrets', 'azure-cloud-config', 'kube-system').data);
  expect(JSON.parse(atob(config))).toMatchObject({ subnetName: 'apps' });
  expect(cluster.restarts).toEqual([{ unit: `${CONTROL_PLANE}/0`, service: 'kube-controller-manager' }]);
  for (const unit of cluster.nodes()) expect(cluster.cloudConfig(unit).written.subnetName).toBe('apps');
  await cluster.model.checkIdempotent();
});
