import ipaddr from 'ipaddr.js';
import { AzureError, find, members, same, store } from './state.js';
import type { Azure, Part, Resource } from './state.js';

/** This range is reserved for documentation, so no real host has one of the stand-in's public addresses. */
const PUBLIC_RANGE = '203.0.113.0/24';
/** Azure keeps the first four addresses of a subnet. */
const RESERVED = 4;

function usedAddresses(azure: Azure): Set<string | undefined> {
  return new Set(
    Object.values(azure.resources).flatMap(({ properties }) => [
      properties.ipAddress,
      ...[...(properties.ipConfigurations ?? []), ...(properties.frontendIPConfigurations ?? [])].map(
        (part) => part.properties.privateIPAddress,
      ),
    ]),
  );
}

const numberOf = ({ octets }: ipaddr.IPv4): number => Buffer.from(octets).readUInt32BE();

/** The first and the last address that Azure gives out. */
function usable(prefix: string): [first: number, last: number] {
  return [
    numberOf(ipaddr.IPv4.networkAddressFromCIDR(prefix)) + RESERVED,
    numberOf(ipaddr.IPv4.broadcastAddressFromCIDR(prefix)) - 1,
  ];
}

export function freeAddress(azure: Azure, prefix: string): string {
  const used = usedAddresses(azure);
  const [first, last] = usable(prefix);
  for (let number = first; number <= last; number++) {
    const address = ipaddr.IPv4.parse(String(number)).toString();
    if (!used.has(address)) return address;
  }
  throw new AzureError(400, 'SubnetIsFull', `There is no free address in ${prefix}.`);
}

export function checkStaticAddress(azure: Azure, address: string, prefix: string): void {
  const [first, last] = usable(prefix);
  const number = ipaddr.IPv4.isValidFourPartDecimal(address) ? numberOf(ipaddr.IPv4.parse(address)) : -1;
  if (number < first || number > last) {
    throw new AzureError(400, 'PrivateIPAddressNotInSubnet', `"${address}" is not a usable address of ${prefix}.`);
  }
  if (usedAddresses(azure).has(address)) throw new AzureError(400, 'PrivateIPAddressInUse', `${address} is in use.`);
}

export const skuOf = ({ sku }: Resource): string => (sku?.name ?? 'Basic').toLowerCase();

export function putPublicAddress(azure: Azure, id: string, body: Resource): Resource {
  const defaults = { publicIPAddressVersion: 'IPv4', publicIPAllocationMethod: 'Dynamic', idleTimeoutInMinutes: 4 };
  const properties = { ...defaults, ...body.properties, ipConfiguration: undefined };
  if (skuOf(body) === 'standard' && !same(properties.publicIPAllocationMethod, 'Static')) {
    throw new AzureError(400, 'InvalidRequestFormat', `The Standard public address ${id} must be Static.`);
  }
  const ipAddress = find(azure, id)?.properties.ipAddress ?? freeAddress(azure, PUBLIC_RANGE);
  return store(azure, id, { ...body, properties: { ...properties, ipAddress } });
}

/** The load balancer's frontend that has this public address. */
export function frontendWith(azure: Azure, publicAddress: string): Part | undefined {
  return members(azure, '/loadBalancers')
    .flatMap(({ properties }) => properties.frontendIPConfigurations ?? [])
    .find(({ properties }) => same(properties.publicIPAddress?.id, publicAddress));
}
