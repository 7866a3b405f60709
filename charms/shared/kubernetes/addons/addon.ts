import { digest, type Stop } from 'charmkit';
import { refOf, type KubeObject } from '../api.js';
import { KINDS, NAMESPACE } from './manifest.js';
import { belongsTo, isWorkload, PODS, someNames, titleOf, type PodBody } from './objects.js';
import { unready } from './readiness.js';
import { must, notYet, type Cluster } from './cluster.js';

export interface Addon {
  name: string;
  objects: readonly KubeObject[];
}

export const ADDON_LABEL = 'charmkit/addon';
const CONTENT_HASH = 'charmkit/content-hash';
/** The Python charms put this on what they apply. With it, an object of the same name has become theirs. */
const OTHER_OWNER_LABEL = 'juju.io/manifest';
/** A minute more than the pods' grace period. One that is still there by then is on a Node that is down. */
const OVERDUE_MS = 90_000;

export const hasOtherOwner = ({ metadata }: KubeObject<unknown>): boolean =>
  metadata.labels?.[OTHER_OWNER_LABEL] !== undefined;

export const isOurs = (object: KubeObject<unknown>): boolean =>
  object.metadata.labels?.[ADDON_LABEL] !== undefined && !hasOtherOwner(object);

const isContent = ({ kind }: KubeObject): boolean => kind === 'ConfigMap' || kind === 'Secret';
const rankOf = (object: KubeObject): number => KINDS.findIndex(({ kind }) => kind === object.kind);

/** The object as it is applied: labelled as the add-on's own. */
export function marked(addon: string, original: KubeObject, contentHash: string = ''): KubeObject {
  const object = structuredClone(original);
  const { metadata } = object;
  metadata.labels = { ...metadata.labels, [ADDON_LABEL]: addon };
  // The content hash already restarts the pods, so the reloader must not restart them again.
  if (isContent(object)) metadata.annotations = { ...metadata.annotations, 'reloader.stakater.com/ignore': 'true' };
  if (isWorkload(object)) {
    const pod = object.spec.template.metadata;
    pod.labels[ADDON_LABEL] = addon;
    pod.annotations = { ...pod.annotations, [CONTENT_HASH]: contentHash };
  }
  return object;
}

/** Has the API server try every object, and changes nothing. */
export async function dryRun({ api }: Cluster, { name, objects }: Addon): Promise<void> {
  for (const object of objects) {
    must(await api.apply(marked(name, object), { dryRun: true }), `apply ${titleOf(object)}`);
  }
}

/** Applies the objects, and says why their workloads are not ready yet. */
export async function apply(cluster: Cluster, { name, objects }: Addon): Promise<Stop | undefined> {
  const content: unknown[] = [];
  const stops: Stop[] = [];
  for (const object of objects.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    const live = must(await cluster.api.apply(marked(name, object, digest(content))), `apply ${titleOf(object)}`);
    // The hash includes the uid, so that someone who can read only pods cannot use it to test guesses at a Secret's
    // content.
    if (isContent(object)) content.push([live.metadata.uid, object.data]);
    const stop = isWorkload(live) ? await unready(cluster, live) : undefined;
    if (stop) stops.push(stop);
  }
  return stops.find(({ kind }) => kind === 'blocked') ?? stops[0];
}

/** All that carries the add-on's label, in the order in which it can be deleted. */
export async function ownedBy({ api }: Cluster, addon: string): Promise<KubeObject[]> {
  const owned: KubeObject[] = [];
  for (const kind of KINDS.toReversed()) {
    owned.push(...must(await api.list(kind, { labelSelector: `${ADDON_LABEL}=${addon}` }), `list each ${kind.kind}`));
  }
  return owned;
}

/** What the add-on once made and no longer wants. */
export async function leftovers(cluster: Cluster, { name, objects }: Addon): Promise<KubeObject[]> {
  const wanted = new Set(objects.map(titleOf));
  return (await ownedBy(cluster, name)).filter((object) => !wanted.has(titleOf(object)) && !hasOtherOwner(object));
}

/** Deletes the leftovers, and waits until their pods are gone. */
export async function prune(
  cluster: Cluster,
  addon: Addon,
  unwanted: readonly KubeObject[],
): Promise<Stop | undefined> {
  const { api, clock } = cluster;
  for (const object of unwanted) must(await api.delete(refOf(object)), `delete ${titleOf(object)}`);
  const labelSelector = `${ADDON_LABEL}=${addon.name}`;
  const pods = must(await api.list<PodBody>({ ...PODS, namespace: NAMESPACE }, { labelSelector }), 'list pods');
  const apps = KINDS.filter(({ apiVersion }) => apiVersion === 'apps/v1');
  const staying: KubeObject[] = [];
  for (const kind of apps) staying.push(...must(await api.list(kind, { labelSelector }), `list each ${kind.kind}`));
  const orphans = pods.filter((pod) => !staying.some((workload) => isWorkload(workload) && belongsTo(pod, workload)));
  const ages = clock.agesOf(
    `old pods of ${addon.name}`,
    orphans.map(({ metadata }) => metadata.name),
  );
  const old = orphans.filter(({ metadata }, index) => !metadata.deletionTimestamp || (ages[index] ?? 0) <= OVERDUE_MS);
  return old.length > 0 ? notYet(`old pods are still stopping: ${someNames(old)}`) : undefined;
}

/** The whole life of an add-on. Nothing is written unless all of it is accepted, and nothing goes until all is ready. */
export async function converge(cluster: Cluster, addon: Addon): Promise<Stop | undefined> {
  await dryRun(cluster, addon);
  return (await apply(cluster, addon)) ?? prune(cluster, addon, await leftovers(cluster, addon));
}
