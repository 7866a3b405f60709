import { answers, apiReady } from '../health.js';
import { kubeconfigFile, type Access } from '../kubeconfig.js';
import { API_PORT, PATHS } from '../paths.js';
import { apiProxyConfig } from '../programs/config.js';
import { helperDaemon, snapDaemon, type ComponentPlan, type Launch } from './component.js';

export const API_PROXY_SERVICE = 'charmkit-api-proxy';
export const API_PROXY_CONFIG = '/root/cdk/api-proxy.json';

export interface KubeProxy {
  access: Access;
  nodeName: string;
  inContainer: boolean;
  /** From the CNI, when it tells. */
  podRanges?: string;
}

export function kubeProxy(launch: Launch, proxy: KubeProxy): ComponentPlan {
  const config = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    clientConnection: { kubeconfig: PATHS.proxyKubeconfig },
    hostnameOverride: proxy.nodeName,
    clusterCIDR: proxy.podRanges,
    // The size of the connection table is the host's to set.
    conntrack: proxy.inContainer ? { maxPerCore: 0 } : undefined,
  };
  return snapDaemon('kube-proxy', launch, {
    flags: { config: PATHS.proxyConfig, v: 0 },
    config: { path: PATHS.proxyConfig, values: config },
    files: [kubeconfigFile(PATHS.proxyKubeconfig, proxy.access)],
    shared: [],
    probes: () => ({ health: answers({ url: 'http://127.0.0.1:10256/healthz' }) }),
  });
}

/** A worker's way to the API servers: it listens on loopback, and passes each connection to one that is ready. */
export function apiProxy(backends: readonly string[], access: Access): ComponentPlan {
  const listen = { host: '127.0.0.1', port: API_PORT };
  return helperDaemon({
    name: API_PROXY_SERVICE,
    description: 'Proxy to the Kubernetes API servers',
    program: 'api-proxy',
    config: {
      path: API_PROXY_CONFIG,
      content: apiProxyConfig({ listen, backends, caFile: PATHS.ca, token: access.token }),
    },
    health: apiReady(access),
  });
}
