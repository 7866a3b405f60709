import type { KubeObject, KubernetesApi, ObjectRef } from './api.js';

export const NODES = { apiVersion: 'v1', kind: 'Node' };
/** Lists the labels that the charms have set, so that they remove no one else's. */
const MANAGED = 'charmkit.io/labels';
export const ZONE_LABEL = 'topology.kubernetes.io/zone';

export type Labels = Record<string, string>;

export const nodeRef = (name: string): ObjectRef => ({ ...NODES, name });

export function isNodeName(name: string): boolean {
  return name.length <= 253 && name.split('.').every((part) => /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(part));
}

/** The merge patch that gives a Node its labels; undefined if it has them. A cloud provider's zone wins over Juju's. */
export function labelPatch({ metadata }: KubeObject<unknown>, wanted: Labels): object | undefined {
  const present = metadata.labels ?? {};
  const before = (metadata.annotations?.[MANAGED] ?? '').split(',').filter(Boolean);
  const keys = Object.keys(wanted).filter((key) => key !== ZONE_LABEL);
  const set = Object.entries(wanted).filter(([key, value]) =>
    key === ZONE_LABEL ? !(key in present) : present[key] !== value,
  );
  const dropped = before.filter((key) => !keys.includes(key)).map((key) => [key, null]);
  const managed = keys.sort().join(',');
  if (set.length === 0 && managed === before.join(',')) return undefined;
  return { metadata: { labels: Object.fromEntries([...dropped, ...set]), annotations: { [MANAGED]: managed } } };
}

/** Why the Node is not there, or not Ready. */
export async function nodeProblem(api: KubernetesApi, name: string, mustBeReady: boolean): Promise<string | undefined> {
  type Condition = { type: string; status: string; message?: string };
  const node = await api.get<{ status?: { conditions?: Condition[] } }>(nodeRef(name));
  if (!node.ok) return `Node ${name} cannot be read: ${node.message}`;
  if (!node.value) return `Node ${name} is not registered`;
  const ready = node.value.status?.conditions?.find(({ type }) => type === 'Ready');
  if (!mustBeReady || ready?.status === 'True') return undefined;
  return `Node ${name} is not Ready${ready?.message ? `: ${ready.message}` : ''}`;
}
