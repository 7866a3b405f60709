// What units and leaders tell each other. docs/internals/architecture.md describes the exchange.
import type { TurnOutcome } from '../workload/journal-format.js';

export const PROTOCOL_VERSION = 1;

export const KEYS = {
  /** Unit bag, written once: this unit speaks the protocol. */
  hello: 'charmkit',
  /** Unit bag: a `Report`, or on a watched relation a `Receipt`. */
  report: 'charmkit-report',
  /** Application bag of whoever gives the turns. */
  ledger: 'charmkit-rollout',
  /** Application bag: what the operator asked for. */
  controls: 'charmkit-controls',
  /** Application bag of a watched relation: identifies that application in any model. */
  source: 'charmkit-source',
  /** Application bag, for followers whose source is not their leader's. */
  upstream: 'charmkit-upstream',
} as const;

/** Digests of the inputs that came from other applications, by source. */
export type Shared = Record<string, string>;

/** A unit's account of itself, to whoever gives it turns. `unitStateOf` names the state that these fields stand for. */
export interface Report {
  version: 1;
  installed: boolean;
  /** Ids of settings. `wanted` is absent while the config is refused. */
  applied?: string;
  wanted?: string;
  shared?: Shared;
  wantedShared?: Shared;
  /** Identifies the application that those inputs came from. */
  source?: string;
  /** The ids that it asks a turn for. A repair keeps the applied settings. */
  change?: string;
  repair?: string;
  /** The kinds of harm that its turn for that change could not show. */
  blindSpots?: string[];
  busy?: boolean;
  /** How much longer its turn takes because it is the canary. */
  soakSeconds?: number;
  lastTurn?: TurnOutcome;
  failed?: { id: string; reason: string };
  /** The same for a repair. It holds back only that repair on other units. */
  failedRepair?: { id: string; reason: string };
  /** A change that passed its turn here, and has done harm since. */
  harmed?: { id: string; reason: string };
  /** Since its turn, a comparison shows something that is harm if it lasts. */
  unsure?: boolean;
  /** The services that others may depend on, and that are not healthy. */
  down?: string[];
  /** While it is down: the healthy services that its turn would restart. */
  disturbs?: string[];
  /** It has been down for too long to be merely starting. */
  longDown?: boolean;
  /** Its plan is waiting, or has steps to finish. */
  pending?: boolean;
  /** Why it is blocked. */
  problem?: string;
  paused?: boolean;
  /** The application on which it was paused. */
  pausedBy?: string;
  /** The token of an order to skip this unit. It has seen that order, and so is not gone. */
  present?: string;
  /** Changes with each `rollout-retry`. */
  retry?: string;
  /** The plan's `turnOrder`. */
  order?: number;
  /** How many units may be unavailable: a number or a percentage. */
  budget?: string;
  skip?: Skips;
}

/** A unit's account to the application that it got settings from. */
export interface Receipt {
  version: 1;
  applied?: Shared;
  /** The inputs that `problem` holds up. */
  wanted?: Shared;
  problem?: string;
  paused?: boolean;
  pausedBy?: string;
  /** A `rollout-restart` is still to reach it. */
  restarting?: boolean;
  /** From a leader: the services that it runs. */
  services?: string[];
  /** From a leader: what a change of these inputs restarts, and how its application's units take their turns. */
  onChange?: { restarts: readonly string[]; budget?: string; follows?: boolean };
  /** From a leader that gives turns: why it can give none, and whom it goes on without. */
  stuck?: string;
  skipped?: string[];
}

/** Units to go on without. Each has a token, made from the time, that tells a new order from an old one. */
export type Skips = Record<string, string>;

export interface Controls {
  version: 1;
  paused?: boolean;
  retries?: number;
  /** Counters by service; `*` is all of them. */
  restarts?: Record<string, number>;
  skip?: Skips;
}

/** What a leader tells followers whose source is not its own. */
export interface Upstream {
  version: 1;
  source: string;
  /** The source's name, as the leader knows it. */
  application: string;
  values: Record<string, unknown>;
}

export interface Halt {
  id: string;
  unit: string;
  reason: string;
  /** When it failed: what that unit had applied, what all had last agreed on, and the retries so far. */
  applied?: string;
  agreed?: string;
  retry?: string;
}

export interface Generation {
  number: number;
  id: string;
  at: number;
  outcome: 'rolling out' | 'applied' | 'halted' | 'superseded';
  note?: string;
}

/** Why units that want a turn get none, and will get none until something is put right. */
export interface Hold {
  cause: 'halted' | 'paused' | 'stuck';
  message: string;
}

export interface Summary {
  done: number;
  total: number;
  notReporting: number;
  skipped?: number;
  problem?: string;
  hold?: Hold;
}

/** The leader's record for one group of units. */
export interface Ledger {
  version: 1;
  /** Counts batches. With the relation's id it makes a grant's token. */
  attempt: number;
  grantedAt: number;
  /** The turns now given, as unit and id. A cancelled batch's turns must not begin. */
  batch?: {
    grants: Record<string, string>;
    cancelled?: boolean;
    /** Present if these turns are for units that are down: the services that are down on other units too. */
    scarce?: string[];
    /** These turns are for units that have long been down, which may go ahead of the unit where a change failed. */
    longDown?: boolean;
    /** Present if the units were chosen by their `order`: the one that they had. */
    order?: number;
  };
  /** Installed units, so that a new leader knows whom it has yet to hear from. It holds at most 50. */
  members?: string[];
  halt?: Halt;
  /** The last few changes that failed, and where. It outlasts their halts. */
  failures?: Pick<Halt, 'id' | 'unit'>[];
  /** By application, the halts of followers. Their own ledger goes with their relation, and a halt must outlast that. */
  followerHalts?: Record<string, Halt>;
  hold?: Hold;
  /** Since when others have waited for a unit that says nothing. */
  awaitingSince?: number;
  /** Since when a unit has let those with a lower `order` ask first. */
  yieldingSince?: number;
  /** Ids that have passed a turn, and so need no canary. */
  proven: string[];
  /** A change that has passed only on so many units with these blind spots. Another unit is to be its next canary. */
  unseen?: { id: string; canaries: number; blindSpots: string[] };
  /** The id that every installed unit last had at the same time. */
  agreed?: string;
  /** Newest last. */
  history: Generation[];
  /** By unit. `report` is a digest of its report when it was skipped, and is removed once the unit has rejoined. */
  skipped: Record<string, { token: string; report?: string }>;
  /** For units that cannot see each other's reports: the state of the group when the ledger last changed. */
  snapshot?: { summary: Summary; units: Record<string, string> };
}

export const emptyLedger = (): Ledger => ({
  version: 1,
  attempt: 0,
  grantedAt: 0,
  proven: [],
  history: [],
  skipped: {},
});

export const tokenOf = (relation: string, ledger: Ledger): string => `${relation.split(':').pop()}/${ledger.attempt}`;

export const generationOf = (ledger: Ledger | undefined, id: string | undefined): number | undefined =>
  ledger?.history.findLast((generation) => generation.id === id)?.number;

/** The first input that both have, and that differs. */
export const differing = (a?: Shared, b?: Shared): string | undefined =>
  Object.keys(a ?? {}).find((source) => b?.[source] !== undefined && b[source] !== a?.[source]);

/** Units that get their inputs from different applications share none, and must not wait for each other's. */
export const haveOtherSources = (a: Report, b: Report | undefined): boolean =>
  a.source !== undefined && b?.source !== undefined && a.source !== b.source;

export const pausedHold = (application: string | undefined): Hold => ({
  cause: 'paused',
  message: `rollout paused${application ? `; resume with: juju run ${application}/leader rollout-resume` : ''}`,
});

export const retryCommand = (unit: string): string => `juju run ${unit.split('/')[0]}/leader rollout-retry`;

export const BUDGET_PATTERN = String.raw`^\s*([1-9]\d{0,5}|([1-9]\d?|100)\s*%)?\s*$`;

export function budgetOf(budget: string | undefined, units: number): number {
  const amount = Number.parseInt(budget ?? '1', 10) || 1;
  return Math.max(1, budget?.includes('%') ? Math.floor((units * amount) / 100) : amount);
}

const BRIEF_LENGTH = 80;

/** How other units speak of a unit's error. A long one stands whole only in that unit's own status. */
export function inBrief(reason: string): string {
  if (reason.length <= BRIEF_LENGTH) return reason;
  const start = reason.slice(0, BRIEF_LENGTH);
  const clause = /^(rolled back: )?.*?(?=[:;] )/.exec(start)?.[0] ?? `${start.replace(/\s+\S*$/, '')}...`;
  return `${clause} (see its status)`;
}

export const haltedOn = (unit: string, reason: string): Hold => ({
  cause: 'halted',
  message: `rollout halted on ${unit}: ${inBrief(reason)}`,
});
