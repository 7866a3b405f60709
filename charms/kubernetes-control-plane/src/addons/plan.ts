// The add-ons are the leader's work. They are steps outside any turn, so no restart waits for a pod.
import { digest } from '../../../../lib/index.js';
import {
  convergeCloudControllers,
  initializeNodes,
  removeCloudControllers,
} from '../../../../lib/kubernetes/addons/cloud-controllers.js';
import type { Session } from '../../../../lib/kubernetes/addons/session.js';
import { serviceOf } from '../../../../lib/kubernetes/components/component.js';
import { LAST_IN_TREE_MINOR } from '../../../../lib/kubernetes/flags/index.js';
import { cloudOf } from '../../../../lib/node/azure.js';
import { adminApi, type ClusterIdentity } from '../identity.js';
import { peersOf } from '../peers.js';
import { ACCESS_READY, RECHECK_SECONDS } from '../services.js';
import type { ControlPlanePart, ControlPlaneStep, Input, StepContext } from '../types.js';
import { applyDns } from './dns.js';

const CONTROLLERS = 'cloud-controllers';
/** Before there is a Node, watching for pods would only slow the bring-up down. */
const after = [ACCESS_READY, serviceOf('kubelet')];

function dnsSteps({ settings, facts }: Input, identity: ClusterIdentity): ControlPlaneStep[] {
  // Its pods cannot start without a network, and the status already asks for one.
  if (!facts.host.hasCni) return [];
  const step: ControlPlaneStep = {
    name: 'dns',
    inputs: [settings.builtInDns, settings.imageRegistry],
    after,
    everySeconds: RECHECK_SECONDS,
    unshared: true,
    run: (context) => applyDns(context, identity, settings),
  };
  return [step];
}

function cloudSteps(input: Input, identity: ClusterIdentity): ControlPlaneStep[] {
  const { settings, agreed, facts, unit } = input;
  const azure = cloudOf(settings, facts.azure, facts.host);
  if (!azure) return [];
  const sessionOf = ({ machine }: StepContext): Session => ({ api: adminApi(machine, identity), clock: machine });
  const common = { name: CONTROLLERS, after };
  // While one controller manager still has the provider built in, two controllers would manage the load balancers.
  const minor = Math.min(settings.channel.minor, agreed.channel.minor);
  if (azure.config === undefined || settings.externalCloud || minor <= LAST_IN_TREE_MINOR) {
    const inputs = { successor: settings.externalCloud };
    return [{ ...common, inputs, run: (context) => removeCloudControllers(sessionOf(context), inputs) }];
  }
  const cloud = {
    minor,
    config: JSON.parse(azure.config) as Record<string, unknown>,
    clusterName: facts.clusterName,
    application: unit.application,
    replicas: peersOf(input).length + 1,
  };
  const everySeconds = RECHECK_SECONDS;
  return [
    {
      ...common,
      inputs: digest(cloud),
      everySeconds,
      run: (context) => convergeCloudControllers(sessionOf(context), cloud),
    },
    {
      name: 'initialise-nodes',
      inputs: [cloud.replicas, facts.clients?.labels.map(({ node }) => node)],
      after: [CONTROLLERS],
      everySeconds,
      run: (context) => initializeNodes(sessionOf(context)),
    },
  ];
}

export function addonsPart(input: Input, identity: ClusterIdentity): ControlPlanePart {
  return input.unit.leader ? { steps: [...cloudSteps(input, identity), ...dnsSteps(input, identity)] } : {};
}
