// What makes a machine a Node, on both charms.
import type { ActionResults, HandlerContext, PlanInput, Step } from 'charmkit';
import { pairFiles } from '../kubernetes/components/api-server.js';
import { serviceOf, snapOf, type Launch } from '../kubernetes/components/component.js';
import { CONTAINERD_SERVICE, CONTAINERD_SOCKET } from '../kubernetes/components/containerd.js';
import { kubelet } from '../kubernetes/components/kubelet.js';
import { kubeProxy } from '../kubernetes/components/proxies.js';
import { explainConfig } from '../kubernetes/config/layers.js';
import { explainFlags } from '../kubernetes/flags/index.js';
import { workloadsComparison } from '../kubernetes/harm/comparison.js';
import { expulsionComparisons } from '../kubernetes/harm/expulsion.js';
import type { Access } from '../kubernetes/kubeconfig.js';
import type { Taint } from '../kubernetes/node-marks.js';
import { ZONE_LABEL, type Labels } from '../kubernetes/nodes.js';
import { PATHS } from '../kubernetes/paths.js';
import type { KeyPair } from '../kubernetes/pki.js';
import { azurePart } from './azure.js';
import { containerdPart } from './containerd/plan.js';
import type { NodeDeclaration } from './declaration.js';
import { evictionOf, type KubeletSettings } from './options/eviction.js';
import { extrasOf } from './options/plan.js';
import { combineParts, type Part } from './parts.js';
import type { ClusterSettings, NodeFacts, NodeSettings } from './settings.js';

type NodePart = Part<NodeDeclaration>;
type Unit = PlanInput<unknown, unknown, unknown>['unit'];

const LABEL_VALUE = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;

/** What needs nothing from the cluster, and so is done while the unit waits for the rest. */
export function prerequisitesPart(settings: NodeSettings, { host, azure }: NodeFacts): NodePart {
  return combineParts<NodeDeclaration>(azurePart(settings, azure), {
    packages: ['conntrack', 'iptables'],
    snaps: ['kubelet', 'kube-proxy', 'kubectl'].map((name) => snapOf(name, settings.channel)),
    blocked: host.cniResourceProblem ? [host.cniResourceProblem] : [],
  });
}

/** The CA, and the certificate that every server on the machine shows. */
export function servingFiles(ca: string, pair: KeyPair): NodePart {
  return { files: [{ path: PATHS.ca, content: ca }, ...pairFiles(PATHS.serverCertificate, PATHS.serverKey, pair)] };
}

export interface NodeAccess {
  address: string;
  kubelet: Access;
  proxy: Access;
  podTokenEpoch?: string;
  cloud: Launch['cloud'];
  taints: readonly Taint[];
  /** What the kubelet runs with now. */
  applied: KubeletSettings;
  appliedTaints: readonly Taint[];
  /** What must be ready before its tokens are first used: an API server remembers a refusal for a minute. */
  after: readonly string[];
}

/** What the kubelet needs of its runtime. Undefined until a related runtime has named its socket. */
function runtimeFor(
  settings: NodeSettings & ClusterSettings,
  { host, related }: NodeFacts,
): { part: NodePart; socket: string; after: string[] } | undefined {
  if (settings.runtime === 'built-in') {
    return { part: containerdPart(settings, host), socket: CONTAINERD_SOCKET, after: [CONTAINERD_SERVICE] };
  }
  const { socket } = related.runtime;
  if (socket === undefined) return undefined;
  const note = { name: 'note-runtime', inputs: socket };
  return {
    part: { steps: [{ ...note, run: async ({ setState }) => setState({ runtimeSocket: socket }) }] },
    socket,
    after: [],
  };
}

export function nodeServices(settings: NodeSettings & ClusterSettings, facts: NodeFacts, member: NodeAccess): NodePart {
  const { nodeName, inContainer, hasCni, resolvConf } = facts.host;
  const runtime = runtimeFor(settings, facts);
  if (!runtime) return { waiting: ['waiting for the container runtime to name its socket'] };
  const { address, taints, cloud, after } = member;
  const launch = { channel: settings.channel, cloud, after };
  const eviction = evictionOf(settings, member.applied, facts);
  return combineParts<NodeDeclaration>(
    runtime.part,
    { message: eviction.message, comparisons: [workloadsComparison(nodeName)] },
    { comparisons: expulsionComparisons(nodeName, taints, member.appliedTaints) },
    kubelet(
      { ...launch, ...extrasOf(settings.clusterKubelet, settings.node.kubelet), after: [...after, ...runtime.after] },
      {
        access: member.kubelet,
        podTokenEpoch: member.podTokenEpoch,
        nodeName,
        address,
        runtimeSocket: runtime.socket,
        cgroupDriver: settings.cgroupDriver,
        dns: settings.dns,
        resolvConf,
        taints,
        appliedTaints: member.appliedTaints,
        sysctl: settings.node.sysctl,
        hasCni,
        partialThresholds: eviction.partial,
      },
    ),
    kubeProxy(
      { ...launch, ...extrasOf(settings.node.proxy) },
      { access: member.proxy, nodeName, inContainer, podRanges: settings.flannelRange ?? settings.podRanges },
    ),
  );
}

export function versionPart({ channel, patchRelease }: NodeSettings, state: { kubeletVersion?: string }): NodePart {
  const read: Step<NodeDeclaration> = {
    name: 'read-version',
    inputs: [channel.name, patchRelease],
    after: [serviceOf('kubelet')],
    run: async ({ machine, setState }) => setState({ kubeletVersion: (await machine.snap('kubelet'))?.version }),
  };
  return { steps: [read], workloadVersion: state.kubeletVersion };
}

export function nodeLabels(charm: string, unit: Unit, settings: NodeSettings): Labels {
  const labels = {
    'juju-application': unit.application,
    'juju-charm': charm,
    'juju.io/cloud': settings.azure ? 'azure' : '',
    [ZONE_LABEL]: unit.zone,
  };
  return Object.fromEntries(Object.entries(labels).filter(([, value]) => LABEL_VALUE.test(value)));
}

/** For `show-config`: each flag and config key of the applied settings, with where it came from. */
export async function explainFlagsOf<D, Facts, Settings>(
  context: HandlerContext<D, Facts, Settings>,
  plan: (input: PlanInput<D, Facts, Settings>) => Part<D>,
): Promise<ActionResults> {
  const { settings } = context;
  if (settings === undefined) return {};
  const { components = [] } = plan({ ...context, settings, applied: settings, agreed: settings });
  const keys = components.flatMap(({ component, flags, config }) =>
    config ? [[component, explainConfig(config, flags)] as const] : [],
  );
  return {
    flags: Object.fromEntries(components.map(({ component, flags }) => [component, explainFlags(flags)])),
    'config-keys': Object.fromEntries(keys),
  };
}
