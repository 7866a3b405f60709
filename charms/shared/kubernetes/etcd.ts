// etcd's membership, through its JSON gateway and its peer port.
import type { HttpRequest, MachineReader } from 'charmkit';
import { parseJson } from './api.js';
import { httpsUrl } from './paths.js';

const ETCD_CLIENT_PORT = 2379;
const ETCD_PEER_PORT = 2380;
export const LOCAL_ETCD = httpsUrl('127.0.0.1', ETCD_CLIENT_PORT);

export interface Member {
  /** A 64-bit number, which the gateway sends as text. */
  ID: string;
  /** Absent until the member has started. */
  name?: string;
  peerURLs: string[];
  isLearner?: boolean;
}

/** A member as the peer port lists it. That gives ids as JSON numbers, which lose digits, so they are left out. */
export type KnownMember = Omit<Member, 'ID'>;

export type EtcdAnswer<T> = { value: T; problem?: undefined } | { value?: undefined; problem: string };

export const memberName = (unit: string): string => unit.replace('/', '-');
export const peerUrl = (address: string): string => httpsUrl(address, ETCD_PEER_PORT);
export const clientUrl = (address: string): string => httpsUrl(address, ETCD_CLIENT_PORT);
export const clientUrlOfPeer = (url: string): string => url.replace(/\d+$/, String(ETCD_CLIENT_PORT));

/** The value of `--initial-cluster` for the member at `own.url`. */
export function initialCluster(members: readonly Member[], own: { name: string; url: string }): string {
  return members
    .flatMap(({ ID, name, peerURLs }) => peerURLs.map((url) => `${url === own.url ? own.name : name || ID}=${url}`))
    .sort()
    .join(',');
}

/** Hashing the keys of a large store takes seconds. */
const HASH_TIMEOUT_MS = 10_000;
const TIMEOUT_MS = 3000;

/**
 * One member's own account of itself. A member that starts without a quorum serves no client, but its peer port answers.
 * https://github.com/etcd-io/etcd/blob/v3.4.23/etcdserver/api/etcdhttp/peer.go
 */
export class EtcdPeer {
  constructor(
    private readonly machine: MachineReader,
    readonly url: string,
    private readonly tls: HttpRequest['tls'],
  ) {}

  private async get<T>(path: string, request: Partial<HttpRequest>): Promise<T | undefined> {
    const { status, body } = await this.machine.request({ url: `${this.url}${path}`, tls: this.tls, ...request });
    return status === 200 ? parseJson<T>(body) : undefined;
  }

  /** The members as it last heard of them. Undefined if it does not answer. */
  members(): Promise<KnownMember[] | undefined> {
    return this.get<KnownMember[]>('/members', { timeoutMs: TIMEOUT_MS });
  }

  /** How new its copy of the data is. A store that was never written to is at 1. */
  async revision(): Promise<number | undefined> {
    // The request is a GET with a body, which Node sends only with its length.
    const request = { body: '{}', headers: { 'content-length': '2' }, timeoutMs: HASH_TIMEOUT_MS };
    return (await this.get<{ header?: { revision?: number } }>('/members/hashkv', request))?.header?.revision;
  }
}

export class Etcd {
  /** Each call goes to the first of `urls` that can serve it. */
  constructor(
    private readonly machine: MachineReader,
    private readonly urls: readonly string[],
    private readonly tls: HttpRequest['tls'],
  ) {}

  private async call<T>(verb: string, request: object): Promise<EtcdAnswer<T>> {
    let problem = 'no other member is known';
    for (const url of this.urls) {
      const { status, body } = await this.machine.request({
        url: `${url}/v3/cluster/member/${verb}`,
        method: 'POST',
        body: JSON.stringify(request),
        tls: this.tls,
        timeoutMs: TIMEOUT_MS,
      });
      const answer = parseJson<T & { error?: string }>(body);
      if (status === 200 && answer) return { value: answer };
      problem = answer?.error ?? `${url}: ${status === 0 ? body : `it answers ${status}`}`;
      if (status !== 0 && !/not supported for learner|server stopped/.test(problem)) break;
    }
    return { problem };
  }

  private async members(verb: string, request: object): Promise<EtcdAnswer<Member[]>> {
    const { value, problem } = await this.call<{ members?: Member[] }>(verb, request);
    return problem === undefined ? { value: value.members ?? [] } : { problem };
  }

  list(): Promise<EtcdAnswer<Member[]>> {
    return this.members('list', {});
  }

  /**
   * A learner has no vote, so one that never starts does not endanger the quorum. etcd allows only one at a time.
   * https://etcd.io/docs/v3.5/learning/design-learner/
   */
  addLearner(url: string): Promise<EtcdAnswer<Member[]>> {
    return this.members('add', { peerURLs: [url], isLearner: true });
  }

  promote({ ID }: Member): Promise<EtcdAnswer<Member[]>> {
    return this.members('promote', { ID });
  }

  move({ ID }: Member, url: string): Promise<EtcdAnswer<Member[]>> {
    return this.members('update', { ID, peerURLs: [url] });
  }

  remove({ ID }: Member): Promise<EtcdAnswer<Member[]>> {
    return this.members('remove', { ID });
  }

  /** Why the first member cannot serve a request that needs a quorum, if it cannot. */
  async unhealthy(): Promise<string | undefined> {
    const { status, body } = await this.machine.request({
      url: `${this.urls[0]}/health`,
      tls: this.tls,
      timeoutMs: TIMEOUT_MS,
    });
    if (status === 0) return `etcd does not answer: ${body}`;
    return parseJson<{ health?: string }>(body)?.health === 'true' ? undefined : 'etcd has no quorum';
  }
}
