// The worker's side of `kube-control`.
import { isIP } from 'node:net';
import type { Context, Relations } from 'charmkit';
import { SECRET_KEYS, type ControlPlaneBag } from '../../shared/interfaces/kube-control.js';
import { API_PORT, httpsUrl } from '../../shared/kubernetes/paths.js';
import { nodeUser } from '../../shared/kubernetes/tokens.js';
import { fromClusterKubelet } from '../../shared/kube-node/options/plan.js';
import type { Tuning } from '../../shared/kube-node/options/settings.js';
import type { ClusterSettings } from '../../shared/kube-node/settings.js';
import type { Worker } from './declaration.js';

export interface WorkerCredentials {
  kubeletToken: string;
  proxyToken: string;
  /** The Python control plane sends neither. */
  ca?: string;
  certificate?: string;
  /** The control plane cannot sign, so the certificate comes from the `certificates` relation. */
  caIsRelated?: boolean;
  cniToken?: string;
  /** During a rotation: names the phase that these belong to. */
  stamp?: string;
  podTokenEpoch?: string;
  metricsToken?: string;
  /** Only the Python control plane sends it. */
  adminToken?: string;
}

export interface ControlPlaneFacts {
  /** Undefined when the two are not related. */
  application?: string;
  clusterTag?: string;
  edition?: number;
  cluster?: ClusterSettings;
  /** `null` from a control plane that has no such options; undefined while no leader says. */
  clusterKubelet?: Tuning | null;
  /** The API endpoints that the units of the control plane name. */
  endpoints: string[];
  /** The units' own API servers where they publish them, and otherwise their endpoints. */
  apiServers: string[];
  /** Whether the control plane is related to Azure. The Python control plane does not say. */
  hasAzure?: boolean;
  /** The number of the last restore. A lost unit's bag still has an earlier one. */
  restored?: number;
  credentials?: WorkerCredentials;
  secretUri?: string;
}

export function clusterSettingsOf(bag: ControlPlaneBag): ClusterSettings | undefined {
  const { domain, 'has-xcp': externalCloud, 'registry-location': imageRegistry } = bag;
  if (domain === undefined || externalCloud === undefined || imageRegistry === undefined) return undefined;
  const dns = { domain, address: bag['enable-kube-dns'] ? bag['sdn-ip'] : undefined };
  return { dns, externalCloud, imageRegistry, flannelRange: bag['flannel-cidr'] };
}

function fromSecret({ secrets }: Context<Worker>, uri: string): WorkerCredentials | undefined {
  const content = secrets.latest(uri) ?? {};
  const [kubeletToken, proxyToken] = [content[SECRET_KEYS.kubeletToken], content[SECRET_KEYS.proxyToken]];
  if (!kubeletToken || !proxyToken) return undefined;
  return {
    kubeletToken,
    proxyToken,
    ca: content[SECRET_KEYS.ca],
    certificate: content[SECRET_KEYS.certificate],
    caIsRelated: content[SECRET_KEYS.caProvider] === 'related',
    cniToken: content[SECRET_KEYS.cniToken],
    stamp: content[SECRET_KEYS.stamp],
    podTokenEpoch: content[SECRET_KEYS.podTokenEpoch],
    metricsToken: content[SECRET_KEYS.metricsToken],
    adminToken: content[SECRET_KEYS.clientToken],
  };
}

type PlaneUnit = Relations<Worker>['kube-control'][number]['units'][number];

/**
 * A Python control plane with a load balancer names nothing else. One that ends TLS itself, as kubeapi-load-balancer
 * does, is of no use to the proxy, so the worker also goes to each unit's own address, as every pod does.
 */
function serversBehindBalancer(units: readonly PlaneUnit[]): string[] {
  return units.flatMap(({ data, raw: { 'ingress-address': address = '' } }) => {
    if (!data['api-endpoints'] || !isIP(address)) return [];
    const own = httpsUrl(address, API_PORT);
    return data['api-endpoints'].some((url) => new URL(url).host === new URL(own).host) ? [] : own;
  });
}

export function observeControlPlane(context: Context<Worker>, nodeName: string): ControlPlaneFacts {
  const [relation] = context.relations['kube-control'];
  if (!relation) return { endpoints: [], apiServers: [] };
  const bags = relation.units.map(({ data }) => data);
  // The units' bags can differ for a moment, so every worker reads the leader's, which is the only one with
  // credentials.
  const leading = bags.find(({ creds }) => creds) ?? bags.find(clusterSettingsOf);
  const entry = bags.map(({ creds }) => creds?.[nodeUser(nodeName)]).find((each) => each?.scope === context.unit.name);
  const secretUri = entry ? (entry['secret-id'] ?? undefined) : context.state.credentialsSecret;
  const inTheClear =
    entry?.kubelet_token && entry.proxy_token
      ? { kubeletToken: entry.kubelet_token, proxyToken: entry.proxy_token, adminToken: entry.client_token ?? '' }
      : undefined;
  for (const token of Object.values(inTheClear ?? {})) context.conceal(token);
  const tuning = bags.find((bag) => bag['cluster-kubelet'])?.['cluster-kubelet'];
  const credentials: WorkerCredentials | undefined = secretUri ? fromSecret(context, secretUri) : inTheClear;
  const named = bags.flatMap((bag) => [bag['api-endpoints'] ?? [], bag['api-server'] ?? []].flat());
  const isPython = credentials !== undefined && credentials.ca === undefined;
  return {
    application: relation.application,
    clusterTag: leading?.['cluster-tag'],
    edition: leading?.['defaults-edition'],
    cluster: leading && clusterSettingsOf(leading),
    clusterKubelet: tuning ? fromClusterKubelet(tuning) : inTheClear && null,
    endpoints: [...new Set([...named, ...(isPython ? serversBehindBalancer(relation.units) : [])])].sort(),
    apiServers: [...new Set(bags.flatMap((bag) => bag['api-server'] ?? bag['api-endpoints'] ?? []))].sort(),
    hasAzure: leading?.['has-azure'],
    restored: Math.max(0, ...bags.map(({ restored = 0 }) => restored)) || undefined,
    credentials,
    secretUri,
  };
}
