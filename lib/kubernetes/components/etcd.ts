import { schema } from '../../workload/schema.js';
import { template } from '../../workload/template.js';
import { clientUrl, Etcd, LOCAL_ETCD, peerUrl } from '../etcd.js';
import type { KeyPair } from '../pki.js';
import { unitFile, type ComponentPlan } from './component.js';

export const ETCD_SERVICE = 'etcd';
export const ETCD_DATA = '/var/lib/etcd/charmkit';

const MEMBER = '/etc/etcd/member.env';
const CLUSTER = '/etc/etcd/cluster.env';
const TLS = { ca: '/etc/etcd/ca.crt', certificate: '/etc/etcd/member.crt', key: '/etc/etcd/member.key' };

const memberEnvironment = template<Record<string, string>>(import.meta.url, '../templates/etcd-member.env.hbs', {
  format: 'text',
  output: schema.string({ pattern: '^(ETCD_[A-Z_]+=\\S+\\n)+$' }),
});

export interface EtcdMember {
  name: string;
  address: string;
  ca: string;
  pair: KeyPair;
  initialCluster: string;
  /** True only for the first member, until it has started: one that lost its data must not found a second cluster. */
  founds: boolean;
}

export function etcd({ name, address, ca, pair, initialCluster, founds }: EtcdMember): ComponentPlan {
  const urls = { localUrl: LOCAL_ETCD, clientUrl: clientUrl(address), peerUrl: peerUrl(address) };
  const inputs = [
    unitFile(
      ETCD_SERVICE,
      'etcd for Kubernetes',
      '/usr/bin/etcd',
      [MEMBER, CLUSTER].map((path) => `EnvironmentFile=${path}`),
    ),
    { path: MEMBER, content: memberEnvironment({ name, data: ETCD_DATA, ...urls, ...TLS }) },
    { path: TLS.ca, content: ca },
    { path: TLS.certificate, content: pair.certificate },
    { path: TLS.key, content: pair.key, secret: true as const },
  ];
  // etcd reads this only while it has no data, so members come and go without a restart of the others.
  const cluster = `ETCD_INITIAL_CLUSTER=${initialCluster}\nETCD_INITIAL_CLUSTER_STATE=${founds ? 'new' : 'existing'}\n`;
  const tls = { ca, cert: pair.certificate, key: pair.key };
  return {
    files: [...inputs, { path: CLUSTER, content: cluster, immediate: true }],
    services: [
      {
        name: ETCD_SERVICE,
        files: inputs.map(({ path }) => path),
        health: (machine) => new Etcd(machine, [LOCAL_ETCD], tls).unhealthy(),
      },
    ],
  };
}
