// What a worker needs when its control plane signs nothing, or is the Python charm, or a CNI charm is related.
import { blocked, waiting, combine, type PlanInput, type Step } from 'charmkit';
import { KubernetesApi } from '../../shared/kubernetes/api.js';
import { CNI_USER } from '../../shared/kubernetes/cni-access.js';
import { serviceOf } from '../../shared/kubernetes/components/component.js';
import { API_PROXY_SERVICE } from '../../shared/kubernetes/components/proxies.js';
import { kubeconfigFile, type Access } from '../../shared/kubernetes/kubeconfig.js';
import { marksPatch, type Taint } from '../../shared/kubernetes/node-marks.js';
import { nodeRef } from '../../shared/kubernetes/nodes.js';
import { PATHS } from '../../shared/kubernetes/paths.js';
import { certifies, type KeyPair } from '../../shared/kubernetes/pki.js';
import { ADMIN } from '../../shared/kubernetes/tokens.js';
import { combineParts, type Part } from '../../shared/kube-node/parts.js';
import { nodeLabels } from '../../shared/kube-node/plan.js';
import { authorityNotice, relatedServer } from '../../shared/kube-node/related/certificates.js';
import { cniPart } from '../../shared/kube-node/related/cni.js';
import { notUsed } from '../../shared/kube-node/related/messages.js';
import { declaration, type Worker } from './declaration.js';
import type { Facts } from './facts.js';
import type { Settings } from './settings.js';

type Input = PlanInput<Worker, Facts, Settings>;

const RELABEL_SECONDS = 600;

/** The CA and the kubelet's serving pair, from the control plane or from the related CA. */
export function servingOf(input: Input): { part: Part<Worker>; serving?: { ca: string; pair: KeyPair } } {
  const { authority, controlPlane, servingKey, host, related } = input.facts;
  const { address } = host;
  if (address === undefined) return { part: { waiting: ['waiting for Juju to learn its address'] } };
  if (authority) {
    const names = [...new Set([host.nodeName, address, host.ingressAddress ?? address])];
    const { part, server } = relatedServer(input, authority, { address, names, isApplied: true });
    const { ca } = authority;
    return {
      part: combineParts<Worker>(authorityNotice(authority), part),
      serving: ca && server ? { ca, pair: server } : undefined,
    };
  }
  const { ca, certificate } = controlPlane.credentials ?? {};
  const other = related.certificates?.application;
  const idle = other ? [notUsed("this cluster's CA", input.unit.application, 'certificates', other)] : [];
  if (!ca || !certificate || !servingKey || !certifies(certificate, servingKey.publicKey)) {
    return {
      part: { blocked: idle, waiting: [`waiting for ${controlPlane.application} to send this unit's certificate`] },
    };
  }
  return { part: { blocked: idle }, serving: { ca, pair: { certificate, key: servingKey.key } } };
}

/**
 * Whether the control plane runs this charm. Each write to the bag restarts the services of a Python control plane, so
 * values that may change are not sent to one.
 */
export function isServedByUs({ facts, relations }: Input): boolean {
  const { credentials } = facts.controlPlane;
  if (credentials) return credentials.ca !== undefined;
  return relations['kube-control'][0]?.own.data.node?.labels !== undefined;
}

/** The Python control plane labels and taints no Node. It hands out the administrator's token instead. */
export function ownLabelsPart({ unit, settings, facts }: Input, kubelet: Access): Part<Worker> {
  const token = facts.controlPlane.credentials?.adminToken;
  if (!token || facts.controlPlane.credentials?.ca) return {};
  const node = nodeRef(facts.host.nodeName);
  const labels = nodeLabels(declaration.name, unit, settings);
  const step: Step<Worker> = {
    name: 'label-node',
    inputs: [labels, settings.node.labels, ...(settings.taints ?? [])],
    after: [serviceOf('kubelet')],
    everySeconds: RELABEL_SECONDS,
    async run({ machine }) {
      const api = new KubernetesApi(machine, { ...kubelet, token });
      const found = await api.get<{ spec?: { taints?: Taint[] } }>(node);
      const marks = { labels, extraLabels: settings.node.labels, workerTaints: settings.taints ?? [] };
      const patch = found.ok && found.value && marksPatch(found.value, marks);
      const result = patch ? await api.patch(node, patch) : found;
      if (!result.ok) return (result.transient ? waiting : blocked)(`cannot label this Node: ${result.message}`);
    },
  };
  return { steps: [step] };
}

/** Only a worker with a CNI charm has a kubeconfig for root. */
export function cniAccessPart({ facts }: Input, kubelet: Access, imageRegistry: string): Part<Worker> {
  const { cni } = facts.related;
  const { cniToken, adminToken } = facts.controlPlane.credentials ?? {};
  const token = cniToken ?? adminToken;
  if (cni.relations.length === 0) return {};
  if (!token)
    return { waiting: [`waiting for ${facts.controlPlane.application} to send a token for ${cni.application}`] };
  const access = { ...kubelet, user: cniToken ? CNI_USER : ADMIN.user, token };
  return combine<Worker>(
    { files: [{ ...kubeconfigFile(PATHS.adminKubeconfig, access), immediate: true }] },
    cniPart(cni, { access, imageRegistry, after: [API_PROXY_SERVICE] }),
  );
}
