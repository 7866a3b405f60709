import { readFileSync } from 'node:fs';
import { request, type Agent } from 'node:https';
import type { Server } from 'node:net';
import { CONFIG_VERSION, type Address } from './config.js';

const RELOAD_INTERVAL_MS = 500;

export function log(message: string): void {
  console.error(message);
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Logs a lasting problem once, not at every try. */
export function problemLog(): (problem: string | undefined) => void {
  let last: string | undefined;
  return (problem) => {
    if (problem !== undefined && problem !== last) log(problem);
    last = problem;
  };
}

function parseConfig<T>(text: string, isComplete: (config: T) => boolean): T {
  let config: T & { version?: unknown; listen?: Partial<Address> };
  try {
    config = { ...JSON.parse(text) } as typeof config;
  } catch {
    // The parser's message quotes the text, which holds a token.
    throw new Error('it is not valid JSON');
  }
  if (config.version !== CONFIG_VERSION) {
    throw new Error(`it has version ${String(config.version)}, and this program reads version ${CONFIG_VERSION}`);
  }
  if (!config.listen?.host || !config.listen.port || !isComplete(config)) throw new Error('a key is missing');
  return config;
}

/** Gives the file named in argv as it is now, or as it last was good. Exits if it is not good at the start. */
export function liveConfig<T>(isComplete: (config: T) => boolean): () => T {
  const path = process.argv[2] ?? '';
  const report = problemLog();
  let good: { text: string; config: T } | undefined;
  return () => {
    try {
      const text = readFileSync(path, 'utf8');
      if (text !== good?.text) good = { text, config: parseConfig(text, isComplete) };
      report(undefined);
    } catch (error) {
      report(`cannot use the config file ${JSON.stringify(path)}: ${messageOf(error)}`);
    }
    return good?.config ?? process.exit(1);
  };
}

/** Keeps the server on the configured address, and calls `reload` with the config now and then. */
export function serve<T extends { listen: Address }>(
  server: Server,
  config: () => T,
  reload: (config: T) => void,
): void {
  let bound: string | undefined;
  server.on('error', (error) => {
    log(`cannot listen on ${bound}: ${error.message}`);
    process.exit(1);
  });
  server.on('listening', () => log(`listening on ${bound}`));
  function follow(): void {
    const current = config();
    reload(current);
    const { host, port } = current.listen;
    if (bound === `${host}:${port}`) return;
    if (bound) server.close();
    bound = `${host}:${port}`;
    server.listen(port, host);
  }
  follow();
  setInterval(follow, RELOAD_INTERVAL_MS);
}

export interface Query {
  caFile: string;
  token?: string;
  timeoutMs: number;
  agent: Agent;
}

/** Status 0 means that no whole answer came in time; the body is then the reason. */
export function httpsGet(url: string, query: Query): Promise<{ status: number; body: string }> {
  const { caFile, token, timeoutMs, agent } = query;
  return new Promise<{ status: number; body: string }>((resolve, reject) => {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const options = { agent, headers, ca: readFileSync(caFile, 'utf8'), signal: AbortSignal.timeout(timeoutMs) };
    request(url, options, (response) => {
      let body = '';
      response.setEncoding('utf8').on('data', (chunk: string) => (body += chunk));
      response.on('end', () => resolve({ status: response.statusCode ?? 0, body })).on('error', reject);
    })
      .on('error', reject)
      .end();
  }).catch((error: unknown) => ({ status: 0, body: messageOf(error) }));
}
