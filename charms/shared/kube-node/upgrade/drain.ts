import { blocked, keepTrying, type EffectContext, type Step, type Stop } from 'charmkit';
import { withTitle } from '../../kubernetes/addons/cluster.js';
import { KubernetesApi } from '../../kubernetes/api.js';
import { PATHS } from '../../kubernetes/paths.js';
import { drainRecord, evictPods, canPodsMove, setCordon, type OwnNode } from '../../kubernetes/upgrade/drain.js';
import { connectionFrom } from '../../kubernetes/upgrade/node-access.js';
import { changesMinor, type UpgradeInput } from './plan.js';

/** A drain gives up before the 10 minutes after which the leader reports a unit as silent. */
const TIMEOUT_MINUTES = 8;

type StepContext = EffectContext<unknown>;
type Work = (context: StepContext, node: OwnNode) => Promise<Stop | undefined>;

function onOwnNode(name: string, doing: string, work: Work): Step<unknown>['run'] {
  return async (context) => {
    const [kubelet, proxy] = [PATHS.kubeletKubeconfig, PATHS.proxyKubeconfig].map((path) => {
      const connection = connectionFrom(context.machine, path);
      return connection && new KubernetesApi(context.machine, connection);
    });
    if (!kubelet || !proxy) return blocked(`${doing} Node ${name}: its kubeconfigs cannot be read`);
    return withTitle(`${doing} Node ${name}`, () => work(context, { name, kubelet, proxy }));
  };
}

const drain: Work = async (context, node) => {
  const { machine } = context;
  let record = drainRecord.read(machine);
  if (!record) {
    if (!(await canPodsMove(node))) {
      context.log(`Node ${node.name} is upgraded with its pods in place, since no other Node would take them`);
      return undefined;
    }
    record = { startedAt: machine.now(), evictedAt: {} };
    drainRecord.write(machine, record);
  }
  await setCordon(node, true);
  const stop = await keepTrying(context, 10, evictPods.bind(undefined, node, machine, record));
  if (!stop || machine.now() - record.startedAt < TIMEOUT_MINUTES * 60_000) return stop;
  return blocked(`gave up after ${TIMEOUT_MINUTES} minutes, since ${stop.message}`);
};

const reopen: Work = async ({ machine }, node) => {
  await setCordon(node, false);
  drainRecord.remove(machine);
  return undefined;
};

/** Around a worker's turn for a new minor version. */
export function drainSteps(input: UpgradeInput): Step<unknown>[] {
  const { host, upgrade } = input.facts;
  const uncordon = { name: 'uncordon', inputs: null, run: onOwnNode(host.nodeName, 'opening', reopen) };
  if (!changesMinor(input) || !host.hasKubelet) return upgrade.drained ? [uncordon] : [];
  const run = onOwnNode(host.nodeName, 'draining', drain);
  const before: Step<unknown>[] = [{ name: 'drain', inputs: null, when: 'turn-start', run }];
  return [...(upgrade.approval?.drain === false ? [] : before), { ...uncordon, when: 'turn-end' }];
}
