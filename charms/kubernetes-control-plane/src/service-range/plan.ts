// The leader's work on the service ranges.
import { digest, isStop, waiting, type Stop } from 'charmkit';
import { withTitle, type Cluster } from '../../../shared/kubernetes/addons/cluster.js';
import { addedRanges, dnsAddressOf, offers } from '../../../shared/kubernetes/service-range/ranges.js';
import { listServices, readdress } from '../../../shared/kubernetes/service-range/readdress.js';
import { closeOldRanges, openRanges, retireOldRanges } from '../../../shared/kubernetes/service-range/service-cidrs.js';
import {
  addressesOf,
  DNS_SERVICE_TITLE,
  titleOf,
  type Move,
} from '../../../shared/kubernetes/service-range/services.js';
import * as stages from '../../../shared/kubernetes/service-range/stages.js';
import type { Change, RangeState } from '../../../shared/kubernetes/service-range/stages.js';
import { isUpgrading } from '../../../shared/kube-node/upgrade/settings.js';
import { adminCluster, type ClusterIdentity } from '../identity.js';
import { recordStep, workStep, type StageWork } from '../stages.js';
import { ACCESS_READY, RECHECK_SECONDS } from '../steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input, StepContext } from '../types.js';
import { possibleRanges, postponement } from './settings.js';

const NAME = 'service-cidr';

const record = (serviceRange: RangeState): ControlPlaneStep => recordStep('note-service-cidr', { serviceRange });

async function moveServices(context: StepContext, cluster: Cluster, move: Move): Promise<Stop | void> {
  const { to } = move;
  await retireOldRanges(cluster, to);
  const stop = await readdress(cluster, move, context.secondsLeft);
  if (stop) return stop;
  const service = (await listServices(cluster)).find((each) => titleOf(each) === DNS_SERVICE_TITLE);
  const [address = context.appState.dnsAddress] = service ? addressesOf(service) : [];
  const usable = address === undefined || service !== undefined || to.some((range) => offers(range, address));
  context.setAppState({ dnsAddress: usable ? address : dnsAddressOf(to[0] ?? '') });
}

function workOf(context: StepContext, cluster: Cluster, move: Move, stage: stages.Stage): Promise<Stop | void> {
  const { from, to } = move;
  if (stage === 'open') return openRanges(cluster, stages.changesFlag(from, to) ? to : addedRanges(to));
  return stage === 'services' ? moveServices(context, cluster, move) : closeOldRanges(cluster, to);
}

function changeSteps(input: Input, identity: ClusterIdentity, state: RangeState, change: Change): ControlPlaneStep[] {
  const { wanted } = input.facts.serviceRange;
  const withdrawn = isStop(wanted) || !stages.sameRanges(wanted, change.to);
  if (withdrawn && stages.canCancel(change)) return [record({ ...state, change: undefined })];

  const next = stages.nextStage(state, change);
  if (change.stage === 'certificates' || change.stage === 'flags') {
    return digest(input.agreed.serviceNetwork) === digest(stages.networkOf(state)) ? [record(next)] : [];
  }
  const move = { from: state.ranges, to: change.to, resolver: input.settings.dns.address };
  const run: StageWork['run'] = async (context) =>
    (await workOf(context, adminCluster(context.machine, identity), move, change.stage)) ?? { serviceRange: next };
  return [workStep({ name: NAME, state, progress: stages.progressOf(state, change), run })];
}

function restingSteps({ facts, agreed }: Input, identity: ClusterIdentity, state: RangeState): ControlPlaneStep[] {
  const { minor } = agreed.channel;
  const wanted = possibleRanges(facts, state.ranges, minor);
  if (!isStop(wanted) && !stages.sameRanges(state.ranges, wanted) && stages.isGrowth(state.ranges, wanted)) {
    const { unknown } = facts.serviceRange;
    const obstacle = isUpgrading(facts, agreed) ? 'the upgrade to end' : unknown && `the API server: ${unknown}`;
    if (!obstacle) return [record(stages.beginChange(state, wanted, minor))];
    return [{ name: NAME, inputs: null, run: async () => waiting(`service-cidr is waiting for ${obstacle}`) }];
  }
  const added = addedRanges(state.ranges);
  const run: ControlPlaneStep['run'] = (context) =>
    withTitle(NAME, () => openRanges(adminCluster(context.machine, identity), added));
  const keep = { name: 'added-service-ranges', inputs: added, after: [ACCESS_READY], everySeconds: RECHECK_SECONDS };
  return added.length > 0 ? [{ ...keep, run }] : [];
}

export function serviceRangePart(input: Input, identity: ClusterIdentity): ControlPlanePart {
  const { unit, appState, relations, settings, facts } = input;
  const state = appState.serviceRange;
  const postponed =
    state && !state.change && postponement(facts, state.ranges, settings.channel.minor, unit.application);
  const blocked = postponed ? [postponed.message] : [];
  if (!unit.leader || relations.peer.length === 0) return { blocked };
  if (!state) return { steps: [record(settings.serviceNetwork)] };
  if (!state.change) return { steps: restingSteps(input, identity, state), blocked };
  return { steps: changeSteps(input, identity, state, state.change), message: stages.progressOf(state, state.change) };
}
