// Units with a lower `turnOrder` go first, even when a later one is the first to hear of a change.
import type { Candidate } from './batch.js';
import type { Decision, Members } from './group.js';
import type { Ledger, Report } from './protocol.js';
import { IN_TIME, SILENCE_SECONDS, stuckOn } from './silence.js';
import { isQuiet, turnOrderOf } from './unit-state.js';

/** Nothing tells whether other units will need the same repair, so they get only this long to ask for it. */
const REPAIR_WAIT_SECONDS = 30;

/** A unit that comes before the candidate, and may yet ask for the same turn. */
function unheardBefore({ id, report }: Candidate, members: Members): string | undefined {
  const lacksIt = (other: Report): boolean => (id === report.change ? other.applied : other.lastTurn?.id) !== id;
  const comesBefore = (other: Report): boolean => turnOrderOf(other) < turnOrderOf(report);
  return [...members].find(([, other]) => comesBefore(other) && isQuiet(other) && lacksIt(other))?.[0];
}

/** Holds the next unit back while one that comes before it has yet to ask. `since` is when that wait began. */
export function yieldToEarlier(
  next: Candidate,
  ledger: Ledger,
  members: Members,
  { now, since = now }: { now: number; since?: number },
): Decision | undefined {
  const unit = unheardBefore(next, members);
  if (unit === undefined) return undefined;
  const isChange = next.id === next.report.change;
  const remaining = (isChange ? SILENCE_SECONDS : REPAIR_WAIT_SECONDS) - (now - since) / 1000;
  if (remaining <= 0 && !isChange) return undefined;
  ledger.yieldingSince = Math.min(since, now);
  if (remaining > 0) return { ledger, rolling: true, wakeSeconds: remaining };
  ledger.hold = stuckOn(unit, `has not asked for its turn ${IN_TIME}`);
  return { ledger, rolling: false };
}
