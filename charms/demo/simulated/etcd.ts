import type { HttpResponse } from 'charmkit';
import { reply, type Host } from './host.js';

interface Member {
  ID: string;
  name?: string;
  peerURLs: string[];
  isLearner?: boolean;
}

/** As in etcd, a member counts towards a new quorum only once it has been connected this long. */
const SETTLE_MS = 5000;

function environment(host: Host): Record<string, string | undefined> {
  const text = ['member', 'cluster'].map((name) => host.readFile(`/etc/etcd/${name}.env`) ?? '').join('\n');
  return Object.fromEntries([...text.matchAll(/^ETCD_(\w+)=(.*)$/gm)].map(([, key, value]) => [key, value]));
}

/** etcd's membership rules. It stores no keys. */
export class SimulatedEtcd {
  readonly members: Member[] = [];
  private readonly seats = new Map<Member, { host: Host; startedAt: number }>();
  private lastId = 0;

  /** Gives the line that it exits with, if it does. */
  start(host: Host): string | undefined {
    const { NAME: name, INITIAL_ADVERTISE_PEER_URLS: url = '', INITIAL_CLUSTER = '', ...rest } = environment(host);
    let member = this.memberOn(host);
    if (!member && rest.INITIAL_CLUSTER_STATE === 'new') {
      if (this.members.length > 0) throw new Error(`${name} founded a second etcd cluster`);
      member = this.add([url]);
    } else if (!member) {
      member = this.members.find(({ peerURLs }) => peerURLs.includes(url));
      if (!member || INITIAL_CLUSTER.split(',').length !== this.members.length) {
        return 'error validating peerURLs: member count is unequal';
      }
      if (member.name) return `member ${member.ID} has already been bootstrapped`;
    }
    member.name = name;
    this.seats.set(member, { host, startedAt: host.now() });
    return undefined;
  }

  /** Whether the member on this machine can read and write. */
  serves(host: Host): boolean {
    const member = this.memberOn(host);
    return member !== undefined && !member.isLearner && this.isUp(member) && this.hasQuorum(this.voters());
  }

  /** Undefined when no member listens there. */
  answer(host: Host, path: string, body = '{}'): HttpResponse | undefined {
    const own = this.memberOn(host);
    if (!own || !this.isUp(own)) return undefined;
    if (path === '/health') {
      const healthy = this.hasQuorum(this.voters());
      return reply(healthy ? 200 : 503, { health: String(healthy) });
    }
    const [, verb] = /^\/v3\/cluster\/member\/(\w+)$/.exec(path) ?? [];
    if (!verb) return reply(404, 'Not Found');
    const error = own.isLearner ? 'rpc not supported for learner' : this.change(verb, JSON.parse(body) as Member);
    return error ? reply(503, { error: `etcdserver: ${error}` }) : reply(200, { members: this.members });
  }

  private change(verb: string, { ID, peerURLs, isLearner }: Member): string | undefined {
    if (verb === 'list') return undefined;
    if (!this.hasQuorum(this.voters())) return 'request timed out';
    if (verb === 'add') {
      if (this.members.some((member) => member.peerURLs[0] === peerURLs[0])) return 'Peer URLs already exists';
      if (isLearner && this.members.some((member) => member.isLearner)) return 'too many learner members in cluster';
      const isSettled = (member: Member): boolean => this.isUp(member, this.voters().length > 1 ? SETTLE_MS : 0);
      if (!this.voters().every(isSettled)) return 'unhealthy cluster';
      this.add(peerURLs).isLearner = isLearner;
      return undefined;
    }
    const member = this.members.find((each) => each.ID === ID);
    if (!member) return 'member not found';
    if (verb === 'update') member.peerURLs = peerURLs;
    else if (verb === 'promote') {
      if (!member.isLearner) return 'can only promote a learner member';
      if (!this.isUp(member)) return 'can only promote a learner member which is in sync with leader';
      delete member.isLearner;
    } else {
      if (!this.hasQuorum(this.voters().filter((each) => each !== member))) return 'unhealthy cluster';
      this.members.splice(this.members.indexOf(member), 1);
      this.seats.delete(member);
    }
    return undefined;
  }

  private add(peerURLs: string[]): Member {
    const member = { ID: String(2n ** 63n + BigInt(++this.lastId)), peerURLs };
    this.members.push(member);
    return member;
  }

  private memberOn(host: Host): Member | undefined {
    return this.members.find((member) => this.seats.get(member)?.host === host);
  }

  private isUp(member: Member, forMs = 0): boolean {
    const seat = this.seats.get(member);
    return seat !== undefined && seat.host.isRunning('etcd') && seat.host.now() - seat.startedAt >= forMs;
  }

  private voters(): Member[] {
    return this.members.filter(({ isLearner }) => !isLearner);
  }

  private hasQuorum(voters: readonly Member[]): boolean {
    return voters.filter((member) => this.isUp(member)).length > voters.length / 2;
  }
}
