import { KubernetesApi } from '../api.js';
import { withThresholds, type PartialThresholds } from '../config/eviction.js';
import { expelsNoPod } from '../harm/expulsion.js';
import { answers, heardSinceStart } from '../health.js';
import { kubeconfigFile, type Access } from '../kubeconfig.js';
import type { Taint } from '../node-marks.js';
import { nodeProblem } from '../nodes.js';
import { PATHS } from '../paths.js';
import { rejectedParameter, sysctlText, unknownParameter, type Sysctl } from '../sysctl.js';
import { SERVING_FILES } from './api-server.js';
import { configFile, serviceOf, snapDaemon, type ComponentPlan, type Launch } from './component.js';

/** Lists the eviction thresholds that the charm added. The kubelet does not read it; the charm notes that it is there. */
export const ADDED_THRESHOLDS = '/root/cdk/kubelet/added-thresholds.json';

export interface Kubelet {
  access: Access;
  nodeName: string;
  address: string;
  runtimeSocket: string;
  /** The runtime's. Undefined leaves the kubelet's own default, cgroupfs. */
  cgroupDriver?: 'systemd';
  dns: { domain: string; address?: string };
  /** For a machine whose own resolver is a stub on loopback, which pods cannot reach. */
  resolvConf?: string;
  taints: readonly Taint[];
  appliedTaints?: readonly Taint[];
  sysctl: Sysctl;
  /** Without a CNI config no Node is Ready, whatever the kubelet's settings. */
  hasCni: boolean;
  /** The operator's eviction thresholds, to be completed with those that they drop. */
  partialThresholds?: PartialThresholds;
  /** Changes when the pods need new tokens. Absent until the service account key is first replaced. */
  podTokenEpoch?: string;
}

export function kubelet(given: Launch, node: Kubelet): ComponentPlan {
  const { access, nodeName, dns, partialThresholds: partial } = node;
  const launch =
    partial?.source === 'flag'
      ? { ...given, extraFlags: withThresholds(given.extraFlags ?? [], partial.dropped) }
      : given;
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
    evictionHard: partial?.source === 'file' ? partial.dropped : undefined,
    cgroupDriver: node.cgroupDriver,
    failSwapOn: false,
    protectKernelDefaults: true,
    registerWithTaints: node.taints.length > 0 ? node.taints : undefined,
    resolvConf: node.resolvConf,
  };
  const heard = heardSinceStart(access, nodeName, serviceOf('kubelet'));
  const sparesPods = expelsNoPod(nodeName, node.taints, node.appliedTaints ?? node.taints);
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
    config: { path: PATHS.kubeletConfig, values: config },
    files: [
      kubeconfigFile(PATHS.kubeletKubeconfig, access),
      { path: PATHS.sysctl, content: sysctlText(node.sysctl) },
      ...(node.podTokenEpoch ? [{ path: PATHS.podTokenEpoch, content: `${node.podTokenEpoch}\n` }] : []),
      ...(partial ? [configFile(ADDED_THRESHOLDS, partial.dropped)] : []),
    ],
    shared: SERVING_FILES,
    // A container cannot set most of these. The kubelet checks those that it needs, and names them.
    before: ['modprobe br_netfilter', `sysctl -p ${PATHS.sysctl}`],
    check: async (machine) => (await unknownParameter(machine, node.sysctl)) ?? sparesPods(machine),
    probes: () => ({
      health: async (machine) =>
        (await alive(machine)) ?? nodeProblem(new KubernetesApi(machine, access), nodeName, node.hasCni),
      // A kubelet registers its Node only as it starts, so it does not make a deleted one again.
      stuckWhen: /is not registered/,
      verify: async (machine) => (await rejectedParameter(machine, node.sysctl)) ?? heard(machine),
    }),
  });
}
