import type { Context } from 'charmkit';
import { ADDED_THRESHOLDS } from '../kubernetes/components/kubelet.js';
import { CNI_PLUGINS } from '../kubernetes/cni-plugins.js';
import { readLease, type FlannelLease } from '../kubernetes/flannel-lease.js';
import { PATHS } from '../kubernetes/paths.js';
import { observePulls, type PullFacts } from './containerd/facts.js';
import type { NodeDeclaration } from './declaration.js';
import { observeExtraFiles, type ExtraFileFacts } from './extra-files/settings.js';

const UPSTREAM_RESOLVERS = '/run/systemd/resolve/resolv.conf';

/** What is true of the machine. */
export interface Host {
  nodeName: string;
  /** Where its programs listen; undefined until Juju knows. */
  address?: string;
  /** Where others reach it. */
  ingressAddress?: string;
  /** The ranges that its addresses are in. */
  networks: string[];
  inContainer: boolean;
  hasCni: boolean;
  cniFiles: string[];
  /** The names of the CNI plugins that are installed. */
  cniPlugins: string[];
  cniResourceProblem?: string;
  /** There once flannel has run here since the machine booted. */
  flannelLease?: FlannelLease;
  pulls: PullFacts;
  extraFiles: ExtraFileFacts;
  resolvConf?: string;
  /** A kubelet has been set up here, now or earlier. */
  hasKubelet: boolean;
  /**
   * The kubelet has been healthy. Until then any setting may still change, since it may be what keeps the kubelet from
   * starting.
   */
  kubeletHasRun: boolean;
  /** The kubelet runs with eviction thresholds that the charm added to the operator's. */
  hasAddedThresholds: boolean;
}

type Binding = { address?: string; ingressAddress?: string; addresses: readonly { cidr: string }[] };

export function observeHost(context: Context<NodeDeclaration>, binding: Binding): Host {
  const { machine, state } = context;
  const stub = /^nameserver\s+127\.0\.0\.53\s*$/m.test(machine.readFile('/etc/resolv.conf') ?? '');
  const cniFiles = machine.listDirectory(PATHS.cniConfigs).filter((name) => /\.(conf|conflist|json)$/.test(name));
  return {
    nodeName: machine.hostname().toLowerCase(),
    address: binding.address ?? binding.ingressAddress,
    ingressAddress: binding.ingressAddress ?? binding.address,
    networks: binding.addresses.map(({ cidr }) => cidr),
    inContainer: machine.fileMode('/run/systemd/container') !== undefined,
    hasCni: cniFiles.length > 0,
    cniFiles,
    cniPlugins: machine.listDirectory(CNI_PLUGINS),
    cniResourceProblem: state.cniResourceProblem,
    flannelLease: readLease(machine),
    pulls: observePulls(context),
    extraFiles: observeExtraFiles(context),
    resolvConf: stub && machine.fileMode(UPSTREAM_RESOLVERS) !== undefined ? UPSTREAM_RESOLVERS : undefined,
    hasKubelet: machine.fileMode(PATHS.kubeletConfig) !== undefined,
    kubeletHasRun: state.kubeletVersion !== undefined,
    hasAddedThresholds: machine.fileMode(ADDED_THRESHOLDS) !== undefined,
  };
}
