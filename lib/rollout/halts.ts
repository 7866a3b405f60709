// When a failure halts a rollout, whom that holds back, and when it ends.
import { digest } from '../plan/digest.js';
import { blockedBy, GO, WAIT, type Clearance } from './clearance.js';
import type { Group, Members } from './group.js';
import { recordHalt } from './history.js';
import { haltedOn, inBrief, retryCommand, tokenOf, type Ledger, type Report } from './protocol.js';

const FAILURES_KEPT = 8;

/** A halt lasts until all units have a newer change, so that one that hears of the bad change late is kept from it. */
function haltIsOver({ halt }: Ledger, members: Members, group: Group): boolean {
  if (!halt) return false;
  const reports = [...members.values()];
  const failed = members.get(halt.unit);
  const wanting = reports.filter(({ wanted, applied }) => wanted === halt.id && applied !== halt.id);
  if (failed) {
    // On a new relation, a unit has said that it speaks before it says what it has applied.
    const isNewer = ![undefined, halt.applied, halt.agreed].includes(failed.applied);
    return (
      isNewer &&
      wanting.length === 0 &&
      reports.every(({ installed, applied }) => !installed || applied === failed.applied)
    );
  }
  const retried = wanting.some(({ retry }) => retry !== halt.retry);
  return (retried || wanting.length === 0) && (group.reports.has(halt.unit) || group.isGone(halt.unit));
}

/** Late harm is no `halt` of the ledger: it holds its change back for just as long as the unit reports it. */
function noteHarm(ledger: Ledger, members: Members, date: number): void {
  for (const [unit, { harmed }] of members) {
    if (!harmed || ledger.history.at(-1)?.id !== harmed.id) continue;
    if (ledger.batch && Object.values(ledger.batch.grants).includes(harmed.id)) ledger.batch.cancelled = true;
    return recordHalt(ledger, { ...harmed, unit }, date);
  }
}

export function updateHalt(ledger: Ledger, members: Members, group: Group): void {
  noteHarm(ledger, members, group.date);
  if (haltIsOver(ledger, members, group)) delete ledger.halt;
  ledger.failures &&= ledger.failures.filter(({ id, unit }) => members.get(unit)?.applied !== id);
  const token = ledger.batch && tokenOf(group.relation, ledger);
  function failureOf(unit = ''): Report['failed'] {
    const { failed, lastTurn } = members.get(unit) ?? {};
    // The unit may have moved on to a newer change before the leader heard that its turn failed.
    const missed = lastTurn?.rolledBack && lastTurn.token === token && ledger.halt?.id !== lastTurn.id;
    return failed ?? (missed ? { id: lastTurn.id, reason: 'it was rolled back' } : undefined);
  }
  const unit = [ledger.halt?.unit, ...members.keys()].find(failureOf);
  const failed = failureOf(unit);
  if (!unit || !failed) return;
  const { applied, retry } = members.get(unit) ?? {};
  const halt = { id: failed.id, unit, reason: failed.reason, applied, agreed: ledger.agreed, retry };
  if (digest(halt) === digest(ledger.halt)) return;
  ledger.halt = halt;
  const earlier = ledger.failures?.filter((each) => each.id !== failed.id || each.unit !== unit) ?? [];
  ledger.failures = [...earlier, { id: failed.id, unit }].slice(-FAILURES_KEPT);
  ledger.proven = ledger.proven.filter((id) => id !== failed.id);
  if (ledger.batch) ledger.batch.cancelled = true;
  recordHalt(ledger, halt, group.date);
}

/**
 * The unit on which this change must start. During a halt that is the unit that failed. Afterwards it is so only for
 * the change that failed, which a unit that hears late may still ask for.
 */
export function firstUnitFor({ halt, failures }: Ledger, members: Members, id: string): string | undefined {
  return halt?.unit ?? failures?.find((failure) => failure.id === id && members.has(failure.unit))?.unit;
}

/** What earlier failures mean for this unit's request for this change. */
export function haltOn(ledger: Ledger, members: Members, unit: string, id: string): Clearance {
  const first = firstUnitFor(ledger, members, id);
  if (first === undefined || first === unit) return GO;
  // A unit that stays down uses up the budget that the first unit needs, and may need this very change to recover.
  const hasFailed = ledger.halt?.id === id || ledger.failures?.some((failure) => failure.id === id);
  const report = members.get(first);
  const isRetried = report?.wanted === id && !report.failed;
  if (members.get(unit)?.longDown && (!hasFailed || isRetried)) return GO;
  // The first unit waits until this one's harm is gone.
  if (members.get(unit)?.harmed && !hasFailed) return GO;
  if (!report) {
    const remedy = `correct or revert the setting, or try it on another unit with: ${retryCommand(unit)}`;
    if (ledger.halt?.id !== id) return GO;
    return blockedBy({ cause: 'halted', message: `rollout halted on ${first}: ${ledger.halt.reason}; ${remedy}` });
  }
  if (report.applied === id) return GO;
  if (report.failed?.id === id) return blockedBy(haltedOn(first, report.failed.reason));
  if (report.problem === undefined) return WAIT;
  return blockedBy({ cause: 'halted', message: `rollout waits for ${first}: ${inBrief(report.problem)}` });
}
