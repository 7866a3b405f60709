import { certificateWork, findCertificate, issueCertificates } from '../../../lib/kubernetes/certificates.js';
import type { Order } from '../../../lib/kubernetes/certificates.js';
import { API_CLIENT_NAME } from '../../../lib/kubernetes/components/api-server.js';
import type { KeyPair } from '../../../lib/kubernetes/pki.js';
import type { Host } from '../../../lib/node/host.js';
import type { ClusterIdentity } from './identity.js';
import type { Settings } from './settings.js';
import type { ControlPlanePart, Input } from './types.js';

const PURPOSES = ['server', 'client', 'etcdMember', 'etcdClient'] as const;
type Purpose = (typeof PURPOSES)[number];
export type Certificates = Record<Purpose, KeyPair>;

/** The names that every API server answers to. */
export function clusterNames({ serviceNetwork, dns }: Settings): string[] {
  const service = 'kubernetes.default.svc';
  const inCluster = [
    'kubernetes',
    `kubernetes.${dns.domain}`,
    'kubernetes.default',
    service,
    `${service}.${dns.domain}`,
  ];
  return ['127.0.0.1', ...inCluster, ...serviceNetwork.apiAddresses];
}

export function ordersOf(settings: Settings, host: Host, { ca, etcdCa }: ClusterIdentity): Record<Purpose, Order> {
  const own = [host.nodeName, host.address, host.ingressAddress].flatMap((name) => name ?? []);
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  const { nodeName: commonName } = host;
  return {
    server: {
      authority: ca,
      subject: { commonName, names: sorted([...own, ...clusterNames(settings)]), usage: ['server'] },
    },
    client: { authority: ca, subject: { commonName: API_CLIENT_NAME, names: [], usage: ['client'] } },
    etcdMember: {
      authority: etcdCa,
      subject: { commonName, names: sorted([...own, '127.0.0.1']), usage: ['server', 'client'] },
    },
    etcdClient: { authority: etcdCa, subject: { commonName: 'kube-apiserver', names: [], usage: ['client'] } },
  };
}

/** The unit's certificates for these settings, once the step has issued them all. */
export function certificatesOf(
  { settings, facts }: Pick<Input, 'settings' | 'facts'>,
  identity: ClusterIdentity,
): { part: ControlPlanePart; certificates?: Certificates } {
  const byPurpose = ordersOf(settings, facts.host, identity);
  const orders = Object.values(byPurpose);
  const found = PURPOSES.map((purpose) => [purpose, findCertificate(facts.certificates, byPurpose[purpose])]);
  const complete = found.every(([, pair]) => pair);
  const inputs = certificateWork(facts.certificates, orders);
  return {
    certificates: complete ? (Object.fromEntries(found) as Certificates) : undefined,
    part: {
      steps: [
        { name: 'certificates', inputs, when: 'ahead', run: ({ machine }) => issueCertificates(machine, orders) },
      ],
      waiting: complete ? [] : ['waiting for its certificates'],
    },
  };
}
