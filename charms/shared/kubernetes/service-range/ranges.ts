// Address ranges as normalised CIDR text, and the rules for the `service-cidr` option.
import ipaddr from 'ipaddr.js';
import { isIP } from 'node:net';
import { refuse, type Stop } from 'charmkit';

/**
 * The first minor version in which ServiceCIDR objects are served by default.
 * https://kubernetes.io/docs/tasks/network/extend-service-ip-ranges/
 */
export const SERVICE_CIDR_MINOR = 33;

const MAX_RANGES = 16;
const MAX_LENGTH = 1000;
/** The API server's own limit, for as long as it keeps a bitmap of the addresses. */
const MAX_HOST_BITS = 20;
/** Room for the tenth address, which DNS takes. */
const MIN_HOST_BITS = 4;
export const UNUSABLE = [
  ...['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '224.0.0.0/4'],
  ...['::/8', 'fe80::/10', 'ff00::/8'],
];

/** 4 or 6, for a range or an address. */
export const familyOf = (text: string): 4 | 6 => (text.includes(':') ? 6 : 4);
const widthOf = (text: string): number => (familyOf(text) === 4 ? 32 : 128);
const hostBits = (range: string): number => widthOf(range) - Number(range.split('/')[1] ?? widthOf(range));

/** An address counts as a range of one. */
function bounds(range: string): [first: bigint, last: bigint] {
  const bytes = ipaddr.parse(range.split('/')[0] ?? '').toByteArray();
  const mask = (1n << BigInt(hostBits(range))) - 1n;
  const value = bytes.reduce((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  return [value & ~mask, value | mask];
}

export function addressAt(range: string, offset: number): string {
  const hex = (bounds(range)[0] + BigInt(offset)).toString(16).padStart(widthOf(range) / 4, '0');
  return ipaddr.fromByteArray([...Buffer.from(hex, 'hex')]).toString();
}

/** Where the API server makes the Service `kubernetes`. */
export const apiAddressOf = (range: string): string => addressAt(range, 1);
/**
 * Kubernetes hands out a range's lowest addresses last, so kubelets can be given this one before the Service exists.
 * https://kubernetes.io/docs/concepts/services-networking/cluster-ip-allocation
 */
export const dnsAddressOf = (range: string): string => addressAt(range, 10);

export function overlaps(a: string, b: string): boolean {
  if (familyOf(a) !== familyOf(b)) return false;
  const [[aFirst, aLast], [bFirst, bLast]] = [bounds(a), bounds(b)];
  return aFirst <= bLast && bFirst <= aLast;
}

export const covers = (outer: string, inner: string): boolean =>
  overlaps(outer, inner) && hostBits(outer) >= hostBits(inner);

/** Whether a Service can have the address. A range's first is never given out, nor in IPv4 its last. */
export function offers(range: string, address: string): boolean {
  if (!covers(range, address)) return false;
  const [[first, last], [value]] = [bounds(range), bounds(address)];
  return value !== first && (value !== last || familyOf(range) === 6);
}

export const capacityOf = (range: string): number => 2 ** hostBits(range) - (familyOf(range) === 4 ? 2 : 1);

/** The range in its usual spelling, or undefined. As in Kubernetes, bits past the prefix are dropped. */
export function normalRange(text: string): string | undefined {
  const [, address = '', prefix] = /^([\da-f.:]+)\/(0|[1-9]\d{0,2})$/i.exec(text) ?? [];
  if (!isIP(address) || Number(prefix) > widthOf(address)) return undefined;
  return `${addressAt(text, 0)}/${prefix}`;
}

/** The first range of each family: the value of `--service-cluster-ip-range`. */
export function primaryRanges(ranges: readonly string[]): string[] {
  return ranges.filter((range) => range === ranges.find((each) => familyOf(each) === familyOf(range)));
}

export function addedRanges(ranges: readonly string[]): string[] {
  const primary = primaryRanges(ranges);
  return ranges.filter((range) => !primary.includes(range));
}

export function refuseRanges(value: string, rule: string, remedy: string): Stop {
  return refuse({ option: 'service-cidr', value, rule, remedy });
}

function flawOf(range: string, earlier: readonly string[]): [rule: string, remedy: string] | undefined {
  const [widest, narrowest] = [MAX_HOST_BITS, MIN_HOST_BITS].map((bits) => `/${widthOf(range) - bits}`);
  const resize = `give it a prefix from ${widest} to ${narrowest}`;
  if (hostBits(range) > MAX_HOST_BITS) return [`${range} is too large for Kubernetes`, resize];
  if (hostBits(range) < MIN_HOST_BITS) return [`${range} is too small`, resize];
  const special = UNUSABLE.find((each) => overlaps(each, range));
  if (special) return [`${range} lies in ${special}, which no Service can use`, 'choose a private range'];
  const twin = earlier.find((each) => overlaps(each, range));
  return twin ? [`${range} overlaps ${twin}`, 'keep the wider of the two'] : undefined;
}

/** Reads the option. The order of added ranges means nothing, so they are sorted behind the primary ones. */
export function parseRanges(text: string): string[] | Stop {
  const words = text.length > MAX_LENGTH ? undefined : text.split(/[\s,]+/).filter(Boolean);
  if (!words || words.length > MAX_RANGES) {
    return refuseRanges(text, `it takes up to ${MAX_RANGES} ranges in ${MAX_LENGTH} characters`, 'use wider ones');
  }
  const example = 'set one such as 10.152.183.0/24';
  if (words.length === 0) return refuseRanges(text, 'Services need a range', example);
  const ranges: string[] = [];
  for (const word of words) {
    const range = normalRange(word);
    if (!range) return refuseRanges(text, 'a range is an IP address, a slash and the length of its prefix', example);
    const flaw = flawOf(range, ranges);
    if (flaw) return refuseRanges(text, ...flaw);
    ranges.push(range);
  }
  return [...primaryRanges(ranges), ...addedRanges(ranges).sort()];
}
