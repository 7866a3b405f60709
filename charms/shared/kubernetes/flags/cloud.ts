import { ownFlags, type FlagValues } from './merge.js';
import type { Component, FlagLayer } from './types.js';

export interface Cloud {
  /** The minor version that the component runs. */
  minor: number;
  /** The path of the component's `cloud-config.conf`, when Azure is related. */
  configPath?: string;
  /** Another charm runs the cloud controllers, through `external-cloud-provider`. */
  external?: boolean;
}

/** The last minor version with Azure's provider built in. */
export const LAST_IN_TREE_MINOR = 29;

function inTree(component: Component, minor: number, configPath: string): FlagValues {
  const isKubelet = component === 'kubelet';
  const gates = ['DisableCloudProviders=false', ...(isKubelet ? ['DisableKubeletCloudCredentialProviders=false'] : [])];
  return {
    'cloud-provider': 'azure',
    'cloud-config': configPath,
    // The CNI routes pod traffic.
    'configure-cloud-routes': isKubelet ? undefined : false,
    'feature-gates': minor === LAST_IN_TREE_MINOR ? gates : undefined,
  };
}

function values(component: Component, { minor, configPath, external }: Cloud): FlagValues {
  // The API server is never given the file, so that a change to the network never restarts it.
  if (component === 'kube-apiserver') return external && minor < 29 ? { 'cloud-provider': 'external' } : {};
  if (component !== 'kubelet' && component !== 'kube-controller-manager') return {};
  if (external) return { 'cloud-provider': 'external' };
  if (configPath === undefined) return {};
  if (minor <= LAST_IN_TREE_MINOR) return inTree(component, minor, configPath);
  return { 'cloud-provider': 'external', 'cloud-config': component === 'kubelet' ? undefined : configPath };
}

/** The cloud flags and gates that this version of the component accepts. It reads the file if it has `cloud-config`. */
export function cloudFlags(component: Component, cloud: Cloud): FlagLayer {
  return ownFlags(values(component, cloud));
}
