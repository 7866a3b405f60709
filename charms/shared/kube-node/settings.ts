import { isStop, allOf, type Config, type Stop } from 'charmkit';
import { readCloudConfigExtra } from '../kubernetes/cloud-config.js';
import { azureSettingsOf, type AzureFacts, type CloudSettings } from './azure.js';
import { pullSettings, type PullSettings } from './containerd/settings.js';
import type { NodeDeclaration } from './declaration.js';
import { editionOf, type HasEdition } from './editions.js';
import { extraFilesOf, type ExtraFiles } from './extra-files/settings.js';
import type { Host } from './host.js';
import { nodeOptions, type NodeOptions, type Tuning } from './options/settings.js';
import { podRangesOf } from './related/cni.js';
import type { Provider } from './related/declaration.js';
import type { RelatedFacts } from './related/facts.js';
import { runtimeOf } from './related/runtime.js';
import { releaseOf, type Release, type UpgradeFacts } from './upgrade/settings.js';

export interface NodeFacts {
  host: Host;
  azure: AzureFacts;
  upgrade: UpgradeFacts;
  related: RelatedFacts;
  /** The edition of the defaults that the cluster was founded with. */
  clusterEdition: number;
}

/** What each application chooses for its own machines. */
export interface NodeSettings extends Release, HasEdition, CloudSettings {
  node: NodeOptions;
  runtime: Provider;
  /** Of the built-in containerd and the kubelet. Absent for cgroupfs. */
  cgroupDriver?: 'systemd';
  pulls?: PullSettings;
  extraFiles?: ExtraFiles;
  /** From the CNI charm, with a comma between two. */
  podRanges?: string;
}

/** What the control plane chooses for every machine. Workers get it over `kube-control`. */
export interface ClusterSettings {
  dns: { domain: string; address?: string };
  /** Another charm runs the cloud controllers. */
  externalCloud: boolean;
  imageRegistry: string;
  /** The pods' range, when the pod network is the built-in flannel. */
  flannelRange?: string;
  /** Absent from a control plane that has no such options. */
  clusterKubelet?: Tuning;
}

export function nodeSettings(
  config: Config<NodeDeclaration>,
  facts: NodeFacts,
  previous: NodeSettings | undefined,
): NodeSettings | Stop {
  const release = releaseOf(facts, previous);
  if (isStop(release)) return release;
  const running = facts.host.kubeletHasRun ? previous : undefined;
  const runtime = runtimeOf(config['runtime-provider'], facts, previous?.runtime);
  if (isStop(runtime)) return runtime;
  return allOf({
    ...release,
    edition: editionOf(facts.clusterEdition, running),
    cloudConfigExtra: readCloudConfigExtra(config['cloud-config-extra']),
    node: nodeOptions(config, running?.node),
    runtime,
    pulls: pullSettings(config, facts.host.pulls, runtime),
    extraFiles: extraFilesOf(config, facts.host.extraFiles),
    podRanges: podRangesOf(facts.related.cni, previous?.podRanges),
    azure: azureSettingsOf(facts.azure, previous),
  });
}
