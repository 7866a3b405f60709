import { schema, template, type HttpRequest, type MachineReader } from 'charmkit';
import { clientUrl, clientUrlOfPeer, Etcd, LOCAL_ETCD, peerUrl } from '../etcd.js';
import type { KeyPair } from '../pki.js';
import { unitFile, type ComponentPlan } from './component.js';

export const ETCD_SERVICE = 'etcd';
export const ETCD_DATA = '/var/lib/etcd/charmkit';

const MEMBER = '/etc/etcd/member.env';
const CLUSTER = '/etc/etcd/cluster.env';
const TLS = { ca: '/etc/etcd/ca.crt', certificate: '/etc/etcd/member.crt', key: '/etc/etcd/member.key' };

const memberEnvironment = template<Record<string, unknown>>(import.meta.url, '../templates/etcd-member.env.hbs', {
  format: 'text',
  output: schema.string({ pattern: '^(ETCD_[A-Z_]+=\\S+\\n)+$' }),
});

/** Azure's disks can stall for longer than etcd's default election time-out of a second. */
export const PATIENT_TIMING = { heartbeatMs: 250, electionMs: 2500 };

export interface EtcdMember {
  name: string;
  address: string;
  ca: string;
  pair: KeyPair;
  /** Default: etcd's own. All members must have the same. */
  timing?: typeof PATIENT_TIMING;
  initialCluster: string;
  /** True only for the first member, until it has started: one that lost its data must not found a second cluster. */
  founds: boolean;
}

/**
 * Why restarting this member would lose the quorum, if it would. The members are asked directly, since a powered-off
 * unit still reports as healthy. With one or two members no restart keeps a quorum, so none is refused.
 */
async function quorumAtRisk(
  machine: MachineReader,
  name: string,
  tls: HttpRequest['tls'],
): Promise<string | undefined> {
  const local = new Etcd(machine, [LOCAL_ETCD], tls);
  const voters = (await local.list()).value?.filter(({ isLearner }) => !isLearner) ?? [];
  if (voters.length < 3 || (await local.unhealthy()) !== undefined) return undefined;
  const absent: string[] = [];
  for (const member of voters.filter((each) => each.name !== name)) {
    const trouble = await new Etcd(machine, member.peerURLs.map(clientUrlOfPeer), tls).unhealthy();
    if (trouble !== undefined) absent.push(member.name ?? member.ID);
  }
  if (voters.length - 1 - absent.length > voters.length / 2) return undefined;
  return `that would lose the quorum while ${absent.join(', ')} is down; repair or remove that unit`;
}

export function etcd({ name, address, ca, pair, timing, initialCluster, founds }: EtcdMember): ComponentPlan {
  const urls = { localUrl: LOCAL_ETCD, clientUrl: clientUrl(address), peerUrl: peerUrl(address) };
  const inputs = [
    unitFile(
      ETCD_SERVICE,
      'etcd for Kubernetes',
      '/usr/bin/etcd',
      [MEMBER, CLUSTER].map((path) => `EnvironmentFile=${path}`),
    ),
    { path: MEMBER, content: memberEnvironment({ name, data: ETCD_DATA, ...urls, ...TLS, timing: timing ?? false }) },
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
        spare: (machine) => quorumAtRisk(machine, name, tls),
        health: (machine) => new Etcd(machine, [LOCAL_ETCD], tls).unhealthy(),
      },
    ],
  };
}
