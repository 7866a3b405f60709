import { blocked, type ActionResults, type HandlerContext, type Stop } from 'charmkit';
import { upgrade, type UpgradeParams } from '../../../shared/kube-node/upgrade/action.js';
import { API_PORT, httpsUrl, LOCAL_API } from '../../../shared/kubernetes/paths.js';
import { progressOf } from '../../../shared/kubernetes/service-range/stages.js';
import { controlPlaneSkew } from '../../../shared/kubernetes/upgrade/skew.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';
import { peersOf } from '../peers.js';
import { plan } from '../plan.js';
import { settings, type Settings } from '../settings.js';

export async function upgradeControlPlane(
  context: HandlerContext<ControlPlane, Facts, Settings>,
  params: UpgradeParams,
): Promise<ActionResults | Stop> {
  const range = context.appState.serviceRange;
  if (range?.change && !params.cancel) return blocked(`${progressOf(range, range.change)}; wait for it to end`);
  const apiServers = [LOCAL_API, ...peersOf(context).map(({ address }) => httpsUrl(address, API_PORT))];
  return upgrade<ControlPlane, Facts, Settings>(
    context,
    { settings, plan, apiServers, skew: controlPlaneSkew },
    params,
  );
}
