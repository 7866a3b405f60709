import type { Changes, Resource } from './resources.js';
import { parseVersioned } from '../plan/versioned.js';

/** Stands for a digest from just before a write until it is known to be whole. It equals no real one. */
export const UNSURE = 'unsure';

export interface StoredSettings {
  id: string;
  /** The charm's `storedVersion`. */
  version: number;
  value: unknown;
}

export interface ResourceRecord extends Pick<Resource, 'immediate' | 'secret'> {
  digest: string;
  /** The digest of what an earlier charm left, which stays for as long as it means the same. */
  found?: string;
  /** Somebody else has changed it since. */
  drifted?: boolean;
}

/** A start whose outcome is not known yet, or a service that was found unhealthy. */
export interface Watch {
  since: number;
  /** The invocation from before the restart, and the last one seen after it. */
  old: string;
  seen?: string;
  exits: number;
  healthySince?: number;
  stoppedSince?: number;
}

export interface ServiceRecord {
  inputs: string[];
  /** Of the inputs that it was last started with. */
  digest: string;
  /** It has been healthy, so others may depend on it and a restart needs a turn. */
  established: boolean;
  /** Present until it is known to be healthy. */
  watch?: Watch;
  dead?: boolean;
  restartRequested?: boolean;
}

export interface Turn {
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
  backup: Changes;
  stop: string[];
  restart: { name: string; inputs: string[] }[];
  /** How many of `restart` are healthy again. */
  restarted: number;
  /** Its files were edited by hand, and written again. */
  rewritten?: boolean;
  stepsDone: string[];
  /** Once set, the turn is being undone. */
  failure?: string;
  suspects?: Suspects;
}

/** The inputs of a service that failed, and of those restarted before it, each with the digest that it then had. */
export type Suspects = Record<string, string | undefined>;

export interface TurnOutcome {
  token: string;
  id: string;
  /** False too for a turn that was handed back unused. */
  ok: boolean;
  /** It was a change, and failed. */
  rolledBack?: boolean;
}

export interface Failure {
  /** The change's id, or a repair's content. */
  of: string;
  reason: string;
  /** The operator's retries so far; one more clears the failure. */
  retry: string;
  suspects?: Suspects;
  /** A digest of the application's config while this change was wanted. */
  config?: string;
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
  attempt?: { commit: number; writes: string[] };
  suspects: Record<string, SuspectWrite>;
  /** The operator's retries so far; one more clears the suspects. */
  retry: string;
}

/** What this unit has done to its machine. It is on disk, since Juju's state is lost with a failed hook and files are not. */
export interface Journal {
  version: 1;
  applied?: StoredSettings;
  /** A whole plan has been up and healthy. */
  installed: boolean;
  packages: string[];
  resources: Record<string, ResourceRecord>;
  services: Record<string, ServiceRecord>;
  /** Services that an earlier charm started. */
  inherited?: string[];
  /** By digest of name and inputs. `commit` numbers the Juju transaction that holds what the step stored. */
  steps: Record<string, { at: number; commit: number }>;
  /** The transaction in which secrets were last changed; Juju may keep those though it drops the rest. */
  secretsCommit?: number;
  /** The labels of the secrets that it made, and that go when no plan has them. */
  secretsMade?: string[];
  refusable?: RefusableWrites;
  checks: { content: string; at: number; refusal?: string }[];
  turn?: Turn;
  lastTurn?: TurnOutcome;
  failures: { change?: Failure; repair?: Failure };
  /** The `rollout-restart` counters already seen, by source and service. */
  restartsSeen: Record<string, Record<string, number>>;
}

export const unitDirectory = (unit: string): string => `/var/lib/charmkit/${unit.replace('/', '-')}`;
export const journalPath = (unit: string): string => `${unitDirectory(unit)}/journal.json`;

export function parseJournal(text: string | undefined, path: string): Journal {
  return (
    parseVersioned<Journal>(text, path, 1) ?? {
      version: 1,
      installed: false,
      packages: [],
      resources: {},
      services: {},
      steps: {},
      checks: [],
      failures: {},
      restartsSeen: {},
    }
  );
}

/** Those that others may depend on, and that are not healthy. */
export const servicesDown = ({ services }: Journal): string[] =>
  Object.entries(services).flatMap(([name, { established, watch, dead }]) =>
    established && (watch ?? dead) ? name : [],
  );
