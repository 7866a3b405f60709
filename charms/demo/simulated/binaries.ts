// What the Kubernetes programs make of their flags. Only a few of their rules are here.
import { typeError, type CloudConfig } from './cloud-config.js';
import { readJson, type Host } from './host.js';

export type Flags = Map<string, string>;

const AUTHORIZATION_MODES = ['AlwaysAllow', 'AlwaysDeny', 'ABAC', 'Webhook', 'RBAC', 'Node'];

/** Splits a snap's `args` as bash does, for the quoting that the charms write. */
export function splitArgs(text: string): string[] {
  const unquote = (_: string, escapes?: string, quoted?: string, escaped?: string, double?: string): string =>
    quoted ?? double ?? escaped ?? decodeURIComponent((escapes ?? '').replaceAll('%', '%25').replaceAll('\\x', '%'));
  return (text.match(/(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+/g) ?? []).map((word) =>
    word.replace(/\$'([^']*)'|'([^']*)'|\\(.)|"([^"]*)"/g, unquote),
  );
}

export function readFlags(args: readonly string[]): Flags {
  return new Map(
    args.map((arg) => {
      const [name = '', ...value] = arg.replace(/^--/, '').split('=');
      return [name, value.join('=')];
    }),
  );
}

function isUnknown(component: string, minor: number, name: string): boolean {
  if (name.startsWith('no-such-')) return true;
  if (component === 'kubelet' && name === 'register-schedulable') return minor >= 34;
  if (name !== 'cloud-provider' && name !== 'cloud-config') return false;
  if (component === 'kube-apiserver') return minor >= 33;
  if (component === 'kubelet') return name === 'cloud-config' && minor >= 34;
  return component !== 'kube-controller-manager';
}

/** Why the program would refuse the flags even with `--version`. Any flag named `no-such-…` is unknown. */
export function parseError(component: string, version: string, flags: Flags): string | undefined {
  const minor = Number(version.split('.')[1]);
  const unknown = [...flags.keys()].find((name) => isUnknown(component, minor, name));
  if (unknown) return `unknown flag: --${unknown}`;
  const level = flags.get('v') ?? '0';
  if (!/^\d+$/.test(level)) return `invalid argument "${level}" for "-v, --v" flag: invalid syntax`;
  if (minor >= 33 && flags.get('feature-gates')?.includes('DisableCloudProviders')) {
    return 'unrecognized feature gate: DisableCloudProviders';
  }
  return undefined;
}

/** Why the program would exit once it really starts. A file that holds `no-such-format` does not parse. */
export function startError(host: Host, flags: Flags): string | undefined {
  for (const [name, path] of flags) {
    const isRead = /(file|kubeconfig|^config)$/.test(name) && name !== 'log-file' && path.startsWith('/');
    if (isRead && host.readFile(path) === undefined) return `open ${path}: no such file or directory`;
    if (isRead && host.readFile(path)?.includes('no-such-format')) return `failed to parse ${path}`;
  }
  const mode = flags
    .get('authorization-mode')
    ?.split(',')
    .find((each) => !AUTHORIZATION_MODES.includes(each));
  return mode && `authorization-mode "${mode}" is not a valid mode`;
}

/** What the kubelet and kube-proxy log about their config files. Any key named `noSuch…` is unknown. */
export function configComplaints(host: Host, flags: Flags): { stderr: string; exitCode: number } {
  const config = readJson<Record<string, unknown>>(host, flags.get('config')) ?? {};
  const unknown = Object.keys(config).filter((key) => key.startsWith('noSuch'));
  const lines = unknown.map((key) => `"Using lenient decoding" err=${JSON.stringify(`unknown field "${key}"`)}`);
  const isMistyped = typeof (config.maxPods ?? 0) !== 'number';
  if (isMistyped) lines.push('"command failed" err="cannot unmarshal string into KubeletConfiguration.maxPods"');
  return { stderr: lines.join('\n'), exitCode: Number(isMistyped) };
}

/** What the built-in Azure provider loads; nothing if the flags do not ask for it. */
export function loadCloudConfig(
  host: Host,
  flags: ReadonlyMap<string, string>,
): { config?: CloudConfig; error?: string } {
  if (flags.get('cloud-provider') !== 'azure') return {};
  const config = readJson<CloudConfig>(host, flags.get('cloud-config'));
  if (!config) return { error: "Couldn't open cloud provider configuration" };
  const reason = typeError(config);
  return reason ? { error: `could not init cloud provider "azure": ${reason}` } : { config };
}
