// Brings one load balancer to what is wanted. Each call reads first, so it can carry on where an earlier hook stopped.
import { AzureFailure } from '../failure.js';
import { sameName } from '../names.js';
import { describe, nameOf, type NetworkApi, type Resource } from './api.js';
import { vnetOf, type Backends } from './backends.js';
import { FRONTEND_NAME, hasParts, poolName, poolOf, publicAddressName, rulesOf } from './shape.js';
import type { Balancer, Frontend, Service } from './shape.js';

/** Juju gives its machines Standard public addresses, which a Basic load balancer cannot stand in front of. */
const SKU = { name: 'Standard' };

export interface Wanted {
  name: string;
  group: string;
  location: string;
  tags: Record<string, string>;
  service: Service;
  backends: Backends;
  /** The id of the subnet for a new internal frontend. */
  subnet: string;
  /** A frontend in another subnet gets a new address if it moves, so it stays unless told, or that subnet is gone. */
  frontend: 'stay' | 'move';
  /** The Python charm attached no probe to its rules, so a health check may never have been tried. */
  rules: 'as found' | 'as asked';
}

export interface Made {
  address: string;
  /** The id of an internal frontend's subnet. */
  subnet?: string;
}

const failed = (resource: Resource<unknown>): boolean => resource.properties.provisioningState === 'Failed';
const frontendOf = (balancer?: Resource<Balancer>): Resource<Frontend> | undefined =>
  balancer?.properties.frontendIPConfigurations?.[0];

async function publicAddress(api: NetworkApi, id: string, { location, tags }: Wanted): Promise<string | undefined> {
  type Address = { ipAddress?: string; publicIPAllocationMethod?: string };
  const found = await api.findAtRest<Address>(id);
  if (found && !failed(found)) return found.properties.ipAddress;
  const resource = { location, tags, sku: SKU, properties: { publicIPAllocationMethod: 'Static' } };
  return (await api.putAndRead<Address>(id, resource)).properties.ipAddress;
}

async function internalFrontend(api: NetworkApi, wanted: Wanted, current: Frontend | undefined): Promise<Frontend> {
  const { subnet, backends } = wanted;
  const present = current?.subnet?.id;
  if (current && present) {
    if (sameName(present, subnet) || (wanted.frontend === 'stay' && (await api.find(present)))) return current;
  }
  if (sameName(vnetOf(subnet), backends.vnet)) return { subnet: { id: subnet }, privateIPAllocationMethod: 'Dynamic' };
  const reason = `its backends are in the virtual network ${describe(backends.vnet)}, and the subnet ${nameOf(subnet)} is not`;
  throw new AzureFailure('invalid', reason, { remedy: 'set vnetName and subnetName to a subnet of that network' });
}

/** Azure takes a pool's addresses through the pool's own URL, and not with a new load balancer. */
async function fillPool(api: NetworkApi, id: string, balancer: Resource<Balancer>, wanted: Wanted): Promise<void> {
  const { addresses, vnet } = wanted.backends;
  const name = poolName(wanted.name);
  const pool = balancer.properties.backendAddressPools?.find((each) => each.name === name);
  const existing = (pool?.properties.loadBalancerBackendAddresses ?? []).map(({ properties }) => properties.ipAddress);
  if (existing.length === addresses.length && addresses.every((address) => existing.includes(address))) return;
  await api.put(`${id}/backendAddressPools/${name}`, { properties: poolOf(addresses, vnet) });
}

export async function removeBalancer(api: NetworkApi, group: string, name: string): Promise<void> {
  // An address that a load balancer has cannot be deleted.
  for (const path of [`loadBalancers/${name}`, `publicIPAddresses/${publicAddressName(name)}`]) {
    if (await api.findAtRest(api.id(group, path))) await api.remove(api.id(group, path));
  }
}

export async function ensureBalancer(api: NetworkApi, wanted: Wanted): Promise<Made> {
  const { name, group, location, tags, service, backends } = wanted;
  const id = api.id(group, `loadBalancers/${name}`);
  const addressId = api.id(group, `publicIPAddresses/${publicAddressName(name)}`);
  let balancer = await api.findAtRest<Balancer>(id);

  const isPublic = service.exposure === 'public';
  const found = frontendOf(balancer);
  const kept = Boolean(found?.properties.publicIPAddress) === isPublic ? found : undefined;
  const properties = isPublic
    ? (kept?.properties ?? { publicIPAddress: { id: addressId } })
    : await internalFrontend(api, wanted, kept?.properties);
  const fromOutside = isPublic ? await publicAddress(api, addressId, wanted) : undefined;
  if (balancer && !kept) {
    // Azure cannot change a load balancer between public and internal, so it is made again.
    await api.remove(id);
    balancer = undefined;
  }

  const frontend = { ...kept, name: kept?.name ?? FRONTEND_NAME, properties };
  const { loadBalancingRules, probes } = rulesOf(id, name, frontend.name, service);
  const hasRules =
    wanted.rules === 'as found' ||
    (hasParts(balancer?.properties.loadBalancingRules, loadBalancingRules) &&
      hasParts(balancer?.properties.probes, probes));
  if (!balancer || failed(balancer) || properties !== kept?.properties || !hasRules) {
    const pool = { name: poolName(name), properties: balancer ? poolOf(backends.addresses, backends.vnet) : {} };
    balancer = await api.putAndRead<Balancer>(id, {
      location: balancer?.location ?? location,
      sku: SKU,
      tags: { ...balancer?.tags, ...tags },
      properties: { frontendIPConfigurations: [frontend], backendAddressPools: [pool], loadBalancingRules, probes },
    });
  }
  await fillPool(api, id, balancer, wanted);
  if (!isPublic && (await api.findAtRest(addressId))) await api.remove(addressId);

  const { privateIPAddress, subnet } = frontendOf(balancer)?.properties ?? {};
  const address = isPublic ? fromOutside : privateIPAddress;
  if (address) return { address, subnet: subnet?.id };
  throw new AzureFailure('unfinished', `Azure needs more time to give ${name} an address`);
}
