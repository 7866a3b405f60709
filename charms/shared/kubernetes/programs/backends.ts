import { Agent } from 'node:https';
import type { Socket } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import type { ApiProxyConfig } from './config.js';
import { httpsGet, log } from './daemon.js';

/**
 * Best first. `unproven` has not been asked yet, or answers but refuses the token. `unusable` shows a certificate that
 * the proxy's clients would refuse, as a load balancer does that ends TLS itself.
 */
const HEALTH = ['ready', 'unproven', 'not ready', 'silent', 'unusable'] as const;
type Health = (typeof HEALTH)[number];

const WRONG_NAME = "its certificate is not for the proxy's address";

/** After this many bad probes in a row, a server's clients are sent to a ready one. */
const MAX_BAD_PROBES = 3;

export const timeoutOf = (config: ApiProxyConfig): number => config.timeoutMs ?? 3000;

export class Backend {
  readonly sockets = new Set<Socket>();
  readonly host: string;
  readonly port: number;
  health: Health = 'unproven';
  badProbes = 0;

  constructor(readonly url: string) {
    const { hostname, port } = new URL(url);
    this.host = hostname.replace(/^\[|\]$/g, '');
    this.port = Number(port || 443);
  }

  mark(health: Health, detail: string): void {
    if (health !== this.health) log(`${this.url} is ${health} (${detail})`);
    this.health = health;
  }

  dropClients(): void {
    for (const socket of this.sockets) socket.destroy();
  }
}

function healthOf(status: number, body: string): Health {
  if (status === 0) return body === WRONG_NAME ? 'unusable' : 'silent';
  if (status === 200) return 'ready';
  return status === 401 || status === 403 ? 'unproven' : 'not ready';
}

/** The API servers, each with what its `/readyz` last said. */
export class Backends {
  private readonly byUrl = new Map<string, Backend>();
  /** TLS passes through, so a client looks for the address that it dialled. A probe must look for the same. */
  private readonly agent = new Agent({
    keepAlive: true,
    checkServerIdentity: (_, certificate) =>
      checkServerIdentity(this.config().listen.host, certificate) && new Error(WRONG_NAME),
  });

  constructor(private readonly config: () => ApiProxyConfig) {}

  follow(urls: readonly string[]): void {
    for (const [url, backend] of this.byUrl) {
      if (urls.includes(url)) continue;
      this.byUrl.delete(url);
      backend.dropClients();
    }
    for (const url of urls) {
      if (this.byUrl.has(url)) continue;
      const backend = new Backend(url);
      this.byUrl.set(url, backend);
      void this.probe(backend);
    }
  }

  /** Every usable server, since a probe may be out of date. Equals are shuffled, so that the workers spread over them. */
  inOrder(): Backend[] {
    return [...this.byUrl.values()]
      .filter(({ health }) => health !== 'unusable')
      .map((backend) => ({ backend, rank: HEALTH.indexOf(backend.health) + Math.random() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ backend }) => backend);
  }

  private async probe(backend: Backend): Promise<void> {
    if (this.byUrl.get(backend.url) !== backend) return;
    const config = this.config();
    const query = { caFile: config.caFile, token: config.token, timeoutMs: timeoutOf(config), agent: this.agent };
    const { status, body } = await httpsGet(new URL('/readyz', backend.url).href, query);
    backend.mark(healthOf(status, body), status === 0 ? body : `HTTP ${status}`);
    backend.badProbes = status === 200 ? 0 : backend.badProbes + 1;
    // A kubelet keeps one connection for ever, so it would stay with a server that hangs.
    if (backend.badProbes >= MAX_BAD_PROBES && this.inOrder()[0]?.health === 'ready') backend.dropClients();
    setTimeout(() => void this.probe(backend), config.probeIntervalMs ?? 2000);
  }
}
