// The integrator and one control-plane unit on Kubernetes 1.29. Each test starts where the last ended.
import { expect } from '@jest/globals';
import { Cluster, CONTROL_PLANE, NO_SOAK } from './support/cluster.js';
import { eventually, packed, useController } from './support/controller.js';

const INTEGRATOR = 'azure-integrator';
const PROGRAMS = ['kube-apiserver', 'kube-controller-manager', 'kubelet'];

const local = useController('--kubernetes', '1.29');
const cluster = new Cluster(local);

const integratorStatus = async () => (await local.units(INTEGRATOR))[`${INTEGRATOR}/0`]['workload-status'];

/** Creates an internal LoadBalancer Service, and gives its address and all that Azure has been asked. */
async function expose(name: string) {
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, annotations: { 'service.beta.kubernetes.io/azure-load-balancer-internal': 'true' } },
    spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
  });
  const ingress = async () => (await cluster.get(`service ${name}`)).status.loadBalancer.ingress?.[0].ip;
  const address = await eventually(`${name} to get an address`, ingress);
  return { address, requests: (await local.json('azure', 'show')).requests };
}

local.test('a mistyped subnet blocks the integrator and restarts nothing', async () => {
  await local.juju('deploy', packed(INTEGRATOR), '--trust');
  await local.juju(
    'deploy',
    packed(CONTROL_PLANE),
    '--config',
    'channel=1.29/stable',
    '--config',
    'dns-provider=none',
    ...NO_SOAK,
  );
  await local.juju('integrate', `${INTEGRATOR}:clients`, CONTROL_PLANE);
  await cluster.settle();
  await expose('first');

  const restarted = await cluster.watchRestarts(PROGRAMS);
  await local.juju('config', INTEGRATOR, 'subnetName=juju-internal-subnte');
  await cluster.settle();

  expect(await integratorStatus()).toMatchObject({
    current: 'blocked',
    message: expect.stringContaining('has no such subnet (nearest: juju-internal-subnet)'),
  });
  expect(await restarted()).toEqual([]);
});

local.test("a network in a shared resource group works under Juju's rights, with no role granted", async () => {
  await local.juju('azure', 'create-subnet', 'shared/hub/apps', '--prefix', '10.20.0.0/24');
  await local.juju('config', INTEGRATOR, 'vnetResourceGroup=shared', 'vnetName=hub', 'subnetName=apps');
  await cluster.settle();
  const { address, requests } = await expose('second');

  expect(address).toMatch(/^10\.20\.0\./);
  expect((await integratorStatus()).message).toContain('service principal (the credential cannot assign roles)');
  // Juju's role may not even ask what it may do.
  const refused = requests.filter(({ status }) => status === 403).map(({ path }) => path.split('/').at(-1));
  expect(new Set(refused)).toEqual(new Set(['permissions']));

  const { results } = await local.run(`${CONTROL_PLANE}/leader`, 'rollout-status');
  expect(JSON.stringify(results)).toContain('default/first');
  expect(JSON.stringify(results)).not.toContain('default/second');
});

local.test('after a rotation, kube-controller-manager logs in with the new password', async () => {
  const restarted = await cluster.watchRestarts(['kube-apiserver']);
  await local.juju('azure', 'set-password', 'second-password');
  await local.run(`${INTEGRATOR}/leader`, 'refresh-credentials');
  await cluster.settle();
  const { requests } = await expose('third');

  const balancerChanges = requests.filter(({ method, path }) => method === 'PUT' && path.includes('/loadBalancers/'));
  expect([balancerChanges[0].password, balancerChanges.at(-1).password]).toEqual([1, 2]);
  expect((await integratorStatus()).message).toContain('applied on 1/1 units');
  expect(await restarted()).toEqual([]);
  expect(await local.juju('debug-log', '--replay')).not.toContain('second-password');
});

local.test(
  'managed-identity=true is refused under either rights, so no program asks the metadata address',
  async () => {
    const restarted = await cluster.watchRestarts(PROGRAMS);
    const reasonFor = async (rights: string) => {
      await local.juju('azure', 'set-rights', rights);
      const { results } = await local.run(`${INTEGRATOR}/leader`, 'preview', 'set=managed-identity=true');
      return results.reason;
    };
    expect(await reasonFor('juju')).toContain('az role assignment create --assignee-object-id');
    expect(await reasonFor('owner')).toContain('Kubernetes cannot use a managed identity on these machines');

    await local.juju('config', INTEGRATOR, 'managed-identity=true');
    await cluster.settle();
    expect((await integratorStatus()).current).toBe('blocked');
    expect(await restarted()).toEqual([]);
    await local.juju('config', INTEGRATOR, '--reset', 'managed-identity');
    await local.juju('azure', 'set-rights', 'juju');
  },
);

local.test(
  "lb-consumers gives the API a public load balancer, and the server's certificate has its address",
  async () => {
    await local.juju('integrate', `${INTEGRATOR}:lb-consumers`, `${CONTROL_PLANE}:loadbalancer-external`);
    const frontend = async () => {
      const { frontends } = await local.json('azure', 'show');
      return frontends.find(({ loadBalancer }) => loadBalancer.startsWith('integrator-'));
    };
    const { address } = await eventually('the load balancer', frontend);
    await cluster.settle();

    const { results } = await local.run(`${CONTROL_PLANE}/leader`, 'get-kubeconfig');
    const { server, 'tls-server-name': otherName } = JSON.parse(results.kubeconfig).clusters[0].cluster;
    expect([server, otherName, results.note]).toEqual([`https://${address}:443`, undefined, undefined]);
  },
);

local.test('the default add-ons run as placeholders, and a namespace can still be deleted', async () => {
  const pods = (await cluster.get('pods --namespace kube-system')).items;
  expect(pods.map(({ metadata, status }) => `${metadata.labels['charmkit/addon']} ${status.phase}`).sort()).toEqual([
    'azure-disk Running',
    'azure-disk Running',
    'metrics-server Running',
  ]);
  await cluster.kubectl('create namespace passing');
  await cluster.kubectl('delete namespace passing --timeout=60s');
});
