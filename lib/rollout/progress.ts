import type { Decision, Gate } from './coordinator.js';
import { generationOf, type Ledger, type Report, type Shared, type Summary } from './protocol.js';
import { isSkipped, membersOf } from './skips.js';

/** The first input that both have, and that differs. */
export const differing = (a?: Shared, b?: Shared): string | undefined =>
  Object.keys(a ?? {}).find((source) => b?.[source] !== undefined && b[source] !== a?.[source]);

/** Units that get their inputs from different applications share none, and must not wait for each other's. */
export const haveOtherSources = (a: Report, b: Report | undefined): boolean =>
  a.source !== undefined && b?.source !== undefined && a.source !== b.source;

/** Followers wait while the leading application's units restart, and until those have applied what they share. */
export function gateBehind(
  application: string,
  leaders: ReadonlyMap<string, Report>,
  { rolling, ledger }: Decision,
): Gate {
  const installed = [...leaders].filter(([, report]) => report.installed);
  return (follower, kind) => {
    if (rolling) return true;
    if (kind === 'repair') return false;
    const isNew = (source: string): boolean => follower.wantedShared?.[source] !== follower.shared?.[source];
    const sharing = installed.filter(([, leader]) => !haveOtherSources(follower, leader));
    const behind = sharing.filter(([, { shared, wantedShared }]) =>
      Object.entries(follower.wantedShared ?? {}).some(
        ([source, wanted]) =>
          isNew(source) && (shared?.[source] ?? wantedShared?.[source]) !== undefined && shared?.[source] !== wanted,
      ),
    );
    if (behind.length === 0) return false;
    if (ledger.hold) return ledger.hold;
    const [unit, report] = behind.find(([, { problem }]) => problem !== undefined) ?? [];
    return report
      ? { cause: 'halted', message: `${application} must apply the change first, but ${unit}: ${report.problem}` }
      : true;
  };
}

/** The id that the group is heading for. */
function targetOf(ledger: Ledger, reports: Report[]): string | undefined {
  const moving = reports.find(({ wanted, applied }) => wanted !== undefined && wanted !== applied);
  return moving?.wanted ?? reports.find(({ applied }) => applied !== ledger.agreed)?.applied ?? ledger.agreed;
}

function stateOf(report: Report, { hold }: Ledger, target: string | undefined): string {
  if (report.busy) return 'in its turn';
  if (report.failed) return `rolled back: ${report.failed.reason}`;
  if (report.problem !== undefined) return `blocked: ${report.problem}`;
  if (!report.installed) return 'installing';
  if (report.paused && (report.change ?? report.repair)) return 'paused';
  if (report.change ?? report.repair) return hold ? 'held' : 'waiting for its turn';
  if (report.down) return 'unhealthy';
  if (report.pending || report.wanted !== report.applied) return 'applying';
  return report.applied === target ? 'applied' : 'has not asked for its turn';
}

/** For followers, `leader` tells which shared inputs are wanted: they may not have heard of those yet. */
export function summarise(ledger: Ledger, reports: ReadonlyMap<string, Report | undefined>, leader?: Report): Summary {
  const members = membersOf(ledger, reports);
  const known = [...members.values()].filter((report) => report !== undefined);
  const target = targetOf(ledger, known);
  const done = known.filter((report) => {
    const { installed, applied, shared, busy, repair, down, pending } = report;
    const behind = !haveOtherSources(report, leader) && differing(shared, leader?.wantedShared) !== undefined;
    return installed && applied === target && !busy && !repair && !down && !pending && !behind;
  });
  const [unit, troubled] = [...members].find(([, report]) => report?.problem !== undefined) ?? [];
  const problem = troubled?.failed
    ? `rollout halted on ${unit}: ${troubled.failed.reason}`
    : troubled && `${unit}: ${troubled.problem}`;
  return {
    done: done.length,
    total: reports.size,
    notReporting: members.size - known.length,
    skipped: reports.size - members.size || undefined,
    problem,
    hold: ledger.hold,
  };
}

/** The group as a follower knows it. A snapshot that says all is done is out of date once the unit asks for a turn. */
export function snapshotSummary(ledger: Ledger, unit: string, own: Report | undefined): Summary {
  const summary = ledger.snapshot?.summary ?? { done: 0, total: 1, notReporting: 0 };
  return isComplete(summary) && own?.change !== undefined && !isSkipped(ledger, unit)
    ? { ...summary, done: 0 }
    : summary;
}

/** Each unit's generation and state, in words. */
export function describeUnits(
  ledger: Ledger,
  reports: ReadonlyMap<string, Report | undefined>,
): Record<string, string> {
  const target = targetOf(
    ledger,
    [...membersOf(ledger, reports).values()].filter((report) => report !== undefined),
  );
  const describe = (unit: string, report: Report | undefined): string => {
    if (!report) return 'not reporting';
    const state = isSkipped(ledger, unit) ? 'skipped' : stateOf(report, ledger, target);
    return `generation ${generationOf(ledger, report.applied) ?? 'new'} (${report.applied ?? 'none'}), ${state}`;
  };
  return Object.fromEntries([...reports].map(([unit, report]) => [unit, describe(unit, report)]));
}

export function addSummaries(summaries: Summary[]): Summary {
  const sum = (key: 'done' | 'total' | 'notReporting' | 'skipped'): number =>
    summaries.reduce((total, each) => total + (each[key] ?? 0), 0);
  return {
    done: sum('done'),
    total: sum('total'),
    notReporting: sum('notReporting'),
    skipped: sum('skipped'),
    problem: summaries.find(({ problem }) => problem !== undefined)?.problem,
    hold: summaries.find(({ hold }) => hold)?.hold,
  };
}

export const isComplete = ({ done, total, notReporting, skipped = 0 }: Summary): boolean =>
  done + notReporting + skipped === total;

export function progressText(summary: Summary): string {
  const { done, total, notReporting, skipped, problem, hold } = summary;
  const moving = !isComplete(summary) && problem === undefined && !hold;
  const count = moving ? `rolling out ${done}/${total}` : `applied on ${done}/${total} units`;
  return [count, notReporting && `${notReporting} not reporting`, skipped && `${skipped} skipped`]
    .filter(Boolean)
    .join(', ');
}
