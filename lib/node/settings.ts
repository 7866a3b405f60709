import { isStop, refuse, type Config, type Stop } from '../index.js';
import type { AzureSettings } from '../interfaces/azure-integration.js';
import { readCloudConfigExtra } from '../kubernetes/cloud-config.js';
import type { ConfigMap } from '../kubernetes/extra-config.js';
import { parseChannel, type Channel } from '../kubernetes/version.js';
import { azureSettingsOf, type AzureFacts } from './azure.js';
import type { NodeDeclaration } from './declaration.js';
import type { Host } from './host.js';
import { nodeOptions, type NodeOptions } from './options/settings.js';
import { allOf } from './parts.js';

export interface NodeFacts {
  host: Host;
  azure: AzureFacts;
}

/** What each application chooses for its own machines. */
export interface NodeSettings {
  channel: Channel;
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

function channelOf(text: string, host: Host, previous: NodeSettings | undefined): Channel | Stop {
  const channel = parseChannel(text);
  if (isStop(channel) || !previous || !host.hasKubelet || channel.minor === previous.channel.minor) return channel;
  return refuse({
    option: 'channel',
    value: text,
    rule: `this application runs 1.${previous.channel.minor}, and another minor version is an upgrade`,
    remedy: `set it back to ${previous.channel.name}`,
  });
}

export function nodeSettings(
  config: Config<NodeDeclaration>,
  facts: NodeFacts,
  previous: NodeSettings | undefined,
): NodeSettings | Stop {
  return allOf({
    channel: channelOf(config.channel, facts.host, previous),
    cloudConfigExtra: readCloudConfigExtra(config['cloud-config-extra']),
    node: nodeOptions(config, previous?.node),
    azure: azureSettingsOf(facts.azure, previous),
  });
}
