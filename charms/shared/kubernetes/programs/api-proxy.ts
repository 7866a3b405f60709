// Gives a worker one address for all the API servers. It passes TLS through, and so holds no key.
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { Backends, timeoutOf, type Backend } from './backends.js';
import type { ApiProxyConfig } from './config.js';
import { liveConfig, serve } from './daemon.js';

/** Far above a TLS ClientHello. */
const MAX_GREETING_BYTES = 64 * 1024;
const GREETING_TIMEOUT_MS = 30_000;

const config = liveConfig<ApiProxyConfig>(
  ({ backends, caFile }) =>
    typeof caFile === 'string' &&
    Array.isArray(backends) &&
    backends.every((url: string) => URL.canParse(url) && url.startsWith('https://')),
);
const backends = new Backends(config);

/** Resolves once the server has something to say, which proves more than an accepted connection does. */
function answers(server: Socket, backend: Backend, timeoutMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => settle(`no answer in ${timeoutMs} ms`), timeoutMs);
    const onReadable = (): void => settle(server.readableLength > 0 ? undefined : 'it closed the connection');
    const onClose = (): void => settle(server.errored?.message ?? 'it closed the connection');
    function settle(failure: string | undefined): void {
      clearTimeout(timer);
      server.off('readable', onReadable).off('close', onClose);
      if (failure) backend.mark('silent', failure);
      resolve(failure === undefined);
    }
    server.once('readable', onReadable).once('close', onClose);
  });
}

/** Until a server answers, the client has sent only the start of a handshake, which is safe to send to the next. */
async function relay(client: Socket, first: Buffer): Promise<void> {
  let greeting = first;
  let server: Socket | undefined;
  function keep(chunk: Buffer): void {
    greeting = Buffer.concat([greeting, chunk]);
    server?.write(chunk);
    if (greeting.length > MAX_GREETING_BYTES) client.destroy();
  }
  client.on('data', keep);
  const candidates = backends.inOrder();
  for (const [index, backend] of candidates.entries()) {
    // A slow server is better than none.
    const hasFallback = candidates.slice(index + 1).some(({ health }) => health !== 'silent');
    const timeoutMs = hasFallback ? timeoutOf(config()) : GREETING_TIMEOUT_MS;
    const socket = connect({ host: backend.host, port: backend.port, noDelay: true, keepAlive: true });
    server = socket.on('error', () => socket.destroy());
    socket.write(greeting);
    if ((await answers(socket, backend, timeoutMs)) && !client.destroyed) {
      client.off('data', keep);
      backend.sockets.add(socket);
      socket.on('close', () => backend.sockets.delete(socket));
      pipeline(client, socket, client, () => [client, socket].forEach((each) => each.destroy()));
      return;
    }
    socket.destroy();
    if (client.destroyed) return;
  }
  client.destroy();
}

const proxy = createServer({ noDelay: true }, (client) => {
  client.on('error', () => client.destroy());
  client.setTimeout(GREETING_TIMEOUT_MS, () => client.destroy());
  client.once('data', (first: Buffer) => {
    client.setTimeout(0);
    void relay(client, first);
  });
});

serve(proxy, config, (current) => backends.follow(current.backends));
