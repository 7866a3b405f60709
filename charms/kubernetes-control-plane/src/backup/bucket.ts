// A folder in an S3 bucket. curl signs the requests and streams the files. Every machine of Juju's has it.
import { hash } from 'node:crypto';
import { isStop, MachineError, refuse, type Context, type Machine, type Stop } from 'charmkit';
import type { S3Storage } from 'charmkit/interfaces';
import { proxyFor } from '../../../shared/azure/proxy.js';

const CA_FILE = '/run/charmkit-s3-ca.pem';
const TIMEOUT_MS = 15 * 60_000;
/** Of a thousand names each. */
const MAX_PAGES = 20;
const ESCAPES: Record<string, string> = { '\n': 'n', '\r': 'r' };

/** Where the objects of one cluster are. */
export interface Place {
  storage: S3Storage;
  bucket: string;
  /** The bucket's URL, with no slash at its end. */
  url: string;
  /** What the cluster's keys begin with. */
  prefix: string;
}

/** As the signature needs it, which is stricter than `encodeURIComponent`. */
const encode = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
const quote = (text: string): string => `"${text.replace(/[\\"\r\n]/g, (sign) => `\\${ESCAPES[sign] ?? sign}`)}"`;
const tagsIn = (xml: string, tag: string): string[] => xml.match(new RegExp(`(?<=<${tag}>)[^<]*`, 'g')) ?? [];

export function placeOf(storage: S3Storage, provider: string, clusterName: string): Place | Stop {
  const refusal = (key: 'endpoint' | 'bucket' | 'path' | 'region', rule: string): Stop =>
    refuse({ option: `${key} from ${provider}`, value: storage[key] ?? '', rule, remedy: `set it on ${provider}` });
  const typed = storage.endpoint?.trim() ?? '';
  const address = typed.includes('://') ? typed : `https://${typed}`;
  const endpoint = URL.canParse(address) ? new URL(address) : undefined;
  if (!endpoint || !/^https?:$/.test(endpoint.protocol)) return refusal('endpoint', 'it must be an HTTP or HTTPS URL');
  const bucket = storage.bucket?.trim() ?? '';
  if (!/^[a-z0-9][\w.-]{2,254}$/i.test(bucket))
    return refusal('bucket', 'a name has at least three letters, digits, dots or hyphens');
  if (!/^[\w-]*$/.test(storage.region?.trim() ?? ''))
    return refusal('region', 'a name has letters, digits and hyphens');
  const folders = (storage.path?.trim() ?? '').split('/').filter(Boolean);
  if (folders.some((name) => name === '.' || name === '..')) return refusal('path', 'no part of it may be . or ..');

  const base = endpoint.pathname.replace(/\/+$/, '');
  const isInHost = /^(host|virtual)/i.test(storage.uriStyle?.trim() ?? '');
  const url = isInHost
    ? `${endpoint.protocol}//${bucket}.${endpoint.host}${base}`
    : `${endpoint.origin}${base}/${bucket}`;
  return { storage, bucket, url, prefix: [...folders, clusterName, ''].join('/') };
}

/** The key in an address such as `addressOf` gives, if it is in this place's bucket. */
export function keyIn(place: Place | Stop, address: string): string | undefined {
  const [, bucket, key] = /^s3:\/\/([^/]+)\/(.+)$/i.exec(address) ?? [];
  return !isStop(place) && bucket === place.bucket ? key : undefined;
}

type CurlOptions = [name: string, value: string][];

/** Each method throws a `MachineError` with the server's reason. */
export class Bucket {
  constructor(
    private readonly context: { machine: Machine; proxy: Context<unknown>['proxy'] },
    private readonly place: Place,
  ) {}

  addressOf(name: string): string {
    return `s3://${this.place.bucket}/${this.place.prefix}${name}`;
  }

  private connection(): CurlOptions {
    const { machine, proxy } = this.context;
    const { accessKey, secretKey, region, caChain = [] } = this.place.storage;
    const { protocol, hostname } = new URL(this.place.url);
    const via = proxyFor(hostname, protocol === 'http:' ? { ...proxy, https: proxy.http } : proxy);
    const options: CurlOptions = [
      ['aws-sigv4', `aws:amz:${region?.trim() || 'us-east-1'}:s3`],
      ['user', `${accessKey.trim()}:${secretKey.trim()}`],
      via ? ['proxy', via] : ['noproxy', '*'],
    ];
    if (caChain.length === 0) return options;
    machine.writeFile(CA_FILE, `${caChain.join('\n')}\n`, 0o644);
    return [...options, ['cacert', CA_FILE]];
  }

  /** `sha256` is that of the request's body. It is signed, so the server refuses a body that was changed on its way. */
  private async send(
    doing: string,
    target: string,
    options: CurlOptions = [],
    sha256 = hash('sha256', ''),
  ): Promise<string> {
    const { machine } = this.context;
    const all: CurlOptions = [
      ...this.connection(),
      ['url', `${this.place.url}/${target}`],
      ['header', `x-amz-content-sha256: ${sha256}`],
      ...options,
    ];
    // The keys go through stdin, since anyone on the machine can read a command line.
    const input = all.map(([name, value]) => `${name} = ${quote(value)}\n`).join('');
    const limits = ['--connect-timeout', '10', '--speed-limit', '1024', '--speed-time', '30'];
    const args = ['--disable', '--silent', '--show-error', '--globoff', ...limits, '--write-out', '%{http_code}'];
    const { exitCode, ended, stdout, stderr } = await machine.run('curl', [...args, '--config', '-'], {
      input,
      timeoutMs: TIMEOUT_MS,
    });
    const [body, status] = [stdout.slice(0, -3), stdout.slice(-3)];
    if (exitCode === 0 && status.startsWith('2')) return body;
    const output = options.find(([name]) => name === 'output')?.[1];
    const [code = ''] = exitCode === 0 ? tagsIn((output && machine.readFile(output)) ?? body, 'Code') : [];
    const reason = exitCode === 0 ? `it answers ${status} ${code.slice(0, 60)}` : stderr.split('\n')[0] || ended;
    throw new MachineError(`cannot ${doing} ${this.place.url}: ${reason.trim()}`);
  }

  private targetOf(key: string): string {
    return key.split('/').map(encode).join('/');
  }

  async upload(name: string, path: string, sha256: string): Promise<void> {
    const storageClass = this.place.storage.storageClass?.replace(/\W/g, '').toUpperCase();
    const options: CurlOptions = [['upload-file', path]];
    if (storageClass) options.push(['header', `x-amz-storage-class: ${storageClass}`]);
    await this.send('upload to', this.targetOf(this.place.prefix + name), options, sha256);
  }

  async download(key: string, path: string): Promise<void> {
    // curl keeps the mode of a file that is there.
    this.context.machine.writeFile(path, '', 0o600);
    await this.send(`download ${key} from`, this.targetOf(key), [['output', path]]);
  }

  async remove(name: string): Promise<void> {
    await this.send(`delete ${name} from`, this.targetOf(this.place.prefix + name), [['request', 'DELETE']]);
  }

  /** The names in the cluster's folder, sorted. */
  async list(): Promise<string[]> {
    const names: string[] = [];
    let from = '';
    for (let page = 0; page < MAX_PAGES; page++) {
      // Debian 12's curl signs the query as it is given, so its names are in order.
      const xml = await this.send('list', `?${from}delimiter=%2F&list-type=2&prefix=${encode(this.place.prefix)}`);
      names.push(...tagsIn(xml, 'Key').map((key) => key.slice(key.lastIndexOf('/') + 1)));
      const [token] = tagsIn(xml, 'NextContinuationToken');
      if (!token) break;
      from = `continuation-token=${encode(token)}&`;
    }
    return names.sort();
  }
}
