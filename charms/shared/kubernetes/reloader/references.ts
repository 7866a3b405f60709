import { posix } from 'node:path';

export const CONTENT_KINDS = ['ConfigMap', 'Secret'] as const;
export type ContentKind = (typeof CONTENT_KINDS)[number];

/** Without `key`: the whole object. */
export interface Reference {
  kind: ContentKind;
  name: string;
  key?: string;
}

export interface References {
  /** What the containers can see. */
  uses: Reference[];
  /** What a new pod cannot start without. */
  needs: Reference[];
}

interface Source {
  name?: string;
  secretName?: string;
  key?: string;
  optional?: boolean;
  items?: { key: string; path: string }[];
}

interface Projection {
  configMap?: Source;
  secret?: Source;
}

interface Container {
  env?: { valueFrom?: { configMapKeyRef?: Source; secretKeyRef?: Source } }[];
  envFrom?: { configMapRef?: Source; secretRef?: Source }[];
  volumeMounts?: { name: string; subPath?: string }[];
}

export interface PodSpec {
  containers?: Container[];
  initContainers?: Container[];
  volumes?: (Projection & { name: string; projected?: { sources?: Projection[] | null } })[];
}

/** Neither a name nor a key can hold a slash. */
export const idOf = ({ kind, name, key }: Reference): string => [kind, name, key].filter(Boolean).join('/');

export const titleOf = ({ kind, name, key }: Reference): string => `${key ? `key ${key} of ` : ''}${kind} ${name}`;

const distinct = (references: Reference[]): Reference[] => [
  ...new Map(references.map((each) => [idOf(each), each])).values(),
];

/** The keys that a mount shows. `undefined` among them stands for all. */
function mountedKeys({ items = [] }: Source, subPath = ''): (string | undefined)[] {
  const shown = posix.join(subPath, '.');
  // `..data` is the kubelet's own link to the whole volume.
  const isWhole = shown === '.' || shown.startsWith('..');
  if (items.length === 0) return [isWhole ? undefined : shown.split('/')[0]];
  return items
    .filter(({ path }) => isWhole || `${posix.normalize(path)}/`.startsWith(`${shown}/`))
    .map(({ key }) => key);
}

export function referencesOf(pod: PodSpec): References {
  const uses: Reference[] = [];
  const needs: Reference[] = [];
  function add(configMap: Source | undefined, secret: Source | undefined, subPaths?: (string | undefined)[]): void {
    const source = configMap ?? secret;
    const name = source?.name ?? source?.secretName;
    if (!source || !name) return;
    const withKey = (key: string | undefined): Reference => ({ kind: configMap ? 'ConfigMap' : 'Secret', name, key });
    uses.push(...(subPaths?.flatMap((path) => mountedKeys(source, path)) ?? [source.key]).map(withKey));
    if (!source.optional) needs.push(...(subPaths ? mountedKeys(source) : [source.key]).map(withKey));
  }

  const containers = [...(pod.initContainers ?? []), ...(pod.containers ?? [])];
  for (const { env = [], envFrom = [] } of containers) {
    for (const { valueFrom } of env) add(valueFrom?.configMapKeyRef, valueFrom?.secretKeyRef);
    for (const { configMapRef, secretRef } of envFrom) add(configMapRef, secretRef);
  }
  const mounts = containers.flatMap(({ volumeMounts = [] }) => volumeMounts);
  for (const volume of pod.volumes ?? []) {
    const subPaths = mounts.filter(({ name }) => name === volume.name).map(({ subPath }) => subPath);
    if (subPaths.length === 0) continue;
    for (const { configMap, secret } of volume.projected?.sources ?? [volume]) add(configMap, secret, subPaths);
  }
  return { uses: distinct(uses), needs: distinct(needs) };
}
