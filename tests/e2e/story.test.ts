// One cluster of three control-plane units and two workers on Kubernetes 1.29. Each test starts where the last ended.
import { expect } from '@jest/globals';
import { widenServiceRange } from './service-range.cases.js';
import { Cluster, CONTROL_PLANE, WORKER, type Member } from './support/cluster.js';
import { eventually, useController } from './support/controller.js';

const VNET = 'juju-local/juju-internal-network';
const KUBELET_FILE = '/var/snap/kubelet/common/cloud-config.conf';
const MANAGER_FILE = '/var/snap/kube-controller-manager/common/cloud-config.conf';
const PROGRAMS = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'containerd',
  'kubelet',
  'kube-proxy',
];

const local = useController('--kubernetes', '1.29');
const cluster = new Cluster(local);

const each = (members: Member[], ...programs: string[]) =>
  members.flatMap(({ unit }) => programs.map((program) => `${unit} ${program}`));
const fewestReady = (samples: string[][]) => Math.min(...samples.map((ready) => ready.length));

async function cloudConfigs(members: Member[], path: string) {
  return Object.values(await cluster.onEach(members, `cat ${path}`)).map((text) => JSON.parse(text));
}

async function etcdMembers(): Promise<string[]> {
  const [member] = await cluster.members(CONTROL_PLANE);
  const script = `
    const read = (name) => fs.readFileSync('/root/cdk/etcd/client-' + name + '.pem');
    const options = { method: 'POST', ca: read('ca'), cert: read('cert'), key: read('key') };
    https.request('https://127.0.0.1:2379/v3/cluster/member/list', options, (answer) => answer.pipe(process.stdout)).end('{}');`;
  const { members } = JSON.parse(await cluster.on(member, `node -e "${script}"`));
  return members.map(({ name, isLearner }) => (isLearner ? `learner ${name}` : name.replace(/-(\d+)$/, '/$1'))).sort();
}

/** etcd's members, the Nodes and the data are those of exactly the units that Juju has. */
async function expectWholeCluster(controlPlaneUnits: number): Promise<void> {
  await eventually(
    'the units to come or go',
    async () => (await cluster.members(CONTROL_PLANE)).length === controlPlaneUnits,
  );
  const members = await cluster.settle();
  const controlPlane = members.filter(({ unit }) => unit.startsWith(CONTROL_PLANE));
  expect(await etcdMembers()).toEqual(controlPlane.map(({ unit }) => unit));
  const hostnames = Object.values(await cluster.onEach(members, 'uname -n')).sort();
  expect((await cluster.get('nodes')).items.map(({ metadata }) => metadata.name)).toEqual(hostnames);
  expect(await cluster.readyNodes()).toEqual(hostnames);
  const read = 'kubectl --kubeconfig /root/.kube/config get secret unrelated -o jsonpath={.data.word} | base64 -d';
  expect(Object.values(await cluster.onEach(controlPlane, read))).toEqual(controlPlane.map(() => 'kept'));
}

local.test('the bundle comes up with every Node Ready and labelled, and runs a pod', async () => {
  await local.juju('deploy', './charms/bundle.yaml', '--overlay', 'charms/overlays/kubernetes-1.29.yaml', '--trust');
  await local.juju('config', CONTROL_PLANE, 'enable-metrics=false', 'azure-disk=false');
  for (const charm of [CONTROL_PLANE, WORKER]) await local.juju('config', charm, 'rollout-soak=0s');
  await cluster.settle();
  await cluster.kubectl('create secret generic unrelated --from-literal=word=kept');
  await expectWholeCluster(3);

  const nodes = (await cluster.get('nodes')).items.map(({ metadata: { labels }, status }) => [
    labels['juju-application'],
    'node-role.kubernetes.io/control-plane' in labels,
    status.nodeInfo.kubeletVersion.slice(0, 5),
  ]);
  expect(nodes.sort()).toEqual([
    ...Array(3).fill([CONTROL_PLANE, true, 'v1.29']),
    ...Array(2).fill([WORKER, false, 'v1.29']),
  ]);
  expect(await cluster.runPod('greeter', 'echo hello')).toBe('hello');
});

local.test("a kubelet's token is denied an unrelated Secret, and a worker holds no stronger one", async () => {
  const [[controlPlane], [worker]] = [await cluster.members(CONTROL_PLANE), await cluster.members(WORKER)];
  const tokenOf = async (member: Member, path: string) =>
    JSON.parse(await cluster.on(member, `cat ${path}`)).users[0].user.token;
  const node = await cluster.on(worker, 'uname -n');
  const kubeconfig = await cluster.on(worker, 'cat /root/cdk/kubeconfig');
  await cluster.on(controlPlane, `umask 077; cat >/root/worker.kubeconfig <<'END'\n${kubeconfig}\nEND`);
  const asKubelet = (args: string) => cluster.kubectl(`--kubeconfig /root/worker.kubeconfig ${args}`);

  expect(await asKubelet(`get node ${node} -o name`)).toBe(`node/${node}`);
  await expect(asKubelet('get secret unrelated')).rejects.toThrow(
    `User "system:node:${node}" cannot get resource "secrets"`,
  );

  const adminToken = await tokenOf(controlPlane, '/root/.kube/config');
  const kubeletToken = await tokenOf(worker, '/root/cdk/kubeconfig');
  const holders = (token: string) =>
    cluster.on(worker, `grep -rlF '${token}' /root /etc /var/lib/charmkit* /var/snap || true`);
  expect(await holders(kubeletToken)).toContain('/root/cdk/kubeconfig');
  expect(await holders(adminToken)).toBe('');

  const [{ aadClientSecret }] = await cloudConfigs([worker], KUBELET_FILE);
  const shown =
    (await local.juju('show-unit', worker.unit, controlPlane.unit)) + (await local.juju('debug-log', '--replay'));
  for (const secret of [adminToken, kubeletToken, aadClientSecret, 'PRIVATE KEY']) expect(shown).not.toContain(secret);
});

local.test(
  'a subnet change reaches every unit, restarts no API server, and gives a waiting Service its address',
  async () => {
    await local.juju('azure', 'create-subnet', `${VNET}/moved`, '--prefix', '10.20.0.0/24');
    await local.juju('azure', 'delete-subnet', `${VNET}/juju-internal-subnet`);
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'web', annotations: { 'service.beta.kubernetes.io/azure-load-balancer-internal': 'true' } },
      spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
    });
    const failure = 'failed to get subnet: juju-internal-network/juju-internal-subnet';
    await eventually('the Service to fail', async () =>
      (await cluster.kubectl('events --for service/web')).includes(failure),
    );
    const ingress = async () => (await cluster.get('service web')).status.loadBalancer.ingress?.[0].ip;
    expect(await ingress()).toBeUndefined();

    const restarted = await cluster.watchRestarts(PROGRAMS);
    const samples = await cluster.pollingApiServers(async () => {
      await local.juju('config', 'azure-integrator', 'subnetName=moved');
      await cluster.settle();
    });

    const [controlPlane, workers] = [await cluster.members(CONTROL_PLANE), await cluster.members(WORKER)];
    const files = [
      ...(await cloudConfigs(controlPlane, MANAGER_FILE)),
      ...(await cloudConfigs([...controlPlane, ...workers], KUBELET_FILE)),
    ];
    expect(files.map(({ subnetName }) => subnetName)).toEqual(Array(8).fill('moved'));
    expect(await cluster.on(controlPlane[0], `stat -c %a ${MANAGER_FILE} ${KUBELET_FILE}`)).toBe('600\n600');
    expect(await cluster.commandLine(controlPlane[0], 'kube-controller-manager')).toContain(
      `--cloud-config=${MANAGER_FILE}`,
    );
    expect(await restarted()).toEqual([
      ...each(controlPlane, 'kube-controller-manager', 'kubelet'),
      ...each(workers, 'kubelet'),
    ]);
    expect(samples.length).toBeGreaterThan(30);
    expect(fewestReady(samples)).toBeGreaterThanOrEqual(2);

    const address = await eventually('the Service to get an address', ingress);
    expect(address).toMatch(/^10\.20\.0\.\d+$/);
    const { frontends, subnets } = await local.json('azure', 'show');
    expect(frontends).toMatchObject([{ address, subnet: subnets.find(({ path }) => path === `${VNET}/moved`).id }]);
    expect((await local.units('azure-integrator'))['azure-integrator/0']['workload-status'].message).toContain(
      'applied on 5/5 units',
    );
  },
);

/** Gives the one unit that tried the change, having checked that the other two are held. */
async function haltedUnit(): Promise<Member> {
  await local.wait();
  const members = await cluster.members(CONTROL_PLANE);
  expect(members.map(({ status }) => status).sort()).toEqual(['blocked', 'waiting', 'waiting']);
  const failed = members.find(({ status }) => status === 'blocked');
  for (const { message } of members.filter((member) => member !== failed))
    expect(message).toContain(`halted on ${failed.unit}`);
  return failed;
}

local.test('a flag that makes the API server exit is rolled back on one unit, and reaches no other', async () => {
  const flag = 'audit-policy-file=/root/cdk/no-such-policy.yaml';
  const restarted = await cluster.watchRestarts(['etcd', 'kube-apiserver']);
  let failed: Member;
  const samples = await cluster.pollingApiServers(async () => {
    await local.juju('config', CONTROL_PLANE, `api-extra-args=${flag}`);
    failed = await haltedUnit();
  });

  expect(failed.message).toMatch(/rolled back: .*no-such-policy\.yaml: no such file/);
  expect(await restarted()).toEqual([`${failed.unit} kube-apiserver`]);
  expect(fewestReady(samples)).toBe(2);
  expect(samples.at(-1)).toHaveLength(3);
  expect(await cluster.commandLine(failed, 'kube-apiserver')).not.toContain(`--${flag}`);
  expect(await cluster.readyNodes()).toHaveLength(5);
});

local.test('an unknown flag is refused before any restart, and a reset clears it', async () => {
  const restarted = await cluster.watchRestarts(['etcd', 'kube-apiserver']);
  await local.juju('config', CONTROL_PLANE, 'api-extra-args=no-such-flag=1');
  await local.wait();
  for (const { status, message } of await cluster.members(CONTROL_PLANE)) {
    expect([status, message]).toEqual([
      'blocked',
      expect.stringMatching(/api-extra-args has --no-such-flag, but kube-apiserver 1\.29/),
    ]);
  }
  await local.juju('config', CONTROL_PLANE, '--reset', 'api-extra-args');
  await cluster.settle();
  expect(await restarted()).toEqual([]);
});

local.test('a cloud config that is fatal only on winning the lease is caught on the first unit', async () => {
  const restarted = await cluster.watchRestarts(['kube-apiserver', 'kube-controller-manager']);
  await local.juju('config', CONTROL_PLANE, 'cloud-config-extra=cloudConfigType: bogus');
  const failed = await haltedUnit();

  expect(failed.message).toContain('cloudConfigType bogus is not supported');
  expect(await restarted()).toEqual([`${failed.unit} kube-controller-manager`]);
  const files = await cloudConfigs(await cluster.members(CONTROL_PLANE), MANAGER_FILE);
  expect(files.map(({ cloudConfigType }) => cloudConfigType)).toEqual([undefined, undefined, undefined]);
});

local.test('a corrected cloud-config-extra re-renders the file and restarts kube-controller-manager', async () => {
  const restarted = await cluster.watchRestarts(PROGRAMS);
  await local.juju('config', CONTROL_PLANE, 'cloud-config-extra=maximumLoadBalancerRuleCount: 200');
  await cluster.settle();

  const controlPlane = await cluster.members(CONTROL_PLANE);
  for (const file of await cloudConfigs(controlPlane, MANAGER_FILE)) {
    expect(file).toMatchObject({ maximumLoadBalancerRuleCount: 200, subnetName: 'moved' });
  }
  expect(await restarted()).toEqual(each(controlPlane, 'kube-controller-manager', 'kubelet'));
});

local.test('the control plane loses its leader and gains a unit, with its data and without a restart', async () => {
  const controlPlane = await cluster.members(CONTROL_PLANE);
  const leader = controlPlane.find(({ leader }) => leader);
  const restarted = await cluster.watchRestarts(['etcd', 'kube-apiserver', 'kubelet']);
  await local.juju('remove-unit', '--no-prompt', leader.unit);
  await expectWholeCluster(2);
  expect(await local.juju('debug-log', '--replay')).not.toContain('out of etcd');

  await local.juju('add-unit', CONTROL_PLANE);
  await expectWholeCluster(3);
  expect(await restarted()).toEqual([]);
  const files = await cloudConfigs(await cluster.members(CONTROL_PLANE), MANAGER_FILE);
  expect(files[2]).toEqual(files[0]);
});

local.test(
  'the leader clears up after a forced removal, and the last but one unit leaves with the quorum intact',
  async () => {
    const restarted = await cluster.watchRestarts(['kubelet']);
    const followers = (await cluster.members(CONTROL_PLANE)).filter(({ leader }) => !leader);
    await local.juju('remove-unit', '--no-prompt', '--force', followers[0].unit);
    await expectWholeCluster(2);
    await local.juju('remove-unit', '--no-prompt', followers[1].unit);
    await expectWholeCluster(1);
    expect(await restarted()).toEqual([]);
    expect(await cluster.runPod('latecomer', 'echo still here')).toBe('still here');
  },
);

local.test('the whole control plane moves to new machines with its data, and the workers stay Ready', async () => {
  const [old, workers] = [await cluster.members(CONTROL_PLANE), await cluster.members(WORKER)];
  const readySince = async () =>
    (await cluster.get(`nodes -l juju-application=${WORKER}`)).items.map(
      ({ status }) => status.conditions.find(({ type }) => type === 'Ready').lastTransitionTime,
    );
  const before = await readySince();
  const restarted = await cluster.watchRestarts(['kubelet', 'charmkit-api-proxy']);
  await cluster.kubectl('create configmap before-the-move --from-literal=word=moved');

  await local.juju('add-unit', CONTROL_PLANE, '-n', '2');
  await local.juju('remove-unit', '--no-prompt', ...old.map(({ unit }) => unit));
  await expectWholeCluster(2);

  const added = await cluster.members(CONTROL_PLANE);
  expect(added.filter(({ machine }) => old.some((member) => member.machine === machine))).toEqual([]);
  expect(await cluster.kubectl('get configmap before-the-move -o jsonpath={.data.word}')).toBe('moved');
  expect([before.length, await readySince(), await restarted()]).toEqual([2, before, []]);
  for (const text of Object.values(await cluster.onEach(workers, 'cat /root/cdk/api-proxy.json'))) {
    expect(JSON.parse(text).backends).toEqual(added.map(({ address }) => `https://${address}:6443`).sort());
  }
});

local.test('forcing out one of two units takes the quorum, and the other restores it with the data', async () => {
  const leader = (await cluster.members(CONTROL_PLANE)).find(({ leader }) => leader);
  await local.juju('remove-unit', '--no-prompt', '--force', leader.unit);
  await expectWholeCluster(1);
  expect(await local.juju('debug-log', '--replay')).toContain('etcd lost its quorum');
  expect(await cluster.runPod('survivor', 'echo restored')).toBe('restored');
});

local.test('removing the azure relations removes the file and its flags', async () => {
  for (const application of [CONTROL_PLANE, WORKER])
    await local.juju('remove-relation', 'azure-integrator', application);
  const members = await cluster.settle();
  const left = await cluster.onEach(
    members,
    'ls /var/snap/*/common/cloud-config.conf /var/lib/charmkit-kubernetes/azure.json 2>/dev/null || true',
  );
  expect(Object.values(left)).toEqual(['', '', '']);
  const commandLines = await Promise.all([
    cluster.commandLine(members[0], 'kube-controller-manager'),
    ...members.map((member) => cluster.commandLine(member, 'kubelet')),
  ]);
  expect(commandLines.flat().filter((flag) => /cloud/i.test(flag))).toEqual([]);
  expect(await cluster.readyNodes()).toHaveLength(3);
});

widenServiceRange(local);
