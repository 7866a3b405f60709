import type { StatusName } from '../juju/tools.js';
import { HELD, type Stop } from '../plan/outcome.js';
import { isFinished, progressText } from './progress.js';
import { pausedHold, type Hold, type Report, type Summary } from './protocol.js';
import { unitStateOf } from './unit-state.js';

export interface Status {
  name: StatusName;
  message: string;
}

export interface StatusInput {
  report: Report;
  stops: Stop[];
  /** Why the unit's group gets no turns. */
  hold?: Hold;
  message?: string;
  /** The plan's `appStatus`. */
  appStatus?: string | Stop;
  generation?: number;
  /** Known to a leader, and to a unit that watches clients. */
  summary?: Summary;
  /** The summary is of clients, whose trouble shows nowhere else on this application. */
  watching: boolean;
}

const joined = (...parts: (string | undefined | false)[]): string => parts.filter(Boolean).join('; ');

export function unitStatus({ report, stops, hold, message, generation, summary, watching }: StatusInput): Status {
  const [stop] = stops;
  const { pausedBy } = report;
  const state = unitStateOf(report);
  if (stop?.kind === 'blocked') return { name: 'blocked', message: stop.message };
  if (state === 'in turn') return { name: 'maintenance', message: joined('in its turn', stop?.message) };
  const progress = summary && progressText(summary);
  const trouble = summary?.hold?.cause === 'stuck' ? summary.hold.message : watching ? summary?.problem : undefined;
  if (trouble !== undefined) return { name: 'blocked', message: joined(trouble, progress) };

  if (state === 'asking' || state === 'paused') {
    const held = (state === 'paused' ? pausedHold(pausedBy) : hold)?.message;
    return { name: 'waiting', message: joined(held === undefined ? 'waiting for its turn' : HELD + held, progress) };
  }
  if (stop) return { name: 'waiting', message: stop.message };
  const applied = generation === undefined ? undefined : `generation ${generation}`;
  return { name: 'active', message: joined(message, progress ?? applied, pausedBy !== undefined && 'rollout paused') };
}

/** Once a leader sets it, Juju no longer derives it from the units, so it must speak for them all. */
export function applicationStatus({ report, summary, appStatus }: StatusInput, leader: Status): Status {
  if (!summary || (leader.name === 'blocked' && !report.failed && !report.harmed)) return leader;
  const { problem, hold } = summary;
  const progress = progressText(summary);
  if (problem !== undefined) return { name: 'blocked', message: joined(problem, progress) };
  if (hold?.cause === 'paused') return { name: 'waiting', message: joined(HELD + hold.message, progress) };
  if (hold) return { name: 'blocked', message: joined(hold.message, progress) };
  if (!report.installed) return leader;
  if (typeof appStatus === 'object') return { name: appStatus.kind, message: joined(appStatus.message, progress) };
  if (!isFinished(summary)) return { name: 'maintenance', message: progress };
  return appStatus && leader.name === 'active' ? { name: 'active', message: joined(appStatus, progress) } : leader;
}
