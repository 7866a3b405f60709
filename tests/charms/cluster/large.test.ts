// A relation with 16 VMs, from which on the integrator tells a newcomer by a grant that it is served.
import { expect, test } from '@jest/globals';
import { injectFault, setRights } from '../../../lib/local/azure/index.js';
import { step } from '../../support/steps.js';
import { pass } from './membership.js';
import { Cluster, daemon, INTEGRATOR, setUp, WORKER } from './support.js';

test('workers join a large relation', async () => {
  const cluster = new Cluster();
  const { model, azure } = cluster;
  setRights(azure, 'owner');
  for (const command of Object.values(setUp(cluster, { planes: 1, workers: 16 }))) command();
  const settle = () => model.settle({ skipPeerHooks: [WORKER] });
  await settle();
  const listed = () => {
    const { id } = model.relations().find(({ key }) => key.includes(INTEGRATOR) && key.includes(WORKER));
    return Object.keys(JSON.parse(model.bag(id, `${INTEGRATOR}/0`).completed)).length;
  };
  expect(listed()).toBe(16);

  await step('one waits for its identity, and then starts with no change to the bag that all read', async () => {
    injectFault(azure, { match: 'roleAssignments', status: 500 });
    const [added] = model.addUnit(WORKER);
    await pass(cluster, 2);
    expect(model.status(added)).toBe(`waiting: waiting for ${INTEGRATOR} to send the Azure settings`);
    expect(model.machine(added).process(daemon('kubelet'))).toBeUndefined();
    azure.faults = [];
    await pass(cluster, 3);
    cluster.expectActive();
    expect(cluster.cloudConfig(added).running).toMatchObject({ useManagedIdentityExtension: true });
    expect(listed()).toBe(16);
  });

  await step('many at once are listed, along with the first', async () => {
    model.addUnit(WORKER, { units: 6 });
    await settle();
    await pass(cluster, 1);
    cluster.expectActive();
    expect(listed()).toBe(23);
  });

  await step('those that come one by one are listed when there are more than 16', async () => {
    const counts = [];
    while (counts.length < 17) {
      model.addUnit(WORKER);
      await settle();
      counts.push(listed());
    }
    expect(counts).toEqual([...Array(16).fill(23), 40]);
  });
});
