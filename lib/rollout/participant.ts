// All that the rollout code needs from the hook that runs it.
import type { Databag, GoalState } from '../juju/tools.js';
import type { Stop } from '../plan/outcome.js';
import type { AnyPlan } from '../plan/plan.js';
import type { StoredSettings } from '../workload/journal-format.js';
import type { StepProgress } from '../workload/steps.js';

/** One relation's bags. Reads give what Juju has committed, and writes are sent at the end of the hook. */
export interface Bags {
  readonly id: string;
  application(): string;
  app(): Databag;
  units(): Map<string, Databag>;
  own(bag: 'unit' | 'app'): Databag;
  put(bag: 'unit' | 'app', group: string, values: Databag): void;
  putJson(bag: 'unit' | 'app', key: string, value: unknown): void;
}

/** What a relation is for, as the charm's `rollout` options name it. */
export type Role = 'leads' | 'follows' | 'watches' | 'reportsTo';

/** This unit, as one that takes part in rollouts. */
export interface Participant {
  readonly name: string;
  readonly application: string;
  readonly modelUuid: string;
  isLeader(): boolean;
  /** The wall clock and the monotonic one, as `Machine` has them. */
  now(): number;
  monotonic(): number;
  goalState(): GoalState;
  /** Absent until its `relation-created` hook. */
  peer(): Bags | undefined;
  hasRole(role: Role): boolean;
  related(role: Role): Bags[];
  /** The charm's `rollout.shared` and `rollout.mustMatch`. */
  shared(settings: StoredSettings): Record<string, unknown> | undefined;
  mustMatch(settings: StoredSettings): Record<string, unknown> | undefined;
  /** The settings that every unit of the application had at the same time. */
  agreedSettings(): StoredSettings | undefined;
  shareAgreedSettings(settings: StoredSettings | undefined): void;
  /** Asks for another pass within this many seconds. */
  wake(seconds: number | undefined): void;
  /** Makes a message one line, of a length that fits a status, with no secret in it. */
  tidy(message: string): string;
}

/** What the charm makes of the world as it is now. */
export interface Intent<Plan extends AnyPlan = AnyPlan> {
  /** What the operator asks for; absent when `stop` says why not. */
  wanted?: StoredSettings;
  stop?: Stop;
  /** What this unit should move to. Until it is installed, that is what its peers agree on. */
  target?: StoredSettings;
  planFor(settings: StoredSettings): Plan;
}

/** What the unit has got done in this hook. */
export interface Work {
  intent: Intent;
  /** For the applied settings. */
  plan: AnyPlan;
  steps: StepProgress;
  stops: Stop[];
  /** It has been down for too long to be merely starting. */
  longDown: boolean;
  /** The kinds of harm that its turn for the wanted change could not show. */
  blindSpots?: string[];
  /** Shown after the plan's message. */
  notice?: string;
  /** The URI of a secret that it cannot read yet. */
  deniedSecret?: string;
  /** The value of `rollout-max-unavailable`, if the charm has that option. */
  budget?: string;
}

/** Whether Juju has the unit, in this application or a related one. */
export function exists(self: Participant, unit: string): boolean {
  const { units, relations } = self.goalState();
  return [units, ...Object.values(relations)].some((each) => unit in each);
}
