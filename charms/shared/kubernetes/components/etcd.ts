import { schema, template, type HttpRequest, type Machine, type MachineReader, type Probe } from 'charmkit';
import { clientUrl, clientUrlOfPeer, Etcd, LOCAL_ETCD, peerUrl } from '../etcd.js';
import type { KeyPair } from '../pki.js';
import { unitFile, type ComponentPlan } from './component.js';

export const ETCD_SERVICE = 'etcd';
export const ETCD_DATA = '/var/lib/etcd/charmkit';

const BINARY = '/usr/bin/etcd';
const MEMBER = '/etc/etcd/member.env';
const CLUSTER = '/etc/etcd/cluster.env';
const TLS = { ca: '/etc/etcd/ca.crt', certificate: '/etc/etcd/member.crt', key: '/etc/etcd/member.key' };

export const MEMBER_CERTIFICATE = TLS.certificate;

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
  /** Why the unit's API server, which goes down with its member, cannot be spared. */
  spareApiServer: Probe;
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

/** The variables that the service is started with. */
function environmentOn(machine: MachineReader): Record<string, string> {
  const text = [MEMBER, CLUSTER].map((path) => machine.readFile(path) ?? '').join('\n');
  return Object.fromEntries([...text.matchAll(/^(ETCD_\w+)=(.*)$/gm)].map(([, key, value]) => [key, value]));
}

export const ownPeerUrl = (machine: MachineReader): string | undefined => environmentOn(machine).ETCD_LISTEN_PEER_URLS;

/**
 * Makes this machine's member the only one, with the data that it has. Gives the reason if that fails. The flag goes to
 * a run of its own and into no file, since a later start with it would drop the members that had joined meanwhile.
 * https://etcd.io/docs/v3.4/op-guide/configuration/#--force-new-cluster
 */
export async function dropOtherMembers(machine: Machine): Promise<string | undefined> {
  await machine.stopService(ETCD_SERVICE);
  const options = { env: environmentOn(machine), until: /ready to serve client requests/ };
  const { ended, stderr } = await machine.run(BINARY, ['--force-new-cluster'], options);
  await machine.restartService(ETCD_SERVICE);
  return ended === 'matched' ? undefined : stderr.trim().split('\n').at(-1)?.slice(0, 300) || ended;
}

export function etcd(member: EtcdMember): ComponentPlan {
  const { name, address, ca, pair, timing, initialCluster, founds, spareApiServer } = member;
  const urls = { localUrl: LOCAL_ETCD, clientUrl: clientUrl(address), peerUrl: peerUrl(address) };
  const inputs = [
    unitFile(
      ETCD_SERVICE,
      'etcd for Kubernetes',
      BINARY,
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
        spare: async (machine) => (await quorumAtRisk(machine, name, tls)) ?? spareApiServer(machine),
        health: (machine) => new Etcd(machine, [LOCAL_ETCD], tls).unhealthy(),
      },
    ],
  };
}
