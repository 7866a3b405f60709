import type { EffectContext, HttpRequest, MachineReader } from 'charmkit';
import { ETCD_DATA, ETCD_SERVICE, ownPeerUrl } from '../../../shared/kubernetes/components/etcd.js';
import { clientUrlOfPeer, Etcd, EtcdPeer, LOCAL_ETCD, type Member } from '../../../shared/kubernetes/etcd.js';
import { PATHS } from '../../../shared/kubernetes/paths.js';
import type { ControlPlane } from '../declaration.js';
import { takeCensus, type Unit } from './census.js';

const RECENT_MS = 60_000;
/** What etcd logs as it exits, when its data directory can never serve again. */
const LAST_WORDS = {
  removed: /member has been permanently removed/,
  'lost its data': /has already been bootstrapped|tocommit\(\d+\) is out of range/,
};

/** What the work on etcd's membership goes by, for the length of one hook. */
export interface Site {
  context: EffectContext<ControlPlane>;
  tls: HttpRequest['tls'];
  /** This one too. */
  units: readonly Unit[];
}

export const siteOf = (context: EffectContext<ControlPlane>, tls: Site['tls']): Site => ({
  context,
  tls,
  units: takeCensus(context),
});

/** The API server's client certificate, for code that runs outside the plan. */
export const tlsOnMachine = (machine: MachineReader): Site['tls'] => ({
  ca: machine.readFile(PATHS.etcdClientCa),
  cert: machine.readFile(PATHS.etcdClientCertificate),
  key: machine.readFile(PATHS.etcdClientKey),
});

export async function isAiling(machine: MachineReader): Promise<boolean> {
  return (await new Etcd(machine, [LOCAL_ETCD], tlsOnMachine(machine)).unhealthy()) !== undefined;
}

export const peerAt = ({ context, tls }: Site, url: string): EtcdPeer => new EtcdPeer(context.machine, url, tls);

export function ownPeer(site: Site): EtcdPeer | undefined {
  const url = ownPeerUrl(site.context.machine);
  return url === undefined ? undefined : peerAt(site, url);
}

export async function hasQuorum({ context, tls }: Site, peerUrl: string): Promise<boolean> {
  return (await new Etcd(context.machine, [clientUrlOfPeer(peerUrl)], tls).unhealthy()) === undefined;
}

export interface Quorum {
  etcd: Etcd;
  members: Member[];
}

/** Reaches etcd through the first of these members that votes and has a quorum, and whose list is therefore current. */
export async function findQuorum(site: Site, peerUrls: readonly string[]): Promise<Quorum | undefined> {
  for (const url of new Set(peerUrls)) {
    if (!(await hasQuorum(site, url))) continue;
    const etcd = new Etcd(site.context.machine, [clientUrlOfPeer(url)], site.tls);
    const { value: members } = await etcd.list();
    if (members) return { etcd, members };
  }
  return undefined;
}

/** Why this unit's member keeps exiting, if that is for good. */
export async function fateOfOwnMember(site: Site): Promise<keyof typeof LAST_WORDS | undefined> {
  const { machine } = site.context;
  if (await ownPeer(site)?.members()) return undefined;
  if (machine.listDirectory(`${ETCD_DATA}/member/wal`).length === 0) return 'lost its data';
  const log = (await machine.serviceLog(ETCD_SERVICE, machine.now() - RECENT_MS)).join('\n');
  return (['removed', 'lost its data'] as const).find((fate) => LAST_WORDS[fate].test(log));
}
