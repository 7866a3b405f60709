// A control-plane unit departs from `kube-control` as soon as it is told to go, but it serves until another can.
import type { MachineReader } from 'charmkit';
import { KubernetesApi, parseJson } from '../../shared/kubernetes/api.js';
import { API_PROXY_CONFIG } from '../../shared/kubernetes/components/proxies.js';
import type { ApiProxyConfig } from '../../shared/kubernetes/programs/config.js';
import type { ControlPlaneFacts } from './control-plane.js';

/** The API servers that the control plane names no more, and that the proxy keeps until one that it names is ready. */
export async function observeFallbacks(
  machine: MachineReader,
  { endpoints, credentials }: ControlPlaneFacts,
): Promise<string[]> {
  const backends = parseJson<Partial<ApiProxyConfig>>(machine.readFile(API_PROXY_CONFIG) ?? '')?.backends;
  const former = Array.isArray(backends) ? backends.filter((url) => !endpoints.includes(url)) : [];
  if (former.length === 0 || endpoints.length === 0 || !credentials?.ca) return [];
  for (const server of endpoints) {
    const api = new KubernetesApi(machine, { server, ca: credentials.ca, token: credentials.kubeletToken });
    if ((await api.call('GET', '/readyz')).ok) return [];
  }
  return former;
}
