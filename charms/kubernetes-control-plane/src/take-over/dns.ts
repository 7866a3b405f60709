// The Python charm's DNS pods stay until the operator asks for something else.
import { digest, waiting, type Stop } from 'charmkit';
import { marked } from '../../../shared/kubernetes/addons/addon.js';
import { DNS_SERVICE, DNS_ADDON } from '../../../shared/kubernetes/addons/dns.js';
import type { KubernetesApi } from '../../../shared/kubernetes/api.js';
import { applyDns } from '../addons/dns.js';
import { adminApi, type ClusterIdentity } from '../identity.js';
import type { Settings } from '../settings.js';
import type { StepContext } from '../types.js';

const [name, namespace] = ['coredns', DNS_SERVICE.namespace];
const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', name: 'system:coredns' };
const INHERITED = [
  DNS_SERVICE,
  { apiVersion: 'apps/v1', kind: 'Deployment', namespace, name },
  ...['ConfigMap', 'ServiceAccount'].map((kind) => ({ apiVersion: 'v1', kind, namespace, name })),
  ...['ClusterRole', 'ClusterRoleBinding'].map((kind) => ({ ...rbac, kind })),
];

export const dnsStamp = ({ builtInDns, imageRegistry }: Settings): string => digest([builtInDns, imageRegistry]);

/** Labels the Python charm's objects as the add-on's own, since the add-on removes only what carries its label. */
async function claim(api: KubernetesApi): Promise<Stop | undefined> {
  const { labels } = marked(DNS_ADDON, { ...DNS_SERVICE, metadata: { name } }).metadata;
  for (const ref of INHERITED) {
    const patched = await api.patch(ref, { metadata: { labels } });
    if (!patched.ok && patched.status !== 404) return waiting(`waiting to take CoreDNS over: ${patched.message}`);
  }
  return undefined;
}

/** Takes the place of `applyDns` in a cluster that was taken over. */
export async function applyInheritedDns(
  context: StepContext,
  identity: ClusterIdentity,
  settings: Settings,
): Promise<Stop | undefined> {
  const { keptDns } = context.appState;
  if (keptDns === dnsStamp(settings)) return undefined;
  if (keptDns !== undefined) {
    const stop = await claim(adminApi(context.machine, identity));
    if (stop) return stop;
    context.setAppState({ keptDns: undefined });
  }
  return applyDns(context, identity, settings);
}
