// Cases for a cluster with two workers, a Deployment `web`, and a Deployment `guarded` that has a budget.
import { expect } from '@jest/globals';
import { Cluster, CONTROL_PLANE, WORKER } from './support/cluster.js';
import { eventually, type TestController } from './support/controller.js';

const TYPO = '{evictionSoft: {memory.available: 200Gi}, evictionSoftGracePeriod: {memory.available: 30s}}';

/** Runs `change`, and gives the fewest available pods that the Deployment had meanwhile. */
async function fewestAvailable(cluster: Cluster, name: string, change: () => Promise<void>): Promise<number> {
  const [plane] = await cluster.members(CONTROL_PLANE);
  await cluster.kubectl(`rollout status deployment ${name} --timeout=60s`);
  const watch = `get deployment ${name} --watch --no-headers -o custom-columns=:.status.availableReplicas`;
  const [unit, path] = [`count-${name}`, `/root/count-${name}`];
  const kubectl = '/snap/bin/kubectl --kubeconfig /root/.kube/config';
  await cluster.on(plane, `systemd-run -u ${unit} -p StandardOutput=file:${path} ${kubectl} ${watch}`);
  await eventually('the watch to begin', () => cluster.on(plane, `cat ${path}`));
  await change();
  const seen = await cluster.on(plane, `systemctl is-active -q ${unit} && systemctl stop ${unit} && cat ${path}`);
  return Math.min(...seen.split('\n').map((count) => Number(count) || 0));
}

export function harmfulChange(local: TestController): void {
  const cluster = new Cluster(local);

  local.test('a wrong eviction threshold stops at the canary and is undone, and no pod is lost', async () => {
    const restarted = await cluster.watchRestarts(['kubelet']);
    await local.juju('config', WORKER, '--reset', 'rollout-soak');
    const fewest = await fewestAvailable(cluster, 'web', async () => {
      await local.juju('config', WORKER, `kubelet-extra-config=${TYPO}`);
      await local.wait();
    });

    const workers = await cluster.members(WORKER);
    const canary = workers.find(({ message }) => /rolled back: .*has come under MemoryPressure/.test(message));
    expect([fewest, await restarted()]).toEqual([2, [`${canary?.unit} kubelet`]]);
    for (const { metadata } of (await cluster.get('nodes')).items) {
      expect(await cluster.kubectl(`get --raw /api/v1/nodes/${metadata.name}/proxy/configz`)).not.toContain('200Gi');
    }
    await eventually(
      'the taint to go',
      async () => !(await cluster.kubectl('get nodes -o json')).includes('memory-pressure'),
    );

    await local.juju('config', WORKER, 'kubelet-extra-config={}', 'rollout-soak=0s');
    await cluster.settle();
  });
}

export function workerLeaves(local: TestController): void {
  const cluster = new Cluster(local);
  const nodesOfPods = async () => (await cluster.get('pods -l app=guarded')).items.map(({ spec }) => spec.nodeName);

  local.test('a paused worker and a removed one are drained within the budget', async () => {
    const [leaving, staying] = await cluster.members(WORKER);
    const [from, to] = await Promise.all([leaving, staying].map((each) => cluster.on(each, 'uname -n')));
    await cluster.kubectl('scale deployment guarded --replicas=3');
    await cluster.kubectl(`patch pdb guarded -p '{"spec": {"minAvailable": 2}}'`);
    await cluster.kubectl('delete pod elder junior --ignore-not-found');

    const fewest = await fewestAvailable(cluster, 'guarded', async () => {
      const pause = () => local.run(staying.unit, 'pause');
      expect((await pause()).message ?? '').toMatch(/^$|the drain goes on/);
      await eventually('the pause to succeed', async () => (await pause()).status === 'completed');
      expect(await nodesOfPods()).toEqual(Array(3).fill(from));
      expect(await local.run(staying.unit, 'resume')).toMatchObject({ status: 'completed' });

      await local.juju('remove-unit', '--no-prompt', leaving.unit);
      await eventually('the Node to go', async () => !(await cluster.kubectl('get nodes')).includes(`${from} `));
      await cluster.kubectl('rollout status deployment guarded --timeout=30s');
    });

    expect([fewest, await nodesOfPods()]).toEqual([2, Array(3).fill(to)]);
    expect(await cluster.settle()).toHaveLength(2);
  });
}
