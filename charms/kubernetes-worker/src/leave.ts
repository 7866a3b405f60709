// Drains the Node of a unit that is being removed.
//
// Juju runs a dying unit's hooks back to back, and only a hook that is running or has failed holds it. So the whole
// drain is in one hook, unlike every other wait. It is the unit's first `departed` hook, and not `stop`: Juju removes
// the subordinates at the same time, and the machine's lock keeps them from stopping the runtime or the pod network.
// https://github.com/juju/juju/blob/3.6/worker/uniter/resolver.go
import { isStop, type HandlerContext } from 'charmkit';
import { withTitle } from '../../shared/kubernetes/addons/cluster.js';
import {
  canPodsMove,
  cordon,
  cordonPurpose,
  evictPods,
  isStopping,
  movablePods,
} from '../../shared/kubernetes/drain.js';
import { REPLACEMENT_MS, type Drain } from '../../shared/kubernetes/drain.js';
import { ownNodeOf, readAllNodes, readPods, type Node, type OwnNode } from '../../shared/kubernetes/own-node.js';
import { declaration, type Worker } from './declaration.js';
import type { Facts } from './facts.js';

/** Each round lists every Node, so a drain that drags on asks less often. */
const pollMs = (elapsedMs: number): number => (elapsedMs < 90_000 ? 2000 : 10_000);
const NOWHERE = 'no other Node would take its pods';
/** Enough for an API server to restart. A control plane that is being removed too never comes back. */
const API_PATIENCE_MS = 60_000;

type Context = HandlerContext<Worker, Facts, unknown>;

/** Whether the application keeps a unit, which may yet become ready to take pods. */
function keepsUnits({ tools }: Context): boolean {
  try {
    return Object.values(tools.goalState().units).some(({ status }) => status !== 'dying' && status !== 'terminated');
  } catch {
    // `goal-state` fails while a related application of another model is being removed.
    return true;
  }
}

/** Gives what is left to wait for, or nothing when the unit may go. */
async function drainOnce(context: Context, node: OwnNode, drain: Drain, isLast: boolean): Promise<string | undefined> {
  const { machine, unit } = context;
  await cordon(node, 'removal');
  if (movablePods(await readPods(node)).every(isStopping)) return evictPods(node, machine, drain);

  const nodes = await readAllNodes(node);
  const isDoomed = (other: Node): boolean =>
    other.metadata.name !== node.name &&
    (cordonPurpose(other) === 'removal' ||
      (isLast && other.metadata.labels?.['juju-application'] === unit.application));
  const staying = nodes.filter((each) => !isDoomed(each));
  if (!canPodsMove(node.name, staying)) {
    if (!isLast) return NOWHERE;
    context.log(`Node ${node.name} goes with its pods, since no Node that stays would take them`, 'WARNING');
    return undefined;
  }
  // Of the Nodes that leave together, the first by name gives up a workload's last pod first.
  const doomed = nodes.filter(isDoomed).map(({ metadata }) => metadata.name);
  if (doomed.length > 0) drain.yieldMs ??= REPLACEMENT_MS * (doomed.some((name) => name < node.name) ? 2 : 1);
  return evictPods(node, machine, drain, doomed);
}

/** Gives the reason why the Node is not empty, if the drain has to give up. */
async function drainNode(context: Context, node: OwnNode): Promise<string | undefined> {
  const { machine, tools, facts } = context;
  const drain: Drain = { startedAt: machine.monotonic(), evictedAt: {}, takesOwnerless: true };
  let answeredAt = machine.monotonic();
  let shown: string | undefined;
  let isLast = !keepsUnits(context);
  for (; ; await machine.sleep(pollMs(machine.monotonic() - drain.startedAt))) {
    const outcome = await withTitle('the API fails', () => drainOnce(context, node, drain, isLast));
    if (outcome === undefined) return undefined;
    if (outcome === NOWHERE) isLast = !keepsUnits(context);
    const reason = isStop(outcome) ? outcome.message : outcome;
    if (!isStop(outcome)) answeredAt = machine.monotonic();
    const isOver = machine.monotonic() - drain.startedAt >= facts.drainTimeoutMs;
    if (isOver || machine.monotonic() - answeredAt >= API_PATIENCE_MS) return reason;
    if (reason !== shown) tools.statusSet('unit', 'maintenance', `draining before removal: ${reason}`);
    shown = reason;
  }
}

async function drainIfLeaving(context: Context): Promise<void> {
  const { machine, unit, event, state, facts } = context;
  if (event.departingUnit !== unit.name || state.hasDrained) return;
  const node = ownNodeOf(machine, facts.host.nodeName);
  if (!node || facts.controlPlane.application === undefined) return;
  const reason = await drainNode(context, node);
  if (reason !== undefined) context.log(`Node ${node.name} is removed before it is empty: ${reason}`, 'WARNING');
  context.setState({ hasDrained: true });
}

/** Any of these hooks may be a dying unit's first. Those of the peer relation come after them. */
export const drainHandlers = Object.fromEntries(
  Object.keys({ ...declaration.requires, ...declaration.provides }).map((endpoint) => [
    `${endpoint}-relation-departed`,
    drainIfLeaving,
  ]),
);
