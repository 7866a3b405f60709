// The ServiceCIDR objects. Their ranges cannot be edited, so the default one is deleted and made again while a
// temporary one covers the new range.
// https://kubernetes.io/docs/tasks/network/reconfigure-default-service-ip-ranges/
import type { Stop } from 'charmkit';
import type { Condition } from '../addons/objects.js';
import { must, notYet, type Cluster } from '../addons/cluster.js';
import { refOf, type KubeObject } from '../api.js';
import { addedRanges, primaryRanges } from './ranges.js';
import { sameRanges } from './stages.js';

const SERVICE_CIDRS = { apiVersion: 'networking.k8s.io/v1', kind: 'ServiceCIDR' };
const DEFAULT = 'kubernetes';
const OURS = 'charmkit.io/service-cidr';

type Body = { spec: { cidrs: string[] }; status?: { conditions?: Condition[] } };
type ServiceCidr = KubeObject<Body>;

const nameOf = (range: string): string => `charmkit-${range.replace(/[.:/]/g, '-')}`;

async function listAll({ api }: Cluster): Promise<ServiceCidr[]> {
  return must(await api.list<Body>(SERVICE_CIDRS), 'list the ServiceCIDRs');
}

/** Makes the object if it is missing, and says why it hands out no addresses yet. */
async function ensure({ api }: Cluster, metadata: ServiceCidr['metadata'], cidrs: string[]): Promise<Stop | undefined> {
  const { name } = metadata;
  const live = must(await api.get<Body>({ ...SERVICE_CIDRS, name }), `read ServiceCIDR ${name}`);
  if (live?.metadata.deletionTimestamp) return notYet(`waiting for the old ServiceCIDR ${name} to go`);
  if (live) {
    const ready = live.status?.conditions?.find(({ type }) => type === 'Ready');
    // As the API server reads it: an object with no condition yet is in use.
    return ready?.status === 'False' ? notYet(`ServiceCIDR ${name} is not ready: ${ready.message}`) : undefined;
  }
  const created = await api.create({ ...SERVICE_CIDRS, metadata, spec: { cidrs } });
  if (created.ok || created.reason !== 'AlreadyExists') must(created, `create ServiceCIDR ${name}`);
  return undefined;
}

export async function openRanges(cluster: Cluster, ranges: readonly string[]): Promise<Stop | undefined> {
  let stop: Stop | undefined;
  for (const range of ranges) {
    const pending = await ensure(cluster, { name: nameOf(range), labels: { [OURS]: 'true' } }, [range]);
    stop ??= pending;
  }
  return stop;
}

/** Deletes those of ours that are not for `kept`, and a default one that is not for `primary`. */
async function deleteOthers(cluster: Cluster, primary: readonly string[], kept: readonly string[]): Promise<void> {
  for (const object of await listAll(cluster)) {
    const { metadata, spec } = object;
    const stale =
      metadata.name === DEFAULT
        ? !sameRanges(spec.cidrs, primary)
        : metadata.labels?.[OURS] && !kept.includes(spec.cidrs.join());
    if (!stale || metadata.deletionTimestamp) continue;
    must(await cluster.api.delete(refOf(object)), `delete ServiceCIDR ${metadata.name}`);
  }
}

/** From here on only `ranges` give out addresses. Kubernetes keeps a deleted object while a Service depends on it. */
export function retireOldRanges(cluster: Cluster, ranges: readonly string[]): Promise<void> {
  return deleteOthers(cluster, primaryRanges(ranges), ranges);
}

/** Every API server must have the new flag by now, since any of them may make the default object again. */
export async function closeOldRanges(cluster: Cluster, ranges: readonly string[]): Promise<Stop | undefined> {
  const primary = primaryRanges(ranges);
  await retireOldRanges(cluster, ranges);
  const stop = await ensure(cluster, { name: DEFAULT }, primary);
  if (stop) return stop;
  const made = (await listAll(cluster)).find(({ metadata }) => metadata.name === DEFAULT);
  if (!made || !sameRanges(made.spec.cidrs, primary)) return notYet(`ServiceCIDR ${DEFAULT} has the old range`);
  await deleteOthers(cluster, primary, addedRanges(ranges));
  return undefined;
}
