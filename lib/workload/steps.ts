import { digest } from '../plan/digest.js';
import { waiting, type Stop } from '../plan/outcome.js';
import type { StepPlan } from '../plan/plan.js';
import type { Workload } from './workload.js';

const RETRY_SECONDS = { waiting: 5, blocked: 60 };

export const withRetry = (stop: Stop): Stop => ({
  ...stop,
  retrySeconds: stop.retrySeconds ?? RETRY_SECONDS[stop.kind],
});

const isOutsideTurns = ({ when }: StepPlan<never>): boolean => when === undefined || when === 'ahead';

/** Runs the steps that belong to no turn, each at most once in a hook. */
export class Steps<Context> {
  /** Whether a record was made that holds only if this hook commits. */
  recorded = false;
  private readonly stopped = new Map<string, Stop>();
  private readonly keys = new WeakMap<object, string>();

  /** `commit` is the number that this hook's transaction will have. */
  constructor(
    private readonly workload: Workload,
    private readonly context: Context,
    private readonly commit: number,
  ) {
    this.forgetUncommitted();
  }

  /** What a step stored in Juju was lost if its hook failed, so the step has to run again. */
  forgetUncommitted(): void {
    const { steps } = this.workload.journal;
    for (const [key, record] of Object.entries(steps)) if (record.commit >= this.commit) delete steps[key];
  }

  private keyOf(step: StepPlan<Context>): string {
    if (!this.keys.has(step)) this.keys.set(step, digest([step.name, step.inputs]));
    return this.keys.get(step) as string;
  }

  /** Undefined if it has never succeeded with these inputs. */
  secondsUntilDue(step: StepPlan<Context>): number | undefined {
    const record = this.workload.journal.steps[this.keyOf(step)];
    return record && (step.everySeconds ?? Infinity) - (this.workload.machine.now() - record.at) / 1000;
  }

  unfinished(steps: readonly StepPlan<Context>[] = []): StepPlan<Context>[] {
    return steps.filter((step) => isOutsideTurns(step) && (this.secondsUntilDue(step) ?? 0) <= 0);
  }

  stops(steps: readonly StepPlan<Context>[] = []): Stop[] {
    return this.unfinished(steps).flatMap((step) => this.stopped.get(this.keyOf(step)) ?? []);
  }

  /** A step whose inputs change and change back must run again, so only the current records stay. */
  keepOnly(steps: readonly StepPlan<Context>[]): void {
    const current = new Set(steps.map((step) => this.keyOf(step)));
    const records = this.workload.journal.steps;
    for (const key of Object.keys(records)) if (!current.has(key)) delete records[key];
  }

  /** Tells whether all the named steps are done and the named services have been healthy. */
  readiness(steps: readonly StepPlan<Context>[] = []): (names?: readonly string[]) => boolean {
    const byName = new Map(steps.map((step) => [step.name, step]));
    return (names = []) =>
      names.every((name) => {
        const step = byName.get(name);
        if (step) return this.unfinished([step]).length === 0;
        return this.workload.journal.services[name]?.established ?? false;
      });
  }

  /** Runs those of `chosen` that are ready, and tells whether any succeeded. */
  async run(chosen: readonly StepPlan<Context>[], ready: (names?: readonly string[]) => boolean): Promise<boolean> {
    const { workload } = this;
    let progress = false;
    for (const step of this.unfinished(chosen)) {
      const key = this.keyOf(step);
      if (this.stopped.has(key) || !ready(step.after)) continue;
      if (!progress) workload.save();
      const stop = workload.secondsLeft() > 0 ? await step.run(this.context) : waiting(`about to run ${step.name}`, 1);
      if (stop) {
        this.stopped.set(key, withRetry(stop));
        continue;
      }
      workload.journal.steps[key] = { at: workload.machine.now(), commit: this.commit };
      progress = this.recorded = true;
    }
    if (progress) workload.save();
    return progress;
  }
}
