// Reads the rollout's keys from a bag. Anything can be in a bag, so what does not fit its schema reads as absent, and its
// owner writes it again.
import { schema, validator, type Validator } from '../plan/schema.js';
import { openObject, parseStored, parseVersioned } from '../plan/versioned.js';
import { emptyLedger, KEYS, PROTOCOL_VERSION } from './protocol.js';
import type { Controls, Ledger, Receipt, Report, Upstream } from './protocol.js';

const { array, number, optional, record, string } = schema;
const text = optional(string());
const flag = optional(schema.boolean());
const count = optional(number());
const names = optional(array(string()));
const texts = optional(record(string()));
/** The range of a JavaScript date. */
const time = number({ minimum: 0, maximum: 8.64e15 });

const failure = optional(openObject({ id: string(), reason: string() }));
const hold = optional(openObject({ cause: string(), message: string() }));

const validateReport = validator(
  openObject({
    ...{ installed: schema.boolean(), applied: text, wanted: text, shared: texts, wantedShared: texts, source: text },
    ...{ change: text, repair: text, busy: flag, failed: failure, failedRepair: failure, harmed: failure },
    ...{ down: names, disturbs: names, longDown: flag, pending: flag, problem: text, paused: flag, pausedBy: text },
    ...{ present: text, retry: text, budget: text, skip: texts, soakSeconds: count, order: count },
    ...{ blindSpots: names, unsure: flag },
    lastTurn: optional(openObject({ token: string(), id: string(), ok: flag, rolledBack: flag, blindSpots: names })),
  }),
);

const validateReceipt = validator(
  openObject({
    ...{ applied: texts, wanted: texts, problem: text, paused: flag, pausedBy: text, restarting: flag },
    ...{ services: names, stuck: text, skipped: names },
    onChange: optional(openObject({ restarts: array(string()), budget: text, follows: flag })),
  }),
);

const validateControls = validator(
  openObject({ paused: flag, retries: count, restarts: optional(record(number())), skip: texts }),
);

const summary = openObject({
  done: number(),
  total: number(),
  notReporting: number(),
  skipped: count,
  problem: text,
  hold,
});

const halt = openObject({ id: string(), unit: string(), reason: string() });

const validateLedger = validator(
  openObject({
    ...{
      attempt: number(),
      grantedAt: time,
      members: names,
      hold,
      awaitingSince: count,
      yieldingSince: count,
      agreed: text,
    },
    batch: optional(
      openObject({ grants: record(string()), cancelled: flag, scarce: names, longDown: flag, order: count }),
    ),
    halt: optional(halt),
    followerHalts: optional(record(halt)),
    failures: optional(array(openObject({ id: string(), unit: string() }))),
    proven: array(string()),
    unseen: optional(openObject({ id: string(), canaries: number(), blindSpots: array(string()) })),
    history: array(openObject({ number: number(), id: string(), at: time, outcome: string(), note: text })),
    skipped: record(openObject({ token: string(), report: text })),
    snapshot: optional(openObject({ summary, units: record(string()) })),
  }),
);

const validateUpstream = validator(
  openObject({ source: string(), application: string(), values: record(schema.unknown()) }),
);

/** One from a later protocol counts as not reporting too. */
function parseAccount<T>(given: string | undefined, validate: Validator): T | undefined {
  const account = parseStored(given);
  return account?.version === PROTOCOL_VERSION && validate(account).length === 0 ? (account as T) : undefined;
}

export const parseReport = (given: string | undefined): Report | undefined => parseAccount(given, validateReport);
export const parseReceipt = (given: string | undefined): Receipt | undefined => parseAccount(given, validateReceipt);

type Bag = Readonly<Record<string, string>>;

export const ledgerIn = (bag: Bag): Ledger =>
  parseVersioned<Ledger>(bag[KEYS.ledger], 'the rollout ledger', 1, validateLedger) ?? emptyLedger();

/** Damaged controls may have held a pause, so they read as one. `rollout-resume` writes them anew. */
export function controlsIn(bag: Bag | undefined): Controls | undefined {
  const given = bag?.[KEYS.controls];
  if (!given) return undefined;
  return parseVersioned<Controls>(given, 'the rollout controls', 1, validateControls) ?? { version: 1, paused: true };
}

export const upstreamIn = (bag: Bag): Upstream | undefined =>
  parseVersioned<Upstream>(bag[KEYS.upstream], "the leader's shared settings", 1, validateUpstream);
