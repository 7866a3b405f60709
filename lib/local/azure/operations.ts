import ipaddr from 'ipaddr.js';
import { nameProblem, type NameKind } from './names.js';
import { setRights } from './rights.js';
import { addBuiltInRoles, assignRole, assignments, roleOf } from './roles.js';
import { AzureError, STATE_VERSION, erase, find, groupId, guid, members, networkId } from './state.js';
import { store, subscriptionId, vmId } from './state.js';
import type { Azure, Fault, Reference, Resource } from './state.js';

const DEFAULT_SUBNET = 'juju-internal-network/subnets/juju-internal-subnet';

export interface AzureOptions {
  /** The address that machines reach the stand-in on. Default: a name that never resolves, for use in process. */
  host?: string;
  /** For ARM and login, over TLS. Instance metadata is on the next port, in plain HTTP. */
  port?: number;
  resourceGroup?: string;
  password?: string;
}

/** A subscription as Juju leaves it, with the service principal that Juju makes. */
export function createAzure(options: AzureOptions = {}): Azure {
  const { host = 'azure.invalid', port = 8443, resourceGroup = 'juju-local', password = 'local-password' } = options;
  const azure: Azure = {
    version: STATE_VERSION,
    endpoint: `https://${host}:${port}`,
    metadataEndpoint: `http://${host}:${port + 1}`,
    tenantId: 'dddddddd-0000-4000-8000-00000000000d',
    subscriptionId: '11111111-2222-4333-8444-555555555555',
    resourceGroup,
    location: 'westeurope',
    application: {
      id: 'cccccccc-0000-4000-8000-00000000000c',
      objectId: guid('service principal'),
      passwords: [{ value: password, generation: 1 }],
    },
    resources: {},
    operations: {},
    faults: [],
    requests: [],
    requestCount: 0,
  };
  const subnet = createSubnet(azure, `${resourceGroup}/juju-internal-network/juju-internal-subnet`, '192.168.0.0/20');
  const networkSecurityGroup = { id: createNsg(azure, `${resourceGroup}/juju-internal-nsg`) };
  store(azure, subnet, { properties: { ...find(azure, subnet)?.properties, networkSecurityGroup } });
  addBuiltInRoles(azure);
  setRights(azure, 'juju');
  return azure;
}

/** Restores a state that was saved as JSON. */
export function restoreAzure(saved: unknown): Azure {
  const version = (saved as { version?: unknown } | null)?.version;
  if (version === STATE_VERSION) return saved as Azure;
  throw invalid(
    `the Azure stand-in's state has format ${String(version)}, but this release reads ${STATE_VERSION}; ` +
      'use the release that wrote it',
  );
}

const invalid = (message: string): AzureError => new AzureError(400, 'InvalidParameter', message);

function splitPath(path: string, form: string, kinds: NameKind[]): string[] {
  const names = path.trim().split('/');
  if (names.length !== kinds.length) throw invalid(`"${path}" does not have the form ${form}`);
  kinds.forEach((kind, index) => {
    const problem = nameProblem(kind, names[index] ?? '');
    if (problem) throw invalid(`"${names[index]}" cannot be used: ${problem}`);
  });
  return names;
}

function subnetPath(azure: Azure, path: string): { group: string; vnet: string; subnet: string } {
  const [group = '', name, subnet] = splitPath(path, 'RG/VNET/SUBNET', ['resource group', 'virtual network', 'subnet']);
  const vnet = networkId(azure, group, `virtualNetworks/${name}`);
  return { group: groupId(azure, group), vnet, subnet: `${vnet}/subnets/${subnet}` };
}

function ensure(azure: Azure, id: string, fields?: Partial<Resource>): void {
  if (!find(azure, id)) store(azure, id, fields);
}

/** `path` is `RG/VNET/SUBNET`. Makes missing parents, and gives the subnet's id. */
export function createSubnet(azure: Azure, path: string, prefix: string): string {
  const { group, vnet, subnet } = subnetPath(azure, path);
  const addressPrefix = prefix.trim();
  if (!ipaddr.IPv4.isValidCIDRFourPartDecimal(addressPrefix) || ipaddr.IPv4.parseCIDR(addressPrefix)[1] > 29) {
    throw invalid(`the prefix is "${prefix}", but a subnet needs an IPv4 range of /29 or wider, such as 10.1.0.0/24`);
  }
  ensure(azure, group);
  ensure(azure, vnet);
  return store(azure, subnet, { properties: { addressPrefix } }).id;
}

/** Unlike Azure, this deletes a subnet that is in use. */
export function deleteSubnet(azure: Azure, path: string): void {
  const { subnet } = subnetPath(azure, path);
  if (!find(azure, subnet)) {
    throw invalid(`there is no subnet ${path}; there are: ${members(azure, '/subnets').map(shortPath).join(', ')}`);
  }
  erase(azure, subnet);
}

/** `path` is `RG/NSG`. Makes a missing resource group, and gives the security group's id. */
export function createNsg(azure: Azure, path: string): string {
  const [group = '', name] = splitPath(path, 'RG/NSG', ['resource group', 'security group']);
  const id = networkId(azure, group, `networkSecurityGroups/${name}`);
  ensure(azure, groupId(azure, group));
  ensure(azure, id, { properties: { securityRules: [] } });
  return id;
}

/** Gives the new password's generation. Tokens from the old one last until they expire, as in Azure. */
export function setPassword(azure: Azure, value: string, options: { keepOld?: boolean } = {}): number {
  if (value === '') throw invalid('the password is empty; give one');
  const { passwords } = azure.application;
  const generation = (passwords[0]?.generation ?? 0) + 1;
  azure.application.passwords = [{ value, generation }, ...(options.keepOld ? passwords : [])];
  return generation;
}

/** A user-assigned identity that owns the subscription, as Juju's `managed-identity` credential needs. Gives its id. */
export function createIdentity(azure: Azure, name: string, group = azure.resourceGroup): string {
  const id = `${groupId(azure, group)}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/${name}`;
  store(azure, id, { properties: { principalId: guid(id) } });
  assignRole(azure, guid(id), 'Owner', subscriptionId(azure));
  return id;
}

/** As `az vm identity assign` does. */
export function attachIdentity(azure: Azure, machine: string, id: string): void {
  const vm = find(azure, vmId(azure, machine));
  if (!vm) throw invalid(`there is no VM ${machine}`);
  const type = vm.identity?.type.includes('SystemAssigned') ? 'SystemAssigned, UserAssigned' : 'UserAssigned';
  vm.identity = { ...vm.identity, type, userAssignedIdentities: { ...vm.identity?.userAssignedIdentities, [id]: {} } };
}

/** The first fault that matches a request is the one that applies. */
export function injectFault(azure: Azure, fault: Fault): void {
  azure.faults.push({ ...fault, match: new RegExp(fault.match).source });
}

export function clearFaults(azure: Azure): void {
  azure.faults = [];
}

const cardId = (azure: Azure, name: string): string =>
  networkId(azure, azure.resourceGroup, `networkInterfaces/${name}-primary`);

/** Registers a VM and its network card, once. `name` must be the machine's host name, which names its Node. */
export function addMachine(azure: Azure, name: string, address: string): void {
  const id = vmId(azure, name);
  const card = cardId(azure, name);
  const subnet = { id: networkId(azure, azure.resourceGroup, `virtualNetworks/${DEFAULT_SUBNET}`) };
  const properties = { primary: true, privateIPAddress: address, privateIPAddressVersion: 'IPv4', subnet };
  const ipConfigurations = [{ id: `${card}/ipConfigurations/primary`, name: 'primary', properties }];
  ensure(azure, card, { properties: { primary: true, virtualMachine: { id }, ipConfigurations } });
  ensure(azure, id, {
    tags: { 'juju-machine-name': name },
    properties: {
      vmId: guid(id),
      hardwareProfile: { vmSize: 'Standard_D2s_v3' },
      osProfile: { computerName: name },
      storageProfile: { dataDisks: [] },
      networkProfile: { networkInterfaces: [{ id: card, properties: { primary: true } }] },
      instanceView: { platformFaultDomain: 0, statuses: [{ code: 'PowerState/running' }] },
    },
  });
}

/** Removes a VM. Its role assignments stay behind, as in Azure. */
export function removeMachine(azure: Azure, name: string): void {
  erase(azure, vmId(azure, name));
  erase(azure, cardId(azure, name));
}

/** Shortens a resource id to its names, such as `RG/VNET/SUBNET`. */
function shortPath({ id }: { id: string }): string {
  const [, , , , group, , , ...rest] = id.split('/');
  return [group, ...rest.filter((_, index) => index % 2 === 1)].join('/');
}

export interface AzureSummary extends Pick<Azure, 'endpoint' | 'tenantId' | 'subscriptionId' | 'faults' | 'requests'> {
  application: { id: string; objectId: string; password: number };
  resourceGroups: string[];
  subnets: { path: string; id: string; prefix?: string }[];
  securityGroups: { path: string; id: string; rules: unknown }[];
  machines: { name: string; vmId: string; principal?: string; tags?: Record<string, string> }[];
  frontends: { loadBalancer: string; name: string; subnet?: string; address?: string }[];
  roleAssignments: { id: string; principal?: string; role?: string; scope?: string }[];
}

/** What `juju-local azure show` prints. It holds no password and no token. */
export function show(azure: Azure): AzureSummary {
  const { endpoint, tenantId, subscriptionId, faults, requests, application } = azure;
  const publicAddress = (reference?: Reference): string | undefined =>
    find(azure, reference?.id ?? '')?.properties.ipAddress;
  return {
    endpoint,
    tenantId,
    subscriptionId,
    application: {
      id: application.id,
      objectId: application.objectId,
      password: application.passwords[0]?.generation ?? 0,
    },
    resourceGroups: members(azure, '/resourceGroups').map(({ name }) => name),
    subnets: members(azure, '/subnets').map(({ id, properties }) => {
      return { path: shortPath({ id }), id, prefix: properties.addressPrefix };
    }),
    securityGroups: members(azure, '/networkSecurityGroups').map(({ id, properties }) => {
      return { path: shortPath({ id }), id, rules: properties.securityRules };
    }),
    machines: members(azure, '/virtualMachines').map(({ name, properties, identity, tags }) => {
      return { name, vmId: String(properties.vmId), principal: identity?.principalId, tags };
    }),
    frontends: members(azure, '/loadBalancers').flatMap((balancer) =>
      (balancer.properties.frontendIPConfigurations ?? []).map(({ name, properties }) => {
        const address = properties.privateIPAddress ?? publicAddress(properties.publicIPAddress);
        return { loadBalancer: balancer.name, name, subnet: properties.subnet?.id, address };
      }),
    ),
    roleAssignments: assignments(azure).map(({ id, properties }) => {
      const role = roleOf(azure, properties)?.properties.roleName;
      return { id, principal: properties.principalId, role, scope: properties.scope };
    }),
    faults: [...faults],
    requests: [...requests],
  };
}
