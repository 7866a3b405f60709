// A new release is tried, then rolled out, and counts once a pod has led with it.
import { blocked, type Stop } from 'charmkit';
import { refOf, type KubeObject } from '../../api.js';
import { NODES } from '../../nodes.js';
import { converge, hasOtherOwner, isOurs } from '../addon.js';
import { NAMESPACE } from '../manifest.js';
import { isUnreachable, titleOf, type NodeBody, type KubeWorkload, type WorkloadBody } from '../objects.js';
import { podsOf } from '../readiness.js';
import { must, notYet, type Cluster } from '../cluster.js';
import { readHistory, RETRY_COMMAND, writeHistory } from './history.js';
import { crashOf, exitedWithin, hasLeader } from './leadership.js';
import { ADDON, controllerManagerAt, objectsOf, RELEASE_ID, releaseId, USUAL } from './manifests.js';
import type { CloudControllers, Placement, ControllerRelease } from './manifests.js';
import { endTrials, tryRelease } from './trial.js';

/** Twice the kubelet's longest pause between two starts of a container. */
const RECENT_CRASH_MS = 10 * 60_000;

/** Every cloud-controller-manager in the cluster, whoever runs it. */
export async function controllerManagers({ api }: Cluster): Promise<KubeWorkload[]> {
  const workloads: KubeWorkload[] = [];
  for (const kind of ['Deployment', 'DaemonSet']) {
    const collection = { apiVersion: 'apps/v1', kind, namespace: NAMESPACE };
    workloads.push(...must(await api.list<WorkloadBody>(collection), `list each ${kind}`));
  }
  return workloads.filter(({ metadata }) => metadata.name.includes(USUAL.name));
}

const releaseOf = ({ spec }: KubeWorkload): string | undefined => spec.template.metadata.annotations?.[RELEASE_ID];

/** The control plane's Nodes: how many are silent, and the one for a trial, which is the unit's own if it can be. */
async function planeNodes({ api }: Cluster, cloud: CloudControllers): Promise<{ silent: number; forTrial?: string }> {
  const labelSelector = `juju-application=${cloud.application}`;
  const nodes = must(await api.list<NodeBody>(NODES, { labelSelector }), 'list the Nodes');
  const heard = nodes.filter((node) => !isUnreachable(node)).map(({ metadata }) => metadata.name);
  return { silent: nodes.length - heard.length, forTrial: heard.includes(cloud.node) ? cloud.node : heard[0] };
}

/** For a unit's turn, before it writes anything. A block ends the turn, and so halts the change. */
export async function tryBeforeTurn(cluster: Cluster, cloud: CloudControllers): Promise<Stop | undefined> {
  // The change may be the one that brings this unit's API server or kubelet back. The leader's trial is still to come.
  if (!(await cluster.api.call('GET', '/readyz')).ok) return undefined;
  const { forTrial } = await planeNodes(cluster, cloud);
  const isRunning = (await controllerManagers(cluster)).map(releaseOf).includes(releaseId(cloud));
  const stop = forTrial === undefined || isRunning ? undefined : await tryRelease(cluster, cloud, 'turn', forTrial);
  if (stop?.kind !== 'waiting') await endTrials(cluster, 'turn');
  return stop;
}

/**
 * The leader also tries a release before it rolls the pods, which covers changes that need no turn: a new password,
 * proxy or image.
 */
async function tryBeforeRoll(cluster: Cluster, cloud: CloudControllers, node?: string): Promise<Stop | undefined> {
  const running = (await controllerManagers(cluster)).filter(isOurs).map(releaseOf);
  if (running.length > 0 && !running.includes(releaseId(cloud))) {
    const stop = node ? await tryRelease(cluster, cloud, 'roll', node) : notYet('no control-plane Node is up');
    if (stop) return { ...stop, message: `the old pods keep running; ${stop.message}` };
  }
  await endTrials(cluster, 'roll');
  return undefined;
}

/** During a hand-over, what the other charm has applied is left to it. */
async function unclaimed({ api }: Cluster, objects: readonly KubeObject[]): Promise<KubeObject[]> {
  const kept: KubeObject[] = [];
  for (const object of objects) {
    const live = must(await api.get(refOf(object)), `read ${titleOf(object)}`);
    if (!live || !hasOtherOwner(live)) kept.push(object);
  }
  return kept;
}

async function rollOut(cluster: Cluster, cloud: CloudControllers, placement: Placement): Promise<Stop | undefined> {
  const objects = objectsOf(cloud, placement);
  return converge(cluster, { name: ADDON, objects: placement === USUAL ? objects : await unclaimed(cluster, objects) });
}

/**
 * The last good release, with the current password, since the old one may have been revoked. Under managed identity
 * there may be no password.
 */
export function goingBack(cloud: CloudControllers, lastGood: ControllerRelease): CloudControllers {
  const { aadClientId, aadClientSecret } = cloud.config;
  const isRenewed = Boolean(aadClientSecret) && lastGood.config.aadClientId === aadClientId;
  const config = { ...lastGood.config, ...(isRenewed && { aadClientSecret }) };
  return { ...cloud, ...lastGood, config };
}

export async function runControllers(
  cluster: Cluster,
  wanted: CloudControllers,
  placement: Placement,
): Promise<Stop | undefined> {
  const { silent, forTrial } = await planeNodes(cluster, wanted);
  // Unreachable Nodes get no replica, since a pod that waits for one would use up the rolling update's one unavailable
  // pod.
  const cloud = { ...wanted, replicas: Math.max(1, wanted.replicas - silent) };
  const id = releaseId(cloud);
  const { lastGood, failed } = await readHistory(cluster);
  const fallback = lastGood && goingBack(cloud, lastGood);
  if (fallback && failed?.id === id) {
    const remedy = `correct or revert the setting, or try again with: ${RETRY_COMMAND}`;
    return (await rollOut(cluster, fallback, placement)) ?? blocked(`rolled back: ${failed.reason}; ${remedy}`);
  }

  const untried = await tryBeforeRoll(cluster, cloud, forTrial);
  if (untried) return untried;
  const unready = await rollOut(cluster, cloud, placement);
  const pods = await podsOf(cluster, controllerManagerAt(cloud, placement).deployment);
  const fresh = pods.filter(({ metadata }) => metadata.annotations?.[RELEASE_ID] === id);
  if (await hasLeader(cluster, fresh)) {
    if (!unready) await writeHistory(cluster, cloud);
    return unready;
  }
  const reason = crashOf(await exitedWithin(cluster, fresh, RECENT_CRASH_MS));
  if (!reason) return unready ?? notYet('no new cloud-controller-manager pod has led yet');
  if (!fallback || releaseId(fallback) === id) return blocked(reason);
  await writeHistory(cluster, fallback, { id, reason });
  return notYet(`rolling back: ${reason}`);
}
