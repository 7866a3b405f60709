// Which of its machine's addresses a unit uses. Juju lists them in no lasting order, bridges included.
import type { ListedNetwork, Network } from '../juju/tools.js';

export type ChosenAddresses = Partial<Pick<Network, 'address' | 'ingressAddress'>>;

/** The devices of pod networks and container runtimes. A bridge such as `br-eth0` is not one: it has the host's address. */
const GUEST_DEVICE = new RegExp(
  '^(' +
    [
      'cni|flannel|cali|tunl|vxlan|wireguard\\.cali|cilium|weave|antrea|ovn|genev_sys|kube-|nodelocaldns',
      'docker|br-[0-9a-f]{12}$|podman|nerdctl|lxc|lxdbr|incusbr|virbr|mpqemubr|veth',
    ].join('|') +
    ')',
);

const keptOrFirst = (candidates: string[], before: string | undefined): string | undefined =>
  candidates.find((each) => each === before) ?? candidates[0];

/** The addresses in use stay while Juju lists them, and while it lists nothing usable. */
export function steadyNetwork(listed: ListedNetwork, before: ChosenAddresses = {}): Network {
  const guests = new Set(listed.addresses.filter(({ device }) => GUEST_DEVICE.test(device)).map(({ value }) => value));
  const usable = (addresses: string[]): string[] => addresses.filter((each) => !guests.has(each));
  const address = keptOrFirst(usable(listed.addresses.map(({ value }) => value)), before.address) ?? before.address;
  const ingressAddress = keptOrFirst(usable(listed.ingressAddresses), before.ingressAddress) ?? before.ingressAddress;

  // Unless the operator set them, Juju makes the egress subnets from the first ingress address.
  const hostRoute = (host = ''): string => `${host}/${host.includes(':') ? 128 : 32}`;
  const derived = hostRoute(listed.ingressAddresses[0]);
  return {
    address,
    ingressAddress,
    addresses: listed.addresses.map(({ value, cidr }) => ({ value, cidr })),
    egressSubnets: listed.egressSubnets.map((each) =>
      each === derived && ingressAddress ? hostRoute(ingressAddress) : each,
    ),
  };
}
