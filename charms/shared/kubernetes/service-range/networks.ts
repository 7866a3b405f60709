// The networks that a service range must keep clear of.
import { isIP } from 'node:net';
import type { MachineReader } from 'charmkit';
import { PODS } from '../addons/objects.js';
import type { ApiResult, KubernetesApi } from '../api.js';
import { NODES } from '../nodes.js';
import { PATHS } from '../paths.js';
import { normalRange, overlaps } from './ranges.js';

export interface Network {
  /** A range or an address. */
  range: string;
  /** Such as "the pod network". */
  title: string;
}

/** Leaves out what is neither a range nor an address. */
export function networksOf(title: string, texts: readonly (string | undefined)[]): Network[] {
  return texts.flatMap((text = '') => {
    const range = isIP(text) ? text : normalRange(text);
    return range ? { range, title } : [];
  });
}

export function firstClash(ranges: readonly string[], networks: readonly Network[]): string | undefined {
  for (const range of ranges) {
    const network = networks.find((each) => overlaps(range, each.range));
    if (network) return `${range} overlaps ${network.title} (${network.range})`;
  }
  return undefined;
}

/** The ranges that this machine's CNI config names. A plugin that keeps its pools elsewhere names none. */
export function cniNetworks(machine: MachineReader): Network[] {
  const texts = machine.listDirectory(PATHS.cniConfigs).filter((name) => /\.(conf|conflist|json)$/.test(name));
  const subnets = texts.flatMap(
    (name) => machine.readFile(`${PATHS.cniConfigs}/${name}`)?.match(/(?<="subnet"\s*:\s*")[^"]+/g) ?? [],
  );
  return networksOf('the pod network', subnets);
}

export async function nodeNetworks(api: KubernetesApi): Promise<ApiResult<Network[]>> {
  type Body = { spec?: { podCIDRs?: string[] }; status?: { addresses?: { address: string }[] } };
  const nodes = await api.list<Body>(NODES);
  if (!nodes.ok) return nodes;
  const value = nodes.value.flatMap(({ metadata: { name }, spec, status }) => [
    ...networksOf(`the address of Node ${name}`, status?.addresses?.map(({ address }) => address) ?? []),
    ...networksOf(`the pod network of Node ${name}`, spec?.podCIDRs ?? []),
  ]);
  return { ok: true, value };
}

export async function podAddresses(api: KubernetesApi): Promise<ApiResult<Network[]>> {
  const pods = await api.list<{ status?: { podIPs?: { ip: string }[] } }>(PODS);
  if (!pods.ok) return pods;
  const value = pods.value.flatMap(({ metadata: { namespace, name }, status }) =>
    networksOf(`the address of pod ${namespace}/${name}`, status?.podIPs?.map(({ ip }) => ip) ?? []),
  );
  return { ok: true, value };
}
