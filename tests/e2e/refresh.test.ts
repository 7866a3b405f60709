// A cluster of the first release, refreshed to today's charms.
import { expect } from '@jest/globals';
import { join } from 'node:path';
import { cniCases } from './cni.cases.js';
import { Cluster, CONTROL_PLANE, NO_SOAK, WORKER } from './support/cluster.js';
import { eventually, packed, useController } from './support/controller.js';
import { packFirstRelease } from './support/released.js';

// Nothing listens at the proxy. A new cluster would give it to containerd, and so restart that.
const local = useController('--kubernetes', '1.34', '--config', 'juju-https-proxy=http://192.168.0.1:3128');
const cluster = new Cluster(local);

local.test('a refresh from the first release restarts no etcd, API server, kubelet or containerd', async () => {
  const released = await packFirstRelease([CONTROL_PLANE, WORKER]);
  for (const charm of [CONTROL_PLANE, WORKER]) await local.juju('deploy', join(released, `${charm}.charm`));
  await local.juju('integrate', `${CONTROL_PLANE}:kube-control`, WORKER);
  await cluster.settle();
  expect(await cluster.runPod('witness', 'echo hello')).toBe('hello');
  const restarts = await cluster.watchRestarts(['etcd', 'kube-apiserver', 'kubelet', 'containerd']);

  // Between the two, the new control plane leads an old worker.
  for (const charm of [CONTROL_PLANE, WORKER]) {
    await local.juju('refresh', charm, '--path', packed(charm), ...NO_SOAK);
    await cluster.settle();
    expect(await restarts()).toEqual([]);
  }

  const [plane, worker] = await cluster.members();
  expect(plane.message).toContain(`juju config ${CONTROL_PLANE} image-registry=ghcr.io/canonical/cdk`);
  expect(worker.message).toContain('set runtime-proxy to juju or none');
  expect(await cluster.on(worker, '/snap/bin/kubectl version --client')).toContain('v1.34');
});

local.test('following the status restarts only containerd, and no pod', async () => {
  const restarts = await cluster.watchRestarts(['etcd', 'kube-apiserver', 'kubelet', 'containerd']);
  await local.juju('config', CONTROL_PLANE, 'image-registry=ghcr.io/canonical/cdk', 'runtime-proxy=none');
  await local.juju('config', WORKER, 'runtime-proxy=juju');
  const [plane, worker] = await cluster.settle();

  expect(await restarts()).toEqual([`${plane.unit} containerd`, `${worker.unit} containerd`]);
  expect(`${plane.message} ${worker.message}`).not.toMatch(/rocks|proxy/);
  const environment = await cluster.on(worker, "tr '\\0' '\\n' </proc/$(systemctl show -P MainPID containerd)/environ");
  expect(environment.split('\n')).toContain('HTTPS_PROXY=http://192.168.0.1:3128');
  await eventually('the pod to answer', () => cluster.kubectl('exec witness -- echo yes'));
  expect((await cluster.get('pod witness')).status.containerStatuses[0].restartCount).toBe(0);
});

cniCases(local);
