import { isStop, type Config, type Stop } from '../index.js';
import type { AzureSettings } from '../interfaces/azure-integration.js';
import { readCloudConfigExtra } from '../kubernetes/cloud-config.js';
import type { ConfigMap } from '../kubernetes/extra-config.js';
import { azureSettingsOf, type AzureFacts } from './azure.js';
import type { NodeDeclaration } from './declaration.js';
import type { Host } from './host.js';
import { nodeOptions, type NodeOptions } from './options/settings.js';
import { allOf } from './parts.js';
import { releaseOf, type Release, type UpgradeFacts } from './upgrade/settings.js';

export interface NodeFacts {
  host: Host;
  azure: AzureFacts;
  upgrade: UpgradeFacts;
}

/** What each application chooses for its own machines. */
export interface NodeSettings extends Release {
  cloudConfigExtra: ConfigMap;
  node: NodeOptions;
  azure?: AzureSettings;
}

/** What the control plane chooses for every machine. Workers get it over `kube-control`. */
export interface ClusterSettings {
  dns: { domain: string; address?: string };
  /** Another charm runs the cloud controllers. */
  externalCloud: boolean;
  imageRegistry: string;
}

export function nodeSettings(
  config: Config<NodeDeclaration>,
  facts: NodeFacts,
  previous: NodeSettings | undefined,
): NodeSettings | Stop {
  const release = releaseOf(facts, previous);
  if (isStop(release)) return release;
  return allOf({
    ...release,
    cloudConfigExtra: readCloudConfigExtra(config['cloud-config-extra']),
    node: nodeOptions(config, previous?.node),
    azure: azureSettingsOf(facts.azure, previous),
  });
}
