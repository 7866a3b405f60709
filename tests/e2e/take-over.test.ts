// Real Kubernetes 1.29, laid out as the Python charms do it. Each test starts where the last ended.
import { expect } from '@jest/globals';
import { DNS_ADDRESS, tokenSecret, WEBHOOK } from '../charms/take-over/python-formats.js';
import { Cluster, CONTROL_PLANE, NO_SOAK, WORKER } from './support/cluster.js';
import { eventually, packed, useController } from './support/controller.js';
import { packFixtures } from './take-over/fixtures.js';

const INTEGRATOR = 'azure-integrator';
const PROGRAMS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubelet', 'kube-proxy'];
const WATCHED = [...PROGRAMS, WEBHOOK, 'containerd'];
const ALICE = 'alice::0123456789abcdefghijklmnopqrstuv';
const [PLANE, NODE] = [`${CONTROL_PLANE}/0`, `${WORKER}/0`];

const local = useController('--kubernetes', '1.29');
const cluster = new Cluster(local);

let tokens: string[];
let before: Awaited<ReturnType<typeof identity>>;

/** What a take-over must not change. */
async function identity() {
  const { items } = await cluster.get('nodes,pods,services,deployments --all-namespaces');
  const named = (name: string) => items.find(({ metadata }) => metadata.name === name);
  const [{ containerID, restartCount }] = named('survivor').status.containerStatuses;
  const whoAmI = (token: string) => `kubectl --token='${token}' auth whoami -o jsonpath={.status.userInfo.username}`;
  const [plane] = await cluster.members(CONTROL_PLANE);
  const users = await cluster.on(
    plane,
    `export KUBECONFIG=/root/.kube/config; ${tokens.map(whoAmI).join(' && echo && ')}`,
  );
  return {
    nodes: items.filter(({ kind }) => kind === 'Node').map(({ metadata }) => [metadata.name, metadata.uid]),
    dns: [named('kube-dns').spec.clusterIP, named('coredns').metadata.generation],
    users: users.split('\n'),
    container: { containerID, restartCount },
  };
}

/** A refreshed unit is blocked, which ends `wait`, before the integrator has granted its secret in a wake-up. */
async function untilAzureIsServed(application: string) {
  await eventually(`${application} to have the Azure settings`, async () => {
    const { message } = await local.run(`${application}/leader`, 'adopt', 'dry-run=true');
    return !message?.includes('to send the Azure settings');
  });
}

async function adopt(application: string, ...params: string[]) {
  const { results, message } = await local.run(`${application}/leader`, 'adopt', ...params);
  expect(message).toBeFalsy();
  return results;
}

local.test('the fixtures make a cluster that runs a pod', async () => {
  const fixture = await packFixtures(local.directory);
  const standIn = { cloud: 'AzureStackCloud', resourceManagerEndpoint: 'https://192.168.0.1:8443' };
  const relations = [CONTROL_PLANE, WORKER].flatMap((name) =>
    ['easyrsa', 'containerd', 'calico:cni', `${INTEGRATOR}:clients`].map((other) => [name, other]),
  );
  await local.juju('deploy', packed(INTEGRATOR), '--trust', '--base', 'ubuntu@22.04');
  await Promise.all([
    ...['easyrsa', 'etcd'].map((name) => local.juju('deploy', fixture(name), '--to', '0')),
    ...['containerd', 'calico'].map((name) => local.juju('deploy', fixture(name))),
    ...[CONTROL_PLANE, WORKER].map((name) =>
      local.juju('deploy', fixture(name), '--config', `stand-in=${JSON.stringify(standIn)}`),
    ),
  ]);
  relations.push([`${CONTROL_PLANE}:etcd`, 'etcd'], [CONTROL_PLANE, WORKER]);
  await Promise.all(relations.map((ends) => local.juju('integrate', ...ends)));
  const [plane, worker] = await cluster.settle();

  await cluster.apply(tokenSecret('alice', 'alice', 'dev', ALICE));
  const ofPod = await cluster.runPod('survivor', 'cat /var/run/secrets/kubernetes.io/serviceaccount/token; echo');
  const script = "sed -n 's/.*token: //p' /root/.kube/config /root/cdk/kubeconfig";
  tokens = [
    ALICE,
    ofPod,
    ...Object.values(await cluster.onEach([plane, worker], script)).flatMap((text) => text.split('\n')),
  ];
  before = await identity();
  const nodeUser = expect.stringMatching(/^system:node:/);
  expect(before.users).toEqual([
    'alice',
    'system:serviceaccount:default:default',
    'admin',
    nodeUser,
    'admin',
    nodeUser,
  ]);
  expect(before.dns).toEqual([DNS_ADDRESS, 1]);
});

local.test('a refresh of the control plane replaces only the token webhook, and shows what differs', async () => {
  const [plane] = await cluster.members(CONTROL_PLANE);
  await cluster.on(plane, 'sed -i s/standard/basic/ /var/snap/kube-controller-manager/common/cloud-config.conf');
  const restarted = await cluster.watchRestarts(WATCHED);
  await local.juju(
    'refresh',
    CONTROL_PLANE,
    '--path',
    packed(CONTROL_PLANE),
    '--config',
    'channel=1.29/stable',
    ...NO_SOAK,
  );
  await local.wait();
  await untilAzureIsServed(CONTROL_PLANE);

  expect((await cluster.members(CONTROL_PLANE))[0].message).toContain('runs as the Python charm left it');
  expect(await restarted()).toEqual([`${PLANE} ${WEBHOOK}`]);
  expect(await cluster.commandLine(plane, WEBHOOK)).toContain('/opt/charmkit/token-webhook.cjs');
  const { differences } = await adopt(CONTROL_PLANE, 'dry-run=true');
  expect(differences).toMatch(/-\s+"loadBalancerSku": "basic",\n\+\s+"loadBalancerSku": "standard"/);

  // The API server remembers its verdicts, so only a new token shows that our webhook is the one that answers.
  await local.run(PLANE, 'user-create', 'name=bob', 'groups=dev');
  const asBob = 'kubectl --kubeconfig /home/ubuntu/bob-kubeconfig auth whoami -o jsonpath={.status.userInfo.groups}';
  expect(await cluster.on(plane, asBob)).toContain('"dev"');
});

local.test(
  'adopting each application restarts only what differs, and keeps the Nodes, the pod and the tokens',
  async () => {
    const restarted = await cluster.watchRestarts(WATCHED);
    await adopt(CONTROL_PLANE);
    await cluster.settle();
    await local.juju('refresh', WORKER, '--path', packed(WORKER), '--config', 'channel=1.29/stable', ...NO_SOAK);
    await local.wait();
    await untilAzureIsServed(WORKER);
    await adopt(WORKER);
    await cluster.settle();

    const expected = [
      ...PROGRAMS.slice(0, 3).map((name) => `${PLANE} ${name}`),
      `${NODE} kubelet`,
      `${NODE} kube-proxy`,
    ];
    expect(await restarted()).toEqual(expected);
    expect(await identity()).toEqual(before);
    expect(await cluster.kubectl('exec survivor -- echo alive')).toBe('alive');
  },
);

local.test('a second adopt and a refresh to the same charms restart nothing', async () => {
  const restarted = await cluster.watchRestarts([...WATCHED, 'charmkit-api-proxy', 'charmkit-reloader']);
  for (const name of [CONTROL_PLANE, WORKER]) {
    expect((await adopt(name)).result).toContain('already adopted');
    await local.juju('refresh', name, '--path', packed(name));
  }
  await cluster.settle();
  expect(await restarted()).toEqual([]);
});

local.test('it survives a restart of its machines, and a subnet change then works', async () => {
  await local.juju('reboot', PLANE, NODE);
  await local.juju('azure', 'create-subnet', 'juju-local/juju-internal-network/moved', '--prefix', '10.20.0.0/24');
  await local.juju('config', INTEGRATOR, 'subnetName=moved');
  await eventually('the units to be active', () => cluster.settle());

  const annotations = { 'service.beta.kubernetes.io/azure-load-balancer-internal': 'true' };
  const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
  await cluster.apply({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web', annotations }, spec });
  const ingress = async () => (await cluster.get('service web')).status.loadBalancer.ingress?.[0].ip;
  expect(await eventually('web to get an address', ingress)).toMatch(/^10\.20\.0\./);
  await eventually('the pod to run again', () => cluster.kubectl('exec survivor -- echo alive'));
  expect(await identity()).toEqual({ ...before, container: expect.anything() });
});
