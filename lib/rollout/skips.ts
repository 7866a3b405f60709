// Units that the operator has told a rollout to go on without.
// Such a unit gets no turn, and does not count against the budget. If it is alive, it sees the skip in the ledger and
// says so in its report.
import { digest } from '../plan/digest.js';
import type { Ledger, Report, Skips } from './protocol.js';
import { isInTurn, needsOperator } from './unit-state.js';

export const isSkipped = (ledger: Ledger, unit: string): boolean => ledger.skipped[unit]?.report !== undefined;

/** The latest order for each unit. */
export function mergeSkips(orders: (Skips | undefined)[]): Skips {
  const merged: Skips = {};
  for (const [unit, token] of orders.flatMap((skips) => (skips ? Object.entries(skips) : []))) {
    if (token > (merged[unit] ?? '')) merged[unit] = token;
  }
  return merged;
}

export const skippedUnits = (ledger: Ledger): string[] =>
  Object.keys(ledger.skipped).filter((unit) => isSkipped(ledger, unit));

/** The reports that count: all but those of skipped units. */
export function membersOf<R>(ledger: Ledger, reports: ReadonlyMap<string, R>): Map<string, R> {
  return new Map([...reports].filter(([unit]) => !isSkipped(ledger, unit)));
}

/**
 * A skipped unit that would halt the rollout again rejoins only after all the others are done.
 * One that is in a turn rejoins at once, since the others must wait for it.
 */
function mayRejoin(ledger: Ledger, unit: string, report: Report, reports: ReadonlyMap<string, Report>): boolean {
  const failedBefore = ledger.failures?.some((failure) => failure.unit === unit && failure.id === report.wanted);
  const wouldHalt = report.down || needsOperator(report) || failedBefore;
  if (isInTurn(report) || !wouldHalt) return true;
  return [...membersOf(ledger, reports).values()].every(
    (other) =>
      !other.installed || (other.applied === (report.wanted ?? other.applied) && !other.repair && !isInTurn(other)),
  );
}

export function applySkips(ledger: Ledger, reports: ReadonlyMap<string, Report>, skips: Skips): void {
  const lastWord = (unit: string): string => digest(reports.get(unit) ?? null);
  for (const [unit, token] of Object.entries(skips)) {
    // An old order may be passed on again, by a new leader, when its unit is back and in a turn.
    if (token > (ledger.skipped[unit]?.token ?? '')) ledger.skipped[unit] = { token, report: lastWord(unit) };
  }
  for (const [unit, skip] of Object.entries(ledger.skipped)) {
    const report = reports.get(unit);
    if (!report || skip.report === undefined) continue;
    const isBack = report.present === skip.token || skip.report !== lastWord(unit);
    if (isBack && mayRejoin(ledger, unit, report, reports)) delete skip.report;
  }
}
