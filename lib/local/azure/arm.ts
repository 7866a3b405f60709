import type { Answer, Exchange } from './exchange.js';
import { authenticate } from './login.js';
import { deleteNetworkResource, isNetworkResource, partsAt, putNetworkResource, withDerivedFields } from './network.js';
import { assignments, definitions, may, permissionsOn, putAssignment, putDefinition, within } from './roles.js';
import { AzureError, erase, find, groupId, guid, members, same, store, subscriptionId } from './state.js';
import type { Azure, Resource } from './state.js';

interface Target {
  /** The part of the path before the last `providers` segment. */
  scope: string;
  /** Such as `Microsoft.Network/virtualNetworks/subnets`. */
  type: string;
  /** The last part of the type, in lower case. */
  kind: string;
  isList: boolean;
}

function targetOf(path: string): Target {
  const [, scope = '', provider = 'Microsoft.Resources', rest = path.slice(1)] =
    /^(.*)\/providers\/([^/]+)\/(.*)$/i.exec(path) ?? [];
  const segments = rest.split('/');
  const types = segments.filter((_, index) => index % 2 === 0);
  const kind = types.at(-1)?.toLowerCase() ?? '';
  return { scope, type: [provider, ...types].join('/'), kind, isList: segments.length % 2 === 1 };
}

const lookUp = (azure: Azure, id: string): Resource | undefined =>
  find(azure, id) ?? partsAt(azure, id)?.find((part) => same(part.id, id));

function existing(azure: Azure, id: string): Resource {
  const resource = lookUp(azure, id);
  if (resource) return resource;
  const vnet = /^(.*)\/subnets\/[^/]+$/i.exec(id)?.[1];
  throw new AzureError(404, vnet && find(azure, vnet) ? 'NotFound' : 'ResourceNotFound', `${id} was not found.`);
}

function listed(azure: Azure, { path, url }: Exchange, { kind, scope }: Target, principal: string): unknown[] {
  if (kind === 'permissions') {
    if (/\/providers\//i.test(scope)) existing(azure, scope);
    return permissionsOn(azure, principal, scope);
  }
  if (kind === 'subnets') existing(azure, path.replace(/\/[^/]+$/, ''));
  const [, field, wanted = ''] = /^(\w+) eq '(.*)'$/.exec(url.searchParams.get('$filter') ?? '') ?? [];
  const related = ({ properties: { scope: other = '' } }: Resource): boolean =>
    within(other, scope) || within(scope, other);
  if (kind === 'resources') return members(azure, path.replace(/resources$/i, `providers/${wanted}`));
  let all = partsAt(azure, path) ?? members(azure, path);
  if (kind === 'roledefinitions') all = definitions(azure);
  if (kind === 'roleassignments') all = assignments(azure).filter(related);
  return all
    .filter(({ properties }) => !field || same(String(properties[field]), wanted))
    .map((resource) => withDerivedFields(azure, resource));
}

function page(items: unknown[], { url, fault }: Exchange): Answer {
  const start = Number(url.searchParams.get('$skiptoken') ?? 0);
  const end = start + (fault.pageSize ?? items.length);
  const next = new URL(url);
  next.searchParams.set('$skiptoken', String(end));
  return {
    status: 200,
    json: { value: items.slice(start, end), nextLink: end < items.length ? next.href : undefined },
  };
}

function parseBody(text: string): Resource {
  try {
    const body = JSON.parse(text) as Resource;
    return { ...body, properties: { ...body.properties } };
  } catch {
    throw new AzureError(400, 'InvalidRequestContent', 'The body is not a JSON object.');
  }
}

/** Records a long-running operation on the resource, and gives the headers that lead to it. */
function startOperation(azure: Azure, { fault, log }: Exchange, resource: string): Record<string, string> {
  const provider = /\/providers\/([^/]+)/i.exec(resource)?.[1];
  const operation = `${subscriptionId(azure)}/providers/${provider}/operations/${log.sequence}`;
  azure.operations[operation] = { resource, pollsLeft: fault.polls ?? 0 };
  return { 'azure-asyncoperation': `${azure.endpoint}${operation}?api-version=1` };
}

/** As in recordings of Azure, the answer comes before the work is done: a new public IP has no address in it. */
function putOnNetwork(azure: Azure, exchange: Exchange, body: Resource, principal: string): Answer {
  const { path, headers, log } = exchange;
  const isNew = !lookUp(azure, path);
  log.subnets = body.properties.frontendIPConfigurations?.flatMap(({ properties }) => properties?.subnet?.id ?? []);
  const written = putNetworkResource(azure, path, body, { principal, ifMatch: headers['if-match'] });
  written.properties.provisioningState = 'Updating';
  const json = withDerivedFields(azure, existing(azure, path));
  if (isNew) delete json.properties.ipAddress;
  return { status: isNew ? 201 : 200, headers: startOperation(azure, exchange, written.id), json };
}

function remove(azure: Azure, exchange: Exchange, principal: string): Answer {
  const { path } = exchange;
  const resource = lookUp(azure, path);
  if (resource && isNetworkResource(path)) {
    deleteNetworkResource(azure, path, principal);
    return { status: 202, headers: startOperation(azure, exchange, path) };
  }
  erase(azure, path);
  return resource ? { status: 200, json: resource } : { status: 204 };
}

function put(azure: Azure, exchange: Exchange, kind: string, principal: string): Answer {
  const { path } = exchange;
  const body = parseBody(exchange.body);
  if (kind === 'roledefinitions') return { status: 201, json: putDefinition(azure, path, body.properties) };
  if (kind === 'roleassignments') return { status: 201, json: putAssignment(azure, path, body.properties) };
  if (isNetworkResource(path)) return putOnNetwork(azure, exchange, body, principal);
  return { status: 200, json: store(azure, path, body) };
}

function patchTags(azure: Azure, { path, body: text }: Exchange, scope: string): Answer {
  const resource = existing(azure, scope);
  const body: Resource & { operation?: string } = parseBody(text);
  resource.tags = { ...(body.operation === 'Merge' && resource.tags), ...(body.properties.tags as object) };
  return { status: 200, json: { id: path, name: 'default', properties: { tags: resource.tags } } };
}

/** A long-running operation. As in Azure, a type that leaves out `UserAssigned` drops those identities. */
function patchMachine(azure: Azure, exchange: Exchange): Answer {
  const { path, body: text } = exchange;
  const vm = existing(azure, path);
  const { identity, tags } = parseBody(text);
  if (tags) vm.tags = tags;
  if (identity) {
    const kept = identity.type.includes('UserAssigned') ? vm.identity?.userAssignedIdentities : undefined;
    vm.identity = { type: identity.type, userAssignedIdentities: kept };
  }
  vm.properties.provisioningState = 'Updating';
  return { status: 200, headers: { ...startOperation(azure, exchange, vm.id), 'retry-after': '1' }, json: vm };
}

/** A long-running operation advances each time that a client reads it or its resource. */
function advanceOperations(azure: Azure, path: string): void {
  for (const [id, operation] of Object.entries(azure.operations)) {
    if ((!same(id, path) && !same(operation.resource, path)) || operation.pollsLeft-- > 0) continue;
    delete azure.operations[id];
    const resource = find(azure, operation.resource);
    if (!resource) continue;
    const { properties, identity } = resource;
    properties.provisioningState = 'Succeeded';
    if (identity?.type.includes('SystemAssigned')) identity.principalId = guid(`identity of ${resource.id}`);
  }
}

function admit(azure: Azure, { method, path, url }: Exchange, { type, kind }: Target, principal: string): void {
  if (!url.searchParams.has('api-version')) throw new AzureError(400, 'MissingApiVersionParameter', 'No api-version.');
  if (!within(path, subscriptionId(azure))) throw new AzureError(404, 'SubscriptionNotFound', 'No such subscription.');
  const action = `${type}/${method === 'GET' ? 'read' : method === 'DELETE' ? 'delete' : 'write'}`;
  // Rights are checked before existence, because Azure's 403 does not reveal whether a resource exists.
  if (kind !== 'operations' && !may(azure, principal, action, path)) {
    throw new AzureError(403, 'AuthorizationFailed', `Client ${principal} may not perform ${action} on ${path}.`);
  }
  const group = /\/resourceGroups\/([^/]+)/i.exec(path)?.[1];
  if (group && !find(azure, groupId(azure, group)) && !(kind === 'resourcegroups' && method === 'PUT')) {
    throw new AzureError(404, 'ResourceGroupNotFound', `Resource group '${group}' could not be found.`);
  }
}

/** cloud-controller-manager reads the zones from this as it starts. A role anywhere in the subscription is enough. */
function computeProvider(azure: Azure, principal: string): Answer {
  if (!assignments(azure).some(({ properties }) => properties.principalId === principal)) {
    throw new AzureError(403, 'AuthorizationFailed', `Client ${principal} has no role in the subscription.`);
  }
  const zoneMappings = [{ location: azure.location, zones: ['1', '2', '3'] }];
  const resourceTypes = [{ resourceType: 'virtualMachines', locations: [azure.location], zoneMappings }];
  return { status: 200, json: { namespace: 'Microsoft.Compute', registrationState: 'Registered', resourceTypes } };
}

export function answerArm(azure: Azure, exchange: Exchange): Answer {
  const { method, path } = exchange;
  const principal = authenticate(azure, exchange);
  if (method === 'GET' && same(path, `${subscriptionId(azure)}/providers/Microsoft.Compute`)) {
    return computeProvider(azure, principal);
  }
  const target = targetOf(path);
  admit(azure, exchange, target, principal);
  if (method === 'GET') {
    advanceOperations(azure, path);
    if (target.kind === 'operations') {
      return { status: 200, json: { status: azure.operations[path] ? 'InProgress' : 'Succeeded' } };
    }
    if (target.isList) return page(listed(azure, exchange, target, principal), exchange);
    return { status: 200, json: withDerivedFields(azure, existing(azure, path)) };
  }
  if (method === 'PUT' && !target.isList) return put(azure, exchange, target.kind, principal);
  if (method === 'PATCH' && target.kind === 'tags') return patchTags(azure, exchange, target.scope);
  if (method === 'PATCH' && target.kind === 'virtualmachines') return patchMachine(azure, exchange);
  if (method === 'DELETE' && !target.isList) return remove(azure, exchange, principal);
  throw new AzureError(405, 'MethodNotAllowed', `The stand-in does not serve ${method} on ${target.type}.`);
}
