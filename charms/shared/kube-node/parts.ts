import { combine, type Plan } from 'charmkit';
import type { ComponentSetup } from '../kubernetes/components/component.js';

/** Steps and publications that only make keys and ask other charms for things, and so disturb no running service. */
type Preparation<D> = Pick<Plan<D>, 'steps' | 'publish'>;

/** One concern's share of a plan, with two lists that are for the charm's own use. */
export interface Part<D> extends Plan<D> {
  /** What each Kubernetes program is given. `show-config`, the status and upgrades read it. */
  components?: readonly ComponentSetup[];
  /** What a unit already does during a take-over, before the operator has run `adopt`. */
  preparations?: readonly Preparation<D>[];
}

/** Puts the steps and publications in the plan, and also marks them as safe to run before `adopt`. */
export function preparation<D>(work: Preparation<D>): Part<D> {
  return { ...work, preparations: [work] };
}

/** `combine`, for parts that may have `components` or `preparations`. */
export function combineParts<D>(...parts: readonly Part<D>[]): Part<D> {
  return {
    ...combine<D>(...parts),
    components: parts.flatMap(({ components = [] }) => components),
    preparations: parts.flatMap(({ preparations = [] }) => preparations),
  };
}

/** The plan to give to the framework, which refuses a key that it does not know and a snap that is listed twice. */
export function toPlan<D>(whole: Part<D>): Plan<D> {
  // A snap is listed early so that it installs while the unit waits, and again with its flags once those are known.
  const snaps = new Map(whole.snaps?.map((snap) => [snap.name, snap]));
  const plan = { ...whole, snaps: [...snaps.values()] };
  delete plan.components;
  delete plan.preparations;
  return plan;
}
