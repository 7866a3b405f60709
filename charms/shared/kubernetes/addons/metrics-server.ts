import { blocked, template, type Stop } from 'charmkit';
import type { KubeObject, ObjectRef } from '../api.js';
import type { Taint } from '../node-marks.js';
import { apply, dryRun, leftovers, prune } from './addon.js';
import { must, notYet, type Cluster } from './cluster.js';
import { metricsServerImage } from './images.js';
import { API_SERVICES, MANIFEST, NAMESPACE } from './manifest.js';
import type { Condition } from './objects.js';
import { STARTUP_MS } from './readiness.js';
import { tolerationsFor } from './tolerations.js';

export const METRICS_SERVER = 'metrics-server';

const API = { ...API_SERVICES, name: 'v1beta1.metrics.k8s.io' };

/** Whoever has one of these serves the metrics API, or is about to. */
export const METRICS_SERVER_SIGNS: readonly ObjectRef[] = [
  API,
  { apiVersion: 'apps/v1', kind: 'Deployment', namespace: NAMESPACE, name: METRICS_SERVER },
];

export interface MetricsServer {
  minor: number;
  registry: string;
  /** Of the control plane's Nodes, which may be the only ones. */
  taints: readonly Taint[];
}

const render = template<{ image: string; tolerations: object[] }>(
  import.meta.url,
  './templates/metrics-server.yaml.hbs',
  MANIFEST,
);

export function metricsServerObjects({ minor, registry, taints }: MetricsServer): KubeObject[] {
  const values = { image: metricsServerImage(registry, minor), tolerations: tolerationsFor(taints) };
  return render.parsed(values) as KubeObject[];
}

/** A ready pod is not enough: the API servers must reach it, over the pod network. */
async function unserved({ api, clock }: Cluster): Promise<Stop | undefined> {
  const live = must(await api.get<{ status?: { conditions?: Condition[] } }>(API), `read APIService ${API.name}`);
  const available = live?.status?.conditions?.find(({ type }) => type === 'Available');
  const [age] = clock.agesOf(API.name, available?.status === 'True' ? [] : ['unavailable']);
  if (age === undefined) return undefined;
  const message = `the API server cannot use it: ${available?.message?.slice(0, 300) ?? 'it has not tried yet'}`;
  return age > STARTUP_MS ? blocked(message) : notYet(message);
}

/** The API is registered last. While one is registered and does not answer, no namespace can be deleted. */
export async function convergeMetricsServer(cluster: Cluster, server: MetricsServer): Promise<Stop | undefined> {
  const whole = { name: METRICS_SERVER, objects: metricsServerObjects(server) };
  const part = (isApi: boolean): typeof whole => ({
    ...whole,
    objects: whole.objects.filter(({ kind }) => (kind === API.kind) === isApi),
  });
  await dryRun(cluster, whole);
  return (
    (await apply(cluster, part(false))) ??
    (await apply(cluster, part(true))) ??
    (await unserved(cluster)) ??
    prune(cluster, whole, await leftovers(cluster, whole))
  );
}
