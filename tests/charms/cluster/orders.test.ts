import { beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { show } from '../../../lib/local/azure/index.js';
import { Cluster, setUp } from './support.js';

/** More with: ORDERS=200 npm run test:charms -- --testPathPatterns orders */
const ORDERS = Number(process.env.ORDERS ?? 3);
const SIZE = { planes: 1, workers: 1 };
const NEEDS = {
  integrator: [],
  planes: [],
  workers: [],
  trust: ['integrator'],
  kubeControl: ['planes', 'workers'],
  planesToAzure: ['integrator', 'planes'],
  workersToAzure: ['integrator', 'workers'],
};

/** What must not depend on the order. Addresses, host names and keys do. */
function outcome(cluster: Cluster) {
  const { model, kubernetes } = cluster;
  const units = cluster
    .nodes()
    .sort()
    .map((unit) => {
      const machine = model.machine(unit);
      const flags = ['kube-apiserver', 'kube-controller-manager', 'kubelet'].map((name) => cluster.flags(unit, name));
      const anonymous = JSON.stringify(flags)
        .replaceAll(machine.address, 'ADDRESS')
        .replaceAll(machine.hostname(), 'NAME');
      return {
        unit,
        services: machine.running(),
        files: [...machine.files.keys()].filter((path) => !path.startsWith('/var/lib/charmkit/')).sort(),
        flags: JSON.parse(anonymous.replace(/(?<="cluster-name":")[^"]+/, '')),
        cloudConfig: cluster.cloudConfig(unit),
      };
    });
  const labels = kubernetes.controllers.list('nodes').map(({ metadata }) => metadata.labels);
  return {
    units,
    labels: new Set(labels),
    roles: show(cluster.azure)
      .roleAssignments.map(({ role, scope }) => `${role} ${scope}`)
      .sort(),
  };
}

let expected;
beforeAll(async () => {
  expected = outcome(await Cluster.deployed(SIZE));
});

const names = Object.keys(NEEDS);
const plans = fc.record({
  order: fc
    .shuffledSubarray(names, { minLength: names.length })
    .map((wanted) => [...new Set(wanted.flatMap((name) => [...NEEDS[name], name]))]),
  hooksBetween: fc.array(fc.constantFrom(0, 3, 15, Infinity), { minLength: names.length, maxLength: names.length }),
  seed: fc.nat(),
});

test.each(fc.sample(plans, { seed: 1, numRuns: ORDERS }))('$order gives the same cluster', async (plan) => {
  const cluster = new Cluster({ seed: plan.seed });
  const commands = setUp(cluster, SIZE);
  for (const [index, name] of plan.order.entries()) {
    commands[name]();
    let left = plan.hooksBetween[index];
    await cluster.model.settle({ order: 'random', until: () => left-- <= 0 });
  }
  await cluster.model.settle({ order: 'random' });
  cluster.expectActive();
  expect(outcome(cluster)).toEqual(expected);
});
