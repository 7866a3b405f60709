import { isStop, waiting, type Plan, type SecretPlan, type Stop } from 'charmkit';
import { KubernetesApi } from '../../../shared/kubernetes/api.js';
import { tokenWebhook } from '../../../shared/kubernetes/components/api-server.js';
import { serviceOf } from '../../../shared/kubernetes/components/component.js';
import { apiReady } from '../../../shared/kubernetes/health.js';
import { PATHS } from '../../../shared/kubernetes/paths.js';
import { ADMIN } from '../../../shared/kubernetes/tokens.js';
import { listUsers, storeUser } from '../../../shared/kubernetes/users.js';
import { ENCRYPTION_CONFIG, type Legacy } from '../../../shared/migration/legacy.js';
import { CHECKED } from '../../../shared/migration/plan.js';
import type { Role } from '../../../shared/migration/types.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';
import { identityPart } from '../identity.js';
import { ACCESS_READY } from '../services.js';
import type { Settings } from '../settings.js';
import type { ControlPlaneStep, Input, StepContext } from '../types.js';
import { legacyAccess } from './access.js';
import { dnsStamp, keepingDns } from './dns.js';
import { unsupported } from './unsupported.js';

const ADMIN_KEPT = 'keep-admin-token';
const ENCRYPTION_FLAG = 'encryption-provider-config';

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

/** The old webhook also took the token in /root/.kube/config, which a Secret need not hold. */
async function keepAdminToken({ machine }: StepContext, legacy: Legacy): Promise<Stop | void> {
  const access = legacyAccess(legacy);
  const api = new KubernetesApi(machine, access);
  const users = await listUsers(api);
  if (users.ok && users.value.some(({ token }) => token === access.token)) return;
  const result = users.ok ? await storeUser(api, ADMIN.user, ADMIN.group ?? '', access.token) : users;
  if (!result.ok) return waiting(`waiting to store the administrator's token: ${result.message}`);
}

/** The health checks of the turn use this charm's tokens, so those are stored before it. */
function tokensAhead(steps: readonly ControlPlaneStep[], legacy: Legacy): ControlPlaneStep[] {
  const run: ControlPlaneStep['run'] = (context) => keepAdminToken(context, legacy);
  return [
    { name: ADMIN_KEPT, inputs: null, when: 'ahead', after: [CHECKED], run },
    ...steps.map((step) =>
      step.name === ACCESS_READY ? { ...step, when: 'ahead' as const, after: [ADMIN_KEPT] } : step,
    ),
  ];
}

/** Every API server must be able to read the Secrets that were stored encrypted. */
function withEncryption(input: Input, own: (input: Input) => Plan<ControlPlane>): Plan<ControlPlane> {
  const content = input.facts.identity?.encryptionConfig;
  const { apiFlags } = input.settings;
  if (content === undefined || apiFlags.edits.some(({ name, value }) => name === ENCRYPTION_FLAG && value)) {
    return own(input);
  }
  const edits = [...apiFlags.edits, { name: ENCRYPTION_FLAG, value: ENCRYPTION_CONFIG }];
  const plan = own({ ...input, settings: { ...input.settings, apiFlags: { ...apiFlags, edits } } });
  return {
    ...plan,
    files: [...(plan.files ?? []), { path: ENCRYPTION_CONFIG, content, secret: true }],
    services: plan.services?.map((each) =>
      each.name === serviceOf('kube-apiserver') ? { ...each, files: [...(each.files ?? []), ENCRYPTION_CONFIG] } : each,
    ),
  };
}

export const takeOver: Role<ControlPlane, Facts, Settings> = {
  unsupported,
  components: ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubelet', 'kube-proxy'],
  needs: ['certificates', 'etcd', 'container-runtime'],
  asksOn: ['certificates', 'azure'],
  health: (legacy) => apiReady(legacyAccess(legacy)),

  // The refresh has deleted the old webhook's libraries, so it would not survive its next restart.
  standIn(legacy, { now, tokenEndpoint }) {
    const access = legacyAccess(legacy);
    const canServe = access.token && !legacy.missing.includes(PATHS.ca);
    const forwardTo = isStop(tokenEndpoint) ? undefined : tokenEndpoint;
    const webhook = canServe ? tokenWebhook(access, forwardTo, legacy.controlPlane?.webhookHost) : {};
    return { ...webhook, secrets: inheritedSecrets(legacy, now) };
  },

  // The reactive charm kept the name in the leader settings, and the later one in the peer relation.
  complete({ relations, tools }, legacy) {
    const clusterName = relations.peer[0]?.app.raw['cluster-name'] ?? tools.legacyLeaderSettings().cluster_tag;
    const { controlPlane } = legacy;
    return clusterName && controlPlane ? { ...legacy, controlPlane: { ...controlPlane, clusterName } } : legacy;
  },

  approve({ setAppState }, settings) {
    const { provider, address, domain } = settings.builtInDns;
    if (provider !== 'none') setAppState({ keptDns: dnsStamp(settings), dnsAddress: address, dnsDomain: domain });
  },

  plan(input, own, adopting) {
    const { legacy } = input.facts.origin;
    const plan = withEncryption(input, own);
    const steps = (plan.steps ?? []).map((step) => keepingDns(step, input));
    return { ...plan, steps: adopting && legacy ? tokensAhead(steps, legacy) : steps };
  },
};
