import { expect, test } from '@jest/globals';
import { Cluster, CONTROL_PLANE } from './support.js';

test('etcd is not restarted while another member is down, though its unit still reports as healthy', async () => {
  const cluster = await Cluster.deployed({ workers: 1 });
  const { model } = cluster;
  const absent = model.machine(`${CONTROL_PLANE}/2`);
  absent.killService('etcd');
  await model.run(`${CONTROL_PLANE}/leader`, 'rollout-restart', { service: 'etcd' });
  const held = () =>
    model.units(CONTROL_PLANE).find(({ workload }) => workload.message.includes('would lose the quorum'));
  await model.settle({ until: held });
  expect(held().workload.message).toContain(`${CONTROL_PLANE}-2 is down`);
  expect(cluster.restarts).toEqual([]);

  model.reboot(`${CONTROL_PLANE}/2`);
  await model.settle();
  expect(cluster.restarts.map(({ service }) => service)).toEqual(['etcd', 'etcd', 'etcd']);
});
