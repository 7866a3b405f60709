import type { KubeObject, KubernetesApi, ObjectRef } from './api.js';

export const NODES = { apiVersion: 'v1', kind: 'Node' };
/** Lists the labels that the charms have set, so that they remove no one else's. */
const MANAGED = 'charmkit.io/labels';
export const ZONE_LABEL = 'topology.kubernetes.io/zone';

export type Labels = Record<string, string>;
/** In place of a value, which cannot end in a dash: the label is to be taken off the Node. */
export const REMOVE = '-';

export const nodeRef = (name: string): ObjectRef => ({ ...NODES, name });

export function isNodeName(name: string): boolean {
  return name.length <= 253 && name.split('.').every((part) => /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(part));
}

/**
 * The merge patch that gives a Node the charm's labels and those that the operator has `chosen`; undefined if it has
 * them. The operator's zone wins over a cloud provider's, and that over Juju's.
 */
export function labelPatch({ metadata }: KubeObject<unknown>, own: Labels, chosen: Labels = {}): object | undefined {
  const present = new Map(Object.entries(metadata.labels ?? {}));
  const before = (metadata.annotations?.[MANAGED] ?? '').split(',').filter(Boolean);
  const { [ZONE_LABEL]: zone, ...firm } = own;
  const wanted = new Map(Object.entries({ ...firm, ...chosen }));
  const managed = [...wanted.keys()]
    .filter((key) => wanted.get(key) !== REMOVE)
    .sort()
    .join(',');
  const needsZone = !wanted.has(ZONE_LABEL) && (!present.has(ZONE_LABEL) || before.includes(ZONE_LABEL));
  if (zone !== undefined && needsZone) wanted.set(ZONE_LABEL, zone);
  for (const key of before) if (!wanted.has(key)) wanted.set(key, REMOVE);

  const changes = [...wanted]
    .filter(([key, value]) => (present.get(key) ?? REMOVE) !== value)
    .map(([key, value]) => [key, value === REMOVE ? null : value]);
  if (changes.length === 0 && managed === before.join(',')) return undefined;
  return { metadata: { labels: Object.fromEntries(changes), annotations: { [MANAGED]: managed } } };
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
