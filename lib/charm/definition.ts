import type { CloudSpec, GoalState, HookTools, LogLevel, Network } from '../juju/tools.js';
import type { Machine, MachineReader } from '../plan/machine.js';
import type { Stop } from '../plan/outcome.js';
import type { StepPlan, WorkloadPlan } from '../plan/plan.js';
import type { InferShape, Shape } from '../plan/schema.js';
import type { HookEvent } from './hook.js';
import type { Endpoint, Publication, Relation } from './interface.js';
import type { Option } from './options.js';
import { paramsValidator } from './params.js';

export type Options = Record<string, Option>;
export type Endpoints = Record<string, Endpoint>;
export type Actions = Record<string, ActionDeclaration>;

export interface ActionDeclaration {
  description: string;
  params?: Shape;
  /** The action exists to hand out a credential, so its results are not redacted. */
  revealsSecrets?: boolean;
}

/** The half of a charm that becomes its metadata and its types. */
export interface Declaration {
  name: string;
  summary: string;
  description: string;
  subordinate?: boolean;
  /** The Ubuntu releases that it runs on. Default: 24.04 alone. */
  bases?: readonly ('24.04' | '22.04')[];
  config?: Options;
  provides?: Endpoints;
  requires?: Endpoints;
  peers?: Endpoints;
  actions?: Actions;
  /** Values that this unit keeps between hooks; 64 KiB in all. */
  state?: Shape;
  /** Values that the leader keeps for the whole application, in peer data. No secrets. */
  appState?: Shape;
  /** Long-running Node programs by name, each the path of its entry module from the charm's folder. */
  programs?: Record<string, string>;
  /** Further keys of `metadata.yaml`, such as `storage` and `resources`. */
  metadata?: Record<string, unknown>;
}

type Part<D, K extends string> = K extends keyof D ? NonNullable<D[K]> : Record<never, never>;
type RelationsOf<E, Ours extends 'provider' | 'requirer', Theirs extends 'provider' | 'requirer'> = {
  readonly [K in keyof E]: E[K] extends Endpoint<infer I> ? readonly Relation<I[Ours], I[Theirs]>[] : never;
};
type Stored<S> = S extends Shape ? Partial<InferShape<S>> : never;

export type Config<D> = {
  readonly [K in keyof Part<D, 'config'>]: Part<D, 'config'>[K] extends Option<infer T> ? T : never;
};
export type Relations<D> = RelationsOf<Part<D, 'provides'>, 'provider', 'requirer'> &
  RelationsOf<Part<D, 'requires'>, 'requirer', 'provider'> &
  RelationsOf<Part<D, 'peers'>, 'provider', 'provider'>;
type EndpointName<D> = NoInfer<keyof Relations<D> & string>;

export type SecretContent = Readonly<Record<string, string>>;

/** What the pure functions see. */
export interface View<D> {
  readonly unit: {
    readonly name: string;
    readonly application: string;
    readonly leader: boolean;
    readonly zone: string;
  };
  readonly model: { readonly name: string; readonly uuid: string };
  readonly relations: Relations<D>;
  readonly state: Readonly<Stored<Part<D, 'state'>>>;
  /** As Juju has committed it, so nothing is done on the strength of a value that a failed hook would lose. */
  readonly appState: Readonly<Stored<Part<D, 'appState'>>>;
  /** True in the `preview` action, where no step runs. */
  readonly preview: boolean;
  /** The URI of a secret that the application owns, once Juju has committed it. */
  secretUri(label: string): string | undefined;
  /** How many reporting units of a relation in `rollout.watches` have not applied `expects`. */
  unitsBehind(relation: { id: string }, expects: Record<string, unknown>): number;
}

export interface Secrets {
  /** The newest content of another owner's secret; undefined if it is missing or not granted, which is tried again. */
  latest(uri: string): SecretContent | undefined;
  /** The content that this unit first read, or last accepted through the plan's `acceptSecrets`. */
  accepted(uri: string): SecretContent | undefined;
  /** The committed content of a secret that the application owns. */
  owned(label: string): SecretContent | undefined;
}

/** What `observe` sees. */
export interface Context<D> extends View<D> {
  readonly config: Config<D>;
  readonly machine: MachineReader;
  readonly secrets: Secrets;
  /** Juju's proxy settings; each may be empty. */
  readonly proxy: { readonly http: string; readonly https: string; readonly noProxy: string };
  /** True in `update-status`, `start`, `leader-elected` and `upgrade-charm`: the time for costly re-checks. */
  readonly thorough: boolean;
  binding(endpoint: EndpointName<D>): Network;
  /** Undefined without `juju trust`. */
  cloud(): CloudSpec | undefined;
  /** The units that exist or are on their way, whatever hooks this unit has seen. */
  goalState(): GoalState;
  log(message: string, level?: LogLevel): void;
  /** Keeps a value out of logs, status and action output. What came from a secret or a credential already is. */
  conceal(value: string): void;
}

/** What steps, actions and hook handlers see. */
export interface EffectContext<D> extends Context<D> {
  readonly machine: Machine;
  /** How long until the hook should give up the machine's lock. */
  secondsLeft(): number;
  /** Merges into `state`. `undefined` removes a key. */
  setState(values: Stored<Part<D, 'state'>>): void;
  /** Leader only. What `appState` will be once this hook is committed. */
  pendingAppState(): Readonly<Stored<Part<D, 'appState'>>>;
  /** Leader only. Merges into what `appState` will be once this hook is committed, and gives that. */
  setAppState(values: Stored<Part<D, 'appState'>>): Readonly<Stored<Part<D, 'appState'>>>;
}

export interface HandlerContext<D, Facts, Settings> extends EffectContext<D> {
  readonly facts: Facts;
  /** The settings that this unit has applied. */
  readonly settings: Settings | undefined;
  /** The redacted diff and the restarts that would take the machine to these settings. Default: the wanted ones. */
  differences(settings?: Settings): Promise<{ diff: string; restarts: string[] }>;
  /** Every hook tool, unbuffered. */
  readonly tools: HookTools;
  readonly event: HookEvent;
}

export interface SettingsInput<D, Facts> extends View<D> {
  readonly config: Config<D>;
  readonly facts: Facts;
}

export interface PlanInput<D, Facts, Settings> extends View<D> {
  /** The settings to plan for: the wanted ones, or the last good ones. */
  readonly settings: Settings;
  /** The settings that this unit has applied. They differ from `settings` in the plan of a change. */
  readonly applied: Settings;
  /** The settings that every unit of the application has applied: those that are safe to tell others. */
  readonly agreed: Settings;
  readonly facts: Facts;
}

/** A secret that the application owns. Only the leader acts on it. */
export interface SecretPlan {
  label: string;
  /** A secret that an earlier charm left under this label is taken over, and so keeps its URI. */
  formerLabel?: string;
  /** A function is called only once, when the secret is made: for a key or a password. */
  content: SecretContent | (() => SecretContent | Promise<SecretContent>);
  /** Relation ids, each with one unit or for the whole application. Grants that are left out are revoked. */
  grants?: readonly { relation: string; unit?: string }[];
}

export type Step<D> = StepPlan<EffectContext<D>>;

export interface Plan<D> extends WorkloadPlan<EffectContext<D>> {
  /** A relation that is left out stays as it is. */
  publish?: readonly Publication[];
  /** One that is left out is removed, unless the plan is `waiting` or a function made its content. */
  secrets?: readonly SecretPlan[];
  /** URIs whose latest revision this unit now uses, which lets the owner drop the older ones. */
  acceptSecrets?: readonly string[];
  /** Such as `6443/tcp`. */
  ports?: readonly string[];
  /** What an operator must put right. It shows in the status and holds nothing back. */
  blocked?: readonly string[];
  /** Shown when the unit is active. */
  message?: string;
  workloadVersion?: string;
  /** Runs the pass again after this many seconds, if no hook comes sooner. */
  wakeAfter?: number;
}

export interface RolloutOptions<D, Settings> {
  /** The peer endpoint that carries turns and last good settings. Default: one of its own, `charmkit-peers`. */
  peer?: NoInfer<keyof Part<D, 'peers'> & string>;
  /** Adds the option `rollout-max-unavailable`: after one canary, units go in batches. Default: one at a time. */
  batches?: boolean;
  /** Gives turns to the units on this endpoint, after this application's own. They must be in the same model. */
  leads?: EndpointName<D>;
  /** Takes turns from the application on this endpoint, if it gives them. */
  follows?: EndpointName<D>;
  /** Counts the units on this endpoint that have applied what was published to them. */
  watches?: EndpointName<D>;
  /** Tells the application on this endpoint what this unit has applied. */
  reportsTo?: EndpointName<D>;
  /** The part of the settings that came from another application, under that application's name. */
  shared?(settings: Settings): Record<string, unknown>;
  /** Shared values that followers must have too. One that gets others, from another application, blocks and says so. */
  mustMatch?(settings: Settings): Record<string, unknown> | undefined;
}

export interface ActionResults {
  [key: string]: string | number | boolean | undefined | ActionResults;
}

type Awaitable<T> = T | Promise<T>;
type ParamsOf<A> = A extends { params: infer P extends Shape } ? InferShape<P> : Record<string, never>;

export type ActionHandlers<D, Facts, Settings> = {
  [N in keyof Part<D, 'actions'>]: (
    context: HandlerContext<D, Facts, Settings>,
    params: ParamsOf<Part<D, 'actions'>[N]>,
  ) => Awaitable<ActionResults | Stop | void>;
};

type HookName<D> =
  | 'install'
  | 'start'
  | 'config-changed'
  | 'upgrade-charm'
  | 'update-status'
  | 'leader-elected'
  | 'stop'
  | 'remove'
  | `secret-${'changed' | 'rotate' | 'expired' | 'remove'}`
  | `${EndpointName<D>}-relation-${'created' | 'joined' | 'changed' | 'departed' | 'broken'}`
  | `${string}-storage-${'attached' | 'detaching'}`;

/** The half of a charm that runs. */
export interface Behaviour<D, Facts, Settings> {
  /** Reads, and changes nothing. It runs again within a hook after steps or services have made progress. */
  observe?(context: Context<D>): Awaitable<Facts>;
  /**
   * Pure. The JSON value that all units share and that is rolled out as one change; it holds no secret.
   * `previous` is what the unit has applied. Default: the config, without its sensitive options.
   */
  settings?(input: SettingsInput<D, Facts>, previous: NoInfer<Settings> | undefined): Settings | Stop;
  /** Pure. On a machine that another charm set up: the settings to start from, whatever the options or the peers say. */
  inherited?(facts: Facts): NoInfer<Settings> | undefined;
  /** Pure. */
  plan(input: PlanInput<D, Facts, Settings>): Plan<D>;
  rollout?: RolloutOptions<D, Settings>;
  /** One handler for each declared action. A `Stop` fails the action with its message. */
  run?: ActionHandlers<D, Facts, Settings>;
  /** For the few things that need the event itself. Each runs before the pass. */
  on?: { [H in HookName<D>]?: (context: HandlerContext<D, Facts, Settings>) => Awaitable<void> };
  /** Further results for two of the framework's actions. */
  explain?: {
    [A in 'show-config' | 'rollout-status']?: (context: HandlerContext<D, Facts, Settings>) => Awaitable<ActionResults>;
  };
  /** The version of the charm's stored settings, `state` and `appState`. Default: 1. */
  storedVersion?: number;
  /** Brings one stored value from `version` to the next. */
  migrate?(stored: { kind: 'settings' | 'state' | 'appState'; version: number; value: unknown }): unknown;
}

/** A charm, with its own types erased. */
export type Charm = Declaration & Behaviour<Declaration, unknown, unknown>;

type None = Record<never, never>;

interface Parts<C, P, R, E, A, S, T> {
  config?: C;
  provides?: P;
  requires?: R;
  peers?: E;
  actions?: A;
  state?: S;
  appState?: T;
}

export function defineCharm<
  C extends Options = None,
  P extends Endpoints = None,
  R extends Endpoints = None,
  E extends Endpoints = None,
  A extends Actions = None,
  S extends Shape = None,
  T extends Shape = None,
  Facts = undefined,
  Settings = Config<{ config: C }>,
>(
  charm: Omit<Declaration, keyof Parts<C, P, R, E, A, S, T>> &
    Parts<C, P, R, E, A, S, T> &
    Behaviour<NoInfer<Parts<C, P, R, E, A, S, T>>, Facts, Settings>,
): Charm {
  const erased = charm as unknown as Charm;
  const unhandled = Object.keys(erased.actions ?? {}).filter((name) => !erased.run?.[name]);
  if (unhandled.length > 0) throw new Error(`${charm.name} declares ${unhandled.join(', ')} with no handler in "run"`);
  for (const action of Object.values(erased.actions ?? {})) paramsValidator(action);
  return erased;
}
