// Which key each Secret is stored under. An API server that lacks one of them cannot list the Secrets.
import type { HttpRequest } from 'charmkit';
import { readJson, type Host } from './host.js';
import type { ObjectStore, Stored } from './store.js';

/** The provider that stores in the clear. */
export const IN_THE_CLEAR = 'identity';

type Provider = Record<string, { keys?: { name: string }[] }>;

/** The names of an API server's keys. It writes with the first. */
export function keysOf(host: Host, flags: ReadonlyMap<string, string>): string[] {
  const config = readJson<{ resources?: { providers: Provider[] }[] }>(host, flags.get('encryption-provider-config'));
  const providers = config?.resources?.[0]?.providers.flatMap((provider) => Object.values(provider));
  return providers?.flatMap(({ keys }) => keys?.map(({ name }) => name) ?? IN_THE_CLEAR) ?? [IN_THE_CLEAR];
}

export class SimulatedEncryption {
  /** By key, the Secrets that were last written with it, each as `namespace/name`. */
  private written = new Map<string, Set<string>>();

  constructor(private readonly store: ObjectStore) {}

  /** For each request that has succeeded. Even a write that changes nothing stores the Secret under the first key. */
  note({ url, method = 'GET' }: HttpRequest, answer: string, [key = IN_THE_CLEAR]: readonly string[]): void {
    if (method === 'GET' || !/\/secrets(\/|\?|$)/.test(url) || url.includes('dryRun')) return;
    const { namespace, name } = (JSON.parse(answer) as Stored).metadata;
    for (const secrets of this.written.values()) secrets.delete(`${namespace}/${name}`);
    this.written.set(key, (this.written.get(key) ?? new Set<string>()).add(`${namespace}/${name}`));
  }

  /** For a snapshot. */
  dump(): [string, string[]][] {
    return [...this.written].map(([key, secrets]) => [key, [...secrets]]);
  }

  load(dumped: [string, string[]][]): void {
    this.written = new Map(dumped.map(([key, secrets]) => [key, new Set(secrets)]));
  }

  /** The keys that stored Secrets need, apart from those in `known`. */
  needed(known: readonly string[] = []): string[] {
    const exists = (secret: string): boolean => {
      const [namespace, name = ''] = secret.split('/');
      return this.store.get('secrets', name, namespace) !== undefined;
    };
    return [...this.written].flatMap(([key, secrets]) =>
      !known.includes(key) && [...secrets].some(exists) ? key : [],
    );
  }
}
