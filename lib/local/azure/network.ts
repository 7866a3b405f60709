import ipaddr from 'ipaddr.js';
import { may } from './roles.js';
import { AzureError, find, members, same, store } from './state.js';
import type { Azure, Part, Resource } from './state.js';

/** Reserved for documentation, so a public address of the stand-in is nobody's. */
const PUBLIC_RANGE = '203.0.113.0/24';
/** Azure keeps the first four addresses of a subnet. */
const RESERVED = 4;

function freeAddress(azure: Azure, prefix: string): string {
  const used = new Set(
    Object.values(azure.resources).flatMap(({ properties }) => [
      properties.ipAddress,
      ...[...(properties.ipConfigurations ?? []), ...(properties.frontendIPConfigurations ?? [])].map(
        (part) => part.properties.privateIPAddress,
      ),
    ]),
  );
  const first = Buffer.from(ipaddr.IPv4.networkAddressFromCIDR(prefix).octets).readUInt32BE();
  const last = Buffer.from(ipaddr.IPv4.broadcastAddressFromCIDR(prefix).octets).readUInt32BE();
  for (let number = first + RESERVED; number < last; number++) {
    const address = ipaddr.IPv4.parse(String(number)).toString();
    if (!used.has(address)) return address;
  }
  throw new AzureError(400, 'SubnetIsFull', `There is no free address in ${prefix}.`);
}

export function putPublicAddress(azure: Azure, id: string, body: Resource): Resource {
  const ipAddress = find(azure, id)?.properties.ipAddress ?? freeAddress(azure, PUBLIC_RANGE);
  return store(azure, id, { ...body, properties: { ...body.properties, ipAddress } });
}

function joinSubnet(azure: Azure, principal: string, id: string): string {
  const action = 'Microsoft.Network/virtualNetworks/subnets/join/action';
  if (!may(azure, principal, action, id)) {
    throw new AzureError(403, 'LinkedAuthorizationFailed', `Client ${principal} may not perform ${action} on ${id}.`);
  }
  const prefix = find(azure, id)?.properties.addressPrefix;
  if (!prefix) throw new AzureError(400, 'InvalidResourceReference', `Resource ${id} was not found.`);
  return prefix;
}

/** A frontend that stays in its subnet keeps its address, even when that subnet is gone. */
export function putLoadBalancer(azure: Azure, id: string, body: Resource, principal: string): Resource {
  const before = find(azure, id)?.properties.frontendIPConfigurations ?? [];
  const joining: [Part, string][] = [];
  for (const frontend of body.properties.frontendIPConfigurations ?? []) {
    const subnet = frontend.properties.subnet?.id;
    if (!subnet) continue;
    const old = before.find((each) => each.name === frontend.name && same(each.properties.subnet?.id, subnet));
    if (old) frontend.properties.privateIPAddress ??= old.properties.privateIPAddress;
    else joining.push([frontend, joinSubnet(azure, principal, subnet)]);
  }
  for (const kind of ['frontendIPConfigurations', 'backendAddressPools'] as const) {
    for (const part of body.properties[kind] ?? []) part.id = `${id}/${kind}/${part.name}`;
  }
  const stored = store(azure, id, body);
  for (const [{ properties }, prefix] of joining) {
    if (properties.privateIPAllocationMethod !== 'Static') properties.privateIPAddress = freeAddress(azure, prefix);
  }
  return stored;
}

/** Adds the fields that Azure works out from other resources. */
export function withDerivedFields(azure: Azure, resource: Resource): Resource {
  const properties = { ...resource.properties };
  if (/\/virtualNetworks\/[^/]+$/i.test(resource.id)) properties.subnets = members(azure, `${resource.id}/subnets`);
  if (properties.backendAddressPools) {
    const cards = members(azure, '/networkInterfaces').flatMap((card) => card.properties.ipConfigurations ?? []);
    properties.backendAddressPools = properties.backendAddressPools.map((pool) => {
      const backendIPConfigurations = cards
        .filter((card) => card.properties.loadBalancerBackendAddressPools?.some(({ id }) => same(id, pool.id)))
        .map(({ id }) => ({ id }));
      return { ...pool, properties: { ...pool.properties, backendIPConfigurations } };
    });
  }
  return { ...resource, properties };
}
