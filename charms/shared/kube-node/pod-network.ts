// A machine's part in the pod network, whoever provides that.
import { blocked, combine, type Step } from 'charmkit';
import { CNI_PLUGINS, installPackagedPlugins, lacksPlugins, PLUGINS_PACKAGE } from '../kubernetes/cni-plugins.js';
import { cniConfigOf, FLANNEL_CONFIG } from '../kubernetes/flannel-lease.js';
import { PATHS } from '../kubernetes/paths.js';
import type { NodeDeclaration } from './declaration.js';
import type { Host } from './host.js';
import type { Part } from './parts.js';
import { notUsed } from './related/messages.js';
import type { ClusterSettings, NodeFacts, NodeSettings } from './settings.js';

type NodePart = Part<NodeDeclaration>;

const RECHECK_SECONDS = 60;
/** No hook tells when flannel has started. */
const LEASE_POLL_SECONDS = 4;
const REWRITE_SECONDS = 600;

/** Ubuntu's package fills in for a `cni-plugins` resource that was not attached. */
function pluginsPart({ cniPlugins }: Host): NodePart {
  if (!lacksPlugins(cniPlugins)) return {};
  const step: Step<NodeDeclaration> = {
    name: 'cni-plugins',
    inputs: cniPlugins,
    async run({ machine }) {
      installPackagedPlugins(machine);
      if (!lacksPlugins(machine.listDirectory(CNI_PLUGINS))) return undefined;
      return blocked(`${PLUGINS_PACKAGE} lacks the standard CNI plugins; attach them as the cni-plugins resource`);
    },
  };
  return { packages: [PLUGINS_PACKAGE], steps: [step] };
}

/**
 * A step writes the CNI config. As a planned file it would be removed after a reboot, which deletes flannel's lease.
 */
function flannelConfigPart(range: string, { flannelLease: lease, cniPlugins, cniFiles, hasKubelet }: Host): NodePart {
  const isThere = cniFiles.includes(FLANNEL_CONFIG);
  if (lease?.network !== range || lacksPlugins(cniPlugins)) {
    if (isThere || !hasKubelet) return {};
    return { waiting: ["waiting for flannel's pod to start on this Node"], wakeAfter: LEASE_POLL_SECONDS };
  }
  const [path, content] = [`${PATHS.cniConfigs}/${FLANNEL_CONFIG}`, cniConfigOf(lease)];
  const step: Step<NodeDeclaration> = {
    name: 'flannel-config',
    inputs: [content, isThere],
    everySeconds: REWRITE_SECONDS,
    async run({ machine }) {
      if (machine.readFile(path) !== content) machine.writeFile(path, content, 0o644);
    },
  };
  return { steps: [step] };
}

function flannelPart(application: string, range: string, { host, related: { cni } }: NodeFacts): NodePart {
  // The runtime takes the first config by name.
  const rival = host.cniFiles.find((name) => name < FLANNEL_CONFIG);
  return combine<NodeDeclaration>(pluginsPart(host), flannelConfigPart(range, host), {
    blocked: [
      ...(cni.application ? [notUsed('the pod network', application, 'cni', cni.application)] : []),
      ...(rival ? [`${PATHS.cniConfigs}/${rival} keeps this Node's new pods off flannel; delete that file`] : []),
    ],
  });
}

/** `cluster` is undefined on a worker until its control plane has published its settings. */
export function podNetworkPart(
  application: string,
  { node }: NodeSettings,
  cluster: ClusterSettings | undefined,
  facts: NodeFacts,
): NodePart {
  const { host, related } = facts;
  if (cluster?.flannelRange) return flannelPart(application, cluster.flannelRange, facts);
  if (host.hasCni) return {};
  const wakeAfter = RECHECK_SECONDS;
  if (related.cni.application) {
    const waiting = [`waiting for ${related.cni.application} to set up the pod network`];
    return combine<NodeDeclaration>(pluginsPart(host), { waiting, wakeAfter });
  }
  const remedy = 'set pod-network=flannel on the control plane, relate a CNI charm, or set ignore-missing-cni';
  const noCni = `no CNI config in ${PATHS.cniConfigs}, so this Node cannot run pods; ${remedy}`;
  return { blocked: cluster && !node.ignoreMissingCni ? [noCni] : [], wakeAfter };
}
