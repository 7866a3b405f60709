// What a file or a flag set means to the program that reads it, whichever charm wrote it.
import { digest, parseYaml } from 'charmkit';
import { configFile } from '../kubernetes/components/component.js';
import { PATHS } from '../kubernetes/paths.js';

const WORD = /(?:\$'(?:\\.|[^'\\])*'|'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+/gs;
const QUOTED = /\$'((?:\\.|[^'\\])*)'|'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/gs;
const UNORDERED_LISTS = ['etcd-servers', 'feature-gates', 'enable-admission-plugins', 'disable-admission-plugins'];

function unquote(_: string, coded?: string, single?: string, double?: string, escaped?: string): string {
  const decode = (bytes: string): string => Buffer.from(bytes.replaceAll('\\x', ''), 'hex').toString();
  return single ?? escaped ?? double?.replace(/\\([$`"\\])/g, '$1') ?? (coded ?? '').replace(/(\\x\w\w)+/g, decode);
}

/** A snap's `args`, split as bash does. Old machines have `--name "value"` as well as `--name="value"`. */
export function flagsIn(args: string): [name: string, value: string][] {
  const words = (args.match(WORD) ?? []).map((word) => word.replace(QUOTED, unquote));
  return words.flatMap((word, index): [string, string][] => {
    const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    const next = words[index + 1];
    return name ? [[name, value ?? (next === undefined || next.startsWith('--') ? 'true' : next)]] : [];
  });
}

export function flagIn(args: string | undefined, name: string): string | undefined {
  return flagsIn(args ?? '').findLast(([each]) => each === name)?.[1];
}

function effectiveFlags(args: string): string {
  return flagsIn(args)
    .filter(([name, value]) => value !== '' || !UNORDERED_LISTS.includes(name))
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([name, value]) => `--${name}=${UNORDERED_LISTS.includes(name) ? value.split(',').sort().join() : value}`)
    .join('\n');
}

export function mapIn(text: string | undefined): Record<string, unknown> | undefined {
  const parsed = parseYaml(text ?? '');
  const value = parsed.problem === undefined ? parsed.value : undefined;
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? { ...value } : undefined;
}

interface Kubeconfig {
  clusters?: { cluster?: Record<string, unknown> }[];
  users?: { user?: Record<string, unknown> }[];
}

/** Of the first cluster and user, which are all that the charms write. */
export function kubeconfigIn(text: string | undefined): { server?: string; authority?: string; token?: string } {
  const { clusters, users } = (mapIn(text) ?? {}) as Kubeconfig;
  const [cluster, user] = [clusters?.[0]?.cluster, users?.[0]?.user];
  const string = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);
  const embedded = string(cluster?.['certificate-authority-data']);
  return {
    server: string(cluster?.server),
    authority: embedded ? Buffer.from(embedded, 'base64').toString() : string(cluster?.['certificate-authority']),
    token: string(user?.token),
  };
}

/** A digest of the certificates or keys in a text, ignoring white space and whatever surrounds them. */
export function fingerprint(text: string): string {
  const blocks = text.match(/-----BEGIN [\s\S]*?-----END /g) ?? [text];
  return digest(blocks.map((block) => block.replace(/\s/g, '')));
}

/** The token is left out: the old one stays valid, so a program need not restart for a new one. */
function effectiveKubeconfig(text: string, ca: string): string {
  const { server, authority = '' } = kubeconfigIn(text);
  const isOurs = authority === PATHS.ca || fingerprint(authority) === fingerprint(ca);
  return `server: ${server}\nauthority: ${isOurs ? "the cluster's CA" : fingerprint(authority)}\n`;
}

function effectiveSysctl(text: string): string {
  const lines = text.split('\n').map((line) => line.trim().replace(/\s*=\s*/, ' = '));
  const settings = lines.filter((line) => /^[^#;]/.test(line));
  return `${settings.sort().join('\n')}\n`;
}

/** For `Inheritance.effective`. `ca` is the cluster's. */
export function effectiveText(ca: string, name: string, text: string): string {
  if (name.endsWith(':args')) return effectiveFlags(text);
  if (name === PATHS.sysctl) return effectiveSysctl(text);
  if (text.includes('-----BEGIN ') && /\.(crt|key|pem)$/.test(name)) return `fingerprint ${fingerprint(text)}\n`;
  const map = name.startsWith('/etc/systemd/') ? undefined : mapIn(text);
  if (!map) return text;
  return 'clusters' in map ? effectiveKubeconfig(text, ca) : configFile(name, map).content;
}
