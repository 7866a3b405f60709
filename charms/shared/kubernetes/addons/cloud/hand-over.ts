// The azure-cloud-provider charm gives its Deployment the same name and port as ours, with another selector, so the API
// server refuses it while ours exists. Ours therefore moves to another name and port, and is deleted once the other is
// ready. Both use one lease, so only one is ever active.
import { waiting, type Stop } from 'charmkit';
import { refOf } from '../../api.js';
import { isOurs } from '../addon.js';
import { NAMESPACE } from '../manifest.js';
import { isReady, PODS, titleOf, type Pod } from '../objects.js';
import { podsOf } from '../readiness.js';
import { must, notYet, type Cluster } from '../cluster.js';
import { crashOf, hasLeader, isLeaseRenewed } from './leadership.js';
import { USUAL, type CloudControllers, type Placement } from './manifests.js';
import { controllerManagers, runControllers } from './roll.js';

const ASIDE: Placement = {
  name: 'cloud-controller-manager-interim',
  secret: 'azure-cloud-config-interim',
  port: 10268,
};
/** The other charm tries again only in its next hook, which may be minutes away. */
const LOOK_AGAIN_SECONDS = 60;

/** The lease names only its holder's Node, so it counts only when no pod of ours is left. */
async function haveTakenOver(cluster: Cluster, theirs: readonly Pod[]): Promise<boolean> {
  if (!(await hasLeader(cluster, theirs))) return false;
  const pods = must(await cluster.api.list({ ...PODS, namespace: NAMESPACE }), 'list pods');
  const ours = pods.filter((pod) => isOurs(pod) && pod.metadata.name.startsWith(USUAL.name));
  return ours.every(({ metadata }) => metadata.deletionTimestamp) && isLeaseRenewed(cluster);
}

/**
 * Gives nothing once the `successor` charm's controller has taken the work over.
 * `cloud` is absent while the work is kube-controller-manager's, which then goes on until this is done.
 */
export async function handOver(
  cluster: Cluster,
  successor: string,
  cloud: CloudControllers | undefined,
): Promise<Stop | undefined> {
  const workloads = await controllerManagers(cluster);
  const theirs: Pod[] = [];
  for (const workload of workloads) if (!isOurs(workload)) theirs.push(...(await podsOf(cluster, workload)));
  if (await haveTakenOver(cluster, theirs)) return undefined;

  // The other charm's pods look healthy while ours has the lease, even if they crashed when they had it. So only pods
  // that have never crashed are given the work.
  const crash = crashOf(theirs);
  if (!crash && theirs.some(isReady)) {
    for (const workload of workloads.filter(isOurs)) {
      must(await cluster.api.delete(refOf(workload)), `delete ${titleOf(workload)}`);
    }
    return notYet(`waiting for the cloud-controller-manager of ${successor} to lead`);
  }
  const stop = cloud && (await runControllers(cluster, cloud, ASIDE));
  if (stop && (stop.kind === 'blocked' || !crash)) return stop;
  const trouble = crash ? `its ${crash}; put that right, and delete its pods` : 'see its status';
  return waiting(`ours keep running until ${successor} has one that works; ${trouble}`, LOOK_AGAIN_SECONDS);
}
