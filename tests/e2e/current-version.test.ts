// The default channel, with no cloud, on machines that have no pod network of their own.
import { expect } from '@jest/globals';
import { flagsCases } from './flags.cases.js';
import { podNetworkCases } from './pod-network.cases.js';
import { Cluster, CONTROL_PLANE, NO_ADDONS, NO_SOAK, WORKER } from './support/cluster.js';
import { eventually, packed, useController } from './support/controller.js';

const local = useController('--kubernetes', '1.34', '--no-cni', '--real', 'flannel');
const cluster = new Cluster(local);

local.test('a 1.34 cluster that is not related to Azure comes up and runs a pod', async () => {
  await local.juju('deploy', packed(CONTROL_PLANE), ...NO_SOAK, ...NO_ADDONS);
  await local.juju('deploy', packed(WORKER), ...NO_SOAK);
  await local.juju('integrate', `${CONTROL_PLANE}:kube-control`, WORKER);
  const [, worker] = await cluster.settle();

  const versions = (await cluster.get('nodes')).items.map(({ status }) => status.nodeInfo.kubeletVersion.slice(0, 5));
  expect(versions).toEqual(['v1.34', 'v1.34']);
  expect(await cluster.readyNodes()).toHaveLength(2);
  expect(await cluster.runPod('greeter', 'echo hello')).toBe('hello');
  expect((await cluster.get('pod greeter')).spec.nodeName).toBe(await cluster.on(worker, 'uname -n'));
  expect(await cluster.kubectl('exec greeter -- sh -c "echo \\$KUBERNETES_SERVICE_HOST"')).toBe('10.152.183.1');
  expect((await cluster.commandLine(worker, 'kubelet')).filter((flag) => flag.includes('cloud'))).toEqual([]);
});

podNetworkCases(local);
flagsCases(local);

local.test('it comes back by itself after a power cut', async () => {
  const bootIds = async () => (await cluster.get('nodes')).items.map(({ status }) => status.nodeInfo.bootID);
  const before = await bootIds();
  await local.juju('reboot', `${CONTROL_PLANE}/0`, `${WORKER}/0`);
  await eventually('both kubelets to report', async () => (await bootIds()).every((id) => !before.includes(id)));
  await eventually('the pod to run again', () => cluster.kubectl('exec greeter -- echo yes'));
  await eventually('the units to be active', () => cluster.settle());
  const lookUp = 'exec greeter -- timeout 3 nslookup kubernetes.default.svc.cluster.local || true';
  await eventually('the pod network to carry DNS again', async () =>
    /10\.152\.183\.1\b/.test(await cluster.kubectl(lookUp)),
  );
});
