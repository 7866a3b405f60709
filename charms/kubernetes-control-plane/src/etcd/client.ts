import type { MachineReader } from 'charmkit';
import { clientUrl, Etcd, LOCAL_ETCD } from '../../../shared/kubernetes/etcd.js';
import type { KeyPair } from '../../../shared/kubernetes/pki.js';
import type { Peer } from '../peers.js';

/** What the steps need to talk to etcd. */
export interface EtcdAccess {
  unit: string;
  address: string;
  peers: readonly Peer[];
  ca: string;
  client: KeyPair;
}

/** Asks this unit's own member first, or last. */
export function etcdOf(machine: MachineReader, { peers, ca, client }: EtcdAccess, own: 'first' | 'last'): Etcd {
  const others = peers.filter(({ voter }) => voter).map(({ address }) => clientUrl(address));
  const urls = own === 'first' ? [LOCAL_ETCD, ...others] : [...others, LOCAL_ETCD];
  return new Etcd(machine, urls, { ca, cert: client.certificate, key: client.key });
}
