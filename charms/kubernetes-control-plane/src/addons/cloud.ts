import { digest } from 'charmkit';
import {
  convergeCloudControllers,
  handOverCloudControllers,
  initializeNodes,
  removeCloudControllers,
  tryCloudControllers,
  type CloudControllers,
} from '../../../shared/kubernetes/addons/cloud-controllers.js';
import type { Session } from '../../../shared/kubernetes/addons/session.js';
import { LAST_IN_TREE_MINOR } from '../../../shared/kubernetes/flags/index.js';
import { cloudOf } from '../../../shared/kube-node/azure.js';
import { adminApi, type ClusterIdentity } from '../identity.js';
import { peersOf } from '../peers.js';
import type { Settings } from '../settings.js';
import { RECHECK_SECONDS } from '../steps.js';
import type { ControlPlaneStep, Input, StepContext } from '../types.js';

const CONTROLLERS = 'cloud-controllers';

const sessionOf = ({ machine }: StepContext, identity: ClusterIdentity): Session => ({
  api: adminApi(machine, identity),
  clock: machine,
});

/** The controllers that these settings call for, if any. */
function controllersFor(
  input: Input,
  identity: ClusterIdentity,
  settings: Settings,
  minor = settings.channel.minor,
): CloudControllers | undefined {
  const { facts, unit } = input;
  const config = cloudOf(settings, facts.azure, facts.host)?.config;
  if (config === undefined || settings.externalCloud || minor <= LAST_IN_TREE_MINOR) return undefined;
  return {
    minor,
    config: JSON.parse(config) as Record<string, unknown>,
    proxy: facts.proxy,
    clusterName: facts.clusterName,
    application: unit.application,
    node: facts.host.nodeName,
    replicas: peersOf(input).length + 1,
    salt: identity.tokenSeed,
  };
}

const wayToPull = ({ imageRegistry, pulls, runtime }: Settings): string => digest({ imageRegistry, pulls, runtime });

/** For every unit. A repair keeps the settings and so has no trial, which must not hold back a new certificate. */
export function cloudTrialSteps(input: Input, identity: ClusterIdentity): ControlPlaneStep[] {
  const cloud = input.settings === input.applied ? undefined : controllersFor(input, identity, input.settings);
  if (!cloud || digest(cloud) === digest(controllersFor(input, identity, input.applied) ?? null)) return [];
  // The trial would pull in the old way, and so halt the very change that cures that. The leader's trial comes later.
  if (wayToPull(input.settings) !== wayToPull(input.applied)) return [];
  const run: ControlPlaneStep['run'] = (context) => tryCloudControllers(sessionOf(context, identity), cloud);
  return [{ name: 'try-cloud-config', inputs: null, when: 'turn-start', run }];
}

/** For the leader. */
export function cloudSteps(input: Input, identity: ClusterIdentity, after: readonly string[]): ControlPlaneStep[] {
  const { settings, agreed, facts, relations } = input;
  if (!cloudOf(settings, facts.azure, facts.host)) return [];
  const common = { name: CONTROLLERS, after };
  // While one controller manager still has the provider built in, two controllers would manage the load balancers.
  const cloud = controllersFor(input, identity, settings, Math.min(settings.channel.minor, agreed.channel.minor));
  const [successor] = relations['external-cloud-provider'];
  if (successor && settings.azure && !settings.externalCloud) {
    const run: ControlPlaneStep['run'] = async (context) => {
      const name = successor.application || 'the external-cloud-provider charm';
      const stop = await handOverCloudControllers(sessionOf(context, identity), name, cloud);
      if (!stop) context.setAppState({ cloudHandedOverOn: successor.id });
      return stop;
    };
    return [{ ...common, inputs: digest([successor.id, cloud ?? null]), run }];
  }
  if (!cloud) {
    const inputs = { successor: settings.externalCloud };
    return [{ ...common, inputs, run: (context) => removeCloudControllers(sessionOf(context, identity), inputs) }];
  }
  const everySeconds = RECHECK_SECONDS;
  return [
    {
      ...common,
      inputs: digest(cloud),
      everySeconds,
      run: (context) => convergeCloudControllers(sessionOf(context, identity), cloud),
    },
    {
      name: 'initialise-nodes',
      inputs: [cloud.replicas, facts.clients?.labels.map(({ node }) => node)],
      after: [CONTROLLERS],
      everySeconds,
      run: (context) => initializeNodes(sessionOf(context, identity)),
    },
  ];
}
