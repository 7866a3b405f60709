import { isStop, waiting, type SecretPlan, type Stop } from 'charmkit';
import { combineParts } from '../../../shared/kube-node/parts.js';
import { KubernetesApi } from '../../../shared/kubernetes/api.js';
import { tokenWebhook } from '../../../shared/kubernetes/components/api-server.js';
import { ENCRYPTION_FLAG } from '../../../shared/kubernetes/encryption.js';
import { apiReady } from '../../../shared/kubernetes/health.js';
import { PATHS } from '../../../shared/kubernetes/paths.js';
import { ADMIN } from '../../../shared/kubernetes/tokens.js';
import { listUsers, storeUser } from '../../../shared/kubernetes/users.js';
import { ENCRYPTION_CONFIG, type Legacy } from '../../../shared/migration/legacy.js';
import { CHECKED } from '../../../shared/migration/plan.js';
import { defineTakeOver } from '../../../shared/migration/take-over.js';
import type { ControlPlane } from '../declaration.js';
import { observe, type Facts } from '../facts.js';
import { identityPart } from '../identity.js';
import { plan } from '../plan.js';
import type { ApiAmendments } from '../services.js';
import { settings, type Settings } from '../settings.js';
import type { ControlPlaneStep, Input, StepContext, ControlPlanePart } from '../types.js';
import { legacyAccess } from './access.js';
import { dnsStamp } from './dns.js';
import { unsupported } from './unsupported.js';

/** The leader's machine gives the cluster its identity. Each other unit checks that against its own. */
function inheritedSecrets({ controlPlane, missing }: Legacy, now: number): readonly SecretPlan[] | undefined {
  if (!controlPlane || missing.length > 0) return undefined;
  const { serviceAccountKey, adminToken, clusterName, encryptionConfig } = controlPlane;
  const kept = {
    'service-account-key': serviceAccountKey,
    'admin-token': adminToken,
    'cluster-name': clusterName,
    ...(encryptionConfig && { 'encryption-config': encryptionConfig }),
  };
  return identityPart(now, kept).secrets;
}

/**
 * Stores the administrator's token in a Secret. The Python webhook also accepted it from /root/.kube/config, so there
 * may be no Secret for it.
 */
async function keepAdminToken({ machine }: StepContext, legacy: Legacy): Promise<Stop | void> {
  const access = legacyAccess(legacy);
  const api = new KubernetesApi(machine, access);
  const users = await listUsers(api);
  if (users.ok && users.value.some(({ token }) => token === access.token)) return;
  const result = users.ok ? await storeUser(api, ADMIN.user, ADMIN.group ?? '', access.token) : users;
  if (!result.ok) return waiting(`waiting to store the administrator's token: ${result.message}`);
}

/** Every API server must be able to read the Secrets that were stored encrypted. */
function planWithEncryption(input: Input, amendments: ApiAmendments = {}): ControlPlanePart {
  const content = input.facts.identity?.encryptionConfig;
  const { apiFlags } = input.settings;
  const hasOwnFlag = apiFlags.edits.some(({ name, value }) => name === ENCRYPTION_FLAG && value);
  if (content === undefined || hasOwnFlag) return plan(input, amendments);
  return plan(input, { ...amendments, encryptionConfig: { path: ENCRYPTION_CONFIG, content, secret: true } });
}

export const takeOver = defineTakeOver<ControlPlane, Facts, Settings>({
  observe,
  settings,
  plan,
  unsupported,
  components: ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubelet', 'kube-proxy'],
  requiredEndpoints: ['certificates', 'etcd', 'container-runtime'],
  health: (legacy) => apiReady(legacyAccess(legacy)),

  // The refresh has deleted the old webhook's libraries, so it would not survive its next restart.
  replacements(legacy, { now, tokenEndpoint }) {
    const access = legacyAccess(legacy);
    const canServe = access.token && !legacy.missing.includes(PATHS.ca);
    const forwardTo = isStop(tokenEndpoint) ? undefined : tokenEndpoint;
    const webhook = canServe ? tokenWebhook(access, forwardTo, legacy.controlPlane?.webhookHost) : {};
    return { ...webhook, secrets: inheritedSecrets(legacy, now) };
  },

  // The reactive charm kept the name in the leader settings, and the later one in the peer relation.
  completeRecord({ relations, tools }, legacy) {
    const clusterName = relations.peer[0]?.app.raw['cluster-name'] ?? tools.legacyLeaderSettings().cluster_tag;
    const { controlPlane } = legacy;
    return clusterName && controlPlane ? { ...legacy, controlPlane: { ...controlPlane, clusterName } } : legacy;
  },

  onApproval({ setAppState }, approved) {
    const { provider, address, domain } = approved.builtInDns;
    if (provider !== 'none') setAppState({ keptDns: dnsStamp(approved), dnsAddress: address, dnsDomain: domain });
  },

  adoptedPlan(input, stage) {
    const { legacy } = input.facts.origin;
    if (stage === 'adopted' || !legacy) return planWithEncryption(input);
    const keep: ControlPlaneStep = {
      name: 'keep-admin-token',
      inputs: null,
      when: 'ahead',
      after: [CHECKED],
      run: (context) => keepAdminToken(context, legacy),
    };
    // The health checks of the turn use this charm's tokens, so those are stored before it.
    return combineParts<ControlPlane>({ steps: [keep] }, planWithEncryption(input, { tokensAheadAfter: [keep.name] }));
  },
});
