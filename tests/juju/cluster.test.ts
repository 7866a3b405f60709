// The README's cluster and its subnet change, then the faults that only real Juju showed. Each test starts where the
// last ended.
import { beforeAll, expect } from '@jest/globals';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSubnet, injectFault, setPassword } from '../../lib/local/azure/index.js';
import { CONTROL_PLANE, WORKER } from '../e2e/support/cluster.js';
import { NO_ADDONS } from '../e2e/support/cluster.js';
import { eventually, packed } from '../e2e/support/controller.js';
import { useScratch } from '../local/support/charms.js';
import { AzureStandIn } from './support/azure.js';
import { argumentsOf, commandsInBlocks } from './support/documented.js';
import { Interception } from './support/intercept.js';
import { onto, SLOW_MS, useModels } from './support/model.js';
import {
  failedHooks,
  INTEGRATOR,
  MACHINES,
  NODES,
  statesOf,
  testWithLogs,
  untilApplied,
  untilCloudConfig,
  untilStates,
  untilUnrelated,
  watchRestarts,
} from './support/site.js';

const [model, otherModel] = useModels('cluster', 'offer');
const test = (name: string, body: () => Promise<void>) => testWithLogs([model, otherModel], name, body);
const scratch = useScratch().root;

const INTEGRATOR_UNIT = `${INTEGRATOR}/0`;
/** The integrator in the other model. */
const OFFERED = 'az';
const MANAGER_FILE = '/var/snap/kube-controller-manager/common/cloud-config.conf';
const KUBECTL = 'PATH=$PATH:/snap/bin kubectl --kubeconfig /root/.kube/config';
const [CONTROL_PLANES, WORKERS] = [MACHINES[CONTROL_PLANE], MACHINES[WORKER]];

let azure: AzureStandIn;
let credentials: { first: string; rotated: string };

function readme(...verbs: string[]): string[][] {
  const commands = commandsInBlocks('README.md').map(argumentsOf);
  return commands.filter(([verb]) => verbs.includes(verb));
}

beforeAll(async () => {
  const [machines] = await Promise.all([model.addMachines(6), otherModel.addMachines(1)]);
  azure = await AzureStandIn.on(model, '0');
  await Promise.all([...machines.map((id) => azure.enrol(model, id)), azure.enrol(otherModel, '0')]);

  const { state } = azure;
  createSubnet(state, `${state.resourceGroup}/juju-internal-network/apps`, '10.20.0.0/24');
  createSubnet(state, `${state.resourceGroup}/hub/apps`, '10.30.0.0/24');
  injectFault(state, { match: '/virtualNetworks/throttled$', status: 429, retryAfterSeconds: 1 });
  const first = azure.credentials();
  setPassword(state, 'rotated-password', { keepOld: true });
  credentials = { first, rotated: azure.credentials() };
  await azure.start(INTEGRATOR_UNIT);
}, 2 * SLOW_MS);

test("the README's commands bring up a cluster", async () => {
  for (const [, charm, ...args] of readme('deploy')) {
    const application = /([\w-]+)\.charm$/.exec(charm)[1];
    const config =
      application === INTEGRATOR ? ['--config', `credentials=${credentials.first}`] : ['--config', 'rollout-soak=0s'];
    const addons = application === 'kubernetes-control-plane' ? NO_ADDONS : [];
    await model.juju('deploy', charm, ...args, ...onto(...MACHINES[application]), ...config, ...addons);
  }
  for (const [verb, ...args] of readme('relate', 'integrate')) await model.juju(verb, ...args);
  await untilApplied(model, NODES.length, SLOW_MS);

  await untilCloudConfig(model, NODES, { subnetName: 'juju-internal-subnet' });
  const nodes = await model.onMachine(CONTROL_PLANES[0], `${KUBECTL} get nodes --no-headers`);
  expect(nodes.split('\n').map((line) => line.split(/\s+/)[1])).toEqual(NODES.map(() => 'Ready'));
});

test('the subnet change restarts kube-controller-manager in turns, and no API server', async () => {
  // Notes each moment at which nothing listens on kube-controller-manager's port, 10257.
  const sampler = `while sleep 0.1; do grep -qs ':2811 0*:0000 0A' /proc/net/tcp{,6} || date +%s%3N; done >/run/down`;
  await model.onMachines(
    CONTROL_PLANES,
    `cat >/run/sampler <<'END'\n${sampler}\nEND\nsystemd-run --unit=sampler /bin/bash /run/sampler`,
  );
  const restarted = await watchRestarts(model);

  for (const [verb, ...args] of readme('run')) expect(await model.juju(verb, ...args)).toContain('accepted: "true"');
  const changes = readme('config');
  expect(changes).toEqual([['config', INTEGRATOR, 'subnetName=apps']]);
  await model.juju('config', ...changes[0].slice(1));
  await untilCloudConfig(model, NODES, { subnetName: 'apps' });
  await untilApplied(model, NODES.length);

  const files = await model.onMachines(CONTROL_PLANES, `cat ${MANAGER_FILE}`);
  expect(files.map((text) => JSON.parse(text).subnetName)).toEqual(['apps', 'apps', 'apps']);
  expect(await restarted()).toEqual([
    ...CONTROL_PLANES.flatMap((id) => [`${id} kube-controller-manager`, `${id} kubelet`]),
    ...WORKERS.map((id) => `${id} kubelet`),
  ]);
  const down = await model.onMachines(CONTROL_PLANES, 'systemctl stop sampler; cat /run/down');
  expect(down).not.toContain('');
  const outages = down.map((text) => text.split('\n').map(Number)).sort(([a], [b]) => a - b);
  expect(outages[0].at(-1)).toBeLessThan(outages[1][0]);
  expect(outages[1].at(-1)).toBeLessThan(outages[2][0]);
  expect(await failedHooks(model)).toEqual([]);
});

test('preview takes `set`, and `config` in each form that the client can send', async () => {
  const params = join(scratch, 'params.yaml');
  writeFileSync(params, 'config: {subnetName: apps, vnetName: hub}\n');
  const preview = async (...args: string[]) => {
    const output = await model.juju('run', `${INTEGRATOR}/leader`, 'preview', '--format=json', '--wait=5m', ...args);
    return JSON.parse(output)[INTEGRATOR_UNIT].results;
  };

  const results = await preview('set=subnetName=apps vnetName=hub');
  expect(results).toMatchObject({ accepted: 'true', relations: expect.stringContaining('hub') });
  expect(await preview('--params', params)).toEqual(results);
  expect(await preview('--string-args', 'config={subnetName: apps, vnetName: hub}')).toEqual(results);
  expect(await preview('config.verify-network=false')).toMatchObject({ accepted: 'true' });
  expect(await preview('set=subnetName=missing')).toMatchObject({ accepted: 'false' });
});

test('wake-ups neither pile up behind a failed hook, nor hide it, nor get in the way of `resolved`', async () => {
  // Every hook now stages a secret whose label is taken, which Juju refuses only at commit.
  await model.juju('exec', '--unit', INTEGRATOR_UNIT, '--', 'secret-add --owner=unit --label=taken key=value');
  const runs = new Interception(model, '0', INTEGRATOR_UNIT, 'state-get');
  await runs.begin(`
    [[ -z $JUJU_DISPATCH_PATH ]] || echo "\${JUJU_DISPATCH_PATH#*/}" >>runs
    [[ -z $JUJU_HOOK_NAME ]] || secret-add --owner=unit --label=taken key=value`);
  const count = async (name: string) => Number(await runs.shell(`grep -cx ${name} runs; true`));

  try {
    // Azure throttles this look-up, so each attempt of the hook asks for a wake-up in a second.
    await model.juju('config', INTEGRATOR, 'vnetName=throttled');
    await eventually('three attempts of the hook', async () => (await count('config-changed')) >= 3, 300_000);
    await eventually('the error', async () => (await statesOf(model))[INTEGRATOR_UNIT].startsWith('error'));

    const services = await model.onMachine(
      '0',
      "systemctl list-units --all --plain --no-legend 'charmkit-wake-*.service'",
    );
    expect(services.split('\n')).toHaveLength(1);
    // A routine wake-up may have come before the first attempt. After it, each attempt is followed by one at most.
    expect(await runs.shell("sed -n '/config-changed/,$p' runs")).not.toContain('charmkit-wake\ncharmkit-wake');
    const wokenAfterLastAttempt = async () => (await runs.shell('tail -n 1 runs')) === 'charmkit-wake';
    await eventually('the last wake-up', wokenAfterLastAttempt);
    await eventually('the error', async () => (await statesOf(model))[INTEGRATOR_UNIT].startsWith('error'));
  } finally {
    await runs.end();
    await model.juju('config', INTEGRATOR, '--reset', 'vnetName');
  }
  await model.juju('resolved', INTEGRATOR_UNIT);
  await eventually('the error to end', async () => (await statesOf(model))[INTEGRATOR_UNIT].startsWith('active'));
  await untilApplied(model, NODES.length);
});

test("units keep their addresses when Juju's daemon restarts on machines that run pods", async () => {
  const machines = [CONTROL_PLANES[0], WORKERS[0]];
  const units = [`${CONTROL_PLANE}/0`, `${WORKER}/0`];
  // The sandbox's image is the one that every node has, and it runs until it is stopped.
  const image = await model.onMachine(machines[0], "grep -om1 '[^\" ]*/pause:[0-9.]*' /etc/containerd/config.toml");
  for (const nodeName of await model.onMachines(machines, 'uname -n')) {
    const placed = JSON.stringify({ spec: { nodeName } });
    await model.onMachine(machines[0], `${KUBECTL} run on-${nodeName} --image=${image} --overrides='${placed}'`);
  }
  await model.onMachine(machines[0], `${KUBECTL} wait pods --all --for=condition=Ready --timeout=4m`);
  const restarted = await watchRestarts(model);

  for (const id of machines) {
    // From a timer, since the daemon that is restarted is the one that runs this command.
    await model.onMachine(
      id,
      `systemd-run --on-active=2 --timer-property=AccuracySec=1 systemctl restart jujud-machine-${id}`,
    );
  }
  for (const unit of units) {
    const listed = () => model.juju('exec', '--unit', unit, '--wait=30s', '--', 'network-get kube-control');
    await eventually(`Juju to list the pod bridge of ${unit}`, async () => (await listed()).includes('cni0'), 300_000);
    await model.juju('exec', '--unit', unit, '--', 'JUJU_DISPATCH_PATH=hooks/update-status ./dispatch');
  }
  await untilApplied(model, NODES.length);

  expect(await restarted()).toEqual([]);
  const usingBridge = `bridge=$(ip -4 -o address show dev cni0 | grep -oP 'inet \\K[0-9.]+') &&
    { grep -rlswF "$bridge" /var/snap/*/current/args /etc/etcd; true; }`;
  expect(await model.onMachines(machines, usingBridge)).toEqual(['', '']);
});

async function unrelateWorkers(integrator: string): Promise<void> {
  await model.juju('remove-relation', `${WORKER}:azure`, `${integrator}:clients`);
  await untilUnrelated(model, WORKER, 'azure');
}

test('a relation that is removed just before its secret is granted goes away, and can be added again', async () => {
  const failedBefore = await failedHooks(model);
  await unrelateWorkers(INTEGRATOR);
  await untilApplied(model, CONTROL_PLANES.length);

  const grant = new Interception(model, '0', INTEGRATOR_UNIT, 'secret-grant');
  await grant.begin('touch held; until [[ -e released ]]; do sleep 0.2; done');
  try {
    await model.juju('integrate', `${INTEGRATOR}:clients`, WORKER);
    await eventually('the integrator to begin its grant', () => grant.shell('ls held'), 300_000);
    await model.juju('remove-relation', `${INTEGRATOR}:clients`, WORKER);
  } finally {
    await grant.shell('touch released');
    await grant.end();
  }
  await untilUnrelated(model, WORKER, 'azure');
  await untilApplied(model, CONTROL_PLANES.length);

  await model.juju('integrate', `${INTEGRATOR}:clients`, WORKER);
  await untilApplied(model, NODES.length);
  await untilCloudConfig(model, WORKERS, { subnetName: 'apps', aadClientSecret: 'local-password' });
  expect(await failedHooks(model)).toEqual(failedBefore);
});

test('workers get the secret of an integrator in another model, and say when its values differ', async () => {
  const config = ['--config', `credentials=${credentials.first}`];
  await otherModel.juju('deploy', packed(INTEGRATOR), OFFERED, ...onto('0'), ...config);
  await model.client.run(['offer', `${otherModel.name}.${OFFERED}:clients`]);
  await unrelateWorkers(INTEGRATOR);

  await model.juju('integrate', `${WORKER}:azure`, `${otherModel.name}.${OFFERED}`);
  await untilStates(model, { [WORKER]: /az gives other values .*subnetName is "juju-internal-subnet", not "apps"/ });

  await otherModel.juju('config', OFFERED, 'subnetName=apps');
  await untilStates(otherModel, { [OFFERED]: /^active: .*applied on 2\/2 units/ });
  await untilApplied(model, CONTROL_PLANES.length);
  await untilCloudConfig(model, WORKERS, { subnetName: 'apps', aadClientSecret: 'local-password' });
});

test('no hook fails when the password is rotated and the last client is removed', async () => {
  await otherModel.juju('config', OFFERED, `credentials=${credentials.rotated}`);
  await untilCloudConfig(model, WORKERS, { aadClientSecret: 'rotated-password' });
  await untilStates(otherModel, { [OFFERED]: /^active: .*applied on 2\/2 units/ });

  await unrelateWorkers(OFFERED);
  await untilStates(otherModel, { [OFFERED]: /^active: (?!.*applied)/ });
  // Juju tells of the removed secret's revisions after the hook that removed it, and before one that is caused later.
  await otherModel.juju('config', OFFERED, 'subnetName=missing');
  await untilStates(otherModel, { [OFFERED]: /^blocked: subnetName is "missing"/ });
  expect(await failedHooks(otherModel)).toEqual([]);
});
