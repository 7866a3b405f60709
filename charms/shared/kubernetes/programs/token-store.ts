import { createHash, timingSafeEqual } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TokenWebhookConfig } from './config.js';
import { httpsGet } from './daemon.js';

export interface User {
  username: string;
  uid: string;
  groups: string[];
}

interface Entry {
  digest: Buffer;
  user: User;
}

interface Secret {
  metadata: { name: string };
  type?: string;
  data?: Record<string, string>;
}

const SECRET_TYPE = 'juju.is/token-auth';
const SECRETS = '/api/v1/namespaces/kube-system/secrets';
/** However many unknown tokens come, the Secrets are listed no more often than this. */
const LIST_INTERVAL_MS = 1000;

const digestOf = (token: string): Buffer => createHash('sha256').update(token).digest();

/** Compares digests, and all of them, so that the time taken says nothing about any token. */
function match<T extends Entry>(entries: readonly T[], token: string): T | undefined {
  const digest = digestOf(token);
  return entries.filter((entry) => timingSafeEqual(entry.digest, digest))[0];
}

/** The fields are in the order of `known_tokens.csv`. A record without a token or a user name is no entry. */
function entryOf([token, username, uid, ...groups]: string[]): Entry[] {
  if (!token || !username) return [];
  const names = groups.flatMap((field) => field.split(',')).map((group) => group.trim());
  return [{ digest: digestOf(token), user: { username, uid: uid || username, groups: names.filter(Boolean) } }];
}

function csvFields(line: string): string[] {
  const fields = line.matchAll(/(?:^|,)\s*(?:"((?:[^"]|"")*)"\s*|([^,]*))/g);
  return [...fields].map(([, quoted, plain = '']) => quoted?.replaceAll('""', '"') ?? plain.trim());
}

function knownTokens(path: string | undefined): Entry[] {
  if (!path || !existsSync(path)) return [];
  const lines = readFileSync(path, 'utf8').split(/[\r\n]+/);
  return lines.map((line) => line.trim()).flatMap((line) => (/^[#,]/.test(line) ? [] : entryOf(csvFields(line))));
}

function secretEntry({ metadata, type, data }: Secret): (Entry & { secret: string })[] {
  if (type !== SECRET_TYPE) return [];
  const fields = ['password', 'username', 'uid', 'groups'].map((key) => Buffer.from(data?.[key] ?? '', 'base64'));
  return entryOf(fields.map((field) => field.toString().trim())).map((entry) => ({ ...entry, secret: metadata.name }));
}

/** Looks a token up afresh for every request, since the API server already caches each answer for a minute. */
export class TokenStore {
  private readonly agent = new Agent({ keepAlive: true, maxSockets: 16 });
  private listed: (Entry & { secret: string })[] = [];
  private nextList: Promise<void> | undefined;
  private rested: Promise<unknown> = Promise.resolve();

  constructor(private readonly config: () => TokenWebhookConfig) {}

  /** Throws when it cannot tell. */
  async authenticate(token: string): Promise<User | undefined> {
    const { adminToken, knownTokensFile } = this.config();
    // The admin token needs no API server: it is how the first one is reached, by this program too.
    const admin = match(entryOf([adminToken, 'admin', 'admin', 'system:masters']), token);
    const user = (admin ?? match(knownTokens(knownTokensFile), token))?.user ?? (await this.confirmListed(token));
    if (user) return user;
    await this.listAfterNow();
    return match(this.listed, token)?.user;
  }

  private get(path: string): ReturnType<typeof httpsGet> {
    const { api, adminToken } = this.config();
    return httpsGet(api.server + path, { caFile: api.caFile, token: adminToken, timeoutMs: 5000, agent: this.agent });
  }

  private async confirmListed(token: string): Promise<User | undefined> {
    const entry = match(this.listed, token);
    if (!entry) return undefined;
    const { status, body } = await this.get(`${SECRETS}/${entry.secret}`);
    if (status === 200) return match(secretEntry(JSON.parse(body) as Secret), token)?.user;
    // An API server in trouble must not lock out the kubelets and controllers that were let in before.
    return status === 0 || status === 429 || status >= 500 ? entry.user : undefined;
  }

  /** Waits for a listing that starts after this call. All callers until then share that listing. */
  private listAfterNow(): Promise<void> {
    this.nextList ??= this.rested.then(() => {
      this.nextList = undefined;
      const list = this.list();
      this.rested = Promise.allSettled([list, sleep(LIST_INTERVAL_MS)]);
      return list;
    });
    return this.nextList;
  }

  private async list(): Promise<void> {
    const { status, body } = await this.get(`${SECRETS}?fieldSelector=${encodeURIComponent(`type=${SECRET_TYPE}`)}`);
    if (status !== 200) throw new Error(`cannot list the token Secrets: ${status === 0 ? body : `HTTP ${status}`}`);
    this.listed = ((JSON.parse(body) as { items?: Secret[] | null }).items ?? []).flatMap(secretEntry);
  }
}
