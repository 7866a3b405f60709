import ipaddr from 'ipaddr.js';
import { AzureFailure } from '../failure.js';
import { sameName } from '../names.js';
import { describe, nameOf, type NetworkApi, type Reference, type Resource } from './api.js';

interface NetworkInterface {
  networkSecurityGroup?: Reference;
  ipConfigurations?: Resource<{ privateIPAddress?: string; subnet?: Reference }>[];
}

interface Subnet {
  addressPrefix?: string;
  addressPrefixes?: string[];
  networkSecurityGroup?: Reference;
}

/** Where a load balancer's backends are. */
export interface Backends {
  addresses: string[];
  /** The id of their virtual network. */
  vnet: string;
  /** The ids of the security groups that traffic to them passes through. */
  securityGroups: string[];
}

export const vnetOf = (subnet: string): string => subnet.replace(/\/subnets\/[^/]+$/i, '');

function holds({ properties }: Resource<Subnet>, address: string): boolean {
  const prefixes = [properties.addressPrefix ?? [], properties.addressPrefixes ?? []].flat();
  return prefixes.some(
    (prefix) => ipaddr.IPv4.isValidCIDR(prefix) && ipaddr.IPv4.parse(address).match(ipaddr.IPv4.parseCIDR(prefix)),
  );
}

/**
 * Finds the backends through the network interfaces in `group`, since they may not be where the options say. If none of
 * them has an interface there, they are looked for in `namedVnet`.
 */
export async function locateBackends(
  api: NetworkApi,
  group: string,
  addresses: string[],
  namedVnet: string,
): Promise<Backends> {
  if (addresses.length === 0) return { addresses, vnet: namedVnet, securityGroups: [] };
  const nics = await api.list<NetworkInterface>(api.id(group, 'networkInterfaces'));
  const attached = nics.flatMap(({ properties: nic }) =>
    (nic.ipConfigurations ?? []).flatMap(({ properties: { privateIPAddress: address = '', subnet } }) =>
      subnet && addresses.includes(address)
        ? [{ address, subnet: subnet.id, securityGroup: nic.networkSecurityGroup }]
        : [],
    ),
  );
  const vnets = attached.map(({ subnet }) => vnetOf(subnet));
  const vnet = vnets.find((each) => sameName(each, namedVnet)) ?? vnets[0] ?? namedVnet;
  const subnets = (await api.find<{ subnets?: Resource<Subnet>[] }>(vnet))?.properties.subnets ?? [];

  const securityGroups = addresses.flatMap((address) => {
    const nic = attached.find((each) => each.address === address && sameName(vnetOf(each.subnet), vnet));
    const subnet = subnets.find((each) => (nic ? sameName(each.name ?? '', nameOf(nic.subnet)) : holds(each, address)));
    if (nic || subnet) return [nic?.securityGroup?.id ?? [], subnet?.properties.networkSecurityGroup?.id ?? []].flat();
    throw new AzureFailure('invalid', `the backend ${address} is not in the virtual network ${describe(vnet)}`, {
      remedy: 'an Azure load balancer reaches one virtual network only, so ask for backends in that one',
    });
  });
  return { addresses, vnet, securityGroups };
}
