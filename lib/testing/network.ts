import type { HttpRequest, HttpResponse } from '../plan/machine.js';

type Answer = Partial<HttpResponse> | undefined;

type Handler<Host> = (request: HttpRequest, from: Host) => Answer | Promise<Answer>;

/** What the machines of one model share: a clock that moves only when told to, and all the servers there are. */
export class Network<Host extends { listener(port: number): Handler<Host> | undefined }> {
  time = Date.UTC(2030, 0, 1);
  /** By address and by host name. */
  readonly hosts = new Map<string, Host>();
  readonly #servers: { serves: (url: string) => boolean; handler: Handler<Host> }[] = [];

  /** A later server hides an earlier one. */
  serve(urls: string | ((url: string) => boolean), handler: Handler<Host>): void {
    this.#servers.unshift({ serves: typeof urls === 'string' ? (url) => url.startsWith(urls) : urls, handler });
  }

  async send(request: HttpRequest, from: Host): Promise<HttpResponse> {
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
