// A new release is tried, then rolled out, and counts once a pod has led with it.
import { blocked, type Stop } from 'charmkit';
import { refOf, type KubeObject } from '../../api.js';
import { converge, hasOtherOwner, isOurs } from '../addon.js';
import { NAMESPACE } from '../manifest.js';
import { isUnreachable, NODES, titleOf, type NodeBody, type Workload, type WorkloadBody } from '../objects.js';
import { podsOf } from '../readiness.js';
import { must, notYet, type Session } from '../session.js';
import { readHistory, RETRY_COMMAND, writeHistory } from './history.js';
import { crashOf, hasLeader } from './leadership.js';
import { ADDON, controllerManagerAt, objectsOf, RELEASE_ID, releaseId, USUAL } from './manifests.js';
import type { CloudControllers, Place, Release } from './manifests.js';
import { endTrials, tryRelease } from './trial.js';

/** Twice the kubelet's longest pause between two starts of a container. */
const RECENT_CRASH_MS = 10 * 60_000;

/** Every cloud-controller-manager in the cluster, whoever runs it. */
export async function controllerManagers({ api }: Session): Promise<Workload[]> {
  const workloads: Workload[] = [];
  for (const kind of ['Deployment', 'DaemonSet']) {
    const collection = { apiVersion: 'apps/v1', kind, namespace: NAMESPACE };
    workloads.push(...must(await api.list<WorkloadBody>(collection), `list each ${kind}`));
  }
  return workloads.filter(({ metadata }) => metadata.name.includes(USUAL.name));
}

const releaseOf = ({ spec }: Workload): string | undefined => spec.template.metadata.annotations?.[RELEASE_ID];

/** The control plane's Nodes: how many are silent, and the one for a trial, which is the unit's own if it can be. */
async function planeNodes({ api }: Session, cloud: CloudControllers): Promise<{ silent: number; forTrial?: string }> {
  const labelSelector = `juju-application=${cloud.application}`;
  const nodes = must(await api.list<NodeBody>(NODES, { labelSelector }), 'list the Nodes');
  const heard = nodes.filter((node) => !isUnreachable(node)).map(({ metadata }) => metadata.name);
  return { silent: nodes.length - heard.length, forTrial: heard.includes(cloud.node) ? cloud.node : heard[0] };
}

/** For a unit's turn, before it writes anything. A block ends the turn, and so halts the change. */
export async function tryBeforeTurn(session: Session, cloud: CloudControllers): Promise<Stop | undefined> {
  // The change may be the one that brings this unit's API server or kubelet back. The leader's trial is still to come.
  if (!(await session.api.call('GET', '/readyz')).ok) return undefined;
  const { forTrial } = await planeNodes(session, cloud);
  const isRunning = (await controllerManagers(session)).map(releaseOf).includes(releaseId(cloud));
  const stop = forTrial === undefined || isRunning ? undefined : await tryRelease(session, cloud, 'turn', forTrial);
  if (stop?.kind !== 'waiting') await endTrials(session, 'turn');
  return stop;
}

/** Also guards what comes with no turn: a new password, a proxy, a new charm's image. */
async function tryBeforeRoll(session: Session, cloud: CloudControllers, node?: string): Promise<Stop | undefined> {
  const running = (await controllerManagers(session)).filter(isOurs).map(releaseOf);
  if (running.length > 0 && !running.includes(releaseId(cloud))) {
    const stop = node ? await tryRelease(session, cloud, 'roll', node) : notYet('no control-plane Node is up');
    if (stop) return { ...stop, message: `the old pods keep running; ${stop.message}` };
  }
  await endTrials(session, 'roll');
  return undefined;
}

/** During a hand-over, what the other charm has applied is left to it. */
async function unclaimed({ api }: Session, objects: readonly KubeObject[]): Promise<KubeObject[]> {
  const kept: KubeObject[] = [];
  for (const object of objects) {
    const live = must(await api.get(refOf(object)), `read ${titleOf(object)}`);
    if (!live || !hasOtherOwner(live)) kept.push(object);
  }
  return kept;
}

async function rollOut(session: Session, cloud: CloudControllers, place: Place): Promise<Stop | undefined> {
  const objects = objectsOf(cloud, place);
  return converge(session, { name: ADDON, objects: place === USUAL ? objects : await unclaimed(session, objects) });
}

/** The old password may be revoked, so the last good release gets today's. Under managed identity there may be none. */
export function goingBack(cloud: CloudControllers, lastGood: Release): CloudControllers {
  const { aadClientId, aadClientSecret } = cloud.config;
  const isRenewed = Boolean(aadClientSecret) && lastGood.config.aadClientId === aadClientId;
  const config = { ...lastGood.config, ...(isRenewed && { aadClientSecret }) };
  return { ...cloud, ...lastGood, config };
}

export async function runControllers(
  session: Session,
  wanted: CloudControllers,
  place: Place,
): Promise<Stop | undefined> {
  const { silent, forTrial } = await planeNodes(session, wanted);
  // A pod that waits for a dead machine would use up the roll's one unavailable place.
  const cloud = { ...wanted, replicas: Math.max(1, wanted.replicas - silent) };
  const id = releaseId(cloud);
  const { lastGood, failed } = await readHistory(session);
  const fallback = lastGood && goingBack(cloud, lastGood);
  if (fallback && failed?.id === id) {
    const remedy = `correct or revert the setting, or try again with: ${RETRY_COMMAND}`;
    return (await rollOut(session, fallback, place)) ?? blocked(`rolled back: ${failed.reason}; ${remedy}`);
  }

  const untried = await tryBeforeRoll(session, cloud, forTrial);
  if (untried) return untried;
  const unready = await rollOut(session, cloud, place);
  const pods = await podsOf(session, controllerManagerAt(cloud, place).deployment);
  const fresh = pods.filter(({ metadata }) => metadata.annotations?.[RELEASE_ID] === id);
  if (await hasLeader(session, fresh)) {
    if (!unready) await writeHistory(session, cloud);
    return unready;
  }
  const reason = crashOf(fresh, session.clock.now() - RECENT_CRASH_MS);
  if (!reason) return unready ?? notYet('no new cloud-controller-manager pod has led yet');
  if (!fallback || releaseId(fallback) === id) return blocked(reason);
  await writeHistory(session, fallback, { id, reason });
  return notYet(`rolling back: ${reason}`);
}
