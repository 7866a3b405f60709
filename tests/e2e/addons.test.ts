// One small cluster on Kubernetes 1.34. CoreDNS, metrics-server and cloud-controller-manager are real.
import { expect } from '@jest/globals';
import { dnsPaths } from '../../charms/shared/kubernetes/addons/images.js';
import { azureDiskCases } from './azure-disk.cases.js';
import { cloudControllerCases } from './cloud-controllers.cases.js';
import { monitoringCases } from './monitoring.cases.js';
import { reloadWorkloadsCases } from './reload-workloads.cases.js';
import { BUSYBOX, CONTROL_PLANE, NO_SOAK, WORKER } from './support/cluster.js';
import { eventually, packed, useController } from './support/controller.js';

const AZURE = 'azure-integrator';
const REGISTRY = 'ghcr.io/canonical/cdk';
const CORE_DNS = ['coredns'];
const KUBE_DNS = ['kubedns', 'dnsmasq', 'sidecar'];
const LOOK_UP = 'nslookup -type=a -timeout=3 -retry=1 kubernetes.default.svc.cluster.local | grep -q " 10.152.183.1$"';

const local = useController('--kubernetes', '1.34', '--real', 'cloud-controller-manager,metrics-server');
const onBoth = (script) => Promise.all(['0', '1'].map((machine) => local.execOnMachine(machine, script)));
const kubectl = (args) => local.execOnMachine('0', `/snap/bin/kubectl --kubeconfig /root/.kube/config ${args}`);
const get = async (what) => JSON.parse(await kubectl(`get --namespace kube-system --output json ${what}`));
const invocations = (snap) => onBoth(`systemctl show --value --property=InvocationID snap.${snap}.daemon`);
const statusOf = async (application) => Object.values(await local.units(application))[0]['workload-status'];
const dnsAddress = async () => (await get('service kube-dns')).spec.clusterIP;

async function settle(...command) {
  await local.juju(...command);
  await local.wait('5m');
}

async function startPod(name, script) {
  await kubectl(`run ${name} --image=${BUSYBOX} -- sh -c '${script}'`);
  await kubectl(`wait --for=condition=Ready --timeout=60s pod/${name}`);
}

/** By the containers behind the Service: both providers' pods carry `k8s-app=kube-dns`, and both answer. */
async function expectServedBy(containers) {
  const pods = (await get('pods --selector k8s-app=kube-dns')).items;
  const slices = (await get('endpointslices --selector kubernetes.io/service-name=kube-dns')).items;
  const serving = slices.flatMap(({ endpoints }) => endpoints ?? []).filter(({ conditions }) => conditions.ready);
  const containersOf = ({ targetRef }) =>
    pods.find(({ metadata }) => metadata.uid === targetRef.uid).spec.containers.map(({ name }) => name);
  expect(serving.map(containersOf)).toEqual([containers, containers]);
  return { otherPods: pods.length - serving.length };
}

async function expectSwitchedTo(containers) {
  expect(await expectServedBy(containers)).toEqual({ otherPods: 0 });
}

async function lookUps() {
  const lines = (await kubectl('logs asker')).split('\n');
  return {
    found: lines.filter((line) => line === 'found').length,
    lost: lines.filter((line) => line === 'lost').length,
  };
}

async function expectNoLookUpLost(since) {
  const { found } = await lookUps();
  await eventually('further look-ups', async () => (await lookUps()).found > found + 5);
  expect((await lookUps()).lost).toBe(since.lost);
}

local.test('CoreDNS answers, at the address that the kubelets had from their first start', async () => {
  await local.juju('deploy', packed(CONTROL_PLANE), ...NO_SOAK, '--config', 'azure-disk=false');
  await local.juju('deploy', packed(WORKER), ...NO_SOAK);
  await local.juju('deploy', packed(AZURE), '--trust');
  await settle('integrate', `${CONTROL_PLANE}:kube-control`, WORKER);
  expect((await statusOf(CONTROL_PLANE)).current).toBe('active');
  await expectSwitchedTo(CORE_DNS);

  await startPod('asker', `while true; do if ${LOOK_UP}; then echo found; else echo lost; fi; sleep 0.2; done`);
  await eventually('a look-up', async () => (await lookUps()).found > 0);
  expect(await kubectl('exec asker -- cat /etc/resolv.conf')).toContain(`nameserver ${await dnsAddress()}\n`);
  expect(await onBoth('journalctl -u snap.kubelet.daemon | grep -c "Started kubelet"')).toEqual(['1', '1']);
});

local.test('a switch that cannot finish says why, and loses no look-up', async () => {
  const before = await lookUps();
  const [image, tag] = [`${REGISTRY}/${dnsPaths(REGISTRY).kubedns}`, 'ctr --namespace k8s.io images tag --force'];
  await onBoth(`${tag} ${REGISTRY}/pause:3.9 ${image}`);
  await settle('config', CONTROL_PLANE, 'dns-provider=kube-dns');
  expect(await statusOf(CONTROL_PLANE)).toMatchObject({
    current: 'blocked',
    message: expect.stringMatching(/coredns keeps serving.*container kubedns exits with status 1/),
  });
  await expectServedBy(CORE_DNS);

  await settle('config', CONTROL_PLANE, 'dns-provider=auto');
  await expectSwitchedTo(CORE_DNS);
  await expectNoLookUpLost(before);
  await onBoth(`${tag} registry.k8s.io/${dnsPaths(REGISTRY).kubedns} ${image}`);
});

local.test('the provider switches in both directions, and the check for that fails while it does not', async () => {
  const before = { ...(await lookUps()), address: await dnsAddress(), kubelets: await invocations('kubelet') };
  // A paused unit takes up no change, so this is the switch disabled.
  await local.run(`${CONTROL_PLANE}/0`, 'rollout-pause');
  await settle('config', CONTROL_PLANE, 'dns-provider=Kube-DNS');
  await kubectl('wait --namespace kube-system --for=condition=Ready pod --selector k8s-app=kube-dns');
  await expect(expectSwitchedTo(KUBE_DNS)).rejects.toThrow('coredns');

  await settle('run', `${CONTROL_PLANE}/0`, 'rollout-resume');
  await expectSwitchedTo(KUBE_DNS);
  await expectNoLookUpLost(before);
  await settle('config', CONTROL_PLANE, 'dns-provider=core-dns');
  await expectSwitchedTo(CORE_DNS);
  await expectNoLookUpLost(before);
  expect([await dnsAddress(), await invocations('kubelet')]).toEqual([before.address, before.kubelets]);
});

local.test('with none, new pods get no cluster resolver; afterwards old pods find DNS where it was', async () => {
  const address = await dnsAddress();
  await settle('config', CONTROL_PLANE, 'dns-provider=none');
  expect((await get('services,deployments,pods --selector k8s-app=kube-dns')).items).toEqual([]);
  await startPod('meanwhile', 'sleep 3600');
  expect(await kubectl('exec meanwhile -- cat /etc/resolv.conf')).not.toContain(address);

  await settle('config', CONTROL_PLANE, 'dns-provider=auto');
  await expectSwitchedTo(CORE_DNS);
  const { found } = await lookUps();
  await eventually('a look-up', async () => (await lookUps()).found > found);
  expect(await onBoth(`grep -cF '"${address}"' /root/cdk/kubelet/config.yaml`)).toEqual(['1', '1']);
  await kubectl('delete pod asker meanwhile --now --wait=false');
});

reloadWorkloadsCases(local);

cloudControllerCases(local);
monitoringCases(local);
azureDiskCases(local);
