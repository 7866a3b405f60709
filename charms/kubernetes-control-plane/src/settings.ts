import { isStop, allOf, type SettingsInput, type Stop } from 'charmkit';
import { readExtraArgs, type FlagLayer } from '../../shared/kubernetes/flags/index.js';
import type { Mode } from '../../shared/kubernetes/reloader/config.js';
import { withCgroupDriver } from '../../shared/kube-node/containerd/cgroups.js';
import { nodeSettings, type ClusterSettings, type NodeSettings } from '../../shared/kube-node/settings.js';
import { addonSettings, type AddonSettings } from './addons/settings.js';
import { backupSettings, type BackupSettings } from './backup/settings.js';
import type { ControlPlane } from './declaration.js';
import type { Facts } from './facts.js';
import { clusterKubelet, planeOptions, type PlaneOptions } from './options/settings.js';
import { flannelRange } from './pod-network/settings.js';
import { imageRegistry } from './registry.js';
import { balancerAddresses, type BalancerAddresses } from './related/load-balancers.js';
import { refuseProviders } from './related/providers.js';
import { refuseEncryption } from './rotation/ownership.js';
import { rotationSettings, type RotationSettings } from './rotation/stages.js';
import { rangeSettings, type RangeSettings } from './service-range/settings.js';

export interface Settings extends RangeSettings, NodeSettings, ClusterSettings, AddonSettings, BackupSettings {
  reloadWorkloads: Mode;
  apiFlags: FlagLayer;
  plane: PlaneOptions;
  balancers: BalancerAddresses;
  rotation?: RotationSettings;
}

export function settings(input: SettingsInput<ControlPlane, Facts>, previous?: Settings): Settings | Stop {
  const { config, facts } = input;
  const node = refuseProviders(config, facts.providers) ?? nodeSettings(config, facts, previous);
  if (isStop(node)) return node;
  const ranges = rangeSettings(input, node.channel.minor, previous);
  if (isStop(ranges)) return ranges;
  const addons = addonSettings(input, ranges.serviceRanges, previous);
  if (isStop(addons)) return addons;
  const apiFlags = readExtraArgs('kube-apiserver', 'api-extra-args', config['api-extra-args'], previous?.apiFlags);
  if (isStop(apiFlags)) return apiFlags;
  const running = facts.host.kubeletHasRun ? previous : undefined;
  const chosen = allOf({
    ...node,
    ...addons,
    reloadWorkloads: config['reload-workloads'],
    imageRegistry: imageRegistry(input, node, previous?.imageRegistry),
    ...ranges,
    ...backupSettings(config),
    flannelRange: flannelRange(input, ranges.serviceNetwork.ranges, running?.flannelRange),
    balancers: balancerAddresses(facts.balancers, previous?.balancers),
    plane: planeOptions(input, apiFlags, previous?.plane),
    clusterKubelet: clusterKubelet(input, previous?.clusterKubelet),
    apiFlags,
    rotation: refuseEncryption(facts, apiFlags, input.appState.rotation) ?? rotationSettings(input.appState.rotation),
  });
  return isStop(chosen) ? chosen : withCgroupDriver(chosen, facts, previous);
}
