import { blocked, isStop, type ActionResults, type HandlerContext, type Stop } from 'charmkit';
import { API_PORT, httpsUrl, LOCAL_API } from '../../shared/kubernetes/paths.js';
import { progressOf } from '../../shared/kubernetes/service-range/stages.js';
import { controlPlaneSkew } from '../../shared/kubernetes/upgrade/skew.js';
import { snapshotEtcd } from '../../shared/kubernetes/upgrade/snapshot.js';
import { upgrade, type UpgradeParams, type Upgrader } from '../../shared/kube-node/upgrade/action.js';
import { changesRelease } from '../../shared/kube-node/upgrade/plan.js';
import type { ControlPlane } from './declaration.js';
import type { Facts } from './facts.js';
import { peersOf } from './peers.js';
import type { Settings } from './settings.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from './types.js';

/** Each unit saves the built-in etcd as its turn begins, so the copy is fresh and no single machine holds the only one. */
export function snapshotPart(input: Input): ControlPlanePart {
  if (!input.facts.seat || !changesRelease(input)) return {};
  const run: ControlPlaneStep['run'] = async ({ machine, log }) => {
    const path = await snapshotEtcd(machine, input.applied.channel.minor);
    return isStop(path) ? path : log(`saved etcd in ${path}`);
  };
  return { steps: [{ name: 'snapshot-etcd', inputs: null, when: 'turn-start', run }] };
}

export async function upgradeControlPlane(
  context: HandlerContext<ControlPlane, Facts, Settings>,
  charm: Pick<Upgrader<ControlPlane, Facts, Settings>, 'settings' | 'plan'>,
  params: UpgradeParams,
): Promise<ActionResults | Stop> {
  const range = context.appState.serviceRange;
  if (range?.change && !params.cancel) return blocked(`${progressOf(range, range.change)}; wait for it to end`);
  const apiServers = [LOCAL_API, ...peersOf(context).map(({ address }) => httpsUrl(address, API_PORT))];
  return upgrade(context, { ...charm, apiServers, skew: controlPlaneSkew }, params);
}
