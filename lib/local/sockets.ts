import { once } from 'node:events';
import { chmodSync, closeSync, openSync } from 'node:fs';
import { createConnection, createServer, type Server, type Socket } from 'node:net';
import { basename, dirname } from 'node:path';

const ADDRESS_LIMIT = 100;

/** A socket's address holds about 100 bytes, so a longer path is reached through a descriptor of its directory. */
function shortAddress(path: string): { address: string; release(): void } {
  if (Buffer.byteLength(path) <= ADDRESS_LIMIT) return { address: path, release() {} };
  const directory = openSync(dirname(path), 'r');
  return { address: `/proc/self/fd/${directory}/${basename(path)}`, release: () => closeSync(directory) };
}

/** Serves a unix socket that only its owner can use. A client that fails or leaves is no error of the server's. */
export async function listen(path: string, serve: (socket: Socket) => Promise<void>): Promise<Server> {
  const { address, release } = shortAddress(path);
  const server = createServer((socket) => {
    socket.on('error', () => socket.destroy());
    serve(socket).then(
      () => socket.end(),
      () => socket.destroy(),
    );
  });
  server.once('close', release).listen(address);
  await once(server, 'listening');
  chmodSync(path, 0o600);
  return server;
}

export async function connect(path: string): Promise<Socket> {
  const { address, release } = shortAddress(path);
  try {
    const socket = createConnection(address);
    await once(socket, 'connect');
    return socket;
  } finally {
    release();
  }
}

const MESSAGE_LIMIT = 256 * 1024 * 1024;

function withLength(bytes: Buffer): Buffer[] {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return [length, bytes];
}

/**
 * A message is a list of strings. The message and each string start with their length, as Perl's `pack 'N/a*'` writes
 * it.
 */
export class Channel {
  readonly #socket: Socket;
  readonly #chunks: AsyncIterator<Buffer>;
  #rest: Buffer = Buffer.alloc(0);

  constructor(socket: Socket) {
    this.#socket = socket;
    this.#chunks = socket[Symbol.asyncIterator]() as AsyncIterator<Buffer>;
  }

  send(...fields: string[]): void {
    const body = Buffer.concat(fields.flatMap((field) => withLength(Buffer.from(field))));
    this.#socket.write(Buffer.concat(withLength(body)));
  }

  async receive(): Promise<string[]> {
    const length = (await this.#take(4)).readUInt32BE();
    if (length > MESSAGE_LIMIT) throw new Error(`a message of ${length} bytes is past the limit`);
    const body = await this.#take(length);
    const fields: string[] = [];
    for (let at = 0; at < body.length;) {
      const end = at + 4 + body.readUInt32BE(at);
      fields.push(body.toString('utf8', at + 4, end));
      at = end;
    }
    return fields;
  }

  async #take(count: number): Promise<Buffer> {
    const parts = [this.#rest];
    for (let held = this.#rest.length; held < count;) {
      const next = await this.#chunks.next();
      if (next.done) throw new Error('the connection was closed');
      parts.push(next.value);
      held += next.value.length;
    }
    const bytes = parts.length === 1 ? this.#rest : Buffer.concat(parts);
    this.#rest = bytes.subarray(count);
    return bytes.subarray(0, count);
  }
}
