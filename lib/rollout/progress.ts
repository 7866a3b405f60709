import type { Decision, Gate } from './coordinator.js';
import {
  generationOf,
  type Hold,
  type Ledger,
  type Receipt,
  type Report,
  type Shared,
  type Summary,
} from './protocol.js';

/** The first input that both have, and that differs. */
const differing = (a?: Shared, b?: Shared): string | undefined =>
  Object.keys(a ?? {}).find((source) => b?.[source] !== undefined && b[source] !== a?.[source]);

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
    const behind = installed.filter(([, { shared, wantedShared }]) =>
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

function stateOf(report: Report): string {
  if (report.busy) return 'in its turn';
  if (report.failed) return `rolled back: ${report.failed.reason}`;
  if (report.problem !== undefined) return `blocked: ${report.problem}`;
  if (!report.installed) return 'installing';
  if (report.paused && (report.change ?? report.repair)) return 'paused';
  if (report.change ?? report.repair) return 'waiting for its turn';
  if (report.down) return 'unhealthy';
  return report.pending || report.wanted !== report.applied ? 'applying' : 'applied';
}

/** `upstream` is what the leading application wants of the shared inputs, which a follower may not have heard of yet. */
export function summarise(
  ledger: Ledger,
  reports: ReadonlyMap<string, Report | undefined>,
  upstream?: Shared,
): Summary {
  const known = [...reports.values()].filter((report) => report !== undefined);
  const target = targetOf(ledger, known);
  const done = known.filter(
    ({ installed, applied, shared, busy, repair, down, pending }) =>
      installed && applied === target && !busy && !repair && !down && !pending && !differing(shared, upstream),
  );
  const [unit, troubled] = [...reports].find(([, report]) => report?.problem !== undefined) ?? [];
  const problem = troubled?.failed
    ? `rollout halted on ${unit}: ${troubled.failed.reason}`
    : troubled && `${unit}: ${troubled.problem}`;
  return {
    done: done.length,
    total: reports.size,
    notReporting: reports.size - known.length,
    problem,
    hold: ledger.hold,
  };
}

/** Each unit's generation and state, in words. */
export function describeUnits(
  ledger: Ledger,
  reports: ReadonlyMap<string, Report | undefined>,
): Record<string, string> {
  const describe = (unit: string, report: Report | undefined): string => {
    if (!report) return 'not reporting';
    const state = ledger.skipped[unit]?.report === undefined ? stateOf(report) : 'skipped';
    return `generation ${generationOf(ledger, report.applied) ?? 'new'} (${report.applied ?? 'none'}), ${state}`;
  };
  return Object.fromEntries([...reports].map(([unit, report]) => [unit, describe(unit, report)]));
}

export interface Client {
  unit: string;
  /** What was published to it. */
  expected: Shared | undefined;
  /** It speaks the protocol, though it may not have reported yet. */
  speaks: boolean;
  receipt?: Receipt;
}

export function clientState({ expected, speaks, receipt }: Client): string {
  if (!speaks) return 'not reporting';
  if (expected && Object.keys(expected).every((source) => receipt?.applied?.[source] === expected[source]))
    return 'applied';
  if (receipt?.problem !== undefined && !differing(expected, receipt.wanted)) return `blocked: ${receipt.problem}`;
  return receipt?.paused ? 'paused' : 'applying';
}

export function summariseClients(clients: Client[]): Summary {
  const states = clients.map(clientState);
  const count = (state: string): number => states.filter((each) => each === state).length;
  const troubled = clients[states.findIndex((state) => state.startsWith('blocked'))];
  const hold: Hold | undefined = count('paused') > 0 ? { cause: 'paused', message: 'rollout paused' } : undefined;
  const problem = troubled && `rollout halted on ${troubled.unit}: ${troubled.receipt?.problem}`;
  return { done: count('applied'), total: clients.length, notReporting: count('not reporting'), problem, hold };
}

export function addSummaries(summaries: Summary[]): Summary {
  const sum = (key: 'done' | 'total' | 'notReporting'): number =>
    summaries.reduce((total, each) => total + each[key], 0);
  return {
    done: sum('done'),
    total: sum('total'),
    notReporting: sum('notReporting'),
    problem: summaries.find(({ problem }) => problem !== undefined)?.problem,
    hold: summaries.find(({ hold }) => hold)?.hold,
  };
}

export const isComplete = ({ done, total, notReporting }: Summary): boolean => done + notReporting === total;

export function progressText(summary: Summary): string {
  const { done, total, notReporting, problem, hold } = summary;
  const moving = !isComplete(summary) && problem === undefined && !hold;
  const count = moving ? `rolling out ${done}/${total}` : `applied on ${done}/${total} units`;
  return notReporting > 0 ? `${count}, ${notReporting} not reporting` : count;
}
