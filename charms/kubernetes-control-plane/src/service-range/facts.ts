import { isStop, type Context, type Stop } from 'charmkit';
import { readLease } from '../../../shared/kubernetes/flannel-lease.js';
import { cniNetworks, firstClash, networksOf } from '../../../shared/kubernetes/service-range/networks.js';
import { nodeNetworks, podAddresses, type Network } from '../../../shared/kubernetes/service-range/networks.js';
import { parseRanges } from '../../../shared/kubernetes/service-range/ranges.js';
import { affectedServices, SERVICES, type ServiceBody } from '../../../shared/kubernetes/service-range/services.js';
import { isGrowth, sameRanges } from '../../../shared/kubernetes/service-range/stages.js';
import type { AzureFacts } from '../../../shared/kube-node/azure.js';
import type { ControlPlane } from '../declaration.js';
import { adminApi, type ClusterIdentity } from '../identity.js';

export interface RangeFacts {
  /** What the option asks for. The rest is looked up only while that is new. */
  wanted: string[] | Stop;
  /** How it overlaps another network. */
  clash?: string;
  /** How many Services would lose their address. */
  affected?: number;
  /** Why the cluster could not be asked. */
  unknown?: string;
}

function localNetworks(context: Context<ControlPlane>, azure: AzureFacts, podRanges: readonly string[]): Network[] {
  const { addresses } = context.binding('kube-control');
  return [
    ...networksOf('the node network', [
      ...addresses.flatMap(({ cidr, value }) => [cidr, value]),
      ...azure.subnetPrefixes,
    ]),
    ...cniNetworks(context.machine),
    ...networksOf('the pod network', [...podRanges, readLease(context.machine)?.network]),
  ];
}

export async function observeRanges(
  context: Context<ControlPlane>,
  identity: ClusterIdentity | undefined,
  azure: AzureFacts,
  podRanges: readonly string[] = [],
): Promise<RangeFacts> {
  const wanted = parseRanges(context.config['service-cidr']);
  const state = context.appState.serviceRange;
  const from = state?.ranges ?? [];
  if (isStop(wanted) || state?.change || sameRanges(from, wanted)) return { wanted };

  const fresh = wanted.filter((range) => !from.includes(range));
  const nearby = firstClash(fresh, localNetworks(context, azure, podRanges));
  if (nearby || !state) return { wanted, clash: nearby };
  if (!identity) return { wanted, unknown: 'the cluster is not set up yet' };

  const api = adminApi(context.machine, identity);
  const grows = isGrowth(from, wanted);
  // For a move, the pods are not listed here but in its action: a move can stay blocked for days, and listing every pod
  // in every hook is costly.
  for (const lookUp of grows ? [nodeNetworks, podAddresses] : [nodeNetworks]) {
    const networks = await lookUp(api);
    if (!networks.ok) return { wanted, unknown: networks.message };
    const clash = firstClash(fresh, networks.value);
    if (clash) return { wanted, clash };
  }
  if (grows) return { wanted };
  const services = await api.list<ServiceBody>(SERVICES);
  if (!services.ok) return { wanted, unknown: services.message };
  return { wanted, affected: affectedServices(services.value, { from, to: wanted }).length };
}
