import { blocked, digest, isStop, refuse, type ActionResults, type HandlerContext, type Stop } from 'charmkit';
import { withTitle } from '../../../shared/kubernetes/addons/cluster.js';
import { keyName } from '../../../shared/kubernetes/encryption.js';
import { itemsOf } from '../../../shared/kubernetes/node-marks.js';
import { progressOf as rangeProgress } from '../../../shared/kubernetes/service-range/stages.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';
import type { ClusterIdentity } from '../identity.js';
import { settings as wantedSettings, type Settings } from '../settings.js';
import { consequencesOf } from './consequences.js';
import { CREDENTIALS, retiredKeys, type Credential } from './credentials.js';
import { otherOwner } from './ownership.js';
import { quorumAtStake } from './skipped.js';
import * as stages from './stages.js';
import { absentee, stampsOf } from './units.js';

type ActionContext = HandlerContext<ControlPlane, Facts, Settings>;
type Outcome = ActionResults | Stop;

interface Params {
  what: string;
  confirm: boolean;
  skip: string;
  cancel: boolean;
  key: string;
}

const ALL = 'all';
const AGAIN = 'nothing has changed; run it again with confirm=true';

function readWhat(text: string): Credential[] | typeof ALL | Stop {
  const items = itemsOf(text.toLowerCase());
  const rule = `it is one or more of ${CREDENTIALS.join(', ')}, or ${ALL}`;
  if (items.length === 0 || items.some((item) => ![ALL, ...CREDENTIALS].includes(item)))
    return refuse({ option: 'what', value: text, rule, remedy: 'give one such as what=tokens' });
  return items.includes(ALL) ? ALL : CREDENTIALS.filter((credential) => items.includes(credential));
}

function readSkip(context: ActionContext, text: string): string[] | Stop {
  const items = itemsOf(text.toLowerCase());
  const units = stampsOf(context, { what: CREDENTIALS });
  const unknown = items.find((item) => item !== stages.PODS && !units.has(item));
  if (unknown === undefined) return items;
  const rule = `each item is a unit of this cluster, or the word ${stages.PODS}`;
  return refuse({ option: 'skip', value: unknown, rule, remedy: 'give the one that juju status names' });
}

function refuseKey(key: string, what: readonly Credential[], { content }: ClusterIdentity): Stop | undefined {
  const names = retiredKeys(content).map(keyName);
  if (key === '' || (what.includes('encryption-key') && names.includes(key))) return undefined;
  const rule = `it goes with what=encryption-key, and the retired keys are: ${names.join(', ') || 'none'}`;
  // What was typed may be a key itself.
  return refuse({ option: 'key', rule, remedy: 'name one of them, or leave it out' });
}

function whyNotReplaceable(
  { facts }: ActionContext,
  applied: Settings,
  what: Credential,
  key: string,
): string | undefined {
  const { apiFlags, plane } = applied;
  const owner = otherOwner(what, facts, [apiFlags, plane.managerFlags, plane.schedulerFlags]);
  if (owner !== undefined || what !== 'encryption-key') return owner;
  if (facts.rotation.encrypts === 'false') return 'encrypt-secrets is false';
  return facts.identity?.content['encryption-key'] || key ? undefined : 'there is none; set encrypt-secrets=true';
}

/** Each phase is a change of the settings, and could not pass one that is halted or refused. */
function otherChange(context: ActionContext, applied: Settings, agreed: Settings): string | undefined {
  if (context.appState.restore?.open) return 'a restore is under way; wait for it to end';
  const range = context.appState.serviceRange;
  if (range?.change) return `${rangeProgress(range, range.change)}; wait for it to end`;
  const wanted = wantedSettings(context, applied);
  if (isStop(wanted)) return wanted.message;
  if (digest({ ...wanted, rotation: undefined }) === digest({ ...agreed, rotation: undefined })) return undefined;
  return 'an upgrade or another change has not reached every unit; wait for it, or revert it if it is halted';
}

/** Steers the rotation that is under way. */
function steer(context: ActionContext, state: stages.RotationState, change: stages.Rotation, params: Params): Outcome {
  const progress = stages.progressOf(change);
  const skip = readSkip(context, params.skip);
  if (isStop(skip)) return skip;
  if (!params.cancel && skip.length === 0)
    return params.confirm ? blocked(`${progress}; wait for it to end`) : { result: progress };
  const what = params.what.trim() === '' ? ALL : readWhat(params.what);
  if (isStop(what)) return what;
  if (what !== ALL && what.some((each) => !change.what.includes(each)))
    return blocked(`${progress}; wait for it to end`);

  const cancels = params.cancel && change.course === 'forward';
  if (cancels && !stages.canCancel(change)) return blocked(`${progress}; the new one is in use, so it can only go on`);
  const next: stages.Rotation = {
    ...change,
    skip: [...new Set([...change.skip, ...skip])],
    ...(cancels && { course: 'cancelled', stage: 'withdraw' }),
  };
  const obstacle = next.course === 'forward' && quorumAtStake(context, next);
  if (obstacle) return blocked(`cannot skip: ${obstacle}`);
  const overview = { steps: stages.itineraryOf(next).listing(), 'not-waited-for': next.skip.join(', ') || undefined };
  if (!params.confirm) return { ...overview, result: AGAIN };
  context.setAppState({ rotation: { ...state, change: next } });
  return { ...overview, result: stages.progressOf(next) };
}

export async function rotate(context: ActionContext, params: Params): Promise<Outcome> {
  const { unit, model, settings, agreed } = context;
  const { identity } = context.facts;
  if (!unit.leader) return blocked(`run it on the leader: juju run ${unit.application}/leader rotate`);
  if (!settings || !agreed || !identity) return blocked('the cluster is not set up yet; see juju status');
  const state = context.appState.rotation ?? stages.NEVER_ROTATED;
  if (state.change) return steer(context, state, state.change, params);
  if (params.cancel) return blocked('no rotation is under way');

  const [asked, skip, key] = [readWhat(params.what), readSkip(context, params.skip), params.key.trim().toLowerCase()];
  if (isStop(asked)) return asked;
  if (isStop(skip)) return skip;
  const reasons = new Map(
    (asked === ALL ? CREDENTIALS : asked).map((each) => [each, whyNotReplaceable(context, settings, each, key)]),
  );
  const what = [...reasons].flatMap(([each, reason]) => (reason === undefined ? each : []));
  const leftOut = [...reasons].flatMap(([each, reason]) => (reason === undefined ? [] : `${each}: ${reason}`));
  if (asked === ALL ? what.length === 0 : leftOut.length > 0) return blocked(`cannot rotate ${leftOut.join('; ')}`);
  const badKey = refuseKey(key, what, identity);
  if (badKey) return badKey;
  const obstacle =
    otherChange(context, settings, agreed) ??
    absentee(stampsOf(context, { what }), skip) ??
    quorumAtStake(context, { what, skip });
  if (obstacle) return blocked(`cannot rotate now: ${obstacle}`);

  const consequences = await withTitle('nothing was changed', () => consequencesOf(context, identity, what));
  if (isStop(consequences)) return consequences;
  const steps = stages.itineraryOf({ what, course: 'forward' }).listing();
  const overview = { what: what.join(', '), 'left-out': leftOut.join('\n') || undefined, steps, ...consequences };
  if (!params.confirm) return { ...overview, result: AGAIN };
  context.setAppState({ rotation: stages.beginRotation(state, model.uuid, { what, skip, key: key || undefined }) });
  return { ...overview, result: 'the rotation has begun; follow it in juju status' };
}
