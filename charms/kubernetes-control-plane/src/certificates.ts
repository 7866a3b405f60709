import { combineParts, preparation } from '../../shared/kube-node/parts.js';
import { certificateWork, findCertificate, issueCertificates } from '../../shared/kubernetes/certificates.js';
import type { CertificateOrder } from '../../shared/kubernetes/certificates.js';
import { API_CLIENT_NAME } from '../../shared/kubernetes/components/api-server.js';
import type { KeyPair } from '../../shared/kubernetes/pki.js';
import { namesMissingFrom } from '../../shared/kubernetes/trust.js';
import { takesDefault } from '../../shared/kube-node/editions.js';
import type { Host } from '../../shared/kube-node/host.js';
import { relatedServer } from '../../shared/kube-node/related/certificates.js';
import type { ControlPlane } from './declaration.js';
import type { ClusterIdentity } from './identity.js';
import { operatorNames } from './options/endpoints.js';
import type { Settings } from './settings.js';
import type { ControlPlanePart, Input, ControlPlaneStep } from './types.js';

const PURPOSES = ['server', 'client', 'etcdMember', 'etcdClient'] as const;
type Purpose = (typeof PURPOSES)[number];
export type Certificates = Record<Purpose, KeyPair>;

/** A preview issues no certificate. It plans with this placeholder, so that it can still tell what would restart. */
const TO_BE_ISSUED: KeyPair = { certificate: '(a new certificate)\n', key: '(a new key)\n' };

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

export function ordersOf(
  { settings, agreed }: Pick<Input, 'settings' | 'agreed'>,
  host: Host,
  { ca, etcdCa }: ClusterIdentity,
  publicNames: readonly string[] = [],
): Record<Purpose, CertificateOrder> {
  const own = [host.nodeName, host.address, host.ingressAddress].flatMap((name) => name ?? []);
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  const { nodeName: commonName } = host;
  return {
    server: {
      authority: ca,
      subject: {
        commonName,
        names: sorted([...own, ...publicNames, ...clusterNames(settings), ...operatorNames(settings, agreed)]),
        usage: ['server'],
      },
    },
    client: { authority: ca, subject: { commonName: API_CLIENT_NAME, names: [], usage: ['client'] } },
    etcdMember: {
      authority: etcdCa,
      subject: { commonName, names: sorted([...own, '127.0.0.1']), usage: ['server', 'client'] },
    },
    etcdClient: { authority: etcdCa, subject: { commonName: 'kube-apiserver', names: [], usage: ['client'] } },
  };
}

/**
 * The certificates to order. In a cluster that was founded without the public address in its certificates, that name is
 * added only when a certificate has to be issued anyway, so that nothing restarts for it.
 */
function ordersFor(input: Input, settings: Settings, identity: ClusterIdentity): Record<Purpose, CertificateOrder> {
  const { facts, agreed, state } = input;
  const publicNames = state.publicAddress === undefined ? [] : [state.publicAddress];
  const withName = ordersOf({ settings, agreed }, facts.host, identity, publicNames);
  if (takesDefault(settings, 'public-address')) return withName;

  const without = ordersOf({ settings, agreed }, facts.host, identity);
  const { authority } = facts.providers;
  const isMet = ({ server }: Record<Purpose, CertificateOrder>): boolean =>
    authority
      ? namesMissingFrom(authority.installed?.certificate ?? '', server.subject.names).length === 0
      : findCertificate(facts.certificates, server)?.due === false;
  return isMet(without) && !isMet(withName) ? without : withName;
}

/** With a related CA, only etcd's certificates are issued here. */
function fromRelatedAuthority(
  input: Input,
  identity: ClusterIdentity,
  address: string,
): Partial<Certificates> & { part: ControlPlanePart } {
  const { authority } = input.facts.providers;
  if (!authority) return { part: {} };
  const namesFor = (settings: Settings): string[] => [...ordersFor(input, settings, identity).server.subject.names];
  const names = namesFor(input.settings);
  const isApplied = names.join() === namesFor(input.applied).join();
  return { ...relatedServer(input, authority, { address, names, isApplied }), client: authority.client };
}

/** The unit's certificates for these settings, once they have all been issued. */
export function certificatesOf(
  input: Input,
  identity: ClusterIdentity,
  address: string,
): { part: ControlPlanePart; certificates?: Certificates } {
  const { facts } = input;
  const { part: asking, ...related } = fromRelatedAuthority(input, identity, address);
  const byPurpose = ordersFor(input, input.settings, identity);
  const own = PURPOSES.filter((purpose) => byPurpose[purpose].authority.key);
  const orders = own.map((purpose) => byPurpose[purpose]);
  const found = PURPOSES.map((purpose) => [
    purpose,
    related[purpose] ??
      findCertificate(facts.certificates, byPurpose[purpose]) ??
      (input.preview ? TO_BE_ISSUED : undefined),
  ]);
  const complete = found.every(([, pair]) => pair);
  const issue: ControlPlaneStep = {
    name: 'certificates',
    inputs: certificateWork(facts.certificates, orders),
    when: 'ahead',
    run: ({ machine }) => issueCertificates(machine, orders),
  };
  return {
    certificates: complete ? (Object.fromEntries(found) as Certificates) : undefined,
    part: combineParts<ControlPlane>(asking, preparation({ steps: [issue] }), {
      waiting: complete ? [] : ['waiting for its certificates'],
    }),
  };
}
