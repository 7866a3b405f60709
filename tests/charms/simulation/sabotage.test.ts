// The simulation is only worth its checks. Each case breaks a charm in one way, and names the rule that must notice.
import { expect, test } from '@jest/globals';
import { ETCD_DATA } from '../../../charms/shared/kubernetes/components/etcd.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { report, shrink } from './report.js';
import { simulate, type Scenario } from './simulate.js';
import { API_SERVER, CHARMS, CONTROL_PLANE, INTEGRATOR, KUBELET, WORKER } from './site.js';

function layoutOf(planes: number, workers: number, kubeletStartSeconds = 1) {
  const units = { [INTEGRATOR]: 1, [CONTROL_PLANE]: planes, [WORKER]: workers };
  return { units, minor: 29, budget: '1', rights: 'juju', kubeletStartSeconds, start: 'once it is deployed' };
}

/** The charm with another plan. */
function planning(application: string, change: (plan) => object) {
  const charm = CHARMS[application];
  const plan = (input) => {
    const sound = charm.plan(input);
    return { ...sound, ...change(sound) };
  };
  return { [application]: { ...charm, plan } };
}

const withServices = (application: string, change: object) =>
  planning(application, ({ services }) => ({ services: services?.map((service) => ({ ...service, ...change })) }));

/** The charm with a handler that acts on every unit at once when it is refreshed. */
function onRefresh(application: string, act: (context) => unknown) {
  const charm = CHARMS[application];
  return { [application]: { ...charm, on: { ...charm.on, 'upgrade-charm': act } } };
}

/** As the Python charms do: each unit restarts its kubelet as soon as it sees new flags. */
function withoutTurns() {
  const charm = CHARMS[WORKER];
  async function restartAtOnce({ config, machine }) {
    if (config['kubelet-extra-args'] === '') return;
    await machine.setSnapOption('kubelet', 'args', `--${config['kubelet-extra-args']}`);
    await machine.restartService(KUBELET);
  }
  return { [WORKER]: { ...charm, on: { ...charm.on, 'config-changed': restartAtOnce } } };
}

const withoutSteps = (name: RegExp) =>
  planning(CONTROL_PLANE, ({ steps }) => ({
    steps: steps?.map((step) => (name.test(step.name) ? { ...step, run: async () => {} } : step)),
  }));

/** Its one kubelet evicts every pod after any change, and no turn compares the pods. */
function evicting() {
  const threshold = { evictionHard: { 'memory.available': '200Gi' } };
  const spoil = (file) => {
    const isChanged = file.path === PATHS.kubeletConfig && file.content.includes('maxPods');
    return isChanged ? { ...file, content: JSON.stringify({ ...JSON.parse(file.content), ...threshold }) } : file;
  };
  return planning(WORKER, ({ files }) => ({ files: files?.map(spoil), comparisons: [] }));
}

/** Its patches of Secrets never reach the API server. */
function withoutRewrite() {
  const deaf = (machine) =>
    new Proxy(machine, {
      get: (target, key) =>
        key === 'request'
          ? async (request) => (request.method === 'PATCH' ? { status: 200, body: '{}' } : target.request(request))
          : target[key].bind(target),
    });
  const spoil = (step) => ({
    ...step,
    run: (context) => step.run(Object.create(context, { machine: { value: deaf(context.machine) } })),
  });
  return planning(CONTROL_PLANE, ({ steps }) => ({
    steps: steps?.map((step) => (step.name === 'rotation' ? spoil(step) : step)),
  }));
}

/** It restores the unit's own data, whatever snapshot it is given. */
function ignoringSnapshots() {
  const charm = CHARMS[CONTROL_PLANE];
  const restore = (context, params) => {
    const setAppState = ({ restore }) =>
      context.setAppState({ restore: { ...restore, open: { founder: context.unit.name } } });
    return charm.run.restore({ ...context, setAppState }, params);
  };
  return { [CONTROL_PLANE]: { ...charm, run: { ...charm.run, restore } } };
}

const crashing = onRefresh(WORKER, () => Promise.reject(new Error('a bug')));

const CASES: [rule: string, sabotage: string, scenario: Omit<Scenario, 'seed'>][] = [
  ['failed hook', 'a handler that throws', { only: ['refresh'], charms: crashing }],
  [
    'last API server',
    'an only API server that stops',
    { only: ['refresh'], charms: onRefresh(CONTROL_PLANE, ({ machine }) => machine.stopService(API_SERVER)) },
  ],
  [
    'etcd quorum',
    'a member of two that stops',
    {
      only: ['refresh'],
      layout: layoutOf(2, 1),
      charms: onRefresh(CONTROL_PLANE, ({ machine }) => machine.stopService('etcd')),
    },
  ],
  [
    'etcd data',
    'an only member whose files are deleted',
    { only: ['refresh'], charms: onRefresh(CONTROL_PLANE, ({ machine }) => machine.remove(ETCD_DATA)) },
  ],
  ['etcd data', 'a restore of other data', { only: ['restore-snapshot'], events: [1], charms: ignoringSnapshots() }],
  ['workload down', 'a change that evicts every pod', { only: ['kubelet-config'], charms: evicting() }],
  [
    'worker budget',
    'a turn that ends before the kubelet works',
    {
      only: ['kubelet-config'],
      layout: layoutOf(1, 3, 25),
      charms: withServices(WORKER, { health: undefined, verify: undefined }),
    },
  ],
  [
    'past the canary',
    'flags that are applied outside turns',
    { only: ['fatal-flag'], layout: { ...layoutOf(1, 2), budget: '2' }, charms: withoutTurns() },
  ],
  [
    'secret shown',
    'a key that is copied to a public file',
    {
      only: ['refresh'],
      charms: onRefresh(WORKER, ({ machine }) => machine.copyFile(PATHS.serverKey, '/tmp/key', 0o644)),
    },
  ],
  [
    'secret shown',
    'a key in the log',
    {
      only: ['refresh'],
      charms: onRefresh(WORKER, ({ machine, tools }) => tools.log('INFO', machine.readFile(PATHS.serverKey))),
    },
  ],
  [
    'stale file',
    'a kubelet that is not restarted for its config',
    {
      only: ['kubelet-config'],
      events: [1],
      charms: { ...withServices(WORKER, { files: [] }), ...withServices(CONTROL_PLANE, { files: [] }) },
    },
  ],
  [
    'stale credential',
    'a kubelet that is not restarted for a password',
    { only: ['password'], events: [1], charms: withServices(WORKER, { files: [] }) },
  ],
  [
    'nodes',
    'a Node that outlives its unit',
    { only: ['destroy-unit'], layout: layoutOf(1, 2), charms: withoutSteps(/admit-clients/) },
  ],
  [
    'etcd members',
    'a member that outlives its unit',
    { only: ['destroy-unit'], events: [1, 2], layout: layoutOf(3, 1), charms: withoutSteps(/etcd-members/) },
  ],
  [
    'rotation',
    'a new encryption key with no Secret rewritten',
    { only: ['encrypt-secrets'], events: [1], charms: withoutRewrite() },
  ],
  ['count', 'a status with a false count', { charms: planning(WORKER, () => ({ message: '9/9 ready' })) }],
];

test.each(CASES)('"%s" catches %s', async (rule, _sabotage, scenario) => {
  const { violation } = await simulate({ seed: 1, layout: layoutOf(1, 1), ...scenario });
  expect(violation?.message).toMatch(new RegExp(`^${rule}: `));
});

test('a failure shrinks to the one event that it needs, and says how to replay that', async () => {
  const scenario = { seed: 1, only: ['refresh', 'look', 'label'], layout: layoutOf(1, 1), charms: crashing };
  const result = await simulate(scenario);
  expect(result.kinds.length).toBeGreaterThan(1);
  const small = await shrink(scenario, result);
  expect(small.result.kinds).toEqual(['refresh']);
  const told = report(small.scenario, small.result);
  expect(told).toContain(`juju refresh ${WORKER}`);
  expect(told).toMatch(/Replay: npm run simulate -- 1 --only refresh,look,label --events \d+\n/);
});
