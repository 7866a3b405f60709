import { digest } from '../plan/digest.js';
import { msSince } from '../plan/machine.js';
import { CharmError } from '../plan/mistake.js';
import { blocked, waiting, type Stop } from '../plan/outcome.js';
import type { StepPlan } from '../plan/plan.js';
import type { Workload } from './workload.js';

const RETRY_SECONDS = { waiting: 5, blocked: 60 };

type AnyStep = StepPlan<never>;
/** Tells whether all the named steps are done and the named services are in service. */
type Readiness = (names?: readonly string[]) => boolean;

/** Runs a step once. A `Stop` from it always says when to try again. */
export async function runStep<Context>(step: StepPlan<Context>, context: Context): Promise<Required<Stop> | undefined> {
  let stop: Stop | void;
  try {
    stop = await step.run(context);
  } catch (error) {
    if (!(error instanceof CharmError)) throw error;
    stop = blocked(error.message);
  }
  return stop ? { ...stop, retrySeconds: stop.retrySeconds ?? RETRY_SECONDS[stop.kind] } : undefined;
}

const isOutsideTurns = ({ when }: AnyStep): boolean => when === undefined || when === 'ahead';

export interface StepsOptions<Context> {
  context: Context;
  /** The number that this hook's transaction will have. */
  commit: number;
  /** The hook is one for costly re-checks, such as `update-status`. */
  thorough: boolean;
}

/** How far the steps are, for code that does not run them. */
export type StepProgress = Pick<Steps<never>, 'secondsUntilDue' | 'unfinished' | 'stops' | 'readiness'>;

/** Runs the steps that belong to no turn, each at most once in a hook. */
export class Steps<Context> {
  /** Whether a record was made that holds only if this hook commits. */
  recorded = false;
  private readonly stopped = new Map<string, Stop>();
  private readonly keys = new WeakMap<object, string>();
  /** What these steps stored in Juju was lost with a failed hook, so they have to run again. */
  private readonly lost: Set<string>;

  constructor(
    private readonly workload: Workload,
    private readonly options: StepsOptions<Context>,
  ) {
    const records = Object.entries(workload.journal.record.steps);
    this.lost = new Set(records.filter(([, { commit }]) => commit >= options.commit).map(([key]) => key));
  }

  private keyOf(step: AnyStep): string {
    if (!this.keys.has(step)) this.keys.set(step, digest([step.name, step.inputs]));
    return this.keys.get(step) as string;
  }

  /** Undefined if it has never succeeded with these inputs. */
  secondsUntilDue(step: AnyStep): number | undefined {
    const key = this.keyOf(step);
    const record = this.lost.has(key) ? undefined : this.workload.journal.record.steps[key];
    return record && (step.everySeconds ?? Infinity) - msSince(this.workload.machine, record.at) / 1000;
  }

  unfinished<Step extends AnyStep>(steps: readonly Step[] = []): Step[] {
    return steps.filter((step) => isOutsideTurns(step) && (this.secondsUntilDue(step) ?? 0) <= 0);
  }

  stops(steps: readonly AnyStep[] = []): Stop[] {
    return this.unfinished(steps).flatMap((step) => this.stopped.get(this.keyOf(step)) ?? []);
  }

  /** Must be done before this hook commits, which would make the lost records look committed. */
  forgetLost(): void {
    this.workload.journal.stepsForgotten([...this.lost]);
    this.lost.clear();
  }

  /** A step whose inputs change and change back must run again, so only the current records stay. */
  keepOnly(steps: readonly AnyStep[]): void {
    const { journal } = this.workload;
    const current = new Set(steps.map((step) => this.keyOf(step)));
    const recorded = Object.keys({ ...journal.record.steps, ...journal.record.backOffs });
    journal.stepsForgotten(recorded.filter((key) => !current.has(key)));
  }

  readiness(steps: readonly AnyStep[] = []): Readiness {
    const byName = new Map(steps.map((step) => [step.name, step]));
    return (names = []) =>
      names.every((name) => {
        const step = byName.get(name);
        return step ? this.unfinished([step]).length === 0 : this.workload.journal.isInService(name);
      });
  }

  /** The step's last verdict, while it must not be run again. */
  private backingOff(key: string): Stop | undefined {
    const { journal, machine } = this.workload;
    const { kind, message = '', until = 0 } = journal.record.backOffs?.[key] ?? {};
    const seconds = Math.floor((until - machine.monotonic()) / 1000);
    if (seconds <= 0) return undefined;
    if (kind === 'waiting') return waiting(message, seconds);
    return this.options.thorough ? undefined : blocked(message, seconds);
  }

  private async attempt(step: StepPlan<Context>, key: string): Promise<Stop | undefined> {
    const { journal, machine, scrub } = this.workload;
    const earlier = this.backingOff(key);
    if (earlier) return earlier;
    if (this.workload.secondsLeft() === 0) return waiting(`about to run ${step.name}`, 1);
    const stop = await runStep(step, this.options.context);
    if (stop && step.backOff) {
      const until = machine.monotonic() + stop.retrySeconds * 1000;
      journal.stepBacksOff(key, { kind: stop.kind, message: scrub(stop.message), until });
    }
    return stop;
  }

  /** Runs those of `chosen` that are ready, and tells whether any succeeded. */
  async run(chosen: readonly StepPlan<Context>[], ready: Readiness): Promise<boolean> {
    const { journal, machine } = this.workload;
    let progress = false;
    for (const step of this.unfinished(chosen)) {
      const key = this.keyOf(step);
      if (this.stopped.has(key) || !ready(step.after)) continue;
      const stop = await this.attempt(step, key);
      if (stop) {
        this.stopped.set(key, stop);
        continue;
      }
      journal.stepDone(key, { at: machine.monotonic(), commit: this.options.commit });
      progress = this.recorded = true;
    }
    return progress;
  }
}
