// The journal as it is on the disk. Released charms have written these keys, so they cannot be renamed.
// Its times are readings of the monotonic clock.
import type { Changes, Traits } from './resources.js';

/** Stands for a digest from just before a write until the write is known to be whole. It equals no real digest. */
export const UNSURE = 'unsure';

export interface StoredSettings {
  /** A hash of `value`. It names the change that brings these settings. */
  id: string;
  /** The charm's `storedVersion`. */
  version: number;
  value: unknown;
}

export interface ResourceRecord extends Traits {
  digest: string;
  /** The digest of what an earlier charm left. That content stays for as long as it means the same as ours. */
  found?: string;
  /** Somebody else has changed it since. */
  drifted?: boolean;
}

/** What has been seen of a service since it was restarted, or since it was found unhealthy. */
export interface Watch {
  since: number;
  /** The invocation from before the restart, and the last one seen after it. */
  old: string;
  seen?: string;
  exits: number;
  healthySince?: number;
  stoppedSince?: number;
  /** It stayed stopped, and was started once more. */
  startedAgain?: boolean;
}

/** `serviceStateOf` names the state that these fields stand for. */
export interface ServiceRecord {
  /** Keys of resources. */
  inputs: string[];
  /** Of the inputs that it was last started with. */
  digest: string;
  /** It has been healthy at least once. */
  established: boolean;
  /** Present until it is known to be healthy. */
  watch?: Watch;
  dead?: boolean;
  restartRequested?: boolean;
}

/** The inputs of a service that failed, and of those restarted before it, each with the digest that it then had. */
export type FailedInputs = Record<string, string | undefined>;

/** The state of the plan's comparisons. The records are by the comparison's name. */
export interface Baseline {
  /** What each noted before the turn. */
  before: Record<string, unknown>;
  /** When each began to give `waiting`, if it still does. */
  waitingSince: Record<string, number>;
  blindSpots?: readonly string[];
}

/** `turnStateOf` names the state that `phase`, `failure` and `soakingSince` stand for. */
export interface TurnRecord {
  /** Names the grant. */
  token: string;
  id: string;
  /** Absent in a repair, which keeps the settings. */
  settings?: StoredSettings;
  /** Identifies what the turn writes and restarts. */
  content: string;
  startedAt: number;
  phase: 'prepare' | 'write' | 'restart' | 'finish';
  writes: Changes;
  /** What was there before. */
  backup: Changes;
  stop: string[];
  restart: { name: string; inputs: string[]; reload?: boolean }[];
  /** How many of `restart` are done. */
  restarted: number;
  /** Its files were edited by hand, and written again. */
  rewritten?: boolean;
  stepsDone: string[];
  /** Services that were down when it began. */
  downBefore?: string[];
  baseline?: Baseline;
  /** How long its services are watched once all are healthy, and since when they have been. */
  soakSeconds?: number;
  soakingSince?: number;
  /** What has kept the turn from its next move, and since when. */
  stall?: { on: string; since: number };
  failure?: string;
  /** The inputs that the failure is blamed on. They have nothing to do with the suspects of `RefusableWrites`. */
  suspects?: FailedInputs;
  /** Something besides the change was wrong, so its failure proves nothing. */
  inconclusive?: boolean;
  /** It was given up with nothing written, because what it waited for did not come. */
  timedOut?: boolean;
}

export interface TurnOutcome {
  token: string;
  id: string;
  /** False too for a turn that was handed back unused. */
  ok: boolean;
  /** It was a change, and failed. */
  rolledBack?: boolean;
  /** The kinds of harm that it could not have shown. */
  blindSpots?: readonly string[];
}

export interface Failure {
  /** The change's id, or a repair's content. */
  of: string;
  reason: string;
  /** The operator's retries so far; one more clears the failure. */
  retry: string;
  suspects?: FailedInputs;
  /** A digest of the application's config while this change was wanted. */
  config?: string;
  at?: number;
  inconclusive?: boolean;
  timedOut?: boolean;
}

/** A change that has passed its turn here, and is still compared while other units wait for theirs. */
export interface Probation {
  since: number;
  baseline: Baseline;
  /** The canary wakes itself to compare. The other units compare only when a hook runs anyway. */
  isCanary: boolean;
  /** The operator's retries so far; one more ends the probation. */
  retry: string;
  harm?: string;
}

export interface StepRecord {
  at: number;
  /** The number of the Juju transaction that holds what the step stored. */
  commit: number;
}

/** The verdict of a step that stopped, which stands until it may run again. */
export interface BackOff {
  kind: 'waiting' | 'blocked';
  message: string;
  until: number;
}

export interface CheckRecord {
  content: string;
  at: number;
  refusal?: string;
}

/** A write that was part of a commit that Juju refused. */
export interface SuspectWrite {
  /** How many such writes that commit had. */
  among: number;
  /** How often it was the only one. */
  refusals: number;
  dueAt: number;
}

/** Writes that Juju may refuse at commit, each named by what it does. */
export interface RefusableWrites {
  /** The last transaction that had any. It was lost if the unit state never reached that number. */
  attempt?: { commit: number; writes: readonly string[] };
  suspects: Record<string, SuspectWrite>;
  /** The operator's retries so far; one more clears the suspects. */
  retry: string;
}

/** What a hook must know about the writes to secrets of an earlier hook, whose commit may have been lost. */
export interface SecretNotes {
  /** The transaction in which secrets were last changed. Juju may keep those changes though it drops the rest. */
  secretsCommit?: number;
  /** The labels of the secrets that this transaction made. */
  secretsMade?: string[];
  refusable?: RefusableWrites;
}

/** The `rollout-restart` counters, by the relation that they came over and by service. */
export type RestartCounters = Record<string, Record<string, number>>;

/** The journal was lost, and is made again from what is on the machine. */
export interface Rebuild {
  /**
   * - `found`: the damage has just been found, and the journal is still empty.
   * - `entering`: the plan's files and services are being looked for. This lasts until the plan is complete.
   */
  stage: 'found' | 'entering' | 'done';
  at: number;
  /** A turn may have written files and not restarted their services. */
  midTurn?: boolean;
}

export interface StoredJournal extends SecretNotes {
  version: 1;
  applied?: StoredSettings;
  /** A whole plan has been up and healthy. */
  installed: boolean;
  /** The first release listed its packages here. They move to `resources` when the journal is opened. */
  packages: string[];
  resources: Record<string, ResourceRecord>;
  services: Record<string, ServiceRecord>;
  /** Services that an earlier charm started. */
  inherited?: string[];
  /** Services that were stopped because their storage went. They count as down while the plan waits for it. */
  withoutStorage?: string[];
  /** Both by a digest of the step's name and inputs. */
  steps: Record<string, StepRecord>;
  backOffs?: Record<string, BackOff>;
  checks: CheckRecord[];
  turn?: TurnRecord;
  lastTurn?: TurnOutcome;
  failures: { change?: Failure; repair?: Failure };
  /** How often the unit has tried a change or a repair again by itself. `of` is as in its failure. */
  retried?: { of: string; times: number; timeOuts?: number };
  probation?: Probation;
  /** The unit handed a turn back because a service could not be spared, and asks for none until it can. */
  awaitsSpare?: boolean;
  restartsSeen: RestartCounters;
  rebuild?: Rebuild;
}

export const emptyJournal = (): StoredJournal => ({
  version: 1,
  installed: false,
  packages: [],
  resources: {},
  services: {},
  steps: {},
  checks: [],
  failures: {},
  restartsSeen: {},
});
