// Azure's real cloud-controller-manager against the stand-in. cloud-node-manager is a placeholder.
import { expect } from '@jest/globals';
import { goEntry, goPrograms } from '../../lib/local/machines/go-programs.js';
import { CLOUD_CONFIGS } from '../local/support/cloud-configs.js';
import { Cluster, CONTROL_PLANE, WORKER } from './support/cluster.js';
import { eventually, type TestController } from './support/controller.js';

const AZURE = 'azure-integrator';
const VNET = 'juju-local/juju-internal-network';
const FILE = '/var/snap/kube-controller-manager/common/cloud-config.conf';

/** For a cluster of one control-plane unit and one worker, with an integrator that is not related yet. */
export function cloudControllerCases(local: TestController): void {
  const cluster = new Cluster(local);
  const system = (what: string) => cluster.get(`--namespace kube-system ${what}`);
  const statusOf = async (application: string) => Object.values(await local.units(application))[0]['workload-status'];
  const onPlane = async (script: string) => cluster.on((await cluster.members(CONTROL_PLANE))[0], script);
  const controllerPods = async () => (await system('pods --selector charmkit/addon=cloud-controllers')).items;
  const leader = async (): Promise<string> => (await system('lease cloud-controller-manager')).spec.holderIdentity;
  const storedConfig = async () => JSON.parse(atob((await system('secret azure-cloud-config')).data['azure.json']));
  const addressOf = async (name: string) => (await cluster.get(`service ${name}`)).status.loadBalancer.ingress?.[0].ip;
  const untilAddress = (name: string) => eventually(`${name} to get an address`, () => addressOf(name));

  function expose(name: string, internal = true): Promise<string> {
    const annotations = { 'service.beta.kubernetes.io/azure-load-balancer-internal': String(internal) };
    const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
    return cluster.apply({ apiVersion: 'v1', kind: 'Service', metadata: { name, annotations }, spec });
  }

  async function expectInitialisedNodes(count: number): Promise<void> {
    const nodes = (await cluster.get('nodes')).items;
    expect(nodes).toHaveLength(count);
    for (const { metadata, spec } of nodes) {
      expect(spec.providerID).toMatch(new RegExp(`^azure:///subscriptions/.*/virtualMachines/${metadata.name}$`));
      expect(JSON.stringify(spec)).not.toContain('uninitialized');
    }
  }

  local.test('Nodes that joined before Azure was related get a provider id, and Services an address', async () => {
    for (const application of [CONTROL_PLANE, WORKER]) await local.juju('integrate', `${AZURE}:clients`, application);
    await cluster.settle();
    await expectInitialisedNodes(2);
    const programs = (await controllerPods()).map(({ spec }) => spec.containers[0].name);
    expect(programs.sort()).toEqual(['cloud-controller-manager', 'cloud-node-manager', 'cloud-node-manager']);
    // With either of these it would ask the instance metadata address.
    expect(await storedConfig()).toMatchObject({ useInstanceMetadata: false, useManagedIdentityExtension: false });

    await expose('old');
    await expose('public', false);
    expect(await untilAddress('old')).toMatch(/^192\.168\.0\./);
    expect(await untilAddress('public')).toMatch(/^203\.0\.113\./);
  });

  local.test('a Service fails in a deleted subnet, and gets an address in the new one after juju config', async () => {
    await local.juju('azure', 'delete-subnet', `${VNET}/juju-internal-subnet`);
    await expose('stuck');
    const failures = () => cluster.kubectl('get events --field-selector involvedObject.name=stuck,type=Warning');
    expect(await eventually('a warning', failures)).toContain(
      'failed to get subnet: juju-internal-network/juju-internal-subnet',
    );
    expect(await addressOf('stuck')).toBeUndefined();

    const [oldLeader, restarted] = [await leader(), await cluster.watchRestarts(['kubelet', 'kube-apiserver'])];
    await local.juju('azure', 'create-subnet', `${VNET}/moved`, '--prefix', '10.20.0.0/24');
    await local.juju('config', AZURE, 'subnetName=moved');
    await eventually('the new file', async () => (await onPlane(`cat ${FILE}`)).includes('"moved"'), 300_000);
    await eventually('it to count', async () => (await statusOf(AZURE)).message?.includes('applied on 2/2'), 300_000);

    expect(await leader()).not.toBe(oldLeader);
    expect(await untilAddress('stuck')).toMatch(/^10\.20\.0\./);
    expect(await restarted()).toEqual([]);
    const { results } = await local.run(`${CONTROL_PLANE}/leader`, 'rollout-status');
    expect(results['load-balancers']['left-behind']).toBe(`default/old (${await addressOf('old')})`);
  });

  local.test('a fatal cloud-config-extra is written nowhere, and the same controller works throughout', async () => {
    const state = async () => [await leader(), await storedConfig(), await onPlane(`cat ${FILE}`)];
    const before = await state();
    await local.juju('config', CONTROL_PLANE, 'cloud-config-extra=loadBalancerBackendPoolConfigurationType: nic');
    await expose('during');
    await local.wait();
    expect(await statusOf(CONTROL_PLANE)).toMatchObject({
      current: 'blocked',
      message: expect.stringMatching(
        /a trial of cloud-controller-manager exits with status 255: .* nic is not supported/,
      ),
    });
    await expose('after');

    for (const name of ['during', 'after']) expect(await untilAddress(name)).toMatch(/^10\.20\.0\./);
    expect(await state()).toEqual(before);
    expect((await system('pods,secrets --selector charmkit/cloud-trial')).items).toEqual([]);
    await local.juju('config', CONTROL_PLANE, '--reset', 'cloud-config-extra');
    await cluster.settle();
  });

  local.test('the real program refuses the configs that its placeholder and its simulation refuse', async () => {
    const [program] = goPrograms(['cloud-controller-manager']);
    const flags = '--cloud-provider=azure --leader-elect=false --secure-port=0 --controllers=-cloud-node';
    const command = `/opt/juju-local/cache/${goEntry(program).name}/bin/cloud-controller-manager ${flags}`;
    const config = await storedConfig();
    const scripts = CLOUD_CONFIGS.map(
      ([extra]) => `cat >/run/tried.json <<'END'\n${JSON.stringify({ ...config, ...extra })}\nEND
        exec 3< <(exec ${command} --kubeconfig=/root/.kube/config --cloud-config=/run/tried.json 2>&1)
        grep -m1 -oE '^F[0-9]{4}|" is disabled' <&3
        kill $! 2>/dev/null || true`,
    );
    const verdicts = (await onPlane(scripts.join('\n')))
      .split('\n')
      .map((line) => (line[0] === 'F' ? 'refused' : 'loaded'));
    expect(CLOUD_CONFIGS.map(([extra], index) => [extra, verdicts[index]])).toEqual(CLOUD_CONFIGS);
  });

  local.test('a Node that joins with Azure related gets a provider id too', async () => {
    await local.juju('add-unit', WORKER);
    await cluster.settle();
    await expectInitialisedNodes(3);
  });
}
