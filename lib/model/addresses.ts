import type { Bag } from './state.js';
import type { MachineInfo } from './types.js';

/** In the order of `network-get`. On the manual provider, a pod bridge comes before the machine's own address. */
export function addressesOf({ address, bridges = [] }: MachineInfo): string[] {
  return [...bridges.map(({ cidr }) => cidr.replace(/\/\d+$/, '')), address];
}

export function ingressAddress(machine: MachineInfo): string {
  return addressesOf(machine)[0] ?? machine.address;
}

/** What Juju itself puts in a unit's bag. */
export function addressBag(machine: MachineInfo): Bag {
  const address = ingressAddress(machine);
  return new Map([
    ['egress-subnets', `${address}/32`],
    ['ingress-address', address],
    ['private-address', address],
  ]);
}
