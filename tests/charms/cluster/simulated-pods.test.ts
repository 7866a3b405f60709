import { expect, test } from '@jest/globals';
import { Cluster, WORKER } from './support.js';
import { step } from '../../support/steps.js';

test("the simulated cluster runs a Deployment's pods as Kubernetes would", async () => {
  const { model, kubernetes } = await Cluster.deployed({ planes: 1, workers: 2 });
  const { store, controllers, workloads } = kubernetes;
  const machines = [0, 1].map((number) => model.machine(`${WORKER}/${number}`));
  const [first, second] = machines.map((machine) => machine.hostname());
  const after = (seconds: number) => (model.advance(seconds), workloads.serving('web').sort());
  const podsOn = (node: string) =>
    controllers.list('pods', 'default').filter(({ spec, status }) => spec['nodeName'] === node && !status['reason']);
  const cordon = (name: string, unschedulable: boolean) => {
    const node = store.get('nodes', name);
    store.put({ ...node, spec: { ...node.spec, unschedulable } });
  };

  await step('they spread over the Nodes whose taints they tolerate', async () => {
    workloads.deploy('web', { replicas: 4, minAvailable: 3 });
    expect([after(1), after(5)]).toEqual([[], [first, first, second, second]]);
  });

  await step('a budget lets one go at a time, and a cordon keeps the replacement away', async () => {
    workloads.resetLows();
    cordon(first, true);
    const [one, other] = podsOn(first).map(({ metadata }) => metadata.name);
    workloads.evict(one, 'default');
    expect(() => workloads.evict(other, 'default')).toThrow('disruption budget');
    expect([after(10), workloads.fewestServing('web')]).toEqual([[first, second, second, second], 3]);
    cordon(first, false);
  });

  await step('the pods of a machine that is off are replaced after 350 s', async () => {
    machines[1].powerOff();
    expect([after(340), after(20)]).toEqual([[first], Array(4).fill(first)]);
    machines[1].powerOn();
    after(10);
    expect(podsOn(second)).toEqual([]);
  });

  await step('a kubelet that is short of memory taints its Node and evicts', async () => {
    controllers.setAvailable(first, 'memory.available', 1000);
    expect(after(30)).toEqual(Array(4).fill(second));
    expect(controllers.get('nodes', first)).toMatchObject({
      spec: { taints: [{ key: 'node.kubernetes.io/memory-pressure' }] },
      status: { conditions: expect.arrayContaining([{ type: 'MemoryPressure', status: 'True' }]) },
    });
    expect(controllers.list('pods', 'default').filter(({ status }) => status['reason'] === 'Evicted')).toHaveLength(4);
  });
});
