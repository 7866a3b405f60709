// An add-on that someone else runs under the same names, be it another charm, Helm or an operator, is left to them.
import { refOf, type KubeObject, type ObjectRef } from '../api.js';
import { hasOtherOwner, isOurs, ownedBy } from './addon.js';
import { must, type Cluster } from './cluster.js';
import { isWorkload, titleOf } from './objects.js';

/** Whether any of these objects exists and is not the charm's. */
export async function isTaken({ api }: Cluster, refs: readonly ObjectRef[]): Promise<boolean> {
  for (const ref of refs) {
    const live = must(await api.get(ref), `read ${ref.kind} ${ref.name}`);
    if (live && !isOurs(live)) return true;
  }
  return false;
}

const bare = (object: KubeObject): KubeObject => {
  const { apiVersion, kind, name, namespace } = refOf(object);
  return { apiVersion, kind, metadata: { name, namespace } };
};

/**
 * Withdraws our fields from the objects that another charm has applied over ours. The API server merges the two, so a
 * probe of ours would otherwise stay on a container of theirs that does not answer it.
 * https://kubernetes.io/docs/reference/using-api/server-side-apply/#transferring-ownership
 */
export async function release(cluster: Cluster, addon: string): Promise<void> {
  const { api } = cluster;
  const labelled = await ownedBy(cluster, addon);
  for (const object of labelled.filter(hasOtherOwner))
    must(await api.apply(bare(object)), `give up ${titleOf(object)}`);
  const ours = labelled.filter(isOurs);
  if (ours.some(isWorkload)) return;
  // What else is left does no harm, and claims may name a StorageClass. A password that nothing reads must go.
  for (const secret of ours.filter(({ kind }) => kind === 'Secret')) {
    must(await api.delete(refOf(secret)), `delete ${titleOf(secret)}`);
  }
}
