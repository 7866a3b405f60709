// How far a group of units is with a rollout, in numbers and in words.
import {
  differing,
  generationOf,
  haltedOn,
  haveOtherSources,
  inBrief,
  type Ledger,
  type Report,
  type Summary,
} from './protocol.js';
import { isSkipped, membersOf } from './skips.js';
import { runs, unitStateOf } from './unit-state.js';

/** The id that the group is heading for. */
function targetOf(ledger: Ledger, reports: Report[]): string | undefined {
  const moving = reports.find(({ wanted, applied }) => wanted !== undefined && wanted !== applied);
  return moving?.wanted ?? reports.find(({ applied }) => applied !== ledger.agreed)?.applied ?? ledger.agreed;
}

function inWords(report: Report, { hold }: Ledger, target: string | undefined): string {
  const state = unitStateOf(report);
  switch (state) {
    case 'in turn':
      return 'in its turn';
    case 'rolled back':
      return `rolled back: ${report.failed?.reason}`;
    case 'blocked':
      return `blocked: ${report.problem}`;
    case 'asking':
      return hold ? 'held' : 'waiting for its turn';
    case 'idle':
      return report.applied === target ? 'applied' : 'has not asked for its turn';
    default:
      return state;
  }
}

/** For followers, `leader` tells which shared inputs are wanted: they may not have heard of those yet. */
export function summarise(ledger: Ledger, reports: ReadonlyMap<string, Report | undefined>, leader?: Report): Summary {
  const members = membersOf(ledger, reports);
  const known = [...members.values()].filter((report) => report !== undefined);
  const target = targetOf(ledger, known);
  const isBehind = (report: Report): boolean =>
    !haveOtherSources(report, leader) && differing(report.shared, leader?.wantedShared) !== undefined;
  const done = known.filter((report) => runs(report, target) && !isBehind(report));
  const [unit = '', troubled] = [...members].find(([, report]) => report?.problem !== undefined) ?? [];
  const failure = troubled?.failed ?? troubled?.harmed;
  const problem = failure
    ? haltedOn(unit, failure.reason).message
    : troubled && `${unit}: ${inBrief(troubled.problem ?? '')}`;
  return {
    done: done.length,
    total: reports.size,
    notReporting: members.size - known.length,
    skipped: reports.size - members.size || undefined,
    problem,
    hold: ledger.hold,
  };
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
    const state = isSkipped(ledger, unit) ? 'skipped' : inWords(report, ledger, target);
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

export const isFinished = ({ done, total, notReporting, skipped = 0 }: Summary): boolean =>
  done + notReporting + skipped === total;

export function progressText(summary: Summary): string {
  const { done, total, notReporting, skipped, problem, hold } = summary;
  const moving = !isFinished(summary) && problem === undefined && !hold;
  const count = moving ? `rolling out ${done}/${total}` : `applied on ${done}/${total} units`;
  return [count, notReporting && `${notReporting} not reporting`, skipped && `${skipped} skipped`]
    .filter(Boolean)
    .join(', ');
}
