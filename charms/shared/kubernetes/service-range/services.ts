// Which Services a move affects, and what each is to become. Pure.
import { isIP } from 'node:net';
import type { KubeObject } from '../api.js';
import { apiAddressOf, capacityOf, covers, dnsAddressOf, familyOf, offers } from './ranges.js';

export const SERVICES = { apiVersion: 'v1', kind: 'Service' };
export const API_SERVICE = 'default/kubernetes';
export const DNS_SERVICE_TITLE = 'kube-system/kube-dns';

/** Holds the real spec while the Service is between two addresses. */
const PARKED = 'charmkit.io/moving';
const NOWHERE = 'moving.invalid';
/** The old addresses that the Service still answers on, and when it left the last of them. */
const FORMER = 'charmkit.io/former-addresses';
const MOVED_AT = 'charmkit.io/moved-at';

interface Spec {
  type?: string;
  clusterIP?: string;
  clusterIPs?: string[];
  externalIPs?: string[];
  externalName?: string;
  selector?: Record<string, string>;
  ports?: { nodePort?: number }[];
}
export type ServiceBody = { spec: Spec };
export type Service = KubeObject<ServiceBody>;

export interface Move {
  from: readonly string[];
  /** Its first range is the one for the API and DNS. */
  to: readonly string[];
  /** The DNS address that kubelets give to pods. It may be the Service of another charm. */
  resolver?: string;
}

export const titleOf = ({ metadata }: Service): string => `${metadata.namespace}/${metadata.name}`;
export const isParked = (service: Service): boolean => specOf(service) !== service.spec;

/** Whether pods are given the address of this Service when they start, and never look it up again. */
export function isWellKnown(service: Service, { resolver = '' }: Move): boolean {
  const isBuiltIn = [API_SERVICE, DNS_SERVICE_TITLE].includes(titleOf(service));
  return isBuiltIn || [...addressesOf(service), ...formerAddresses(service)].includes(resolver);
}

function specOf({ metadata, spec }: Service): Spec {
  if (spec.externalName !== NOWHERE) return spec;
  try {
    const saved = JSON.parse(metadata.annotations?.[PARKED] ?? '') as { version: number; spec?: Spec };
    return (saved.version === 1 && saved.spec) || spec;
  } catch {
    // Whoever may edit the Service may edit the annotation.
    return spec;
  }
}

export function addressesOf(service: Service): string[] {
  const { clusterIP, clusterIPs = clusterIP ? [clusterIP] : [] } = specOf(service);
  return clusterIPs.filter((address) => isIP(address));
}

/** An address from a ServiceCIDR of the operator's own is not ours to take away. */
const isLost = (address: string, { from, to }: Move): boolean =>
  from.some((range) => covers(range, address)) && !to.some((range) => offers(range, address));

/** In the order in which they move. The API's Service needs one certain address, so whoever has that goes first. */
export function affectedServices(services: readonly Service[], move: Move): Service[] {
  const [primary = ''] = move.to;
  const api = services.find((service) => titleOf(service) === API_SERVICE);
  const apiMoves = api !== undefined && !addressesOf(api).some((address) => offers(primary, address));
  const inTheWay = apiMoves ? services.filter((each) => addressesOf(each).includes(apiAddressOf(primary))) : [];
  const losers = services.filter((each) => isParked(each) || addressesOf(each).some((own) => isLost(own, move)));
  return [
    ...new Set([
      ...inTheWay,
      ...(apiMoves ? [api] : []),
      ...losers.filter((each) => isWellKnown(each, move)),
      ...losers,
    ]),
  ];
}

/** Why the Services do not fit into the new ranges. */
export function misfit(services: readonly Service[], move: Move): string | undefined {
  for (const family of [4, 6]) {
    const ofFamily = (texts: readonly string[]): string[] => texts.filter((text) => familyOf(text) === family);
    const ours = ofFamily([...move.from, ...move.to]);
    const needy = services.filter((each) => addressesOf(each).some((own) => ours.some((range) => covers(range, own))));
    const room = ofFamily(move.to).reduce((sum, range) => sum + capacityOf(range), 0);
    if (needy.length > room) return `${needy.length} Services need an IPv${family} address, and there would be ${room}`;
  }
  return undefined;
}

/** The address to ask for, where it matters which. */
export function wantedAddress(service: Service, [primary = '']: Move['to']): string | undefined {
  if (titleOf(service) === API_SERVICE) return apiAddressOf(primary);
  return titleOf(service) === DNS_SERVICE_TITLE ? dnsAddressOf(primary) : undefined;
}

function annotated(service: Service, changes: Record<string, string | undefined>, spec: Spec): Service {
  const merged = Object.entries({ ...service.metadata.annotations, ...changes });
  const annotations = Object.fromEntries(merged.filter((pair): pair is [string, string] => pair[1] !== undefined));
  return { ...service, metadata: { ...service.metadata, annotations }, spec };
}

/**
 * Turns the Service into an ExternalName one, which frees its address: a cluster IP cannot be edited. Unlike deleting
 * the Service, this keeps its uid, its endpoints and what it owns. The same write saves the real spec in an annotation.
 */
export function parked(service: Service): Service {
  const { spec } = service;
  const ports = spec.ports?.map((port) => ({ ...port, nodePort: undefined }));
  const nowhere = { type: 'ExternalName', externalName: NOWHERE, selector: spec.selector, ports };
  return annotated(service, { [PARKED]: JSON.stringify({ version: 1, spec }) }, nowhere);
}

export const formerAddresses = ({ metadata }: Service): string[] =>
  metadata.annotations?.[FORMER]?.split(',').filter((address) => isIP(address)) ?? [];

export const movedAt = ({ metadata }: Service): number => Date.parse(metadata.annotations?.[MOVED_AT] ?? '') || 0;

/**
 * Keeps the Service reachable on its former addresses by listing them as external IPs, which kube-proxy serves whatever
 * range they are in. An empty list removes them.
 */
export function answeringOn(service: Service, former: readonly string[], now: number): Service {
  const before = formerAddresses(service);
  const externalIPs = [...(service.spec.externalIPs ?? []).filter((each) => !before.includes(each)), ...former];
  const notes = { [FORMER]: former.join() || undefined, [MOVED_AT]: former[0] && new Date(now).toISOString() };
  return annotated(service, notes, { ...service.spec, externalIPs });
}

/** The Service as it was, asking for `address` or else for any. */
export function restored(service: Service, move: Move, address: string | undefined, now: number): Service {
  const old = addressesOf(service);
  // A second family's address can be asked for only together with the first's.
  const [first, second] = old.map((own) => isLost(own, move));
  const clusterIP = address ?? (second && !first ? old[0] : undefined);
  const spec = { ...specOf(service), clusterIP, clusterIPs: clusterIP ? [clusterIP] : undefined };
  const back = annotated(service, { [PARKED]: undefined }, spec);
  if (!isWellKnown(service, move)) return back;
  const free = (each: string): boolean => !move.to.some((range) => offers(range, each));
  return answeringOn(back, [...new Set([...formerAddresses(service), ...old])].filter(free), now);
}
