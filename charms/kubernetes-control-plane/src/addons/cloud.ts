import { digest } from 'charmkit';
import {
  convergeCloudControllers,
  handOverCloudControllers,
  initializeNodes,
  removeCloudControllers,
  tryCloudControllers,
  type CloudControllers,
} from '../../../shared/kubernetes/addons/cloud-controllers.js';
import { LAST_IN_TREE_MINOR } from '../../../shared/kubernetes/flags/index.js';
import { cloudOf } from '../../../shared/kube-node/azure.js';
import { adminCluster, type ClusterIdentity } from '../identity.js';
import { peersOf } from '../peers.js';
import type { Settings } from '../settings.js';
import { RECHECK_SECONDS } from '../steps.js';
import type { ControlPlaneStep, Input } from '../types.js';

export const CONTROLLERS = 'cloud-controllers';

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

/** The pods that are replaced when the cloud config changes. */
export function cloudControllerNames(input: Input, identity: ClusterIdentity): string[] {
  return controllersFor(input, identity, input.settings) ? ['the pods of cloud-controller-manager'] : [];
}

const pullSettingsDigest = ({ imageRegistry, pulls, runtime }: Settings): string =>
  digest({ imageRegistry, pulls, runtime });

/**
 * Every unit tries a changed cloud config at the start of its turn. A turn that keeps the settings, such as for a
 * renewed certificate, has no trial that could hold it back.
 */
export function cloudTrialSteps(input: Input, identity: ClusterIdentity): ControlPlaneStep[] {
  const cloud = input.settings === input.applied ? undefined : controllersFor(input, identity, input.settings);
  if (!cloud || digest(cloud) === digest(controllersFor(input, identity, input.applied) ?? null)) return [];
  // The trial would pull its image with the old settings, and so could halt the very change that fixes pulling. The
  // leader still makes its own trial later.
  if (pullSettingsDigest(input.settings) !== pullSettingsDigest(input.applied)) return [];
  const run: ControlPlaneStep['run'] = (context) => tryCloudControllers(adminCluster(context.machine, identity), cloud);
  return [{ name: 'try-cloud-config', inputs: null, when: 'turn-start', run }];
}

/** The leader's steps, which run the cloud controllers, remove them, or hand them over to another charm. */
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
      const stop = await handOverCloudControllers(adminCluster(context.machine, identity), name, cloud);
      if (!stop) context.setAppState({ cloudHandedOverOn: successor.id });
      return stop;
    };
    return [{ ...common, inputs: digest([successor.id, cloud ?? null]), run }];
  }
  if (!cloud) {
    const inputs = { successor: settings.externalCloud };
    return [
      { ...common, inputs, run: (context) => removeCloudControllers(adminCluster(context.machine, identity), inputs) },
    ];
  }
  const everySeconds = RECHECK_SECONDS;
  return [
    {
      ...common,
      inputs: digest(cloud),
      everySeconds,
      run: (context) => convergeCloudControllers(adminCluster(context.machine, identity), cloud),
    },
    {
      name: 'initialise-nodes',
      inputs: [cloud.replicas, facts.clients?.labels.map(({ node }) => node)],
      after: [CONTROLLERS],
      everySeconds,
      run: (context) => initializeNodes(adminCluster(context.machine, identity)),
    },
  ];
}
