// azure-cloud-provider gives its Deployment our name and port, and another selector, so the API server refuses it while
// ours is there. Ours therefore moves aside, and goes only when the other is ready. The one lease keeps them apart.
import { waiting, type Stop } from 'charmkit';
import { refOf } from '../../api.js';
import { isOurs } from '../addon.js';
import { NAMESPACE } from '../manifest.js';
import { isReady, PODS, titleOf, type Pod } from '../objects.js';
import { podsOf } from '../readiness.js';
import { must, notYet, type Session } from '../session.js';
import { crashOf, hasLeader, isLeaseRenewed } from './leadership.js';
import { USUAL, type CloudControllers, type Place } from './manifests.js';
import { controllerManagers, runControllers } from './roll.js';

const ASIDE: Place = { name: 'cloud-controller-manager-interim', secret: 'azure-cloud-config-interim', port: 10268 };
/** The other charm tries again only in its next hook, which may be minutes away. */
const LOOK_AGAIN_SECONDS = 60;

/** The lease names only its holder's Node, so it counts only when no pod of ours is left. */
async function haveTakenOver(session: Session, theirs: readonly Pod[]): Promise<boolean> {
  if (!(await hasLeader(session, theirs))) return false;
  const pods = must(await session.api.list({ ...PODS, namespace: NAMESPACE }), 'list pods');
  const ours = pods.filter((pod) => isOurs(pod) && pod.metadata.name.startsWith(USUAL.name));
  return ours.every(({ metadata }) => metadata.deletionTimestamp) && isLeaseRenewed(session);
}

/**
 * Gives nothing once the `successor` charm's controller has taken the work over.
 * `cloud` is absent while the work is kube-controller-manager's, which then goes on until this is done.
 */
export async function handOver(
  session: Session,
  successor: string,
  cloud: CloudControllers | undefined,
): Promise<Stop | undefined> {
  const workloads = await controllerManagers(session);
  const theirs: Pod[] = [];
  for (const workload of workloads) if (!isOurs(workload)) theirs.push(...(await podsOf(session, workload)));
  if (await haveTakenOver(session, theirs)) return undefined;

  // Pods that have crashed are healthy again while ours leads, so only new ones get another chance.
  const crash = crashOf(theirs);
  if (!crash && theirs.some(isReady)) {
    for (const workload of workloads.filter(isOurs)) {
      must(await session.api.delete(refOf(workload)), `delete ${titleOf(workload)}`);
    }
    return notYet(`waiting for the cloud-controller-manager of ${successor} to lead`);
  }
  const stop = cloud && (await runControllers(session, cloud, ASIDE));
  if (stop && (stop.kind === 'blocked' || !crash)) return stop;
  const trouble = crash ? `its ${crash}; put that right, and delete its pods` : 'see its status';
  return waiting(`ours keep running until ${successor} has one that works; ${trouble}`, LOOK_AGAIN_SECONDS);
}
