import { createHash } from 'node:crypto';

export const STATE_VERSION = 1;

export interface Reference {
  id: string;
}

/** The fields that the stand-in reads. Any others are kept as they were sent. */
export interface Properties {
  [field: string]: unknown;
  addressPrefix?: string;
  privateIPAddress?: string;
  ipAddress?: string;
  subnet?: Reference;
  publicIPAddress?: Reference;
  privateIPAllocationMethod?: string;
  publicIPAllocationMethod?: string;
  ipConfigurations?: Part[];
  frontendIPConfigurations?: Part[];
  backendAddressPools?: Part[];
  loadBalancingRules?: Part[];
  probes?: Part[];
  securityRules?: Part[];
  loadBalancerBackendAddressPools?: Reference[];
  roleName?: string;
  permissions?: { actions: string[]; notActions?: string[] }[];
  roleDefinitionId?: string;
  principalId?: string;
  scope?: string;
}

/** Something inside a resource, such as a load balancer's frontend. */
export interface Part {
  id: string;
  name: string;
  properties: Properties;
}

export interface Resource extends Part {
  location?: string;
  etag?: string;
  sku?: { name?: string };
  tags?: Record<string, string>;
  identity?: { type: string; principalId?: string; userAssignedIdentities?: Record<string, object> };
}

/** Changes the answer to the requests that it matches. */
export interface Fault {
  /** A regular expression, tried on `METHOD /path` whatever the case. */
  match: string;
  /** How many requests it still affects. Default: all. */
  times?: number;
  /** Answer with this error. 0 drops the connection. */
  status?: number;
  /** The error's code, such as `PrincipalNotFound`. Default: Azure's usual one for the status. */
  code?: string;
  retryAfterSeconds?: number;
  delayMs?: number;
  /** Split a list into pages of this size. */
  pageSize?: number;
  /** Keep a long-running operation going for this many polls. */
  polls?: number;
}

export interface LoggedRequest {
  sequence: number;
  method: string;
  path: string;
  status: number;
  code?: string;
  /** The program, from its User-Agent. */
  client?: string;
  /** The object id of the caller. */
  principal?: string;
  /** Which password the caller logged in with: 1 for the first, one more after each `setPassword`. */
  password?: number;
  /** The subnets that a load balancer's frontends named. */
  subnets?: string[];
}

export interface Operation {
  resource: string;
  pollsLeft: number;
}

/** Plain JSON. The functions of this folder change it in place. */
export interface Azure {
  version: typeof STATE_VERSION;
  /** ARM and login. */
  endpoint: string;
  metadataEndpoint: string;
  tenantId: string;
  subscriptionId: string;
  resourceGroup: string;
  location: string;
  application: { id: string; objectId: string; passwords: { value: string; generation: number }[] };
  /** By id in lower case, since Azure ignores case. */
  resources: Record<string, Resource>;
  operations: Record<string, Operation>;
  faults: Fault[];
  requests: LoggedRequest[];
  requestCount: number;
}

/** A request that Azure would refuse, or an operator's command that makes no sense. */
export class AzureError extends Error {
  override name = 'AzureError';
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** The id is derived from the text and is not random, so that a simulation repeats exactly. */
export function guid(seed: string): string {
  const hex = createHash('sha256').update(seed).digest('hex');
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

export const same = (a: string | undefined, b: string): boolean => a?.toLowerCase() === b.toLowerCase();
export const lastSegment = (id: string): string => id.slice(id.lastIndexOf('/') + 1);
export const subscriptionId = (azure: Azure): string => `/subscriptions/${azure.subscriptionId}`;
export const groupId = (azure: Azure, group: string): string => `${subscriptionId(azure)}/resourceGroups/${group}`;

export function networkId(azure: Azure, group: string, path: string): string {
  return `${groupId(azure, group)}/providers/Microsoft.Network/${path}`;
}

export function vmId(azure: Azure, name: string): string {
  return `${groupId(azure, azure.resourceGroup)}/providers/Microsoft.Compute/virtualMachines/${name}`;
}

export function find(azure: Azure, id: string): Resource | undefined {
  const key = id.toLowerCase();
  return Object.hasOwn(azure.resources, key) ? azure.resources[key] : undefined;
}

export function store(azure: Azure, id: string, fields: Partial<Resource> = {}): Resource {
  const spelling = find(azure, id)?.id ?? id;
  const properties = { ...fields.properties, provisioningState: 'Succeeded' };
  const resource = { location: azure.location, ...fields, id: spelling, name: lastSegment(spelling), properties };
  azure.resources[id.toLowerCase()] = resource;
  return resource;
}

/** Finds the first item that repeats an earlier item's key, ignoring letter case. */
export function firstDuplicate<T>(items: readonly T[], keyOf: (item: T) => string): T | undefined {
  const keys = items.map((item) => keyOf(item).toLowerCase());
  return items.find((_, index) => keys.indexOf(keys[index]!) < index);
}

/** Gives a resource's parts of one kind their ids, as Azure does when it stores them. */
export function identifyParts(id: string, kind: string, parts: readonly Part[] = []): Part[] {
  if (parts.some(({ name }) => !name) || firstDuplicate(parts, ({ name }) => name)) {
    throw new AzureError(400, 'InvalidRequestFormat', `Each of the ${kind} of ${id} needs a name of its own.`);
  }
  return parts.map((part) => ({
    ...part,
    id: `${id}/${kind}/${part.name}`,
    properties: { ...part.properties, provisioningState: 'Succeeded' },
  }));
}

/** Removes a resource and all that is under it. */
export function erase(azure: Azure, id: string): void {
  const key = id.toLowerCase();
  for (const other of Object.keys(azure.resources)) {
    if (other === key || other.startsWith(`${key}/`)) delete azure.resources[other];
  }
}

/** The resources directly in a collection, such as `…/virtualNetworks/a/subnets`, or in any that ends that way. */
export function members(azure: Azure, collection: string): Resource[] {
  const suffix = collection.toLowerCase();
  return Object.entries(azure.resources)
    .filter(([key]) => key.slice(0, key.lastIndexOf('/')).endsWith(suffix))
    .map(([, resource]) => resource);
}
