/** Every address is private to one controller's namespaces, so none can clash with the host's networks. */
export const BRIDGE_ADDRESS = '192.168.0.1';
export const MACHINE_NETWORK = '192.168.0.0/24';
export const POD_NETWORK = '10.1.0.0/16';

/** Carries `bootstrap --no-cni` to the process that makes the machines. */
export const NO_CNI_VARIABLE = 'JUJU_LOCAL_NO_CNI';

/** `bridge` routes each machine's pod range over the bridge. With `none`, as on a new VM, a charm must bring its own. */
export type PodNetwork = 'bridge' | 'none';

const FIRST_SLOT = 4;
const LAST_SLOT = 254;

/** A machine's place on the bridge. */
export interface Slot {
  readonly number: number;
  readonly address: string;
  readonly podRange: string;
}

/** The first free slot after `previous`, so that a new machine does not get the address of one just removed. */
export function nextSlot(taken: ReadonlySet<number>, previous = LAST_SLOT): Slot {
  const count = LAST_SLOT - FIRST_SLOT + 1;
  for (let step = 1; step <= count; step++) {
    const number = FIRST_SLOT + ((previous - FIRST_SLOT + step) % count);
    if (!taken.has(number)) return { number, address: `192.168.0.${number}`, podRange: `10.1.${number}.0/24` };
  }
  throw new Error(`the local network is full at ${count} machines; remove one first`);
}

/** Without the kernel's bridge filter, a Service's replies between pods on one bridge would bypass NAT. */
export function cniConfig(podRange: string, bridgeFilter: boolean): object {
  const link = bridgeFilter ? { type: 'bridge', bridge: 'cni0', isGateway: true, hairpinMode: true } : { type: 'ptp' };
  const ipam = {
    type: 'host-local',
    dataDir: '/run/cni-ipam',
    ranges: [[{ subnet: podRange }]],
    routes: [{ dst: '0.0.0.0/0' }],
  };
  return {
    cniVersion: '0.4.0',
    name: 'local',
    plugins: [
      { ...link, ipam },
      { type: 'portmap', capabilities: { portMappings: true } },
    ],
  };
}
