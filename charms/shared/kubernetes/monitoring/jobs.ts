// What the agent on a machine scrapes. The labels are those of the Python charms, so dashboards made for them fit.
import { API_PORT } from '../paths.js';
import { EXPORTER_PATHS } from './config.js';

export const EXPORTER_ADDRESS = { host: '127.0.0.1', port: 10271 };

export interface Target {
  job: string;
  port: number;
  path?: string;
  /** It is served over TLS, and only to a token. */
  secured?: true;
}

const KUBELET_PATHS = ['/metrics', '/metrics/cadvisor', '/metrics/probes', '/metrics/resource'];

export const NODE_TARGETS: readonly Target[] = [
  ...KUBELET_PATHS.map((path): Target => ({ job: 'kubelet', port: 10250, path, secured: true })),
  { job: 'kube-proxy', port: 10249 },
  { job: 'charm', port: EXPORTER_ADDRESS.port, path: EXPORTER_PATHS.own },
];

export const PLANE_TARGETS: readonly Target[] = [
  { job: 'apiserver', port: API_PORT, secured: true },
  { job: 'kube-controller-manager', port: 10257, secured: true },
  { job: 'kube-scheduler', port: 10259, secured: true },
];

export const ETCD_TARGET: Target = { job: 'etcd', port: EXPORTER_ADDRESS.port, path: EXPORTER_PATHS.etcd };

export interface Scraper {
  node: string;
  cluster: string;
  /** Without one, the secured targets are left out. */
  token: string | undefined;
}

/** Prometheus's `scrape_config`s. */
export function scrapeJobs(targets: readonly Target[], { node, cluster, token }: Scraper): Record<string, unknown>[] {
  // The agent's snap cannot read the CA's file, and these requests never leave the machine.
  const login = { scheme: 'https', tls_config: { insecure_skip_verify: true }, authorization: { credentials: token } };
  return targets
    .filter(({ secured }) => !secured || token !== undefined)
    .map(({ job, port, path = '/metrics', secured }) => ({
      job_name: job,
      metrics_path: path,
      ...(secured && login),
      static_configs: [{ targets: [`127.0.0.1:${port}`], labels: { node, cluster, metrics_path: path } }],
      relabel_configs: [
        { target_label: 'job', replacement: job },
        { target_label: 'instance', replacement: node },
      ],
    }));
}
