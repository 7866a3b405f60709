// After its turn, a unit goes on comparing for as long as other units wait for that change.
import { msSince } from '../plan/machine.js';
import { isComplete, type AnyPlan } from '../plan/plan.js';
import { compare, lacksComparison } from '../workload/comparisons.js';
import type { Workload } from '../workload/workload.js';
import type { Ledger } from './protocol.js';

/** Much later than this, a difference has more likely another cause. */
const PROBATION_MS = 3600_000;
/** Each new batch brings a hook too. */
const POLL_SECONDS = { quiet: 60, unsure: 10 };

/** Notes whether the applied change has done harm. Gives the seconds until it should look again. */
export async function reviewProbation(
  workload: Workload,
  plan: AnyPlan,
  ledger: Ledger | undefined,
  retry: string,
): Promise<number | undefined> {
  const { journal, machine } = workload;
  const { probation, applied } = journal.record;
  if (!probation || journal.turn) return undefined;
  const { since, harm, isCanary } = probation;
  const hasExpired = harm === undefined && msSince(machine, since) > PROBATION_MS;
  // The agreed settings are the change once every unit has it, and the old ones after a revert.
  if (hasExpired || applied?.id === ledger?.agreed || probation.retry !== retry) {
    journal.probationRevised(undefined);
    return undefined;
  }
  if (!isComplete(plan) && lacksComparison(plan, probation.baseline)) return undefined;
  const { verdict, baseline } = await compare(machine, plan, probation.baseline);
  const found = verdict.kind === 'harmed' ? workload.scrub(verdict.reason) : undefined;
  journal.probationRevised({ ...probation, baseline, harm: found && (harm ?? found) });
  if (verdict.kind === 'unsure') return POLL_SECONDS.unsure;
  return isCanary || found !== undefined ? POLL_SECONDS.quiet : undefined;
}
