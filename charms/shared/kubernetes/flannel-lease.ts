// flanneld routes between the Nodes, and writes down this Node's share of the range. The standard plugins do the rest.
// kube-controller-manager gives each Node that share, and the unit makes its CNI config from what flanneld wrote.
import type { MachineReader } from 'charmkit';
import { normalRange } from './service-range/ranges.js';

export const LEASE_FILE = '/run/flannel/subnet.env';
/** The flannel charm's file is `10-flannel.conflist`. */
export const FLANNEL_CONFIG = '10-charmkit-flannel.conflist';

export interface FlannelLease {
  /** The range of all pods. */
  network: string;
  /** The range of this Node's pods. */
  subnet: string;
  /** The link's MTU, less the VXLAN overhead. */
  mtu: number;
}

export function readLease(machine: MachineReader): FlannelLease | undefined {
  const text = machine.readFile(LEASE_FILE);
  if (text === undefined) return undefined;
  const value = (name: string): string => new RegExp(`^FLANNEL_${name}=(.*)$`, 'm').exec(text)?.[1] ?? '';
  const [network, subnet, mtu] = [normalRange(value('NETWORK')), normalRange(value('SUBNET')), Number(value('MTU'))];
  return network && subnet && mtu > 0 ? { network, subnet, mtu } : undefined;
}

export function cniConfigOf({ network, subnet, mtu }: FlannelLease): string {
  const bridge = {
    type: 'bridge',
    bridge: 'cni0',
    mtu,
    isDefaultGateway: true,
    hairpinMode: true,
    // A Node that registers anew gets another subnet, and its bridge still has the old address.
    forceAddress: true,
    ipam: { type: 'host-local', ranges: [[{ subnet }]], routes: [{ dst: network }] },
  };
  const plugins = [bridge, { type: 'portmap', capabilities: { portMappings: true } }];
  return `${JSON.stringify({ cniVersion: '0.4.0', name: 'flannel', plugins }, null, 2)}\n`;
}
