import type { PlanInput, Step } from 'charmkit';
import { NO_ROTATION, NODE_REQUEST_VERSION, SECRET_SCHEMA } from '../../shared/interfaces/kube-control.js';
import { withExtraFiles } from '../../shared/kube-node/extra-files/plan.js';
import { API_PROXY_SERVICE, apiProxy } from '../../shared/kubernetes/components/proxies.js';
import { taintText } from '../../shared/kubernetes/node-marks.js';
import { LOCAL_API } from '../../shared/kubernetes/paths.js';
import { newKey, publicKeyOf } from '../../shared/kubernetes/pki.js';
import { NODES_GROUP, nodeUser, PROXY } from '../../shared/kubernetes/tokens.js';
import { cloudOf } from '../../shared/kube-node/azure.js';
import { idleCloudConfig, idleOptionsPart } from '../../shared/kube-node/options/idle.js';
import { sysctlSteps } from '../../shared/kube-node/options/plan.js';
import { combineParts, preparation, type Part } from '../../shared/kube-node/parts.js';
import { prerequisitesPart, nodeLabels, nodeServices, servingFiles, versionPart } from '../../shared/kube-node/plan.js';
import { podNetworkPart } from '../../shared/kube-node/pod-network.js';
import { runtimePart } from '../../shared/kube-node/related/runtime.js';
import { drainSteps } from '../../shared/kube-node/upgrade/drain.js';
import { followingRelease, upgradePart } from '../../shared/kube-node/upgrade/plan.js';
import { cloudControllersPart, skewPart } from './compatibility.js';
import { declaration, type Worker } from './declaration.js';
import { keyRecord, type Facts } from './facts.js';
import { workerMonitoringPart } from './monitoring.js';
import { pausePart } from './pause.js';
import { cniAccessPart, isServedByUs, ownLabelsPart, servingOf } from './related.js';
import { afterRestore } from './restored.js';
import { stampPart } from './rotation.js';
import type { Settings } from './settings.js';

type Input = PlanInput<Worker, Facts, Settings>;

const FALLBACK_RECHECK_SECONDS = 30;

const makeKey: Step<Worker> = {
  name: 'serving-key',
  inputs: null,
  async run({ machine }) {
    const key = newKey();
    keyRecord.write(machine, { key, publicKey: publicKeyOf(key) });
  },
};

/** Asks the control plane for a token and a certificate, and for its labels and taints once there is a Node to put them on. */
function requestPart(input: Input): Part<Worker> {
  const { unit, relations, state, settings, facts } = input;
  const { servingKey, controlPlane, host } = facts;
  if (!servingKey) return preparation({ steps: [makeKey] });
  if (host.address === undefined) return { waiting: ['waiting for Juju to learn its address'], wakeAfter: 10 };
  const ours = isServedByUs(input);
  const cni = (ours && facts.related.cni.relations.length > 0) || undefined;
  const labels = state.kubeletVersion === undefined || !ours ? undefined : nodeLabels(declaration.name, unit, settings);
  const extraLabels = labels && settings.node.labels;
  const request = {
    kubelet_user: nodeUser(host.nodeName),
    auth_group: NODES_GROUP,
    schema_vers: [0, SECRET_SCHEMA],
    node: {
      version: NODE_REQUEST_VERSION,
      address: host.address,
      publicKey: servingKey.publicKey,
      labels,
      extraLabels,
      taints: labels && settings.taints?.map(taintText),
      cni,
      metrics: (ours && relations['cos-agent'].length > 0) || undefined,
    },
    // The first stamp goes out with the labels, so that it costs the control plane no hook of its own.
    rotation: state.rotationStamp ?? (labels && NO_ROTATION),
  };
  const credentialsSecret = controlPlane.secretUri;
  const note: Step<Worker> = {
    name: 'note-credentials',
    inputs: credentialsSecret ?? null,
    run: async ({ setState }) => setState({ credentialsSecret }),
  };
  const publish = relations['kube-control'].map((relation) => relation.publish({ unit: request }));
  return { ...preparation({ steps: [note], publish }), acceptSecrets: credentialsSecret ? [credentialsSecret] : [] };
}

function nodePart(input: Input): Part<Worker> {
  const { unit, settings, facts } = input;
  const { controlPlane, host } = facts;
  const { application, credentials, endpoints } = controlPlane;
  const { cluster } = settings;
  if (application === undefined) {
    const remedy = `juju integrate ${unit.application}:kube-control kubernetes-control-plane`;
    return { blocked: [`not related to a control plane; run: ${remedy}`], waiting: ['waiting for a control plane'] };
  }
  const waitFor = (what: string): Part<Worker> => ({ waiting: [`waiting for ${application} to send ${what}`] });
  if (!cluster || endpoints.length === 0) return waitFor('the address of its API server');
  if (!credentials) return waitFor("this unit's credentials");
  // Some of those settings cannot change once the kubelet has run.
  if (controlPlane.clusterKubelet && !settings.clusterKubelet && !host.hasKubelet)
    return waitFor('its kubelet options');
  const { part: asking, serving } = servingOf(input);
  if (!serving || !host.address) return asking;
  const { ca } = serving;

  const kubelet = { server: LOCAL_API, ca, user: nodeUser(host.nodeName), token: credentials.kubeletToken };
  const proxy = { ...kubelet, user: PROXY.user, token: credentials.proxyToken };
  const azure = cloudOf(settings, facts.azure, host);
  const member = { address: host.address, kubelet, proxy, taints: settings.taints ?? [], after: [API_PROXY_SERVICE] };
  const { fallbackServers } = facts;
  const proxying = {
    ...apiProxy([...endpoints, ...fallbackServers], kubelet),
    wakeAfter: fallbackServers.length > 0 ? FALLBACK_RECHECK_SECONDS : undefined,
  };
  const skew = skewPart(input, proxy);
  if (skew) return combineParts<Worker>(asking, proxying, skew);
  return combineParts<Worker>(
    asking,
    cloudControllersPart(input),
    servingFiles(ca, serving.pair),
    cluster.flannelRange ? {} : cniAccessPart(input, kubelet, cluster.imageRegistry),
    ownLabelsPart(input, kubelet),
    proxying,
    azure
      ? nodeServices({ ...settings, ...cluster }, facts, {
          ...member,
          podTokenEpoch: credentials.podTokenEpoch,
          applied: input.applied,
          appliedTaints: input.applied.taints ?? [],
          cloud: { ...azure, external: cluster.externalCloud },
        })
      : { waiting: [facts.azure.missing] },
  );
}

export function plan(input: Input): Part<Worker> {
  const { settings, facts, state } = input;
  const whole = combineParts<Worker>(
    pausePart(input),
    runtimePart(input.unit.application, settings.runtime, facts.related.runtime, settings.cluster?.imageRegistry),
    prerequisitesPart(settings, facts),
    podNetworkPart(input.unit.application, settings, settings.cluster, facts),
    { steps: sysctlSteps(input) },
    requestPart(input),
    afterRestore(nodePart(input), facts),
    versionPart(settings, state),
    workerMonitoringPart(input),
    // A worker opens no port. Without this key, the ports of an ingress that has gone would stay open.
    { steps: drainSteps(input), ports: [] },
  );
  const { components = [] } = whole;
  const idle = idleOptionsPart(input, components, idleCloudConfig(settings, components));
  return followingRelease(
    input,
    combineParts<Worker>(withExtraFiles(input, whole), idle, stampPart(input, whole), upgradePart(input, whole)),
  );
}
