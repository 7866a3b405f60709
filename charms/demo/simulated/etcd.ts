// The rules are those of etcd 3.4. tests/e2e/etcd.test.ts plays one story on both, and compares the answers.
// https://github.com/etcd-io/etcd/blob/v3.4.23/etcdserver/server.go
import type { CommandResult, HttpResponse } from 'charmkit';
import { ETCD_DATA } from '../../shared/kubernetes/components/etcd.js';
import { reply, type Host } from './host.js';

interface Member {
  ID: string;
  name?: string;
  peerURLs: string[];
  isLearner?: boolean;
}

/** A member's own copy of the state. It stands still while the member is down or has no quorum. */
interface Replica {
  id: string;
  host: Host;
  startedAt: number;
  members: Member[];
  revision: number;
  /** A process that has not seen a quorum since it started serves no client. */
  servesClients: boolean;
}

/** A member counts towards a change of the members only once it has been connected this long. */
const SETTLE_MS = 5000;
/** The file that stands for a member's data. It holds the member's id. */
export const WAL = `${ETCD_DATA}/member/wal/0.wal`;
const REMOVED = 'the member has been permanently removed from the cluster';

function environment(host: Host): Record<string, string | undefined> {
  const text = ['member', 'cluster'].map((name) => host.readFile(`/etc/etcd/${name}.env`) ?? '').join('\n');
  return Object.fromEntries([...text.matchAll(/^ETCD_(\w+)=(.*)$/gm)].map(([, key, value]) => [key, value]));
}

const isMajority = (some: number, all: number): boolean => some > all / 2;

/** etcd's membership rules. It stores no keys. Whatever would make a second cluster throws. */
export class SimulatedEtcd {
  readonly members: Member[] = [];
  private readonly replicas = new Map<string, Replica>();
  private lastId = 0;

  /** `revision` tells how much has been written: 1 for nothing. */
  constructor(private readonly revision: () => number) {}

  /** Gives the line that it exits with, if it does. */
  start(host: Host): string | undefined {
    const id = host.readFile(WAL) ?? this.bootstrap(host);
    if (typeof id !== 'string') return id.error;
    const member = this.members.find(({ ID }) => ID === id);
    if (!member) return REMOVED;
    member.name = environment(host).NAME;
    const replica = this.replicas.get(id) ?? { id, host, members: structuredClone(this.members), revision: 1 };
    this.replicas.set(id, { ...replica, startedAt: host.now(), servesClients: false });
    return undefined;
  }

  /** The first start on restored data, which makes a new cluster. The old one's members then count as removed. */
  refound(host: Host): void {
    if (this.hasQuorum()) throw new Error(`${host.name} restored a second etcd cluster beside one that has a quorum`);
    for (const member of [...this.members]) this.remove(member);
    host.writeFile(WAL, this.add([environment(host).INITIAL_ADVERTISE_PEER_URLS ?? '']).ID);
  }

  /** A run by hand. Only `--force-new-cluster` is known. */
  run(host: Host, args: readonly string[]): Partial<CommandResult> {
    const replica = this.replicas.get(host.readFile(WAL) ?? '');
    if (!replica || !args.includes('--force-new-cluster') || host.isRunning('etcd')) return { exitCode: 1 };
    const own = this.members.find(({ ID }) => ID === replica.id);
    if (!own || own.isLearner || this.hasQuorum()) throw new Error(`${host.name} split a second etcd cluster off`);
    const isNewer = (other: Replica | undefined): boolean => (other?.revision ?? 0) > replica.revision;
    if (this.voters().some((member) => this.isUp(member) && isNewer(this.replicas.get(member.ID)))) {
      throw new Error(`${host.name} dropped an etcd member that has newer data`);
    }
    for (const member of this.members.filter((each) => each !== own)) this.remove(member);
    return { ended: 'timed-out', stderr: 'embed: ready to serve client requests\n' };
  }

  /** Whether the member on this machine can read and write. */
  serves(host: Host): boolean {
    const member = this.memberOn(host);
    return member !== undefined && !member.isLearner && this.replicate();
  }

  /** The client port. Undefined when nothing answers there. */
  answer(host: Host, path: string, body = '{}'): HttpResponse | undefined {
    const own = this.memberOn(host);
    const healthy = this.replicate();
    const replica = own && this.replicas.get(own.ID);
    if (!own || !replica?.servesClients) return undefined;
    if (path === '/health') return reply(healthy ? 200 : 503, { health: String(healthy) });
    if (/^\/v3\/(maintenance\/(status|defragment)|kv\/compaction)$/.test(path))
      return reply(200, { header: { revision: String(replica.revision) } });
    const [, verb] = /^\/v3\/cluster\/member\/(\w+)$/.exec(path) ?? [];
    if (!verb) return reply(404, 'Not Found');
    const error = own.isLearner ? 'rpc not supported for learner' : this.change(own, verb, JSON.parse(body) as Member);
    if (error) return reply(503, { error: `etcdserver: ${error}` });
    // A change of the members holds once it is agreed, even if the new voters have no quorum.
    if (verb !== 'list') this.copyState();
    return reply(200, { members: verb === 'list' ? replica.members : this.members });
  }

  /** The peer port, which answers with or without a quorum. */
  answerPeer(host: Host, path: string): HttpResponse | undefined {
    const replica = this.replicas.get(this.memberOn(host)?.ID ?? '');
    if (!replica) return undefined;
    this.replicate();
    if (path === '/members/hashkv') return reply(200, { header: { revision: replica.revision } });
    return path === '/members' ? reply(200, replica.members) : reply(404, 'Not Found');
  }

  /** The first start, with no data. Gives the member's id. */
  private bootstrap(host: Host): string | { error: string } {
    const { NAME: name, INITIAL_ADVERTISE_PEER_URLS: url = '', INITIAL_CLUSTER = '', ...rest } = environment(host);
    let member = this.members.find(({ peerURLs }) => peerURLs.includes(url));
    if (rest.INITIAL_CLUSTER_STATE === 'new') {
      // An etcd that was never written to, and whose machines are gone, leaves nothing to be the second of.
      if (this.members.some((each) => this.isUp(each)) || (this.members.length > 0 && this.revision() > 1)) {
        throw new Error(`${name} founded a second etcd cluster`);
      }
      this.members.length = 0;
      member = this.add([url]);
    } else if (!this.members.some((each) => this.isUp(each))) {
      return { error: 'cannot fetch cluster info from peer urls' };
    } else if (!member || INITIAL_CLUSTER.split(',').length !== this.members.length) {
      return { error: 'error validating peerURLs: member count is unequal' };
    } else if (member.name) {
      return { error: `member ${member.ID} has already been bootstrapped` };
    }
    host.writeFile(WAL, member.ID);
    return member.ID;
  }

  private change(asked: Member, verb: string, { ID, peerURLs, isLearner }: Member): string | undefined {
    if (verb === 'list') return undefined;
    const member = this.members.find((each) => each.ID === ID);
    const refusal = verb === 'add' ? this.whyNotAdd(asked) : verb === 'remove' && this.whyNotRemove(asked, member);
    if (refusal) return refusal;
    if (!this.hasQuorum()) return 'request timed out';
    if (verb === 'add') {
      if (this.members.some((each) => each.peerURLs[0] === peerURLs[0])) return 'Peer URLs already exists';
      if (isLearner && this.members.some((each) => each.isLearner)) return 'too many learner members in cluster';
      this.add(peerURLs).isLearner = isLearner;
    } else if (!member) return 'member not found';
    else if (verb === 'update') member.peerURLs = peerURLs;
    else if (verb === 'remove') this.remove(member);
    else if (!member.isLearner) return 'can only promote a learner member';
    else if (!this.isUp(member)) return 'can only promote a learner member which is in sync with leader';
    else delete member.isLearner;
    return undefined;
  }

  /** Even a learner is refused while any voter is down. */
  private whyNotAdd(asked: Member): string | undefined {
    return this.settledFor(asked).length < this.voters().length ? 'unhealthy cluster' : undefined;
  }

  private whyNotRemove(asked: Member, member: Member | undefined): string | undefined {
    if (!member || member.isLearner) return undefined;
    const rest = this.voters().length - 1;
    if (rest === 0) return 're-configuration failed due to not enough started members';
    if (!this.isUp(member)) return undefined;
    return isMajority(this.settledFor(asked).length - 1, rest) ? undefined : 'unhealthy cluster';
  }

  /** The voters that `asked` has been connected to for long enough, itself among them. */
  private settledFor(asked: Member): Member[] {
    const isSettled = (member: Member): boolean => this.isUp(member, SETTLE_MS) && this.isUp(asked, SETTLE_MS);
    return this.voters().filter((member) => member === asked || isSettled(member));
  }

  private add(peerURLs: string[]): Member {
    const member = { ID: String(2n ** 63n + BigInt(++this.lastId)), peerURLs };
    this.members.push(member);
    return member;
  }

  /** A removed member exits, now and whenever it is started again on the same data. */
  private remove(member: Member): void {
    if (this.isUp(member)) this.replicas.get(member.ID)?.host.exit('etcd', REMOVED);
    this.members.splice(this.members.indexOf(member), 1);
  }

  /** Brings the running members up to date if there is a quorum, and tells whether there is. */
  private replicate(): boolean {
    const hasQuorum = this.hasQuorum();
    if (hasQuorum) this.copyState();
    return hasQuorum;
  }

  private copyState(): void {
    const state = { members: this.members.map((member) => ({ ...member })), revision: this.revision() };
    for (const member of this.members.filter((each) => this.isUp(each))) {
      Object.assign(this.replicas.get(member.ID) ?? {}, state, { servesClients: true });
    }
  }

  /** The member that is running on this machine. */
  private memberOn(host: Host): Member | undefined {
    if (!host.isRunning('etcd')) return undefined;
    return this.members.find((member) => this.replicas.get(member.ID)?.host === host && this.isUp(member));
  }

  private isUp({ ID }: Member, forMs = 0): boolean {
    // Looking at the service may start it again, which renews the replica, so that is read afterwards.
    const host = this.replicas.get(ID)?.host;
    if (!host?.isRunning('etcd') || host.readFile(WAL) !== ID) return false;
    return forMs === 0 || host.now() - (this.replicas.get(ID)?.startedAt ?? 0) >= forMs;
  }

  private voters(): Member[] {
    return this.members.filter(({ isLearner }) => !isLearner);
  }

  private hasQuorum(): boolean {
    const voters = this.voters();
    return isMajority(voters.filter((member) => this.isUp(member)).length, voters.length);
  }
}
