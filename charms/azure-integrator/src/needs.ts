import { digest } from 'charmkit';
import type { Account } from '../../shared/azure/account.js';
import type { NetworkNames } from '../../shared/azure/network.js';
import type { Right } from '../../shared/azure/rights.js';
import type { ScopedRole, Role } from '../../shared/azure/roles.js';
import type { Feature } from '../../shared/interfaces/azure-integration.js';
import type { Client } from './clients.js';
import type { Holder, LoginMethod } from './declaration.js';

/**
 * The role for each feature. `dns` has none, since granting it would give every Kubernetes node a right that it has
 * never had.
 */
const ROLES: Partial<Record<Feature, Role>> = {
  'instance-inspection': 'vm-reader',
  'network-management': 'Network Contributor',
  'security-management': 'Security Manager',
  'loadbalancer-management': 'lb-manager',
  'block-storage-management': 'disk-manager',
  'object-storage-management': 'Storage Blob Data Contributor',
  'object-storage-access': 'Storage Blob Data Reader',
  'dns-management': 'DNS Zone Contributor',
};

/** What one principal must have in Azure before its clients are answered. */
export interface Need {
  /** Absent for the service principal, which clients share when managed identity is off. */
  vm?: { group: string; name: string; tags: Record<string, string> };
  clients: Client[];
  grants: ScopedRole[];
  /** For the service principal: what each of the grants is for. */
  purposes?: { grant: ScopedRole; right: Right }[];
  digests: NonNullable<Holder['met']>;
}

/** The roles outside the VM's own resource group. */
function foreignGrants({ features, group }: Client, names: NetworkNames): ScopedRole[] {
  if (!features.includes('loadbalancer-management')) return [];
  const grants: ScopedRole[] = [
    { role: 'lb-manager', group: names.vnetResourceGroup.toLowerCase() },
    { role: 'nsg-manager', group: names.securityGroupResourceGroup.toLowerCase() },
  ];
  return grants.filter((grant) => grant.group !== '' && grant.group !== group);
}

function rightOf({ role, group }: ScopedRole, names: NetworkNames): Right {
  const [parent, type, name, action] =
    role === 'lb-manager'
      ? [`virtualNetworks/${names.vnetName}`, 'subnets', names.subnetName, 'virtualNetworks/subnets/join/action']
      : ['', 'networkSecurityGroups', names.securityGroupName, 'networkSecurityGroups/write'];
  return { group, parent, type, name, action: `Microsoft.Network/${action}` };
}

function ownGrants({ features, group }: Client): ScopedRole[] {
  return features.flatMap((feature) => ROLES[feature] ?? []).map((role) => ({ role, group }));
}

function distinct(grants: ScopedRole[]): ScopedRole[] {
  const byKey = new Map(grants.map((grant) => [`${grant.group}/${grant.role}`, grant]));
  return [...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, grant]) => grant);
}

/** The key of the holder that serves a client, or undefined when it needs nothing in Azure. */
export function holderKey(
  client: Client,
  names: NetworkNames,
  account: Account,
  method: LoginMethod,
): string | undefined {
  if (method === 'managed-identity') return client.vmId;
  return foreignGrants(client, names).length > 0 ? account.credential.applicationId : undefined;
}

/** By holder key. Units that share a VM share its identity, which gets what any of them asks for. */
export function needsByHolder(
  all: readonly Client[],
  names: NetworkNames,
  account: Account,
  method: LoginMethod,
): Map<string, Need> {
  const byHolder = new Map<string, [Client, ...Client[]]>();
  for (const client of all) {
    const key = holderKey(client, names, account, method);
    if (key !== undefined) byHolder.set(key, [client, ...(byHolder.get(key) ?? [])]);
  }
  const needs = new Map<string, Need>();
  for (const [key, clients] of byHolder) {
    const [{ resourceGroup: group, vmName: name }] = clients;
    const tags = Object.fromEntries(clients.flatMap((client) => Object.entries(client.tags)));
    const vm = method === 'managed-identity' ? { group, name, tags } : undefined;
    const foreign = distinct(clients.flatMap((client) => foreignGrants(client, names)));
    const grants = distinct([...foreign, ...(vm ? clients.flatMap(ownGrants) : [])]);
    const tokens = vm && clients.map(({ token }) => token).sort();
    const purposes = vm ? undefined : grants.map((grant) => ({ grant, right: rightOf(grant, names) }));
    // A right on one subnet does not imply a right on another, so the service principal's need changes with the names.
    const rights = purposes && JSON.stringify(purposes).toLowerCase();
    const digests = {
      need: digest(rights ?? { vm, grants, tokens }),
      grants: digest(grants),
      foreign: digest(rights ?? foreign),
    };
    needs.set(key, { vm, clients, grants, purposes, digests });
  }
  return needs;
}
