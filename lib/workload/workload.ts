import type { Machine } from '../plan/machine.js';
import type { AnyPlan } from '../plan/plan.js';
import { deltaOf, type Delta } from './delta.js';
import type { Watch } from './journal-format.js';
import { unitDirectory, type Journal } from './journal.js';
import { labelOf, resourcesOf, writeResource, type Changes, type Resources } from './resources.js';
import { inWriteOrder, isNewSnap, needsReload } from './ubuntu/rules.js';

/** A hook holds the machine's lock, so it waits no longer than this. */
const HOOK_BUDGET_MS = 20_000;

export interface WorkloadOptions {
  unit: string;
  charmDir: string;
  log(message: string, level?: 'INFO' | 'WARNING'): void;
  /** Takes secrets out of text that is stored, to be shown by a later hook that may no longer know them. */
  scrub(text: string): string;
}

/** A machine and its journal, for one hook. Each change is noted before it is made, so a kill loses nothing. */
export class Workload {
  readonly log: WorkloadOptions['log'];
  readonly scrub: WorkloadOptions['scrub'];
  /** Where this unit keeps its own files. */
  readonly directory: string;
  readonly charmDir: string;
  private readonly planned = new WeakMap<object, Resources>();
  private readonly deadline: number;

  constructor(
    readonly machine: Machine,
    readonly journal: Journal,
    private readonly options: WorkloadOptions,
  ) {
    this.log = options.log;
    this.scrub = options.scrub;
    this.charmDir = options.charmDir;
    this.directory = unitDirectory(options.unit);
    this.deadline = machine.monotonic() + HOOK_BUDGET_MS;
  }

  /** The same machine with a journal that is saved nowhere. */
  draft(): Workload {
    return new Workload(this.machine, this.journal.draft(), this.options);
  }

  secondsLeft(): number {
    return Math.max(0, this.deadline - this.machine.monotonic()) / 1000;
  }

  resources(plan: AnyPlan): Resources {
    const resources =
      this.planned.get(plan) ??
      resourcesOf(plan, (name) => this.machine.readFile(`${this.charmDir}/programs/${name}.sha256`) ?? '');
    this.planned.set(plan, resources);
    return resources;
  }

  delta(plan: AnyPlan): Delta {
    return deltaOf(plan, this.resources(plan), this.journal);
  }

  async write(changes: Changes): Promise<void> {
    const { journal, machine } = this;
    const recorded = journal.record.resources;
    const keys = inWriteOrder(changes, recorded);
    if (keys.length === 0) return;

    journal.aboutToWrite(
      changes,
      keys.filter((key) => !isNewSnap(key, recorded)),
    );
    for (const key of keys) await writeResource(machine, key, changes[key] ?? null, this.charmDir);
    if (needsReload(changes)) await machine.reloadServices();
    journal.written(changes);
    this.log(keys.map((key) => `${changes[key] ? 'wrote' : 'removed'} ${labelOf(key)}`).join(', '));
  }

  /** Restarts a service on what is now written, and leaves a watch on it. */
  async restart(name: string, inputs: readonly string[], noted?: Pick<Watch, 'startedAgain'>): Promise<void> {
    const { journal, machine } = this;
    journal.aboutToRestart(name, [...inputs]);
    const watch = {
      since: machine.monotonic(),
      old: (await machine.serviceState(name)).invocation,
      exits: 0,
      ...noted,
    };
    await machine.restartService(name);
    journal.restarted(name, [...inputs], watch);
    this.log(`${journal.isInService(name) ? 'restarted' : 'started'} ${name}`);
  }

  async stop(name: string): Promise<void> {
    if (this.journal.serviceState(name) === 'new') return;
    this.journal.aboutToStop(name);
    await this.machine.stopService(name);
    this.journal.stopped(name);
    this.log(`stopped ${name}`);
  }
}
