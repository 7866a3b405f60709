import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { KubernetesApi } from '../api.js';
import { messageOf } from '../programs/daemon.js';
import { RELOADER, type ReloaderConfig } from './config.js';

const REQUEST_TIMEOUT_MS = 30_000;

interface Outgoing {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
}

/** Kept connections to the API server, made with the config as it is at the time. */
export class Transport {
  private readonly agent = new Agent({ keepAlive: true });
  private ca: string | undefined;

  readonly api = new KubernetesApi(
    {
      request: async ({ url, ...outgoing }) => {
        try {
          const response = await this.open(url, REQUEST_TIMEOUT_MS, outgoing);
          return { status: response.statusCode ?? 0, headers: {}, body: await text(response) };
        } catch (error) {
          return { status: 0, headers: {}, body: messageOf(error) };
        }
      },
    },
    // `open` supplies both.
    { server: '', ca: '' },
  );

  constructor(private readonly config: () => ReloaderConfig) {}

  /** The response fails if the server is silent for `silenceMs`. */
  open(path: string, silenceMs: number, { method, headers, body }: Outgoing = {}): Promise<IncomingMessage> {
    const { server, caFile, token } = this.config();
    return new Promise((resolve, reject) => {
      const outgoing = request(server + path, {
        agent: this.agent,
        ca: (this.ca ??= readFileSync(caFile, 'utf8')),
        method,
        headers: { ...headers, authorization: `Bearer ${token}`, 'user-agent': RELOADER },
      });
      outgoing.setTimeout(silenceMs, () => outgoing.destroy(new Error(`no answer in ${silenceMs / 1000} s`)));
      outgoing.on('error', (error) => {
        // The CA may have been replaced.
        this.ca = undefined;
        reject(error);
      });
      outgoing.on('response', resolve).end(body);
    });
  }
}
