import { beforeAll, expect, test } from '@jest/globals';
import { createSubnet } from '../../lib/local/azure/index.js';
import { SimulatedCloud } from '../../lib/local/simulated/index.js';
import { daemon, INTEGRATOR, setUp, VNET, WORKER } from '../charms/cluster/support.js';

const WORKERS = Number(process.env.WORKERS ?? 1000);

async function changeSubnet(workers: number) {
  const cloud = new SimulatedCloud();
  const { model } = cloud;
  for (const command of Object.values(setUp(cloud, { workers }))) command();
  // Juju tells each new unit of each of its peers: a million hooks, whatever the charm does.
  await model.settle({ skipPeerHooks: [WORKER] });
  createSubnet(cloud.azure, `${VNET}/apps`, '10.20.0.0/24');
  model.resetCounts();

  const started = performance.now();
  model.config(INTEGRATOR, { subnetName: 'apps' });
  await model.settle();
  const { hooks, toolCalls } = model.counts();
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  process.stdout.write(`${workers} workers: ${hooks} hooks, ${toolCalls} hook-tool calls, ${seconds} s\n`);
  return { model, hooks, toolCalls };
}

let small, large;
beforeAll(async () => {
  small = await changeSubnet(WORKERS / 10);
  large = await changeSubnet(WORKERS);
}, 3_600_000);

test('the change reaches the kubelet of every worker, with one restart', () => {
  const { model } = large;
  expect(model.status(`${INTEGRATOR}/0`)).toContain(`applied on ${WORKERS + 3}/${WORKERS + 3} units`);
  for (const { name } of model.units(WORKER)) {
    const machine = model.machine(name);
    const running = machine.process(daemon('kubelet')).readFile('/var/snap/kubelet/common/cloud-config.conf');
    expect([name, JSON.parse(running).subnetName, machine.restarts()]).toEqual([name, 'apps', [daemon('kubelet')]]);
  }
});

test('it takes at most 20 hooks for each worker, counting those of all three charms', () => {
  expect(large.hooks / WORKERS).toBeLessThanOrEqual(20);
});

test('ten times the workers cost at most twelve times the hook-tool calls', () => {
  expect(large.toolCalls / small.toolCalls).toBeLessThanOrEqual(12);
});
