import { template, type Stop } from 'charmkit';
import type { KubeObject } from '../api.js';
import { apply, converge, dryRun, leftovers, marked, prune, type Addon } from './addon.js';
import { dnsImages } from './images.js';
import { MANIFEST, NAMESPACE } from './manifest.js';
import type { WorkloadBody } from './objects.js';
import { withTitle, must, notYet, type Cluster } from './cluster.js';

export type DnsProvider = 'core-dns' | 'kube-dns' | 'none';

export interface DnsAddon {
  provider: DnsProvider;
  domain: string;
  /** Domains that running pods still search. Only CoreDNS can answer for several. */
  formerDomains: readonly string[];
  registry: string;
  /** The address to ask for if the Service has to be made. One that exists keeps its own. */
  address: string | undefined;
}

export const DNS_SERVICE = { apiVersion: 'v1', kind: 'Service', namespace: NAMESPACE, name: 'kube-dns' };

export const DNS_ADDON = 'dns';
const MIN_REPLICAS = 2;
/** Time for kube-proxy on every Node to follow the Service, before the pods that it led to go away. */
const DRAIN_MS = 2000;

type ProviderValues = { images: Record<string, string>; domain: string; domains: string[]; replicas: number };
type ServiceBody = { spec: { clusterIP?: string; selector?: Record<string, string> } };
type SliceBody = { endpoints?: { conditions?: { ready?: boolean }; targetRef?: { name: string } }[] | null };

const PROVIDERS = {
  'core-dns': {
    workload: 'coredns',
    title: 'CoreDNS',
    render: template<ProviderValues>(import.meta.url, './templates/core-dns.yaml.hbs', MANIFEST),
  },
  'kube-dns': {
    workload: 'kube-dns',
    title: 'KubeDNS',
    render: template<ProviderValues>(import.meta.url, './templates/kube-dns.yaml.hbs', MANIFEST),
  },
};
type Provider = (typeof PROVIDERS)[keyof typeof PROVIDERS];

const serviceTemplate = template<{ address: string | null; workload: string; title: string; metrics: boolean }>(
  import.meta.url,
  './templates/dns-service.yaml.hbs',
  MANIFEST,
);

function serviceOf({ workload, title }: Provider, address: string | undefined): Addon {
  const values = { address: address ?? null, workload, title, metrics: workload === 'coredns' };
  return { name: DNS_ADDON, objects: serviceTemplate.parsed(values) as KubeObject[] };
}

async function workloadOf({ api }: Cluster, provider: Provider, dns: DnsAddon): Promise<Addon> {
  const ref = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: NAMESPACE };
  const all = must(await api.list<WorkloadBody>(ref), 'list each Deployment');
  const names = Object.values(PROVIDERS).map(({ workload }) => workload);
  // An operator who has scaled DNS up needs that many, from either provider.
  const scaled = all.filter(({ metadata }) => names.includes(metadata.name)).map(({ spec }) => spec.replicas ?? 1);
  const { registry, domain, formerDomains } = dns;
  const images = dnsImages(registry);
  const values = { images, domain, domains: [domain, ...formerDomains], replicas: Math.max(MIN_REPLICAS, ...scaled) };
  return { name: DNS_ADDON, objects: provider.render.parsed(values) as KubeObject[] };
}

/** Gives the address that the Service got: any free one, if the wanted one is taken or out of range. */
async function createService(cluster: Cluster, provider: Provider, address: string | undefined): Promise<string> {
  const [service] = serviceOf(provider, address).objects as [KubeObject];
  const result = await cluster.api.apply(marked(DNS_ADDON, service) as KubeObject<ServiceBody>);
  if (!result.ok && address && result.message.includes('clusterIP')) return createService(cluster, provider, undefined);
  return must(result, `apply Service ${DNS_SERVICE.name}`).spec.clusterIP ?? '';
}

/** Both providers' pods carry `k8s-app=kube-dns`. What tells them apart is which are behind the Service. */
async function servesAlone({ api }: Cluster, { workload }: Provider): Promise<boolean> {
  const slices = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', namespace: NAMESPACE };
  const labelSelector = `kubernetes.io/service-name=${DNS_SERVICE.name}`;
  const serving = must(await api.list<SliceBody>(slices, { labelSelector }), "list the Service's endpoints")
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false);
  return serving.length > 0 && serving.every(({ targetRef }) => targetRef?.name.startsWith(`${workload}-`));
}

async function switchTo(
  cluster: Cluster,
  provider: Provider,
  dns: DnsAddon,
  onAddress: (address: string) => void,
): Promise<Stop | undefined> {
  const live = must(await cluster.api.get<ServiceBody>(DNS_SERVICE), `read Service ${DNS_SERVICE.name}`);
  const workload = await workloadOf(cluster, provider, dns);
  await dryRun(cluster, {
    name: DNS_ADDON,
    objects: [...workload.objects, ...serviceOf(provider, live?.spec.clusterIP).objects],
  });
  const address = live?.spec.clusterIP ?? (await createService(cluster, provider, dns.address));
  onAddress(address);
  const service = serviceOf(provider, address);

  const stop = await apply(cluster, workload);
  if (stop) {
    const serving = live?.spec.selector?.['app.kubernetes.io/name'];
    const isSwitch = serving !== undefined && serving !== provider.workload;
    return isSwitch ? { ...stop, message: `${serving} keeps serving, since ${stop.message}` } : stop;
  }

  await apply(cluster, service);
  const whole = { name: DNS_ADDON, objects: [...workload.objects, ...service.objects] };
  const unwanted = await leftovers(cluster, whole);
  if (unwanted.length > 0) {
    await cluster.clock.sleep(DRAIN_MS);
    if (!(await servesAlone(cluster, provider))) return notYet(`the Service does not lead to ${provider.workload} yet`);
  }
  return prune(cluster, whole, unwanted);
}

/** Brings cluster DNS one stage nearer to `dns`. `onAddress` is told the Service's address as soon as it has one. */
export function convergeDns(
  cluster: Cluster,
  dns: DnsAddon,
  onAddress: (address: string) => void,
): Promise<Stop | undefined> {
  return withTitle(`dns-provider=${dns.provider}`, () =>
    dns.provider === 'none'
      ? converge(cluster, { name: DNS_ADDON, objects: [] })
      : switchTo(cluster, PROVIDERS[dns.provider], dns, onAddress),
  );
}
