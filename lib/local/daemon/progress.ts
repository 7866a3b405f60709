import type { UnitInfo } from '../../model/index.js';
import type { ModelRunner } from './model-runner.js';

/**
 * One line for each failure, and one for each thing still under way. The model has settled when both lists are empty.
 */
export interface Progress {
  failed: string[];
  pending: string[];
}

function isAtRest({ life, workload: { current, message } }: UnitInfo): boolean {
  const held = current === 'waiting' && message.startsWith('held: ');
  return life === 'alive' && (current === 'active' || current === 'blocked' || held);
}

export function progressOf({ model, machineErrors, busyMachines }: ModelRunner): Progress {
  const progress: Progress = { failed: [], pending: [] };
  for (const { id } of model.machines()) {
    if (machineErrors.has(id)) progress.failed.push(`machine ${id}: ${machineErrors.get(id)}`);
  }
  for (const id of new Set(busyMachines)) progress.pending.push(`machine ${id}: starting or stopping`);
  for (const unit of model.units()) {
    const { name, workload, agent } = unit;
    const idle = model.isIdle(name);
    // A failed hook that is being tried again may yet pass.
    if (idle && workload.current === 'error') progress.failed.push(`${name}: ${workload.message}`);
    else if (!idle || !isAtRest(unit)) {
      const status = workload.message ? `${workload.current}: ${workload.message}` : workload.current;
      progress.pending.push(`${name}: ${status} (${agent.message || agent.current})`);
    }
  }
  return progress;
}
