/** What all of Microsoft.Network's resources share: etags, locations, parts with URLs of their own, derived fields. */
import { frontendWith, putPublicAddress } from './addresses.js';
import { cardConfigurations, leaveLostPools, putCard } from './cards.js';
import { putLoadBalancer } from './load-balancers.js';
import { putSecurityGroup } from './security-groups.js';
import { AzureError, erase, find, guid, lastSegment, members, same } from './state.js';
import type { Azure, Part, Resource } from './state.js';

type Writer = (azure: Azure, id: string, body: Resource, principal: string) => Resource;

const WRITERS = new Map<string, Writer>([
  ['loadbalancers', putLoadBalancer],
  ['networkinterfaces', putCard],
  ['networksecuritygroups', putSecurityGroup],
  ['publicipaddresses', putPublicAddress],
]);

/** The parts of a resource, such as a subnet, that have URLs of their own. */
const PART_FIELDS = ['securityRules', 'backendAddressPools'] as const;

interface Place {
  /** The id of the resource, or of the one that holds the part. */
  id: string;
  write: Writer;
  field?: (typeof PART_FIELDS)[number];
}

function placeOf(path: string): Place | undefined {
  const [, id = '', kind = '', parts] =
    /^(.*\/Microsoft\.Network\/([^/]+)\/[^/]+)(?:\/([^/]+)(?:\/[^/]+)?)?$/i.exec(path) ?? [];
  const write = WRITERS.get(kind.toLowerCase());
  const field = PART_FIELDS.find((each) => same(parts, each));
  return write && (field || parts === undefined) ? { id, write, field } : undefined;
}

/** Whether `putNetworkResource` and `deleteNetworkResource` are the ones for this path. */
export const isNetworkResource = (path: string): boolean => placeOf(path) !== undefined;

const etagOf = ({ properties, tags }: Resource): string =>
  `W/"${guid(JSON.stringify([{ ...properties, provisioningState: undefined }, tags]))}"`;

/** Adds the fields that Azure works out from other resources. */
export function withDerivedFields(azure: Azure, resource: Resource): Resource {
  const properties = { ...resource.properties };
  if (/\/virtualNetworks\/[^/]+$/i.test(resource.id)) properties.subnets = members(azure, `${resource.id}/subnets`);
  if (properties.ipAddress) {
    const frontend = frontendWith(azure, resource.id);
    properties.ipConfiguration = frontend && { id: frontend.id };
  }
  properties.backendAddressPools &&= properties.backendAddressPools.map((pool) => {
    const backendIPConfigurations = cardConfigurations(azure)
      .filter((card) => card.properties.loadBalancerBackendAddressPools?.some(({ id }) => same(id, pool.id)))
      .map(({ id }) => ({ id }));
    return { ...pool, properties: { ...pool.properties, backendIPConfigurations } };
  });
  return { ...resource, properties, ...(isNetworkResource(resource.id) && { etag: etagOf(resource) }) };
}

function holderOf(azure: Azure, { id }: Place): Resource {
  const holder = find(azure, id);
  if (!holder) throw new AzureError(404, 'ResourceNotFound', `${id} was not found.`);
  return holder;
}

/** The parts in the collection that the path names or lies in. Undefined for any other path. */
export function partsAt(azure: Azure, path: string): Part[] | undefined {
  const place = placeOf(path);
  if (!place?.field) return undefined;
  const { properties, etag } = withDerivedFields(azure, holderOf(azure, place));
  return (properties[place.field] ?? []).map((part) => ({ ...part, etag }));
}

/** Gives the parent resource with the part at `path` replaced or added. Without `part`, that part is removed. */
function withPart(holder: Resource, field: NonNullable<Place['field']>, path: string, part?: Part): Resource {
  const changed = structuredClone(holder);
  const name = lastSegment(path);
  const others = changed.properties[field]?.filter((each) => !same(each.name, name)) ?? [];
  changed.properties[field] = part ? [...others, { id: path, name, properties: part.properties }] : others;
  return changed;
}

function checkLocation(azure: Azure, { location }: Resource): void {
  if (!location) throw new AzureError(400, 'LocationRequired', 'The location property is required.');
  if (same(location.replaceAll(' ', ''), azure.location)) return;
  throw new AzureError(400, 'InvalidResourceLocation', `The stand-in has only ${azure.location}, and not ${location}.`);
}

/** Gives the resource that was written, or that holds the part. */
export function putNetworkResource(
  azure: Azure,
  path: string,
  body: Resource,
  { principal, ifMatch }: { principal: string; ifMatch?: string },
): Resource {
  const place = placeOf(path)!;
  const before = find(azure, place.id);
  if (ifMatch && (!before || (ifMatch !== '*' && ifMatch !== etagOf(before)))) {
    throw new AzureError(412, 'PreconditionFailed', `The etag in If-Match is not that of ${place.id}.`);
  }
  if (!place.field) checkLocation(azure, body);
  const whole = place.field ? withPart(holderOf(azure, place), place.field, path, body) : { ...body, etag: undefined };
  const written = place.write(azure, place.id, whole, principal);
  leaveLostPools(azure);
  return written;
}

export function deleteNetworkResource(azure: Azure, path: string, principal: string): void {
  const place = placeOf(path)!;
  const frontend = frontendWith(azure, path);
  if (frontend) throw new AzureError(400, 'PublicIPAddressCannotBeDeleted', `${path} is in use by ${frontend.id}.`);
  if (place.field) place.write(azure, place.id, withPart(holderOf(azure, place), place.field, path), principal);
  else erase(azure, path);
  leaveLostPools(azure);
}
