import type { Machine } from './machine.js';
import type { Stop } from './outcome.js';

/** A file that the framework writes, keeps as planned, and removes once no plan has it. */
export interface FilePlan {
  /** An absolute path. Missing directories are made. */
  path: string;
  content: string;
  /** Default: 0o600 with `secret`, else 0o644. */
  mode?: number;
  /** `USER:GROUP`, or `USER` for a user and the group of that name. Default: root. */
  owner?: string;
  /** `true` hides the whole content from diffs. A list hides the values of those keys. */
  secret?: true | readonly string[];
  /** Written at once, with no turn and no restart: for a file that its reader picks up by itself. */
  immediate?: boolean;
}

/** A system user, with a group of the same name and no login. It stays when it leaves the plan. */
export interface UserPlan {
  name: string;
  /** Used only when the user is made. The directory itself belongs in `directories`. */
  home?: string;
  /** Further groups, which must exist. The user is never taken out of one. */
  groups?: readonly string[];
}

/** A directory. It may hold data, so it stays when it leaves the plan. */
export interface DirectoryPlan {
  path: string;
  /** Default: 0o755. */
  mode?: number;
  /** As for a file. What is inside keeps its owner. */
  owner?: string;
}

/** A tar archive, unpacked. The last version is kept too, so a rollback needs no download. */
export interface ArchivePlan {
  /** Becomes a link to the unpacked files. A service lists it in `files`. */
  path: string;
  /** An HTTP or HTTPS URL, or the path of a file such as a resource. A new source alone changes nothing. */
  source: string;
  /** The archive's sum. One with another sum is not unpacked. */
  sha256: string;
  /** How many leading directories to drop from each name. */
  stripComponents?: number;
}

/** A snap. It is held against snapd's own refreshes, and stays installed when it leaves the plan. */
export interface SnapPlan {
  name: string;
  /** Such as `1.34/stable`. A new one is installed in a turn. */
  channel: string;
  /** Installs it with `--classic`. */
  classic?: boolean;
  /** `when-planned` stops the daemons that snapd starts at install, until they start as services of the plan. */
  start?: 'at-install' | 'when-planned';
  /** What `snap set` sets. */
  options?: Record<string, string>;
}

/** Gives the reason why not, or nothing when all is well. */
export type Probe = (machine: Machine) => Promise<string | undefined>;

/** A systemd service. It restarts when one of its inputs changes, and only then. */
export interface ServicePlan {
  /** The systemd unit, without `.service`. */
  name: string;
  /** Paths of planned files and archives, and of no others. The service restarts when one of them changes. */
  files?: readonly string[];
  /** Paths of planned files too. If only these change, its turn runs `systemctl reload` in place of a restart. */
  reloadOn?: readonly string[];
  /** Names of planned packages, whose versions are inputs too. */
  packages?: readonly string[];
  /** A planned snap, whose channel and options are inputs too. */
  snap?: string;
  /** One of the charm's `programs`, which is installed for it and is an input too. */
  program?: string;
  /** Steps that must be done, and services that must be healthy, before it starts. */
  after?: readonly string[];
  /** Tries the new inputs before anything is written. A reason refuses the change. */
  check?: Probe;
  /**
   * Can the application spare this copy of the service now? It is asked as a turn begins, and again before the restart.
   * With a reason, the unit lets others go first and waits. The reason is ignored if this copy is itself down.
   */
  spare?: Probe;
  /** Polled after a start, and at `update-status`. Without it, a running service is healthy. */
  health?: Probe;
  /** Matches the reasons from `health` that only a restart cures. After `timeoutSeconds`, it restarts with no turn. */
  stuckWhen?: RegExp;
  /** Run once in a turn, after `health` has held. A reason rolls the change back. */
  verify?: Probe;
  /** How long it may take to become healthy. Default: 120. */
  timeoutSeconds?: number;
  /** Finds the line of its log that explains a failure. The first pattern that matches any line is used. */
  errorPatterns?: readonly RegExp[];
}

/** Work that is neither a file nor a service, such as a call to an API. */
export interface StepPlan<Context> {
  name: string;
  /** Any JSON value. The step runs when it changes, and again until it succeeds. */
  inputs: unknown;
  /** Steps that must be done, and services that must be healthy, first. */
  after?: readonly string[];
  /**
   * By default a step runs for the settings that the unit has applied, and needs no turn.
   * `ahead` also runs for settings that still wait for their turn, so it must disturb nothing that is running.
   * `turn-start` runs in each turn before the files are written; `turn-write` after them, before any restart;
   * `turn-end` once the turn is healthy or rolled back.
   */
  when?: 'ahead' | 'turn-start' | 'turn-write' | 'turn-end';
  /** Runs it again this often, though its inputs are the same. */
  everySeconds?: number;
  /**
   * After it stops, hooks repeat its verdict without running it until its `retrySeconds` have passed.
   * Use it for a step that calls an API with a rate limit. New inputs end the wait; `update-status` does for `blocked`.
   */
  backOff?: boolean;
  /** It uses none of the `rollout.shared` inputs, so the charm that sent those is not kept waiting for it. */
  unshared?: boolean;
  /** Must be idempotent, and should return `waiting(…)` when `context.secondsLeft()` runs out. */
  run(context: Context): Promise<Stop | void>;
  /** Takes a `turn-write` step back in a rollback, before the files are. It must cope with a `run` that never began. */
  undo?(context: Context): Promise<Stop | void>;
}

/**
 * Judges a turn by what the unit serves: what worked before the turn must still work after it.
 *
 * @example
 * comparisons: [{
 *   name: 'sites',
 *   before: (machine) => sitesThatAnswer(machine),
 *   async after(machine, before) {
 *     const now = await sitesThatAnswer(machine);
 *     const lost = before.find((site) => !now.includes(site));
 *     return lost ? waiting(`${lost} no longer answers`) : undefined;
 *   },
 * } satisfies ComparisonPlan<string[]>]
 */
export interface ComparisonPlan<Before = unknown> {
  name: string;
  /** Notes what works, as a small JSON value, just before the turn writes. `undefined` means that it cannot tell. */
  before(machine: Machine): Promise<Before | undefined>;
  /**
   * Polled once the services are healthy. `blocked` is harm, and `waiting` is harm if it lasts.
   * Harm rolls the turn back. If it shows after the turn, it halts the units that have not had theirs.
   */
  after(machine: Machine, before: Before): Promise<Stop | void>;
  /**
   * Names the kinds of harm that this unit could not show, such as `sites` if it serves none.
   * If the canary has such a blind spot, a unit without it is watched as a canary too.
   */
  blindSpots?(before: Before): string[];
  /** How long `waiting` may last. Default: 60. */
  timeoutSeconds?: number;
}

/** For a machine that another charm set up. What is there is backed up, and counts as this charm's own from then on. */
export interface Inheritance {
  /** The running services to leave running. Any other in the plan is started as a new one. */
  services: readonly string[];
  /** What a text means, for comparing and for diffs. `name` is a path, a snap, or `snap:option`. */
  effective?(name: string, text: string): string;
  /** What to back up besides what this plan has. An option is named as `snap:option`. */
  backUp?: { files?: readonly string[]; snapOptions?: readonly string[] };
  /**
   * While this is given, no existing file or service is changed or removed, though a new service may start.
   * If the plan differs from the machine, the unit blocks with this message.
   */
  freeze?: string;
  /** The older name of `freeze`. */
  hold?: string;
}

/** What the machine should look like. */
export interface WorkloadPlan<Context> {
  /** Debian packages, as `NAME` or `NAME=VERSION`. One with a version is held. They stay when they leave the plan. */
  packages?: readonly string[];
  snaps?: readonly SnapPlan[];
  users?: readonly UserPlan[];
  directories?: readonly DirectoryPlan[];
  archives?: readonly ArchivePlan[];
  files?: readonly FilePlan[];
  /** In the order in which they restart. */
  services?: readonly ServicePlan[];
  steps?: readonly StepPlan<Context>[];
  comparisons?: readonly ComparisonPlan[];
  /** What is not there yet. While there is any, files and services that the plan leaves out stay as they are. */
  waiting?: readonly string[];
  inherit?: Inheritance;
}

export interface PublishOptions {
  /** Steps that must be done first. Until then the bag stays as it is. */
  after?: readonly string[];
  /** On an endpoint in `rollout.watches`: what the other side's `rollout.shared` gives once it has applied this. */
  expects?: Record<string, unknown>;
}

/** What a plan wants in this side's bags of one relation. Made by `Relation.publish`. */
export interface Publication extends PublishOptions {
  readonly relation: string;
  readonly unit?: Record<string, string>;
  readonly app?: Record<string, string>;
}

export type SecretContent = Readonly<Record<string, string>>;

export const ROTATION_HOURS = { hourly: 1, daily: 24, weekly: 168, monthly: 720, quarterly: 2160, yearly: 8760 };

/** A secret that the application owns, or this unit. */
export interface SecretPlan {
  label: string;
  /** Default: the application, for which only the leader acts. */
  owner?: 'application' | 'unit';
  /** A secret that an earlier charm left under this label is taken over, and so keeps its URI. */
  formerLabel?: string;
  /** A function is called when the secret is made, and at each rotation: for a key or a password. */
  content: SecretContent | ((previous?: SecretContent) => SecretContent | Promise<SecretContent>);
  /** How often the `content` function is called again. That happens in the first hook after it is due, outside a pause. */
  rotate?: 'hourly' | 'daily' | 'weekly' | 'monthly' | 'quarterly' | 'yearly';
  /** A relation's id. The secret is granted to the other application, and removed when the relation ends. */
  relation?: string;
  /** Relation ids, each with one unit or for the whole application. Grants that are left out are revoked. */
  grants?: readonly { relation: string; unit?: string }[];
}

/** All that a unit should have: on its machine, and in Juju. */
export interface UnitPlan<Context> extends WorkloadPlan<Context> {
  /** A relation that is left out stays as it is. */
  publish?: readonly Publication[];
  /** One that is left out is removed, unless the plan is `waiting` or a function made its content. */
  secrets?: readonly SecretPlan[];
  /** URIs whose latest revision this unit now uses, which lets the owner drop the older ones. */
  acceptSecrets?: readonly string[];
  /** What restarts when the `rollout.shared` inputs change. The charm that sends those shows it in its `preview`. */
  restartsOnShared?: readonly string[];
  /** Such as `6443/tcp`. One that is left out is closed. */
  ports?: readonly string[];
  /** What an operator must put right. It shows in the status and holds nothing back. */
  blocked?: readonly string[];
  /** Shown when the unit is active. */
  message?: string;
  /** From the leader: the application's message, or `waiting(…)` or `blocked(…)`. A rollout's trouble comes first. */
  appStatus?: string | Stop;
  /** Units with a lower number take their turns first, so a primary would give 1. Default: 0. */
  turnOrder?: number;
  workloadVersion?: string;
  /**
   * An absolute path, where each hook leaves the state of the rollout in Prometheus's text format: the gauges
   * `charmkit_rollout_halted`, `charmkit_rollout_stuck`, `charmkit_rollout_paused` and `charmkit_unit_blocked`.
   */
  metricsFile?: string;
  /** Runs the pass again after this many seconds, if no hook comes sooner. */
  wakeAfter?: number;
}

/** A plan as the framework reads it, when it does not run the steps. */
export type AnyPlan = UnitPlan<never>;

export function parsePackage(text: string): { name: string; version?: string } {
  const [name = '', version] = text.split('=');
  return { name, version };
}

export const grantsOf = ({ grants = [], relation }: SecretPlan): NonNullable<SecretPlan['grants']> =>
  relation === undefined || grants.some((grant) => grant.relation === relation) ? grants : [{ relation }, ...grants];

/** The reason why the files and services that an earlier charm left must not change yet. */
export const freezeOf = ({ inherit }: AnyPlan): string | undefined => inherit?.freeze ?? inherit?.hold;

/** Only a complete plan lists everything, so only it can remove what it leaves out. */
export const isComplete = (plan: AnyPlan): boolean => !plan.waiting?.length && freezeOf(plan) === undefined;

const BROKEN = 'a plan that can be used';

/** Stands in for a plan that could not be made. It blocks the unit, and changes nothing. */
export const brokenPlan = (reason: string): AnyPlan => ({ waiting: [BROKEN], blocked: [reason] });
export const isBroken = (plan: AnyPlan): boolean => plan.waiting?.includes(BROKEN) ?? false;

const PROGRAMS = '/opt/charmkit';

/** The command line of one of the charm's `programs`. It lives outside the charm directory, so a refresh leaves it alone. */
export function programCommand(name: string): [node: string, script: string] {
  return [`${PROGRAMS}/node`, `${PROGRAMS}/${name}.cjs`];
}
