import type { Machine } from './machine.js';
import type { Stop } from './outcome.js';

export interface FilePlan {
  path: string;
  content: string;
  /** Default: 0o600 with `secret`, else 0o644. */
  mode?: number;
  /** `true` hides the whole content from diffs. A list hides the values of those keys. */
  secret?: true | readonly string[];
  /** Written at once, with no turn and no restart: for a file that its reader picks up by itself. */
  immediate?: boolean;
}

export interface SnapPlan {
  name: string;
  channel: string;
  classic?: boolean;
  /** `when-planned` stops the daemons that snapd starts at install, until they start as services of the plan. */
  start?: 'at-install' | 'when-planned';
  options?: Record<string, string>;
}

/** Gives the reason why not, or nothing when all is well. */
export type Probe = (machine: Machine) => Promise<string | undefined>;

export interface ServicePlan {
  /** The systemd unit, without `.service`. */
  name: string;
  /** Paths of planned files. The service restarts when one of them changes. */
  files?: readonly string[];
  /** A planned snap, whose channel and options are inputs too. */
  snap?: string;
  /** One of the charm's `programs`, which is installed for it and is an input too. */
  program?: string;
  /** Steps that must be done, and services that must be healthy, before it starts. */
  after?: readonly string[];
  /** Tries the new inputs before anything is written. A reason refuses the change. */
  check?: Probe;
  /** Asked before a turn writes anything: can the application do without it now? A reason makes the turn wait. */
  spare?: Probe;
  /** Polled after a start, and at `update-status`. Without it, a running service is healthy. */
  health?: Probe;
  /** Run once in a turn, after `health` has held. A reason rolls the change back. */
  verify?: Probe;
  /** How long it may take to become healthy. Default: 120. */
  timeoutSeconds?: number;
}

export interface StepPlan<Context> {
  name: string;
  /** Any JSON value. The step runs when it changes, and again until it succeeds. */
  inputs: unknown;
  /** Steps that must be done, and services that must be healthy, first. */
  after?: readonly string[];
  /**
   * By default a step runs for the settings that the unit has applied, and needs no turn.
   * `ahead` also runs for settings that still wait for their turn, so it must disturb nothing that is running.
   * `turn-start` runs in each turn before the files are written; `turn-end` once the turn is healthy or rolled back.
   */
  when?: 'ahead' | 'turn-start' | 'turn-end';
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
}

/** For a machine that another charm set up. What is there is backed up, and counts as this charm's own from then on. */
export interface Inheritance {
  /** The running services to leave running. Any other in the plan is started as a new one. */
  services: readonly string[];
  /** What a text means, for comparing and for diffs. `name` is a path, a snap, or `snap:option`. */
  effective?(name: string, text: string): string;
  /** What to back up besides what this plan has. An option is named as `snap:option`. */
  backUp?: { files?: readonly string[]; snapOptions?: readonly string[] };
  /** While this is given, nothing that is there changes or goes but for a new service, and a difference blocks with it. */
  hold?: string;
}

/** What the machine should look like. */
export interface WorkloadPlan<Context> {
  /** Debian packages. */
  packages?: readonly string[];
  snaps?: readonly SnapPlan[];
  files?: readonly FilePlan[];
  /** In the order in which they restart. */
  services?: readonly ServicePlan[];
  steps?: readonly StepPlan<Context>[];
  /** What is not there yet. While there is any, files and services that the plan leaves out stay as they are. */
  waiting?: readonly string[];
  inherit?: Inheritance;
}

const PROGRAMS = '/opt/charmkit';

/** The command line of one of the charm's `programs`. It lives outside the charm directory, so a refresh spares it. */
export function programCommand(name: string): [node: string, script: string] {
  return [`${PROGRAMS}/node`, `${PROGRAMS}/${name}.cjs`];
}
