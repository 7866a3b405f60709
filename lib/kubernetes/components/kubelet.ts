import { KubernetesApi } from '../api.js';
import { mergeConfig, type ConfigMap } from '../extra-config.js';
import { answers, heardSinceStart } from '../health.js';
import { kubeconfigFile, type Access } from '../kubeconfig.js';
import { nodeProblem } from '../nodes.js';
import { PATHS } from '../paths.js';
import { SERVING_FILES } from './api-server.js';
import { configFile, serviceOf, snapDaemon, type ComponentPlan, type Launch } from './component.js';

export const DEFAULT_SYSCTL: Readonly<Record<string, string | number>> = {
  'net.ipv4.conf.all.forwarding': 1,
  'net.ipv4.conf.all.rp_filter': 1,
  'net.ipv4.neigh.default.gc_thresh1': 128,
  'net.ipv4.neigh.default.gc_thresh2': 28672,
  'net.ipv4.neigh.default.gc_thresh3': 32768,
  'net.ipv6.neigh.default.gc_thresh1': 128,
  'net.ipv6.neigh.default.gc_thresh2': 28672,
  'net.ipv6.neigh.default.gc_thresh3': 32768,
  'fs.inotify.max_user_instances': 8192,
  'fs.inotify.max_user_watches': 1048576,
  'kernel.panic': 10,
  'kernel.panic_on_oops': 1,
  'vm.overcommit_memory': 1,
};

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Kubelet {
  access: Access;
  nodeName: string;
  address: string;
  runtimeSocket: string;
  dns: { domain: string; address?: string };
  /** For a machine whose own resolver is a stub on loopback, which pods cannot reach. */
  resolvConf?: string;
  taints: readonly Taint[];
  sysctl: Readonly<Record<string, string | number>>;
  /** Without a CNI config no Node is Ready, whatever the kubelet's settings. */
  hasCni: boolean;
  extraConfig?: ConfigMap;
}

export function kubelet(launch: Launch, node: Kubelet): ComponentPlan {
  const { access, nodeName, dns } = node;
  const config = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    address: '0.0.0.0',
    port: 10250,
    readOnlyPort: 0,
    authentication: { anonymous: { enabled: false }, x509: { clientCAFile: PATHS.ca } },
    authorization: { mode: 'Webhook' },
    tlsCertFile: PATHS.serverCertificate,
    tlsPrivateKeyFile: PATHS.serverKey,
    clusterDomain: dns.domain,
    clusterDNS: dns.address ? [dns.address] : undefined,
    failSwapOn: false,
    protectKernelDefaults: true,
    registerWithTaints: node.taints.length > 0 ? node.taints : undefined,
    resolvConf: node.resolvConf,
  };
  const sysctl = Object.entries(node.sysctl).map(([key, value]) => `${key} = ${value}\n`);
  const alive = answers({ url: 'http://127.0.0.1:10248/healthz' });
  return snapDaemon('kubelet', launch, {
    flags: {
      config: PATHS.kubeletConfig,
      kubeconfig: PATHS.kubeletKubeconfig,
      'container-runtime-endpoint': node.runtimeSocket,
      'hostname-override': nodeName,
      'node-ip': node.address,
      v: 0,
    },
    files: [
      kubeconfigFile(PATHS.kubeletKubeconfig, access),
      configFile(PATHS.kubeletConfig, mergeConfig(config, node.extraConfig ?? {})),
      { path: PATHS.sysctl, content: sysctl.sort().join('') },
    ],
    shared: SERVING_FILES,
    // A container cannot set most of these. The kubelet checks those that it needs, and names them.
    before: ['modprobe br_netfilter', `sysctl -p ${PATHS.sysctl}`],
    probes: () => ({
      health: async (machine) =>
        (await alive(machine)) ?? nodeProblem(new KubernetesApi(machine, access), nodeName, node.hasCni),
      verify: heardSinceStart(access, nodeName, serviceOf('kubelet')),
    }),
  });
}
