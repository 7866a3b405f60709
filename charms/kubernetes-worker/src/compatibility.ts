// Whether this worker and its control plane can make a working Node together.
import { blocked, waiting, type PlanInput, type Step } from 'charmkit';
import { KubernetesApi } from '../../shared/kubernetes/api.js';
import { API_PROXY_SERVICE } from '../../shared/kubernetes/components/proxies.js';
import { LAST_IN_TREE_MINOR } from '../../shared/kubernetes/flags/index.js';
import type { Access } from '../../shared/kubernetes/kubeconfig.js';
import { workerSkew } from '../../shared/kubernetes/upgrade/skew.js';
import { minorOf } from '../../shared/kubernetes/version.js';
import type { Part } from '../../shared/kube-node/parts.js';
import type { Worker } from './declaration.js';
import type { Facts } from './facts.js';
import type { Settings } from './settings.js';

type Input = PlanInput<Worker, Facts, Settings>;

/**
 * Delays a kubelet's first start until its version is known to be compatible with the API server's. After that, the
 * `upgrade` action checks.
 */
export function skewPart({ unit, settings, state, facts }: Input, access: Access): Part<Worker> | undefined {
  const { name, minor } = settings.channel;
  if (facts.host.hasKubelet || state.suitableMinor === minor) return undefined;
  const run: Step<Worker>['run'] = async ({ machine, setState }) => {
    const answer = await new KubernetesApi(machine, access).call<{ gitVersion: string }>('GET', '/version');
    if (!answer.ok) return waiting(`waiting for the API server to say its version: ${answer.reason}`);
    const version = answer.value.gitVersion;
    if (workerSkew(minor, { apiServers: [{ name: access.server, version }], kubelets: [] }) === undefined) {
      return setState({ suitableMinor: minor });
    }
    return blocked(
      `channel is ${name}, but the API server runs ${version}, and a kubelet may be neither newer nor far behind; ` +
        `run: juju config ${unit.application} channel=1.${minorOf(version)}/stable`,
    );
  };
  const step = { name: 'check-version', inputs: minor, after: [API_PROXY_SERVICE], run };
  return { steps: [step], waiting: ["waiting to compare its version with the API server's"] };
}

/** With an external provider, a new Node takes no pod until the control plane's cloud controllers have seen it. */
export function cloudControllersPart({ settings, facts }: Input): Part<Worker> {
  const { application, hasAzure } = facts.controlPlane;
  const needsThem = settings.azure && settings.channel.minor > LAST_IN_TREE_MINOR && !settings.cluster?.externalCloud;
  if (!needsThem || hasAzure !== false) return {};
  const remedy = `relate ${application} to the Azure integrator too`;
  return { blocked: [`no cloud controller runs, so a new Node stays closed to pods; ${remedy}`] };
}
