// Runs a plan's comparisons, which tell whether a turn has harmed what the unit serves.
import { msSince, type Machine } from '../plan/machine.js';
import type { AnyPlan } from '../plan/plan.js';
import type { Baseline } from './journal-format.js';

const DEFAULT_TIMEOUT_SECONDS = 60;

/** `unsure` means that a comparison gives `waiting`. It becomes `harmed` after that comparison's time-out. */
export type Verdict = { kind: 'unharmed' } | { kind: 'unsure' | 'harmed'; reason: string };

export async function takeBaseline(machine: Machine, { comparisons = [] }: AnyPlan): Promise<Baseline | undefined> {
  const before: Baseline['before'] = {};
  const spots: string[] = [];
  for (const comparison of comparisons) {
    const noted = await comparison.before(machine);
    if (noted === undefined) continue;
    before[comparison.name] = noted;
    spots.push(...(comparison.blindSpots?.(noted) ?? []));
  }
  const blindSpots = spots.length > 0 ? spots : undefined;
  return Object.keys(before).length > 0 ? { before, waitingSince: {}, blindSpots } : undefined;
}

/** Those that a turn would have if it began now. */
export async function findBlindSpots(machine: Machine, plan: AnyPlan): Promise<string[] | undefined> {
  const comparisons = plan.comparisons?.filter((comparison) => comparison.blindSpots);
  return (await takeBaseline(machine, { comparisons }))?.blindSpots?.slice();
}

export const lacksComparison = ({ comparisons = [] }: AnyPlan, baseline: Baseline | undefined): boolean =>
  Object.keys(baseline?.before ?? {}).some((name) => !comparisons.some((each) => each.name === name));

/** Gives the worst verdict, and the baseline to keep for the next look. */
export async function compare(
  machine: Machine,
  { comparisons = [] }: AnyPlan,
  { before, waitingSince: earlier, blindSpots }: Baseline,
): Promise<{ verdict: Verdict; baseline: Baseline }> {
  const waitingSince: Baseline['waitingSince'] = {};
  let verdict: Verdict = { kind: 'unharmed' };
  for (const comparison of comparisons.filter(({ name }) => name in before)) {
    const { name, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = comparison;
    const stop = await comparison.after(machine, before[name]);
    if (!stop) continue;
    const since = (waitingSince[name] = earlier[name] ?? machine.monotonic());
    const isHarm = stop.kind === 'blocked' || msSince(machine, since) >= timeoutSeconds * 1000;
    if (verdict.kind !== 'harmed') verdict = { kind: isHarm ? 'harmed' : 'unsure', reason: stop.message };
  }
  return { verdict, baseline: { before, waitingSince, blindSpots } };
}
