import type { CloudSpec, GoalState, HookTools, LogLevel, Network } from '../juju/tools.js';
import type { Machine, MachineReader } from '../plan/machine.js';
import type { Stop } from '../plan/outcome.js';
import type { SecretContent, StepPlan, UnitPlan } from '../plan/plan.js';
import type { InferShape, Shape } from '../plan/schema.js';
import type { Attachments, ResourceFile } from './attachments.js';
import type { HookEvent } from './hook.js';
import type { Endpoint, Relation } from './interface.js';
import type { Option } from './options.js';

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
export interface Declaration extends Attachments {
  name: string;
  summary: string;
  description: string;
  /** Its units are placed beside those of another application, over an endpoint with `scope: 'container'`. */
  subordinate?: boolean;
  /** The Ubuntu releases that it runs on. Default: 24.04 alone. */
  bases?: readonly ('26.04' | '24.04' | '22.04')[];
  /** Options by name, each made with `option`. */
  config?: Options;
  /** Endpoints by name, each with its interface. */
  provides?: Endpoints;
  requires?: Endpoints;
  peers?: Endpoints;
  /** Actions by name. Each needs a handler in `run`. */
  actions?: Actions;
  /** Values that this unit keeps between hooks; 64 KiB in all. */
  state?: Shape;
  /** Values that the leader keeps for the whole application, in peer data. No secrets. */
  appState?: Shape;
  /** Long-running Node programs by name, each the path of its entry module from the charm's folder. */
  programs?: Record<string, string>;
  /** Further keys of `metadata.yaml`, such as `links`. */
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
/** Settings go into peer data, so the default ones leave out the options that are sensitive. */
export type DefaultSettings<C> = {
  readonly [K in keyof C as C[K] extends { sensitive: true } ? never : K]: C[K] extends Option<infer T> ? T : never;
};
export type Relations<D> = RelationsOf<Part<D, 'provides'>, 'provider', 'requirer'> &
  RelationsOf<Part<D, 'requires'>, 'requirer', 'provider'> &
  RelationsOf<Part<D, 'peers'>, 'provider', 'provider'>;
type EndpointName<D> = NoInfer<keyof Relations<D> & string>;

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
  /** The URI of a secret that the application or this unit owns, once Juju has committed it. */
  secretUri(label: string): string | undefined;
  /** How many reporting units of a relation in `rollout.watches` have not applied `expects`. */
  unitsBehind(relation: { id: string }, expects: Record<string, unknown>): number;
}

export interface Secrets {
  /** The newest content of another owner's secret; undefined if it is missing or not granted, which is tried again. */
  latest(uri: string): SecretContent | undefined;
  /** The content that this unit first read, or last accepted through the plan's `acceptSecrets`. */
  accepted(uri: string): SecretContent | undefined;
  /** The committed content of a secret that the application or this unit owns. */
  owned(label: string): SecretContent | undefined;
}

/** What `observe` sees. */
export interface Context<D> extends View<D> {
  readonly config: Config<D>;
  readonly machine: MachineReader;
  readonly secrets: Secrets;
  /** Where each storage is mounted: a list for `multiple`, and otherwise undefined while it is absent or detaching. */
  readonly storage: {
    readonly [K in keyof Part<D, 'storage'>]: Part<D, 'storage'>[K] extends { multiple: object }
      ? readonly string[]
      : string | undefined;
  };
  /** Each resource's file, which is downloaded when it is first read. Undefined if none, or an empty one, is attached. */
  readonly resources: { readonly [K in keyof Part<D, 'resources'>]: ResourceFile | undefined };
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
  /** The settings that every unit of the application has applied. */
  readonly agreed: Settings | undefined;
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

/** A step of the plan of a charm with the declaration `D`. */
export type Step<D> = StepPlan<EffectContext<D>>;

/** What `plan` returns for a charm with the declaration `D`. */
export type Plan<D> = UnitPlan<EffectContext<D>>;

export interface RolloutOptions<D, Settings> {
  /** The peer endpoint that carries turns and last good settings. Default: one of its own, `charmkit-peers`. */
  peer?: NoInfer<keyof Part<D, 'peers'> & string>;
  /** Adds the option `rollout-max-unavailable`: after one canary, units go in batches. Default: one at a time. */
  batches?: boolean;
  /** Adds the option `rollout-soak`, with this many seconds as its default: how long the canary is watched. */
  soak?: number;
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

/** TypeScript shows this name in its error when `plan` or `settings` stands above `observe`. */
interface WriteObserveAboveSettingsAndPlan {
  readonly writeObserveAboveSettingsAndPlan: never;
}

/** The half of a charm that runs. */
export interface Behaviour<D, Facts, Settings> {
  /**
   * Reads what the other two functions need, and returns it as their `facts`. It must change nothing.
   * It runs in every hook, and again within a hook after a step or a service has made progress.
   * A fact that is not there yet is a value too, such as `undefined`. Secrets and sensitive options come this way.
   *
   * @example
   * observe: ({ binding, config }) => ({ address: binding('web').address, password: config.password })
   */
  observe?(context: Context<D>): Awaitable<Facts | WriteObserveAboveSettingsAndPlan>;
  /**
   * Turns config and facts into the JSON value that is rolled out as one change. It must be pure.
   * The value must be the same on every unit, and must hold no secret, since it goes into peer data.
   * `previous` is what the unit has applied. A `Stop` refuses the config, and the applied settings stay in force.
   * Without this function, the settings are the config less its sensitive options.
   *
   * @example
   * settings: ({ config }) =>
   *   config.port === 22
   *     ? refuse({ option: 'port', value: 22, rule: 'SSH has that port', remedy: 'choose another' })
   *     : { port: config.port }
   */
  settings?(input: SettingsInput<D, Facts>, previous: NoInfer<Settings> | undefined): Settings | Stop;
  /** Pure. On a machine that another charm set up: the settings to start from, whatever the options or the peers say. */
  inherited?(facts: Facts): NoInfer<Settings> | undefined;
  /**
   * Says all that the unit should have for these settings and facts. It must be pure.
   * The framework calls it for the applied settings, for the wanted ones, and for those of a `preview`. It makes the
   * change from the difference, so `plan` never says how to get there, or how to go back.
   * A plan with an unknown key, a duplicate, or a name that refers to nothing blocks the unit.
   *
   * @example
   * plan: ({ settings, facts }) => ({
   *   files: [{ path: '/etc/site.conf', content: `listen ${facts.address}:${settings.port}\n` }],
   *   services: [{ name: 'site', files: ['/etc/site.conf'] }],
   *   ports: [`${settings.port}/tcp`],
   * })
   */
  plan(input: PlanInput<D, Facts, Settings>): Plan<D>;
  /** How turns are taken, within this application and across related ones. */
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
