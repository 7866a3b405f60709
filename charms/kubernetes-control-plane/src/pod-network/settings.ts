import { isStop, refuse, type SettingsInput, type Stop } from 'charmkit';
import { FLANNEL_CONFIG } from '../../../shared/kubernetes/flannel-lease.js';
import { PATHS } from '../../../shared/kubernetes/paths.js';
import { firstClash, networksOf } from '../../../shared/kubernetes/service-range/networks.js';
import { familyOf, normalRange, UNUSABLE } from '../../../shared/kubernetes/service-range/ranges.js';
import { takesDefault } from '../../../shared/kube-node/editions.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';
import { DEFAULT_POD_RANGE } from './declaration.js';

type Input = SettingsInput<ControlPlane, Facts>;

/** kube-controller-manager hands out at most 65,536 subnets, and a cluster needs a few. */
const [WIDEST_PREFIX, NARROWEST_PREFIX] = [8, 22];

/** What provides, or is about to provide, another pod network. */
function otherPodNetwork({ facts: { host, related } }: Input): string | undefined {
  if (related.cni.relations.length > 0 || related.expected.includes('cni')) return 'a CNI charm is related';
  const file = host.cniFiles.find((name) => name !== FLANNEL_CONFIG);
  return file && `${PATHS.cniConfigs}/${file} sets up another pod network`;
}

/** What `auto` means. The leader's answer is recorded as the cluster is founded, and holds from then on. */
function isFlannelByDefault(input: Input): boolean {
  const { appState, config, facts } = input;
  if (!takesDefault({ edition: facts.clusterEdition }, 'flannel')) return false;
  if (facts.providers.fixed) return appState.founding?.flannel ?? false;
  return otherPodNetwork(input) === undefined && !config['ignore-missing-cni'];
}

function refuseRange({ config }: Input, rule: string, remedy: string): Stop {
  return refuse({ option: 'pod-network-cidr', value: config['pod-network-cidr'], rule, remedy });
}

function readRange(input: Input): string | Stop {
  const range = normalRange(input.config['pod-network-cidr'].trim() || DEFAULT_POD_RANGE);
  const prefix = Number(range?.split('/')[1]);
  if (range && familyOf(range) === 4 && prefix >= WIDEST_PREFIX && prefix <= NARROWEST_PREFIX) return range;
  const rule = `it takes one IPv4 range with a prefix from /${WIDEST_PREFIX} to /${NARROWEST_PREFIX}`;
  return refuseRange(input, rule, `set one such as ${DEFAULT_POD_RANGE}`);
}

function newNetwork(input: Input, range: string, serviceRanges: readonly string[]): string | Stop {
  const { config, facts } = input;
  const value = config['pod-network'];
  // In a cluster that was founded with flannel, another pod network is the one to remove, so flannel is not refused.
  const other = facts.providers.fixed && isFlannelByDefault(input) ? undefined : otherPodNetwork(input);
  if (other)
    return refuse({ option: 'pod-network', value, rule: other, remedy: 'set it to auto, or remove the other' });
  if (familyOf(serviceRanges[0] ?? '') === 6) {
    const remedy = 'set it to none, and relate a CNI charm';
    return refuse({ option: 'pod-network', value, rule: 'the built-in flannel carries only IPv4', remedy });
  }
  const taken = [
    ...networksOf('the node network', [...facts.host.networks, facts.host.address]),
    ...networksOf('service-cidr', serviceRanges),
    ...networksOf('a reserved range', UNUSABLE),
  ];
  const clash = firstClash([range], taken);
  return clash ? refuseRange(input, clash, 'choose a range that nothing else uses') : range;
}

/**
 * The pods' range, if the cluster is to have flannel. `inUse` is the range that the Nodes already have their subnets
 * from.
 */
export function flannelRange(
  input: Input,
  serviceRanges: readonly string[],
  inUse: string | undefined,
): string | Stop | undefined {
  const chosen = input.config['pod-network'];
  const range = readRange(input);
  if (isStop(range)) return range;
  if (inUse === undefined) {
    const isWanted = chosen === 'auto' ? isFlannelByDefault(input) : chosen === 'flannel';
    if (isWanted) return newNetwork(input, range, serviceRanges);
    if (range === DEFAULT_POD_RANGE) return undefined;
    return refuseRange(
      input,
      'this cluster does not have the built-in flannel',
      'reset it, or set pod-network=flannel',
    );
  }
  if (chosen === 'none') {
    const remedy = 'set it back to auto; only a new cluster can use another network';
    return refuse({ option: 'pod-network', value: chosen, rule: "this cluster's pods are on flannel", remedy });
  }
  if (range === inUse) return range;
  return refuseRange(input, `the Nodes keep their shares of ${inUse} for life`, `set it back to ${inUse}`);
}
