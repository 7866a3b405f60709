// The options that decide who reaches the API servers, by which names, and what they may ask for.
import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { refuse, type Stop } from 'charmkit';
import { flagValue, mergeFlags, type FlagLayer } from './flags/index.js';
import { itemsOf } from './node-marks.js';
import { isNodeName } from './nodes.js';

const MAX_NAMES = 100;
const MODES = ['Node', 'RBAC', 'Webhook', 'ABAC', 'AlwaysAllow', 'AlwaysDeny'];
const MODE_FILES = { Webhook: 'authorization-webhook-config-file', ABAC: 'authorization-policy-file' };
/** The CNI plugins whose own pods are privileged. */
const PRIVILEGED_CNI = /calico|kube-ovn|cilium/;

/** An address or a host name, in the one spelling that a certificate holds. */
export function hostOf(item: string): string | undefined {
  const text = item
    .toLowerCase()
    .replace(/^(dns|ip):/, '')
    .replace(/^\[(.*)\]$|\.$/, '$1');
  if (isIP(text)) return text.includes('%') ? undefined : ipaddr.parse(text).toString();
  const name = text.replace(/^\*\./, '');
  return isNodeName(name) && !/[^.]{64}|(^|\.)\d+$/.test(name) ? text : undefined;
}

function readHosts(option: string, text: string, objection?: (host: string) => string | undefined): string[] | Stop {
  const items = itemsOf(text);
  if (items.length > MAX_NAMES) {
    return refuse({ option, rule: `it has more than ${MAX_NAMES} items`, remedy: 'give fewer' });
  }
  const hosts = new Set<string>();
  for (const item of items) {
    const host = hostOf(item);
    const rule = host ? objection?.(host) : 'each item is an IP address or a host name, with no scheme or port';
    if (!host || rule) return refuse({ option, value: item, rule: rule ?? '', remedy: 'correct it or take it out' });
    hosts.add(host);
  }
  return [...hosts];
}

export function readExtraNames(text: string): string[] | Stop {
  const names = readHosts('extra_sans', text);
  return Array.isArray(names) ? names.sort() : names;
}

/** In the order given: the first is the endpoint. */
export function readLoadBalancers(text: string): string[] | Stop {
  const unreachable = ['unspecified', 'loopback', 'multicast', 'broadcast', 'linkLocal'];
  return readHosts('loadbalancer-ips', text, (host) => {
    const isUnreachable = isIP(host) ? unreachable.includes(ipaddr.parse(host).range()) : /^(\*|localhost$)/.test(host);
    return isUnreachable ? 'no other machine can reach the API servers there' : undefined;
  });
}

function lockOut(modes: readonly string[]): string | undefined {
  if (modes.includes('AlwaysAllow')) return undefined;
  if (!modes.includes('Node')) return 'without Node, no kubelet may use the API';
  return modes.includes('RBAC') ? undefined : 'without RBAC, the controllers and the scheduler may not use the API';
}

/** The value of `--authorization-mode`. `extra` is `api-extra-args`, which may replace it or name its files. */
export function readAuthorizationMode(text: string, extra: FlagLayer): string | Stop {
  const option = 'authorization-mode';
  const refusal = (rule: string, remedy: string): Stop => refuse({ option, value: text, rule, remedy });
  const typed = itemsOf(text).map((item) => MODES.find((mode) => mode.toLowerCase() === item.toLowerCase()));
  const modes = [...new Set(typed)].flatMap((mode) => mode ?? []);
  if (typed.includes(undefined)) return refusal(`the modes are ${MODES.join(', ')}`, 'set it to Node,RBAC');
  const rule = lockOut(modes);
  if (rule) return refusal(rule, 'keep Node and RBAC in the list');

  const flags = mergeFlags([extra]);
  const replaced = flags.filter(({ name }) => name === option).flatMap(({ value }) => value.split(','));
  if (replaced.length > 0) {
    // A mode that is not known here may be known to the API server, which then is the judge.
    const flagRule = replaced.every((mode) => MODES.includes(mode)) ? lockOut(replaced) : undefined;
    const value = `${option}=${replaced.join(',')}`;
    if (flagRule)
      return refuse({ option: extra.origin, value, rule: flagRule, remedy: 'keep Node and RBAC in the list' });
    return modes.join(',');
  }
  for (const [mode, flag] of Object.entries(MODE_FILES)) {
    if (!modes.includes(mode) || flagValue(flags, flag)) continue;
    return refusal(`${mode} needs a file`, `put one on each unit, and add ${flag}=<path> to ${extra.origin}`);
  }
  return modes.join(',');
}

interface PrivilegeSigns {
  cniFiles: readonly string[];
  nvidia: boolean;
  /** The cluster was taken over from the Python charms. */
  inherited: boolean;
}

/**
 * `auto` allows them, since a CNI plugin is installed as privileged pods before the machine shows any sign of it.
 * An inherited cluster keeps the stricter rule that it was built under. `previous` is what runs now.
 */
export function allowsPrivileged(choice: string, signs: PrivilegeSigns, previous?: boolean): boolean | Stop {
  const [plugin] = PRIVILEGED_CNI.exec(signs.cniFiles.join(' ')) ?? [];
  if (choice === 'auto' && signs.inherited) {
    return signs.cniFiles.length > 0 ? plugin !== undefined || signs.nvidia : (previous ?? true);
  }
  if (choice !== 'false') return true;
  if (!plugin || previous !== true) return false;
  return refuse({
    option: 'allow-privileged',
    value: choice,
    rule: `${plugin} runs as privileged pods, so a new Node would have no network`,
    remedy: 'set it to auto, and limit other pods with Pod Security admission',
  });
}

export function readTokenEndpoint(text: string): string | undefined | Stop {
  if (text.trim() === '') return undefined;
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (url?.protocol === 'https:' && !url.username && !url.password) return url.href;
  return refuse({
    option: 'authn-webhook-endpoint',
    value: text.includes('@') ? undefined : text,
    rule: 'tokens are sent there, so it is an https URL, with no user or password in it',
    remedy: 'set one such as https://auth.example.org/webhook, or reset the option',
  });
}
