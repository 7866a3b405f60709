import type { ManagedMachine } from '../plan/machine.js';
import type { AnyPlan } from '../plan/plan.js';
import { deltaOf, type Delta } from './delta.js';
import type { Watch } from './journal-format.js';
import { unitDirectory, type Journal } from './journal.js';
import {
  kindOf,
  labelOf,
  packageText,
  pick,
  resourcesOf,
  writeResource,
  type Changes,
  type Resources,
} from './resources.js';
import { inWriteOrder, isFirstDownload, needsReload } from './ubuntu/rules.js';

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
    readonly machine: ManagedMachine,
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

  /** Packages come first, since they bring users and directories. apt gets them together, to solve their conflicts. */
  async write(changes: Changes): Promise<void> {
    const { journal, machine } = this;
    const keys = Object.keys(changes);
    const packages = keys.filter((key) => kindOf(key) === 'package');
    await this.journalled(pick(changes, packages), async () => {
      const wanted = packages.flatMap((key) => (changes[key] ? packageText(key, changes[key]) : []));
      if (wanted.length > 0) await machine.installPackages(wanted);
    });
    const others = inWriteOrder(
      keys.filter((key) => !packages.includes(key)),
      journal.record.resources,
    );
    await this.journalled(pick(changes, others), async () => {
      for (const key of others) await writeResource(machine, key, changes[key] ?? null, this.charmDir);
      if (needsReload(changes)) await machine.reloadServices();
    });
  }

  private async journalled(changes: Changes, write: () => Promise<void>): Promise<void> {
    const { journal } = this;
    const keys = Object.keys(changes);
    if (keys.length === 0) return;
    journal.aboutToWrite(
      changes,
      keys.filter((key) => !isFirstDownload(key, journal.record.resources)),
    );
    await write();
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

  /** Has the running service read what is now written, and leaves a watch on it. Gives the reason if it would not. */
  async reload(name: string, inputs: readonly string[]): Promise<string | undefined> {
    const { journal, machine } = this;
    journal.aboutToRestart(name, [...inputs]);
    const watch = {
      since: machine.monotonic(),
      old: '',
      exits: 0,
      seen: (await machine.serviceState(name)).invocation,
    };
    const refusal = await machine.reloadService(name);
    if (refusal !== undefined) {
      journal.seen(name, watch);
      return refusal;
    }
    journal.restarted(name, [...inputs], watch);
    this.log(`reloaded ${name}`);
    return undefined;
  }

  async stop(name: string): Promise<void> {
    if (this.journal.serviceState(name) === 'new') return;
    this.journal.aboutToStop(name);
    await this.machine.stopService(name);
    this.journal.stopped(name);
    this.log(`stopped ${name}`);
  }
}
