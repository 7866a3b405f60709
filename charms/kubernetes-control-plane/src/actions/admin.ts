import { blocked, type ActionResults, type HandlerContext, type Stop } from 'charmkit';
import { KubernetesApi, type ApiFailure } from '../../../shared/kubernetes/api.js';
import type { Access } from '../../../shared/kubernetes/kubeconfig.js';
import { ADMIN } from '../../../shared/kubernetes/tokens.js';
import { ownSettings, type Unadopted } from '../../../shared/migration/unadopted.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';
import { accessOf } from '../identity.js';
import type { Settings } from '../settings.js';
import { legacyAccess } from '../take-over/access.js';

export type ActionContext = HandlerContext<ControlPlane, Facts, Settings | Unadopted>;
export type Outcome = Promise<ActionResults | Stop>;

export const failed = (doing: string, { message }: ApiFailure): Stop => blocked(`cannot ${doing}: ${message}`);

/** Runs `act` with the administrator's access. Before a take-over is approved, that is the Python charm's token. */
export async function asAdmin(
  { facts: { identity, origin }, settings, machine }: ActionContext,
  act: (api: KubernetesApi, access: Access) => Outcome,
): Outcome {
  const access =
    origin.legacy && !ownSettings(settings) ? legacyAccess(origin.legacy) : identity && accessOf(identity, ADMIN);
  return access
    ? act(new KubernetesApi(machine, access), access)
    : blocked('the cluster is not set up yet; see juju status');
}
