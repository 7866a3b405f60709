// The one place that reads a unit's state from its report. docs/internals/rollout-states.md has the diagram.
import type { Report } from './protocol.js';

/**
 * - `in turn`: it is writing and restarting.
 * - `rolled back`: the wanted change failed on it.
 * - `blocked`: it needs an operator, for another reason.
 * - `paused` and `asking`: it needs a turn, and the rollout is paused or is not.
 * - `installing`: it has never run its whole plan.
 * - `unhealthy`: a service is down, and it needs no turn.
 * - `applying`: it waits for an input, a step or a first start.
 * - `idle`: it runs the settings that it knows to be wanted.
 */
export type UnitState =
  'in turn' | 'rolled back' | 'blocked' | 'paused' | 'asking' | 'installing' | 'unhealthy' | 'applying' | 'idle';

/** A blocked unit may still ask for a turn, to renew a certificate for instance. */
export const asksForTurn = ({ busy, change, repair }: Report): boolean => !busy && (change ?? repair) !== undefined;

export function unitStateOf(report: Report): UnitState {
  if (report.busy) return 'in turn';
  if (report.failed) return 'rolled back';
  if (report.problem !== undefined) return 'blocked';
  if (asksForTurn(report)) return report.paused ? 'paused' : 'asking';
  if (!report.installed) return 'installing';
  if (report.down) return 'unhealthy';
  return report.pending || report.wanted !== report.applied ? 'applying' : 'idle';
}

export const isInTurn = (report: Report): boolean => unitStateOf(report) === 'in turn';

/** It counts against the budget. */
export const isUnavailable = (report: Report): boolean => isInTurn(report) || report.down !== undefined;

/** It has seen something since its turn that may yet prove to be harm. */
export const isUnsure = ({ unsure, harmed }: Report): boolean => !!unsure && !harmed;

export const needsOperator = (report: Report): boolean => ['rolled back', 'blocked'].includes(unitStateOf(report));

/** It has neither asked for a turn nor said why not. */
export const isQuiet = (report: Report | undefined): boolean =>
  !!report && !report.paused && ['unhealthy', 'applying', 'idle'].includes(unitStateOf(report));

/** It has applied these settings, and all that they call for is running. A refused newer setting does not alter that. */
export const runs = (report: Report, id: string | undefined): boolean =>
  report.installed && report.applied === id && !isUnavailable(report) && !report.repair && !report.pending;

export const turnOrderOf = (report: Report | undefined): number => report?.order ?? 0;
