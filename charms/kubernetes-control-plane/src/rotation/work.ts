// What the leader does in each stage of a rotation. All of it is safe to repeat.
import { blocked, digest, isStop, waiting, type Stop } from 'charmkit';
import type { Cluster } from '../../../shared/kubernetes/addons/cluster.js';
import type { Access } from '../../../shared/kubernetes/kubeconfig.js';
import { API_PORT, httpsUrl, LOCAL_API } from '../../../shared/kubernetes/paths.js';
import * as pods from '../../../shared/kubernetes/rotation/pods.js';
import {
  forgetRewrite,
  rewriteSecrets,
  scrubHistory,
  type Job,
} from '../../../shared/kubernetes/rotation/stored-secrets.js';
import { revokeOtherTokens, storeNewTokens } from '../../../shared/kubernetes/rotation/stored-tokens.js';
import { ADMIN } from '../../../shared/kubernetes/tokens.js';
import { tlsOnMachine } from '../etcd/client.js';
import { accessOf, caBundle, identityAt, type ClusterIdentity } from '../identity.js';
import { peersOf } from '../peers.js';
import type { StepContext } from '../types.js';
import { afterRotation } from './credentials.js';
import { awaitOldWriters, skippedPlanes } from './skipped.js';
import {
  itineraryOf,
  PODS,
  stampOf,
  rotationSettings,
  type Rotation,
  type RotationState,
  type Stage,
} from './stages.js';
import { stampsOf } from './units.js';

/** client-go reads a pod's token file again within this time. */
const TOKEN_REREAD_SECONDS = 60;
/** An API server remembers the webhook's answer for a minute, and its own for 10 s more. */
const TOKEN_CACHE_SECONDS = 70;
/** A unit's answer fires a hook, so this is only for one that has gone. */
const UNITS_RECHECK_SECONDS = 30;
const PEER_TIMEOUT_MS = 3000;

export interface Site {
  context: StepContext;
  cluster: Cluster;
  identity: ClusterIdentity;
  state: RotationState;
  change: Rotation;
}

/** A stop, or what the later stages must know. */
type Work = (site: Site) => Promise<Stop | Pick<Rotation, 'since'> | void>;

const skipCommand = ({ unit }: StepContext, what: string): string =>
  `juju run ${unit.application}/leader rotate confirm=true skip=${what}`;

const jobOf = ({ context: { machine, secondsLeft, appState }, change }: Site): Job => ({
  id: `${change.id} ${appState.restore?.done}`,
  machine,
  secondsLeft,
});

/** Counts from when this leader first got here, so a new leader waits afresh. */
function pause({ cluster, change }: Site, seconds: number, reason: string): Stop | undefined {
  const [ageMs = 0] = cluster.clock.agesOf('rotation', [`${change.id} ${change.stage}`]);
  return ageMs < seconds * 1000
    ? waiting(`${reason} within ${seconds} s`, Math.ceil(seconds - ageMs / 1000))
    : undefined;
}

async function awaitUnits({ context, state, change }: Site): Promise<Stop | void> {
  const wanted = stampOf(rotationSettings(state));
  const behind = [...stampsOf(context, change)].filter(
    ([unit, stamp]) => stamp !== wanted && !change.skip.includes(unit),
  );
  const [first] = behind.map(([unit]) => unit).sort();
  if (first === undefined) return;
  const who = behind.length > 1 ? `${first} and ${behind.length - 1} more` : first;
  return waiting(`waiting for ${who}; if it is lost: ${skipCommand(context, first)}`, UNITS_RECHECK_SECONDS);
}

async function awaitPods({ context, cluster, change }: Site, holds: typeof pods.holdsCa): Promise<Stop | void> {
  const names = change.skip.includes(PODS) ? [] : await pods.podsHolding(cluster.api, holds, change.since);
  if (names.length === 0) return;
  return blocked(
    `${names.length} pod(s) could lose the API, such as ${names[0]}; replace them, or go on with: ${skipCommand(context, PODS)}`,
  );
}

async function restartAddons({ cluster, identity, change }: Site): ReturnType<Work> {
  const cas = caBundle(identity);
  const stop = await pods.unpublished(cluster.api, cas);
  if (stop) return stop;
  const unready = await pods.rollAddons(cluster, digest(cas));
  return unready && !change.skip.includes(PODS) ? unready : { since: await pods.serverDate(cluster.api) };
}

/**
 * A webhook remembers the tokens that it last listed, and lists them when it meets one that it does not know. So after
 * this, each can vouch for the new ones even while its API server is starting.
 */
async function showNewToken({ machine, relations }: StepContext, { ca, token }: Access): Promise<void> {
  const peers = peersOf({ relations }).map(({ address }) => httpsUrl(address, API_PORT));
  for (const server of [LOCAL_API, ...peers]) {
    const request = { url: `${server}/version`, headers: { authorization: `Bearer ${token}` }, tls: { ca } };
    await machine.request({ ...request, timeoutMs: PEER_TIMEOUT_MS });
  }
}

async function storeTokens({ context, cluster, identity, change }: Site): Promise<Stop | void> {
  const next = identityAt(afterRotation(identity.content, change), undefined);
  const adminTokens = [identity, next].map((each) => accessOf(each, ADMIN).token);
  const stop = await storeNewTokens(cluster.api, { seed: next.tokenSeed, adminTokens }, context.secondsLeft);
  return stop ?? showNewToken(context, { ...accessOf(next, ADMIN), ca: caBundle(identity) });
}

async function revoke(site: Site): Promise<Stop | void> {
  const { context, cluster, identity, change } = site;
  if (change.what.includes('ca')) {
    await pods.trustOnly(cluster.api, caBundle(identity));
    const stop = await pods.unpublished(cluster.api, caBundle(identity));
    if (stop) return stop;
    // Their old pods work too, so the rotation does not wait for the new ones.
    await pods.rollAddons(cluster, digest(caBundle(identity)));
  }
  if (!change.what.includes('tokens')) return;
  const kept = { seed: identity.tokenSeed, inherited: change.course === 'forward' };
  return (
    (await revokeOtherTokens(cluster.api, kept, context.secondsLeft)) ??
    pause(site, TOKEN_CACHE_SECONDS, 'the API servers forget the revoked tokens')
  );
}

async function rewrite({ context, cluster, change }: Site, job: Job): Promise<Stop | void> {
  const stop = await awaitOldWriters(context, change);
  if (!stop) return rewriteSecrets(cluster.api, job);
  // That server may store a Secret that has been rewritten already.
  forgetRewrite(context.machine);
  return stop;
}

const WORK: Record<Exclude<Stage, 'prepare' | 'finish'>, Work> = {
  trust: awaitUnits,
  store: storeTokens,
  addons: restartAddons,
  pods: (site) => awaitPods(site, pods.holdsCa),
  switch: awaitUnits,
  rewrite: (site) => rewrite(site, jobOf(site)),
  async scrub(site) {
    const { machine, appState } = site.context;
    // Another charm's etcd is that charm's to maintain.
    if (appState.providers?.etcd === 'built-in') return scrubHistory(jobOf(site), tlsOnMachine(machine));
  },
  renew: awaitUnits,
  reissue: async ({ context, cluster: { api }, identity }) =>
    (await pods.reissueAccountTokens(api, identity.serviceAccountKey, context.secondsLeft)) ?? {
      since: await pods.serverDate(api),
    },
  readers: async (site) => pause(site, TOKEN_REREAD_SECONDS, 'they do so') ?? awaitPods(site, pods.copiesToken),
  drop: awaitUnits,
  withdraw: awaitUnits,
  revoke,
};

export async function workOn(stage: keyof typeof WORK, site: Site): ReturnType<Work> {
  const { context, change } = site;
  const outcome = await WORK[stage](site);
  // The units drop the key as soon as that stage begins, so this is the last moment at which they can all read with it.
  const dropsKey = change.what.includes('encryption-key') && itineraryOf(change).after(stage) === 'drop';
  if (isStop(outcome) || !dropsKey || skippedPlanes(context, change).length === 0) return outcome;
  // A skipped unit's API server may have run since the first rewrite.
  const job = jobOf(site);
  return (await rewrite(site, { ...job, id: `${job.id} again` })) ?? outcome;
}
