// A rotation, as one value that goes from stage to stage.
import { digest, schema, type Infer } from 'charmkit';
import { NO_ROTATION } from '../../../shared/interfaces/kube-control.js';
import { Itinerary } from '../../../shared/itinerary.js';
import { CREDENTIALS, NO_KEY, type Credential, type Order } from './credentials.js';

/**
 * What the units' settings say. Each phase works beside the one before it, so the units can take it one at a time.
 * `trust` accepts both and uses the old. `switch` accepts both and uses the new. `renew` also gives the pods new tokens.
 * `drop` knows only the new.
 */
export type Phase = 'trust' | 'switch' | 'renew' | 'drop';

interface StageSpec {
  title: string;
  /** The units' phase during it. Without one, they have the old credentials alone. */
  phase?: Phase;
  /** Default: every rotation has the stage. */
  only?: readonly Credential[];
}

const STAGES = {
  prepare: { title: 'put the new one in the Juju secret' },
  trust: { title: 'make every unit accept both', phase: 'trust' },
  store: { title: 'store a new token for each holder', phase: 'trust', only: ['tokens'] },
  addons: { title: "restart the add-ons' pods with both CAs", phase: 'trust', only: ['ca'] },
  pods: { title: 'wait until the pods that know only the old CA are replaced', phase: 'trust', only: ['ca'] },
  switch: { title: 'make every unit use the new one', phase: 'switch' },
  rewrite: { title: 'store every Secret again', phase: 'switch', only: ['encryption-key'] },
  scrub: { title: "clear the Secrets' history out of etcd's database", phase: 'switch', only: ['encryption-key'] },
  renew: { title: 'restart the kubelets, which give pods new tokens', phase: 'renew', only: ['service-account-key'] },
  reissue: { title: 'replace the tokens that Secrets hold', phase: 'renew', only: ['service-account-key'] },
  readers: { title: 'wait until pods have read their new tokens', phase: 'renew', only: ['service-account-key'] },
  drop: { title: 'make every unit drop the old one', phase: 'drop' },
  withdraw: { title: 'make every unit drop the new one', only: [] },
  revoke: { title: 'remove what the cluster stores of the dropped one', phase: 'drop', only: ['ca', 'tokens'] },
  finish: { title: 'update the Juju secret', phase: 'drop' },
} satisfies Record<string, StageSpec>;

export type Stage = keyof typeof STAGES;
const ORDER = Object.keys(STAGES) as Stage[];
const specOf = (stage: Stage): StageSpec => STAGES[stage];

const credentials = schema.array(schema.oneOf(CREDENTIALS));

export const rotationStateSchema = schema.object({
  /** How many rotations have ended. */
  count: schema.integer(),
  /** What has ever been replaced. A restored snapshot may bring its old form back. */
  replaced: credentials,
  /** The number of the last restore whose data has been brought in line with the credentials. */
  tidied: schema.optional(schema.integer()),
  change: schema.optional(
    schema.object({
      id: schema.string(),
      what: credentials,
      key: schema.optional(schema.string()),
      stage: schema.oneOf(ORDER),
      course: schema.oneOf(['forward', 'cancelled']),
      /** The units that it does not wait for, and maybe the word `pods`. */
      skip: schema.array(schema.string()),
      /** A pod that was made from this date on has the new credential. It is by an API server's clock. */
      since: schema.optional(schema.string()),
    }),
  ),
});
export type RotationState = Infer<typeof rotationStateSchema>;
export type Rotation = NonNullable<RotationState['change']>;

export const NEVER_ROTATED: RotationState = { count: 0, replaced: [] };
export const PODS = 'pods';

/** A unit's share of a rotation. */
export interface RotationSettings extends Order {
  phase: Phase;
}

export function itineraryOf({ what, course }: Pick<Rotation, 'what' | 'course'>): Itinerary<Stage> {
  const isNeeded = (stage: Stage): boolean => specOf(stage).only?.some((each) => what.includes(each)) ?? true;
  const stages: Stage[] =
    course === 'forward' ? ORDER.filter(isNeeded) : ['withdraw', ...(['revoke', 'finish'] as const).filter(isNeeded)];
  return new Itinerary(stages, (stage) => specOf(stage).title);
}

/** Undefined outside a rotation, so that the settings are then the same as in a release that has none. */
export function rotationSettings(state: RotationState | undefined): RotationSettings | undefined {
  if (state?.change?.course !== 'forward') return undefined;
  const { id, what, stage } = state.change;
  const { phase } = specOf(stage);
  return phase && { id, what, phase };
}

/** What a unit says once it runs with these settings. */
export const stampOf = (settings: RotationSettings | undefined): string =>
  settings ? `${settings.id}-${settings.phase}` : NO_ROTATION;

/** Workers hold nothing of etcd's CA or of the encryption key. */
export const involvesWorkers = ({ what }: Pick<Order, 'what'>): boolean =>
  what.some((each) => each !== 'etcd-ca' && each !== 'encryption-key');

export function beginRotation(
  state: RotationState,
  modelUuid: string,
  order: Pick<Rotation, 'what' | 'key' | 'skip'>,
): RotationState {
  return { ...state, change: { ...order, id: digest([modelUuid, state.count]), stage: 'prepare', course: 'forward' } };
}

export function nextStage(state: RotationState, change: Rotation): RotationState {
  const stage = itineraryOf(change).after(change.stage);
  if (stage) return { ...state, change: { ...change, stage } };
  const replaced = new Set([...state.replaced, ...(change.course === 'forward' ? change.what : [])]);
  return { ...state, count: state.count + 1, replaced: [...replaced], change: undefined };
}

/** Once any unit uses the new credential, the cluster may hold things that only the new one opens. */
export const canCancel = ({ stage }: Rotation): boolean => ORDER.indexOf(stage) < ORDER.indexOf('switch');

export function progressOf(change: Rotation): string {
  const doing = change.key === NO_KEY ? 'decrypting Secrets' : `rotating ${change.what.join(', ')}`;
  const subject = change.course === 'forward' ? doing : `cancelling the rotation of ${change.what.join(', ')}`;
  return `${subject}, ${itineraryOf(change).position(change.stage)}`;
}
