import { distance } from 'fastest-levenshtein';
import type { Arm, ResourceType } from './arm.js';
import type { Network } from './cloud-config.js';
import { AzureFailure, attempt } from './failure.js';
import { sameName } from './names.js';

const VNETS = 'Microsoft.Network/virtualNetworks';
const SECURITY_GROUPS = 'Microsoft.Network/networkSecurityGroups';
const LOAD_BALANCERS = 'Microsoft.Network/loadBalancers';
const SUGGESTIONS = 3;

/** An empty resource group means the VM's. */
export type NetworkNames = Omit<Network, 'location'>;

/** A name that Azure does not have. */
export interface Missing {
  missing: keyof NetworkNames;
  /** Such as `resource group a`. */
  lookedIn: string;
  /** The nearest names that exist there. */
  nearest: string[];
  /** For a security group: the vnet's resource group, if it is there instead. */
  foundIn?: string;
}

interface Subnet {
  name: string;
  properties?: { addressPrefix?: string; addressPrefixes?: string[] };
}

function nearest(name: string, candidates: string[] | AzureFailure): string[] {
  if (candidates instanceof AzureFailure) return [];
  const away = (other: string): number => distance(name.toLowerCase(), other.toLowerCase());
  return candidates.toSorted((a, b) => away(a) - away(b)).slice(0, SUGGESTIONS);
}

/** Gives the resource's properties, or which of its name and its group's name is wrong. */
async function lookUp(
  arm: Arm,
  type: ResourceType,
  [nameKey, name]: [keyof NetworkNames, string],
  [groupKey, group]: [keyof NetworkNames, string],
): Promise<Missing | { properties?: Record<string, unknown> }> {
  const found = await attempt(() => arm.get({ group, type, name }));
  if (!(found instanceof AzureFailure)) return found;
  if (found.kind !== 'missing') throw found;
  if (found.details.code === 'ResourceGroupNotFound') {
    const groups = await attempt(() => arm.groupNames());
    return { missing: groupKey, lookedIn: `subscription ${arm.subscriptionId}`, nearest: nearest(group, groups) };
  }
  const others = await attempt(() => arm.names(group, type));
  return { missing: nameKey, lookedIn: `resource group ${group}`, nearest: nearest(name, others) };
}

/** Checks the names as the Kubernetes providers would resolve them on a VM in `vmGroup`. */
export async function findNetwork(
  arm: Arm,
  names: NetworkNames,
  vmGroup: string,
): Promise<Missing | { subnetPrefixes: string[] }> {
  const vnetGroup = names.vnetResourceGroup || vmGroup;
  const vnet = await lookUp(arm, VNETS, ['vnetName', names.vnetName], ['vnetResourceGroup', vnetGroup]);
  if ('missing' in vnet) return vnet;
  const subnets = (vnet.properties?.subnets ?? []) as Subnet[];
  const subnet = subnets.find(({ name }) => sameName(name, names.subnetName));
  if (!subnet) {
    const lookedIn = `virtual network ${names.vnetName} of resource group ${vnetGroup}`;
    const others = subnets.map(({ name }) => name);
    return { missing: 'subnetName', lookedIn, nearest: nearest(names.subnetName, others) };
  }
  const name = names.securityGroupName;
  const group = names.securityGroupResourceGroup || vmGroup;
  const security = await lookUp(
    arm,
    SECURITY_GROUPS,
    ['securityGroupName', name],
    ['securityGroupResourceGroup', group],
  );
  if ('missing' in security) {
    if (sameName(group, vnetGroup)) return security;
    const besideVnet = await attempt(() => arm.get({ group: vnetGroup, type: SECURITY_GROUPS, name }));
    return besideVnet instanceof AzureFailure ? security : { ...security, foundIn: vnetGroup };
  }
  const { addressPrefix, addressPrefixes } = subnet.properties ?? {};
  return { subnetPrefixes: addressPrefix ? [addressPrefix] : (addressPrefixes ?? []) };
}

/** The resource groups, in lower case, of the subnets that hold frontends of the load balancers in `group`. */
export async function frontendGroups(arm: Arm, group: string): Promise<string[]> {
  const groups: string[] = [];
  for (const name of await arm.names(group, LOAD_BALANCERS)) {
    const { properties } = await arm.get({ group, type: LOAD_BALANCERS, name });
    const frontends = (properties?.frontendIPConfigurations ?? []) as { properties?: { subnet?: { id?: string } } }[];
    groups.push(...frontends.flatMap((each) => each.properties?.subnet?.id?.toLowerCase().split('/')[4] ?? []));
  }
  return groups;
}
