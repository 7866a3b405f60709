import type { Access } from '../../../../lib/kubernetes/kubeconfig.js';
import { LOCAL_API } from '../../../../lib/kubernetes/paths.js';
import { ADMIN } from '../../../../lib/kubernetes/tokens.js';
import type { Legacy } from '../../../../lib/node/take-over/legacy.js';

/** As the Python charm's administrator, to this unit's own API server. */
export function legacyAccess({ ca, controlPlane }: Legacy): Access {
  return { server: LOCAL_API, ca, user: ADMIN.user, token: controlPlane?.adminToken ?? '' };
}
