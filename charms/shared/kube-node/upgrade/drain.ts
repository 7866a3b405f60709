import { blocked, digest, keepTrying, msSince, type EffectContext, type Step, type Stop } from 'charmkit';
import { withTitle } from '../../kubernetes/addons/cluster.js';
import { canPodsMove, cordon, drainRecord, evictPods, pauseRecord, uncordon } from '../../kubernetes/drain.js';
import { ownNodeOf, readAllNodes, type OwnNode } from '../../kubernetes/own-node.js';
import { changesMinor, type UpgradeInput } from './plan.js';

/** A drain gives up before the 10 minutes after which the leader reports a unit as silent. */
const TIMEOUT_MINUTES = 8;

type StepContext = EffectContext<unknown>;
type Work = (context: StepContext, node: OwnNode) => Promise<Stop | undefined>;

function onOwnNode(name: string, doing: string, work: Work): Step<unknown>['run'] {
  return async (context) => {
    const node = ownNodeOf(context.machine, name);
    if (!node) return blocked(`${doing} Node ${name}: its kubeconfigs cannot be read`);
    return withTitle(`${doing} Node ${name}`, () => work(context, node));
  };
}

const drain: Work = async (context, node) => {
  const { machine } = context;
  let record = drainRecord.read(machine);
  if (!record) {
    if (!canPodsMove(node.name, await readAllNodes(node))) {
      context.log(`Node ${node.name} is upgraded with its pods in place, since no other Node would take them`);
      return undefined;
    }
    record = { startedAt: machine.monotonic(), evictedAt: {} };
    drainRecord.write(machine, record);
  }
  await cordon(node, 'upgrade');
  const progress = record;
  const stop = await keepTrying(context, 10, async () => {
    const before = digest(progress);
    const remaining = await evictPods(node, machine, progress);
    if (digest(progress) !== before) drainRecord.write(machine, progress);
    return remaining;
  });
  if (!stop || msSince(machine, record.startedAt) < TIMEOUT_MINUTES * 60_000) return stop;
  return blocked(`gave up after ${TIMEOUT_MINUTES} minutes, since ${stop.message}`);
};

const reopen: Work = async ({ machine }, node) => {
  if (!pauseRecord.read(machine)) await uncordon(node, 'ours');
  drainRecord.remove(machine);
  return undefined;
};

/** Around a worker's turn for a new minor version. */
export function drainSteps(input: UpgradeInput): Step<unknown>[] {
  const { host, upgrade } = input.facts;
  const open = { name: 'uncordon', inputs: null, run: onOwnNode(host.nodeName, 'opening', reopen) };
  if (!changesMinor(input) || !host.hasKubelet) return upgrade.drained ? [open] : [];
  const run = onOwnNode(host.nodeName, 'draining', drain);
  const before: Step<unknown>[] = [{ name: 'drain', inputs: null, when: 'turn-start', run }];
  return [...(upgrade.approval?.drain === false ? [] : before), { ...open, when: 'turn-end' }];
}
