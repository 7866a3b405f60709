import type { Access } from '../../../shared/kubernetes/kubeconfig.js';
import { LOCAL_API } from '../../../shared/kubernetes/paths.js';
import { ADMIN } from '../../../shared/kubernetes/tokens.js';
import type { Legacy } from '../../../shared/migration/legacy.js';

/** As the Python charm's administrator, to this unit's own API server. */
export function legacyAccess({ ca, controlPlane }: Legacy): Access {
  return { server: LOCAL_API, ca, user: ADMIN.user, token: controlPlane?.adminToken ?? '' };
}
