// Maintenance: `pause` cordons and drains the Node, and it stays so until `resume`.
import { isDeepStrictEqual } from 'node:util';
import { blocked, isStop, type ActionResults, type HandlerContext, type Machine } from 'charmkit';
import type { PlanInput, Step, Stop } from 'charmkit';
import { withTitle } from '../../shared/kubernetes/addons/cluster.js';
import { canPodsMove, cordon, drainRecord, evictPods, movablePods, uncordon } from '../../shared/kubernetes/drain.js';
import { isStopping, pauseRecord, type Pause } from '../../shared/kubernetes/drain.js';
import { ownerOf, ownNodeOf, readAllNodes, readPods, titleOf } from '../../shared/kubernetes/own-node.js';
import type { OwnNode, Pod } from '../../shared/kubernetes/own-node.js';
import type { Part } from '../../shared/kube-node/parts.js';
import type { Worker } from './declaration.js';
import type { Facts } from './facts.js';
import type { Settings } from './settings.js';

/** Longer than a pod's default grace period of 30 s, and shorter than the minute for which `juju run` waits. */
const ACTION_WAIT_MS = 45_000;
const POLL_MS = 1000;
const RECHECK_SECONDS = { draining: 5, overdue: 60, drained: 600 };

type ActionContext = HandlerContext<Worker, Facts, Settings>;

export interface PauseParams {
  'delete-local-data': boolean;
  force: boolean;
}

/** What would be lost that the operator has not agreed to lose. The first two are `kubectl drain`'s rules. */
function objection(pods: readonly Pod[], canMove: boolean, params: PauseParams): string | undefined {
  const ownerless = pods.find((pod) => !ownerOf(pod));
  if (ownerless && !params.force) {
    return `pod ${titleOf(ownerless)} has no controller to make it again; to delete it, add force=true`;
  }
  const withData = pods.find(({ spec }) => spec.volumes?.some(({ emptyDir }) => emptyDir));
  if (withData && !params['delete-local-data']) {
    return `pod ${titleOf(withData)} has an emptyDir volume; to delete its data, add delete-local-data=true`;
  }
  if (pods.length === 0 || canMove || params.force) return undefined;
  return 'no other Node would take its pods; add a worker first, or add force=true to stop them';
}

/** One round of evictions. It also cordons a Node that was uncordoned by hand, or that has registered again. */
async function drainOnce(machine: Machine, node: OwnNode, before: Pause): Promise<Pause> {
  const drain = structuredClone(before.drain);
  const outcome = await withTitle(`Node ${node.name}`, async () => {
    await cordon(node, 'pause');
    return evictPods(node, machine, drain);
  });
  // A Node that was empty stays so while the API is down.
  if (isStop(outcome) && before.remaining === undefined) return before;
  const remaining = isStop(outcome) ? outcome.message : outcome;
  const pause = { drain, ...(remaining !== undefined && { remaining }) };
  if (!isDeepStrictEqual(pause, before)) pauseRecord.write(machine, pause);
  return pause;
}

/** Only an action that sets state is followed by a pass, which shows the new status and carries the drain on. */
const askForPass = ({ setState }: ActionContext): void => setState({});

/** Succeeds only when the Node is empty, so that a script may go on to reboot the machine. */
export async function pause(context: ActionContext, params: PauseParams): Promise<ActionResults | Stop> {
  const { machine, facts } = context;
  const node = ownNodeOf(machine, facts.host.nodeName);
  if (!node) return blocked('this unit has no Node yet; see juju status');
  const refusal = await withTitle(`cannot pause Node ${node.name}`, async () => {
    const pods = movablePods(await readPods(node)).filter((pod) => !isStopping(pod));
    const reason = objection(pods, canPodsMove(node.name, await readAllNodes(node)), params);
    return reason === undefined ? undefined : blocked(reason);
  });
  if (refusal) return refusal;

  const earlier = pauseRecord.read(machine)?.drain;
  const drain = { startedAt: machine.monotonic(), evictedAt: {}, ...earlier, takesOwnerless: params.force };
  let progress: Pause = { drain, remaining: 'its pods are about to be evicted' };
  pauseRecord.write(machine, progress);
  askForPass(context);
  for (const deadline = machine.monotonic() + ACTION_WAIT_MS; ; await machine.sleep(POLL_MS)) {
    progress = await drainOnce(machine, node, progress);
    if (progress.remaining === undefined) return { result: `Node ${node.name} is cordoned and drained` };
    if (machine.monotonic() >= deadline) break;
  }
  return blocked(
    `Node ${node.name} is not empty yet: ${progress.remaining}; the drain goes on, so wait for the status "paused", ` +
      'or run pause again',
  );
}

export async function resume(context: ActionContext): Promise<ActionResults | Stop> {
  const { machine, facts } = context;
  const node = ownNodeOf(machine, facts.host.nodeName);
  if (!node) return blocked('this unit has no Node yet; see juju status');
  const isUpgrading = drainRecord.read(machine) !== undefined;
  const failure = await withTitle(`cannot resume Node ${node.name}`, () =>
    isUpgrading ? Promise.resolve() : uncordon(node, "anyone's"),
  );
  if (failure) return failure;
  pauseRecord.remove(machine);
  askForPass(context);
  return { result: `Node ${node.name} takes pods again${isUpgrading ? ' once its upgrade has ended' : ''}` };
}

/** The step never waits or blocks, since a budget that holds up a pause must not hold up the unit's turns. */
export function pausePart({ unit, facts }: PlanInput<Worker, Facts, Settings>): Part<Worker> {
  if (!facts.pause) return {};
  const { state, remaining } = facts.pause;
  const step: Step<Worker> = {
    name: 'keep-paused',
    inputs: null,
    everySeconds: RECHECK_SECONDS[state],
    unshared: true,
    async run({ machine }) {
      const [node, progress] = [ownNodeOf(machine, facts.host.nodeName), pauseRecord.read(machine)];
      if (node && progress) await drainOnce(machine, node, progress);
    },
  };
  const undo = `juju run ${unit.name} resume`;
  if (state === 'overdue') {
    return { steps: [step], blocked: [`cannot finish pausing: ${remaining}; put that right, or run: ${undo}`] };
  }
  return { steps: [step], message: state === 'drained' ? `paused; to end that: ${undo}` : `pausing: ${remaining}` };
}
