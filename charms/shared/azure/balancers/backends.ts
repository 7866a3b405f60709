import ipaddr from 'ipaddr.js';
import { AzureFailure } from '../failure.js';
import { sameName } from '../names.js';
import { describe, nameOf } from './api.js';
import type { NetworkApi, Reference, Resource } from './api.js';

interface Card {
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
  guards: string[];
}

export const vnetOf = (subnet: string): string => subnet.replace(/\/subnets\/[^/]+$/i, '');

function holds({ properties }: Resource<Subnet>, address: string): boolean {
  const prefixes = [properties.addressPrefix ?? [], properties.addressPrefixes ?? []].flat();
  return prefixes.some(
    (prefix) => ipaddr.IPv4.isValidCIDR(prefix) && ipaddr.IPv4.parse(address).match(ipaddr.IPv4.parseCIDR(prefix)),
  );
}

/**
 * The network cards in `group` say where the backends really are, which the options need not. Without a card there for
 * any of them, they are looked for in `namedVnet`.
 */
export async function locateBackends(
  api: NetworkApi,
  group: string,
  addresses: string[],
  namedVnet: string,
): Promise<Backends> {
  if (addresses.length === 0) return { addresses, vnet: namedVnet, guards: [] };
  const cards = await api.list<Card>(api.id(group, 'networkInterfaces'));
  const attached = cards.flatMap(({ properties: card }) =>
    (card.ipConfigurations ?? []).flatMap(({ properties: { privateIPAddress: address = '', subnet } }) =>
      subnet && addresses.includes(address) ? [{ address, subnet: subnet.id, guard: card.networkSecurityGroup }] : [],
    ),
  );
  const vnets = attached.map(({ subnet }) => vnetOf(subnet));
  const vnet = vnets.find((each) => sameName(each, namedVnet)) ?? vnets[0] ?? namedVnet;
  const subnets = (await api.find<{ subnets?: Resource<Subnet>[] }>(vnet))?.properties.subnets ?? [];

  const guards = addresses.flatMap((address) => {
    const card = attached.find((each) => each.address === address && sameName(vnetOf(each.subnet), vnet));
    const subnet = subnets.find((each) =>
      card ? sameName(each.name ?? '', nameOf(card.subnet)) : holds(each, address),
    );
    if (card || subnet) return [card?.guard?.id ?? [], subnet?.properties.networkSecurityGroup?.id ?? []].flat();
    throw new AzureFailure('invalid', `the backend ${address} is not in the virtual network ${describe(vnet)}`, {
      remedy: 'an Azure load balancer reaches one virtual network only, so ask for backends in that one',
    });
  });
  return { addresses, vnet, guards };
}
