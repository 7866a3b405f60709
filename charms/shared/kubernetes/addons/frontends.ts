import ipaddr from 'ipaddr.js';
import type { ApiResult, KubernetesApi } from '../api.js';

export interface Frontend {
  /** As `namespace/name`. */
  service: string;
  address: string;
}

const INTERNAL = 'service.beta.kubernetes.io/azure-load-balancer-internal';
export const SUBNET_ANNOTATION = `${INTERNAL}-subnet`;

interface ServiceBody {
  spec: { type?: string };
  status?: { loadBalancer?: { ingress?: { ip?: string }[] } };
}

function isInside(address: string, prefix: string): boolean {
  if (!ipaddr.isValid(address) || !ipaddr.isValidCIDR(prefix)) return false;
  const [ip, range] = [ipaddr.parse(address), ipaddr.parseCIDR(prefix)];
  return ip.kind() === range[0].kind() && ip.match(range);
}

/** The internal load balancers that have an address outside the prefixes. One that names its own subnet is not stranded. */
export async function strandedFrontends(
  api: KubernetesApi,
  prefixes: readonly string[],
): Promise<ApiResult<Frontend[]>> {
  const services = await api.list<ServiceBody>({ apiVersion: 'v1', kind: 'Service' });
  if (!services.ok) return services;
  const value = services.value.flatMap(({ metadata: { namespace, name, annotations = {} }, spec, status }) => {
    const isInternal = spec.type === 'LoadBalancer' && annotations[INTERNAL]?.toLowerCase() === 'true';
    if (!isInternal || annotations[SUBNET_ANNOTATION]) return [];
    return (status?.loadBalancer?.ingress ?? [])
      .flatMap(({ ip }) => (ip && !prefixes.some((prefix) => isInside(ip, prefix)) ? [ip] : []))
      .map((address) => ({ service: `${namespace}/${name}`, address }));
  });
  return { ok: true, value };
}
