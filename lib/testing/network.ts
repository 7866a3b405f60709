import type { HttpRequest, HttpResponse } from '../plan/machine.js';
import type { MemoryMachine } from './memory-machine.js';

type Answer = Partial<HttpResponse> | undefined;

/** The status defaults to 200. Giving nothing refuses the connection. */
export type HttpHandler = (request: HttpRequest, from: MemoryMachine) => Answer | Promise<Answer>;

/** What the machines of one model share: a clock that moves only when told to, and all the servers there are. */
export class Network {
  time = Date.UTC(2030, 0, 1);
  /** By address and by host name. */
  readonly hosts = new Map<string, MemoryMachine>();
  readonly #servers: { serves: (url: string) => boolean; handler: HttpHandler }[] = [];

  /** A later server hides an earlier one. */
  serve(urls: string | ((url: string) => boolean), handler: HttpHandler): void {
    this.#servers.unshift({ serves: typeof urls === 'string' ? (url) => url.startsWith(urls) : urls, handler });
  }

  async send(request: HttpRequest, from: MemoryMachine): Promise<HttpResponse> {
    const url = URL.canParse(request.url) ? new URL(request.url) : undefined;
    if (!url) return { status: 0, headers: {}, body: 'Invalid URL' };
    const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
    const host = ['127.0.0.1', 'localhost', '[::1]'].includes(url.hostname) ? from : this.hosts.get(url.hostname);
    const handler = host?.listener(port) ?? this.#servers.find(({ serves }) => serves(request.url))?.handler;
    const answer = await handler?.(request, from);
    if (!answer) return { status: 0, headers: {}, body: `connect ECONNREFUSED ${url.hostname}:${port}` };
    return { status: 200, headers: {}, body: '', ...answer };
  }
}
