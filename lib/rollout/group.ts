import type { Clearance } from './clearance.js';
import type { Ledger, Report, Skips } from './protocol.js';

/** Reports by unit, in the order in which units take turns. */
export type Members = ReadonlyMap<string, Report>;

/** What something outside the group says to a unit's request. */
export type Gate = (report: Report, kind: 'change' | 'repair') => Clearance;

/** The units that share one ledger: an application's own, or its followers on one relation. */
export interface Group {
  relation: string;
  /** The leader's monotonic clock, and its wall clock for the history. */
  now: number;
  date: number;
  reports: Members;
  skips: Skips;
  /** Asks Juju about a unit with no report, since a new leader may just not have met it yet. */
  isGone(unit: string): boolean;
  gate?: Gate;
}

export interface Decision {
  ledger: Ledger;
  /** When to decide again, though no report changes. */
  wakeSeconds?: number;
  /** Turns are running or about to. */
  rolling: boolean;
}
