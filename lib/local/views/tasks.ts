import type { Task } from '../../model/index.js';
import { taskTime } from './time.js';

/** One entry of what `run --format json` and `exec --format json` print. */
export interface TaskView {
  id: string;
  log?: string[];
  message?: string;
  results: Record<string, unknown>;
  status: Task['status'];
  timing: { completed?: string; enqueued: string; started?: string };
  unit?: string;
  machine?: string;
}

export const isFinished = ({ status }: Task): boolean => status !== 'pending' && status !== 'running';

export function taskView({ id, unit, status, message, log, results, enqueued, started, completed }: Task): TaskView {
  const optional = (time?: number): string | undefined => (time === undefined ? undefined : taskTime(time));
  return {
    id,
    log: log.length > 0 ? log.map((line) => `${taskTime(line.time)} ${line.message}`) : undefined,
    message: message || undefined,
    results,
    status,
    timing: { completed: optional(completed), enqueued: taskTime(enqueued), started: optional(started) },
    [unit.includes('/') ? 'unit' : 'machine']: unit,
  };
}
