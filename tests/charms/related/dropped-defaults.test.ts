// Values that would replace the whole of one of a program's defaults.
import { describe, expect, test } from '@jest/globals';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { ADDED_THRESHOLDS } from '../../../charms/shared/kubernetes/components/kubelet.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { CONTROL_PLANE, daemon, WORKER, type Cluster } from '../cluster/support.js';
import { PLANE_0, smallCluster, WORKER_0 } from '../node/support.js';
import { step } from '../../support/steps.js';

const DISK = {
  'nodefs.available': '10%',
  'nodefs.inodesFree': '5%',
  'imagefs.available': '15%',
  'imagefs.inodesFree': '5%',
};

/** As the running kubelet reads them: the flag replaces the file's map. */
function thresholds(cluster: Cluster, unit: string) {
  const flag = cluster.flags(unit, 'kubelet')['eviction-hard'];
  if (flag !== undefined) return Object.fromEntries(flag.split(',').map((entry) => entry.split('<')));
  return JSON.parse(cluster.model.machine(unit).process(daemon('kubelet')).readFile(PATHS.kubeletConfig)).evictionHard;
}

describe('a value that would drop a default', () => {
  test('eviction thresholds are completed, through a series of changes', async () => {
    const plane = { 'cluster-kubelet-extra-config': '{evictionHard: {nodefs.available: 20%}}' };
    const cluster = await smallCluster({ plane });

    await step('a threshold that is given at deployment keeps the others, on every kubelet', async () => {
      for (const unit of [PLANE_0, WORKER_0])
        expect(thresholds(cluster, unit)).toEqual({ ...DISK, 'memory.available': '100Mi', 'nodefs.available': '20%' });
      await cluster.model.checkIdempotent();
    });

    await step.each([
      [{ 'kubelet-extra-config': '{evictionHard: {memory.available: 350Mi}}' }, '350Mi'],
      [{ 'kubelet-extra-config': null, 'kubelet-extra-args': 'eviction-hard=memory.available<1Gi' }, '1Gi'],
    ])("%j keeps the cluster's threshold and the kubelet's", async (options, memory) => {
      await cluster.change(WORKER, options);
      expect(thresholds(cluster, WORKER_0)).toEqual({ ...DISK, 'memory.available': memory, 'nodefs.available': '20%' });
      expect(cluster.restarts).toEqual([{ unit: WORKER_0, service: 'kubelet' }]);
      expect(cluster.model.status(WORKER_0)).not.toMatch(/no effect|no eviction/);
    });

    await step('a change that fails is rolled back to the completed thresholds', async () => {
      const before = thresholds(cluster, WORKER_0);
      await cluster.change(WORKER, { 'kubelet-extra-args': 'lock-file=/missing' });
      expect(cluster.model.status(WORKER_0)).toMatch(/^blocked: rolled back/);
      expect(thresholds(cluster, WORKER_0)).toEqual(before);
      expect(cluster.restarts).toHaveLength(2);
    });

    await step("the kubelet's own key for dropping them is respected", async () => {
      const options = { 'kubelet-extra-args': null, 'kubelet-extra-config': 'mergeDefaultEvictionSettings: false' };
      await cluster.change(WORKER, options);
      expect(thresholds(cluster, WORKER_0)).toEqual({ 'nodefs.available': '20%' });
    });
  });

  test.each([
    ['controller-manager-extra-args', 'controllers=-ttl', 'controllers=*,-ttl'],
    ['api-extra-args', 'api-audiences=vault', 'api-audiences=vault,https://kubernetes.default.svc'],
  ])('%s=%s is refused, and the remedy is taken', async (option, value, remedy) => {
    const cluster = await smallCluster();
    await cluster.change(CONTROL_PLANE, { [option]: value });
    expect(cluster.model.status(PLANE_0)).toContain(`write ${remedy}`);
    expect(cluster.restarts).toEqual([]);
    await cluster.change(CONTROL_PLANE, { [option]: remedy });
    cluster.expectActive();
  });
});

/** Starts a kubelet on the thresholds as they are given, as the first release did. */
const earlierWorker: typeof worker = {
  ...worker,
  plan(input) {
    const facts = input.facts as { host: object };
    const host = { ...facts.host, hasKubelet: true, kubeletHasRun: true };
    return worker.plan({ ...input, facts: { ...facts, host } });
  },
};

test.each([
  ['kubelet-extra-config', (amount: string) => `{evictionHard: {memory.available: ${amount}}}`],
  ['kubelet-extra-args', (amount: string) => `eviction-hard=memory.available<${amount}`],
])(
  'a kubelet that runs on a partial %s is left running, and is completed by the next threshold',
  async (option, text) => {
    const cluster = await smallCluster({
      worker: { [option]: text('350Mi') },
      prepare: ({ model }) => model.refresh(WORKER, earlierWorker),
    });
    const { model } = cluster;
    model.refresh(WORKER, worker);
    await model.settle();
    expect([cluster.restarts, thresholds(cluster, WORKER_0)]).toEqual([[], { 'memory.available': '350Mi' }]);
    expect(model.status(WORKER_0)).toMatch(/^active: .*no eviction threshold for nodefs.available, /);

    await cluster.change(WORKER, { 'proxy-extra-args': 'v=2' });
    expect(cluster.restarts).toEqual([{ unit: WORKER_0, service: 'kube-proxy' }]);

    await cluster.change(WORKER, { [option]: text('1Gi') });
    expect(thresholds(cluster, WORKER_0)).toEqual({ ...DISK, 'memory.available': '1Gi' });
    expect(JSON.parse(model.machine(WORKER_0).readFile(ADDED_THRESHOLDS))).toEqual(DISK);
    expect(cluster.restarts).toHaveLength(1);
    expect(model.status(WORKER_0)).not.toContain('no eviction threshold');
  },
);
