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

  /** Each pod of `web` that is not being deleted, with what changes if it is evicted, rejected or restarted. */
  const webPods = async () =>
    (await cluster.get('pods -l app=web')).items
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata, spec, status }) => ({
        name: metadata.name,
        node: spec.nodeName,
        phase: status.phase,
        container: status.containerStatuses?.[0].containerID,
      }));

  local.test(
    'a wrong eviction threshold stops at the canary and is undone, and no other Node loses a pod',
    async () => {
      await cluster.kubectl('scale deployment web --replicas=4');
      await cluster.kubectl('rollout status deployment web --timeout=60s');
      const before = await webPods();
      expect(new Set(before.map(({ node }) => node)).size).toBe(2);
      const restarted = await cluster.watchRestarts(['kubelet']);
      await local.juju('config', WORKER, '--reset', 'rollout-soak');
      try {
        const fewest = await fewestAvailable(cluster, 'web', async () => {
          await local.juju('config', WORKER, `kubelet-extra-config=${TYPO}`);
          await local.wait();
        });

        const workers = await cluster.members(WORKER);
        const canary = workers.find(({ message }) => /rolled back: .*MemoryPressure/.test(message));
        expect(await restarted()).toEqual([`${canary?.unit} kubelet`]);
        for (const { metadata } of (await cluster.get('nodes')).items) {
          expect(await cluster.kubectl(`get --raw /api/v1/nodes/${metadata.name}/proxy/configz`)).not.toContain(
            '200Gi',
          );
        }

        // A kubelet that starts under pressure can stop its pods at once, whatever the grace period. So the canary's
        // may be lost or restarted, and only the others are owed.
        const canaryNode = await cluster.on(canary, 'uname -n');
        const elsewhere = before.filter(({ node }) => node !== canaryNode);
        expect(await webPods()).toEqual(expect.arrayContaining(elsewhere));
        expect(fewest).toBeGreaterThanOrEqual(elsewhere.length);
        await cluster.kubectl('rollout status deployment web --timeout=60s');
        await eventually(
          'the taint to go',
          async () => !(await cluster.kubectl('get nodes -o json')).includes('memory-pressure'),
        );
      } finally {
        await local.juju('config', WORKER, 'kubelet-extra-config={}', 'rollout-soak=0s');
        await cluster.kubectl('scale deployment web --replicas=2');
        await cluster.kubectl('delete pods --field-selector status.phase=Failed');
      }
      await cluster.settle();
    },
  );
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
