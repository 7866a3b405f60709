// What pods hold of the cluster's credentials, and how they get the new ones.
import { createPublicKey, verify } from 'node:crypto';
import { blocked, type Stop } from 'charmkit';
import { ADDON_LABEL, isOurs } from '../addons/addon.js';
import { must, notYet, type Cluster } from '../addons/cluster.js';
import { NAMESPACE } from '../addons/manifest.js';
import { PODS, SECRETS, type KubeWorkload, type WorkloadBody } from '../addons/objects.js';
import { unready } from '../addons/readiness.js';
import { refOf, type KubeObject, type KubernetesApi } from '../api.js';
import { PATHS } from '../paths.js';

const CONFIG_MAPS = { apiVersion: 'v1', kind: 'ConfigMap' };
const ROOT_CA = 'kube-root-ca.crt';
const ROLLED_FOR = 'charmkit/trusted-cas';
const ACCOUNT_TOKEN = 'kubernetes.io/service-account-token';

type Data = { type?: string; data?: Record<string, string> };

interface Volume {
  configMap?: { name?: string };
  hostPath?: { path?: string };
  projected?: { sources?: Volume[] };
}
type Pod = KubeObject<{ spec?: { volumes?: Volume[] }; status?: { phase?: string } }>;

export const fullName = ({ metadata }: KubeObject<unknown>): string => `${metadata.namespace}/${metadata.name}`;

/** The API server's own date, which is the clock that pods are dated by. */
export async function serverDate(api: KubernetesApi): Promise<string> {
  const probe = { ...CONFIG_MAPS, metadata: { name: 'charmkit-date', namespace: NAMESPACE } };
  return must(await api.apply(probe, { dryRun: true }), 'ask for the date').metadata.creationTimestamp ?? '';
}

/** The controller manager copies its CA file into every namespace, where new pods find it. */
export async function unpublished(api: KubernetesApi, cas: string): Promise<Stop | undefined> {
  const listed = await api.list<Data>(CONFIG_MAPS, { fieldSelector: `metadata.name=${ROOT_CA}` });
  const stale = must(listed, `list each ${ROOT_CA}`).find(
    ({ metadata, data }) => metadata.name === ROOT_CA && data?.['ca.crt']?.trim() !== cas.trim(),
  );
  return stale && notYet(`the controller manager has yet to update ${fullName(stale)}`);
}

/** Replaces the add-ons' pods once for each `mark`, as `kubectl rollout restart` does. Says why they are not ready yet. */
export async function rollAddons(cluster: Cluster, mark: string): Promise<Stop | undefined> {
  const { api } = cluster;
  const patch = { spec: { template: { metadata: { annotations: { [ROLLED_FOR]: mark } } } } };
  const rolled: KubeWorkload[] = [];
  for (const kind of ['Deployment', 'DaemonSet']) {
    const listed = await api.list<WorkloadBody>({ apiVersion: 'apps/v1', kind }, { labelSelector: ADDON_LABEL });
    for (const workload of must(listed, `list each ${kind}`).filter(isOurs))
      rolled.push(must(await api.patch<WorkloadBody>(refOf(workload), patch), `restart ${fullName(workload)}`));
  }
  for (const workload of rolled) {
    const stop = await unready(cluster, workload);
    if (stop) return stop;
  }
  return undefined;
}

const sourcesOf = ({ spec }: Pod): Volume[] =>
  (spec?.volumes ?? []).flatMap((volume) => volume.projected?.sources ?? volume);

/** Kubernetes clients read the CA only as they start. A pod is given it together with its token. */
export const holdsCa = (pod: Pod): boolean => sourcesOf(pod).some(({ configMap }) => configMap?.name === ROOT_CA);

/** Clients read their token again each minute. But a CNI plugin's pod, such as Calico's, leaves a copy on the host for hours. */
export const copiesToken = (pod: Pod): boolean =>
  holdsCa(pod) && sourcesOf(pod).some(({ hostPath }) => hostPath?.path?.replace(/\/$/, '') === PATHS.cniConfigs);

/** The names of such pods, other than the add-ons', that were made before the date and have not ended. */
export async function podsHolding(
  api: KubernetesApi,
  holds: (pod: Pod) => boolean,
  before?: string,
): Promise<string[]> {
  const hasEnded = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';
  const isOlder = ({ metadata }: Pod): boolean =>
    before === undefined || Date.parse(metadata.creationTimestamp ?? '') < Date.parse(before);
  return must(await api.list<Pod>(PODS), 'list the pods')
    .filter((pod) => holds(pod) && isOlder(pod) && !hasEnded(pod) && !pod.metadata.deletionTimestamp && !isOurs(pod))
    .map(fullName);
}

/** The Secrets that hold a service account's token with no end date. */
export async function accountTokens(api: KubernetesApi): Promise<KubeObject<Data>[]> {
  const listed = await api.list<Data>(SECRETS, { fieldSelector: `type=${ACCOUNT_TOKEN}` });
  return must(listed, "list the service accounts' tokens").filter(({ type }) => type === ACCOUNT_TOKEN);
}

function isSignedWith(key: string, token: string): boolean {
  const [header, claims, signature = ''] = Buffer.from(token, 'base64').toString().split('.');
  return verify(
    'sha256',
    Buffer.from(`${header}.${claims}`),
    createPublicKey(key),
    Buffer.from(signature, 'base64url'),
  );
}

/** The controller manager puts a new token in each such Secret that has none. */
export async function reissueAccountTokens(
  api: KubernetesApi,
  key: string,
  secondsLeft: () => number,
): Promise<Stop | undefined> {
  const old = (await accountTokens(api)).filter(({ data }) => !data?.token || !isSignedWith(key, data.token));
  for (const secret of old.filter(({ data }) => data?.token)) {
    const emptied = await api.patch(refOf(secret), { data: { token: null } });
    if (!emptied.ok && emptied.status === 422) return blocked(`Secret ${fullName(secret)} is immutable; make it again`);
    if (emptied.ok || emptied.status !== 404) must(emptied, `empty Secret ${fullName(secret)}`);
    if (secondsLeft() === 0) break;
  }
  return old[0] && notYet(`waiting for a new token in Secret ${fullName(old[0])}`);
}

/**
 * The controller manager, the scheduler and aggregated API servers take client certificates from the CAs in this
 * ConfigMap. The API servers only ever add to it, and put back what they still trust.
 * https://github.com/kubernetes/kubernetes/tree/v1.34.0/pkg/controlplane/controller/clusterauthenticationtrust
 */
export async function trustOnly(api: KubernetesApi, ca: string): Promise<void> {
  const ref = { ...CONFIG_MAPS, namespace: NAMESPACE, name: 'extension-apiserver-authentication' };
  const patched = await api.patch(ref, { data: { 'client-ca-file': ca, 'requestheader-client-ca-file': ca } });
  if (patched.ok || patched.status !== 404) must(patched, `update ConfigMap ${ref.name}`);
}
