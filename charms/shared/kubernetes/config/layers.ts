import { canonicalJson } from 'charmkit';
import { isMap, mergeConfig, type ConfigMap } from '../extra-config.js';
import { listEntries } from '../flags/merge.js';
import { CHARM, type Flag, type FlagLayer } from '../flags/types.js';

/** One source's keys for a config file. It is plain JSON, so it can go in a charm's settings. */
export interface ConfigLayer {
  /** The option's name, or `charm`. */
  origin: string;
  values: ConfigMap;
}

/** A program's config file. Later layers win. */
export interface LayeredConfig {
  path: string;
  layers: readonly ConfigLayer[];
}

export function mergeLayers(layers: readonly ConfigLayer[]): ConfigMap {
  return layers.reduce<ConfigMap>((merged, { values }) => mergeConfig(merged, values), {});
}

export function operatorLayers(layers: readonly ConfigLayer[]): ConfigLayer[] {
  return layers.filter(({ origin, values }) => origin !== CHARM && Object.keys(values).length > 0);
}

function valueAt(values: unknown, path: readonly string[]): unknown {
  return path.reduce((inner, key) => (isMap(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined), values);
}

/** Each value that is not a map of further keys, with its path. */
export function leavesOf(values: ConfigMap, above: readonly string[] = []): [path: string[], value: unknown][] {
  return Object.entries(values).flatMap(([key, value]): [string[], unknown][] => {
    if (isMap(value) && Object.keys(value).length > 0) return leavesOf(value, [...above, key]);
    return value === undefined ? [] : [[[...above, key], value]];
  });
}

/** The kubelet's flags whose key is not simply their name in camel case. */
const IRREGULAR_KEYS = new Map(
  Object.entries({
    'anonymous-auth': 'authentication.anonymous.enabled',
    'authentication-token-webhook': 'authentication.webhook.enabled',
    'authentication-token-webhook-cache-ttl': 'authentication.webhook.cacheTTL',
    'authorization-mode': 'authorization.mode',
    'authorization-webhook-cache-authorized-ttl': 'authorization.webhook.cacheAuthorizedTTL',
    'authorization-webhook-cache-unauthorized-ttl': 'authorization.webhook.cacheUnauthorizedTTL',
    'client-ca-file': 'authentication.x509.clientCAFile',
    'contention-profiling': 'enableContentionProfiling',
    'event-qps': 'eventRecordQPS',
    'image-gc-high-threshold': 'imageGCHighThresholdPercent',
    'image-gc-low-threshold': 'imageGCLowThresholdPercent',
    'kube-api-content-type': 'contentType',
    'log-flush-frequency': 'logging.flushFrequency',
    'logging-format': 'logging.format',
    'manifest-url': 'staticPodURL',
    'manifest-url-header': 'staticPodURLHeader',
    'minimum-image-ttl-duration': 'imageMinimumGCAge',
    'pod-manifest-path': 'staticPodPath',
    'pod-max-pids': 'podPidsLimit',
    'registry-qps': 'registryPullQPS',
    'reserved-cpus': 'reservedSystemCPUs',
    'rotate-server-certificates': 'serverTLSBootstrap',
    v: 'logging.verbosity',
    vmodule: 'logging.vmodule',
  }),
);

/** Whether the flag and the key are one setting. The program then goes by the flag. */
function isFlagOf(name: string, path: readonly string[]): boolean {
  const irregular = IRREGULAR_KEYS.get(name);
  return irregular ? irregular === path.join('.') : name.replaceAll('-', '') === path[0]?.toLowerCase();
}

/** A flag beats the file, so a weaker source's flags must make way for the keys that a stronger one sets. */
export function yieldingTo(layers: readonly ConfigLayer[], { origin, edits }: FlagLayer): FlagLayer {
  const paths = operatorLayers(layers).flatMap(({ values }) => leavesOf(values).map(([path]) => path));
  const kept = edits.flatMap((edit) => {
    const rivals = paths.filter((path) => isFlagOf(edit.name, path));
    if (edit.value === null || rivals.length === 0) return [edit];
    if (edit.name !== 'feature-gates') return [];
    const gates = listEntries(edit.value).filter((entry) => !rivals.some(([, gate]) => gate === entry.split('=')[0]));
    return gates.length > 0 ? [{ ...edit, value: gates.join(',') }] : [];
  });
  return { origin, edits: kept };
}

/** The flag that gives this key another value. A flag for a map replaces the whole of it, but gates are merged. */
function flagBeating(path: readonly string[], value: unknown, flags: readonly Flag[]): string | undefined {
  const rivals = flags.filter(({ name }) => isFlagOf(name, path));
  const last = rivals.at(-1);
  if (!last || last.value === String(value)) return undefined;
  const entries = rivals.flatMap((flag) => listEntries(flag.value)).map((entry) => entry.split(/[=<]/, 2));
  const entry = entries.findLast(([key]) => key === path[1]);
  const isKept = entry ? entry[1] === String(value) : last.name === 'feature-gates';
  return isKept ? undefined : last.name;
}

interface Key {
  key: string;
  value: unknown;
  origin: string;
  /** The name of a flag that overrides it. */
  flag?: string;
}

function keysOf(layers: readonly ConfigLayer[], flags: readonly Flag[]): Key[] {
  return leavesOf(mergeLayers(layers)).map(([path, value]) => {
    const { origin } = layers.findLast(({ values }) => valueAt(values, path) !== undefined) ?? { origin: CHARM };
    return { key: path.join('.'), value, origin, flag: flagBeating(path, value, flags) };
  });
}

/** The operator's keys that the program does not go by. */
export function overriddenKeys({ layers }: LayeredConfig, flags: readonly Flag[]): Key[] {
  return keysOf(operatorLayers(layers), flags).filter(({ flag }) => flag !== undefined);
}

/** One key a line, each with where it came from: for `show-config`. */
export function explainConfig({ layers }: LayeredConfig, flags: readonly Flag[]): string {
  const lines = keysOf(layers, flags).map(
    ({ key, value, origin, flag }) =>
      `${key}: ${canonicalJson(value)}  (${origin}${flag ? `; overridden by --${flag}` : ''})`,
  );
  return lines.sort().join('\n');
}
