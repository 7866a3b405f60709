import type { KubernetesApi } from '../api.js';
import { birthOf, dateAfter, PODS, type Pod, type PodBody } from './objects.js';

export interface FormerDomain {
  name: string;
  /** Pods made before this time may have the domain in their search path. */
  until: number;
}

/** Time for every kubelet to take its turn. */
const ROLLOUT_MS = 60 * 60_000;

/** A pod keeps the search path that it was made with, so a domain is not dropped the moment that it is replaced. */
export async function retireDomain(
  api: KubernetesApi,
  former: readonly FormerDomain[],
  old: string,
  now: number,
): Promise<FormerDomain[]> {
  const pods = await api.list<PodBody>(PODS);
  const until = dateAfter(pods.ok ? pods.value : [], now) + ROLLOUT_MS;
  return [...former.filter(({ name }) => name !== old), { name: old, until }];
}

function usesClusterDns({ spec, status }: Pod): boolean {
  if (status?.phase === 'Succeeded' || status?.phase === 'Failed') return false;
  return spec.dnsPolicy === (spec.hostNetwork ? 'ClusterFirstWithHostNet' : 'ClusterFirst');
}

/** The former domains that some pod may still search. */
export async function stillSearched(api: KubernetesApi, former: FormerDomain[], now: number): Promise<FormerDomain[]> {
  if (former.every(({ until }) => until > now)) return former;
  const pods = await api.list<PodBody>(PODS);
  if (!pods.ok) return former;
  const births = pods.value.filter(usesClusterDns).map(birthOf);
  return former.filter(({ until }) => until > now || births.some((birth) => birth < until));
}
