// Which of the units that may have a turn go next. This is where availability is kept.
import type { Members } from './group.js';
import { insightOf } from './proof.js';
import { budgetOf, type Ledger, type Report } from './protocol.js';
import { isInTurn, isUnavailable, turnOrderOf } from './unit-state.js';

export interface Candidate {
  unit: string;
  /** Of the change or the repair that it asks for. */
  id: string;
  report: Report;
}

export type Choice =
  /** Units that are down already. Their turns take nothing more away, and may bring them back. */
  | { kind: 'recovery'; units: Candidate[] }
  /** The unit that is watched as it tries a change. */
  | { kind: 'canary'; units: Candidate[] }
  /** Units that get a change which has passed on another. There is `room` for that many. */
  | { kind: 'batch'; units: Candidate[]; room: number }
  /** The units that are unavailable use up the budget. */
  | { kind: 'no room' };

/** A unit that is down may go first, unless its turn would restart a healthy service that is down on another unit. */
function canRecover({ report }: Candidate, reports: Report[]): boolean {
  const isDownSomewhere = (service: string): boolean => reports.some(({ down }) => down?.includes(service));
  return report.down !== undefined && !report.disturbs?.some(isDownSomewhere);
}

/** `candidates` is not empty. */
export function chooseBatch(
  candidates: Candidate[],
  members: Members,
  ledger: Pick<Ledger, 'proven' | 'unseen'>,
): Choice {
  const reports = [...members.values()];
  const budget = Math.min(...candidates.map(({ report }) => budgetOf(report.budget, members.size)));
  const isProven = ({ id }: Candidate): boolean => ledger.proven.includes(id);

  const recovering = reports.some(isInTurn) ? [] : candidates.filter((each) => canRecover(each, reports));
  if (recovering.length > 0) {
    return { kind: 'recovery', units: recovering.slice(0, recovering.every(isProven) ? budget : 1) };
  }

  const room = budget - reports.filter(isUnavailable).length;
  if (room <= 0) return { kind: 'no room' };
  const lowest = Math.min(...candidates.map(({ report }) => turnOrderOf(report)));
  const next = candidates.filter(({ report }) => turnOrderOf(report) === lowest);
  if (!next.some(isProven)) {
    const insight = ({ report, id }: Candidate): number => insightOf(report, id, ledger);
    return { kind: 'canary', units: next.toSorted((a, b) => insight(b) - insight(a)).slice(0, 1) };
  }
  return { kind: 'batch', units: next.filter(isProven).slice(0, room), room };
}
