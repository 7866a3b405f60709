import { PUBLIC_CLOUD, knownCloud } from './clouds.js';
import type { Instance } from './metadata.js';

/** Where load balancers go. The same for every unit of a cluster. */
export interface Network {
  location: string;
  vnetName: string;
  vnetResourceGroup: string;
  subnetName: string;
  securityGroupName: string;
  /** Empty means the VM's own. */
  securityGroupResourceGroup: string;
}

/** How the Kubernetes programs log in. */
export interface Login {
  /** Empty when not told: the VM's own cloud is meant. */
  cloud: string;
  /** ARM; empty for Azure's own clouds. */
  endpoint: string;
  useManagedIdentity: boolean;
  tenantId: string;
  clientId: string;
  /** May be empty under managed identity. */
  clientSecret: string;
}

/**
 * The content of `cloud-config.conf`. On the public cloud it has exactly the keys, in the order, that the Python charms
 * write, so that taking a machine over changes nothing. cloud-controller-manager also needs `vmType: standard`.
 */
export function cloudConfig(vm: Instance, network: Network, login: Login): Record<string, string | boolean> {
  const cloud = login.cloud || (knownCloud(vm.cloud) ?? PUBLIC_CLOUD).name;
  return {
    useInstanceMetadata: vm.standardMetadata,
    useManagedIdentityExtension: login.useManagedIdentity,
    subscriptionId: vm.subscriptionId,
    resourceGroup: vm.resourceGroup,
    location: network.location,
    vnetName: network.vnetName,
    vnetResourceGroup: network.vnetResourceGroup,
    subnetName: network.subnetName,
    securityGroupName: network.securityGroupName,
    loadBalancerSku: 'standard',
    securityGroupResourceGroup: network.securityGroupResourceGroup,
    aadClientId: login.clientId,
    aadClientSecret: login.clientSecret,
    tenantId: login.tenantId,
    ...(cloud !== PUBLIC_CLOUD.name && { cloud }),
    ...(login.endpoint !== '' && { resourceManagerEndpoint: login.endpoint }),
  };
}
