import { deltaOf, inputsDigest, type Delta } from './delta.js';
import { journalPath, parseJournal, unitDirectory, UNSURE, type Journal } from './journal.js';
import type { Machine } from '../plan/machine.js';
import type { WorkloadPlan } from '../plan/plan.js';
import { digestOf, kindOf, labelOf, resourcesOf, writeResource, type Changes, type Resources } from './resources.js';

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
  journal!: Journal;
  readonly log: WorkloadOptions['log'];
  readonly scrub: WorkloadOptions['scrub'];
  /** Where this unit keeps its own files. */
  readonly directory: string;
  private readonly planned = new WeakMap<object, Resources>();
  private saved = '';
  private readonly deadline: number;

  constructor(
    readonly machine: Machine,
    private readonly options: WorkloadOptions,
  ) {
    this.log = options.log;
    this.scrub = options.scrub;
    this.directory = unitDirectory(options.unit);
    this.deadline = machine.now() + HOOK_BUDGET_MS;
    this.reload();
  }

  /** Forgets whatever could not be saved. */
  reload(): void {
    const path = journalPath(this.options.unit);
    const text = this.machine.readFile(path);
    this.journal = parseJournal(text, path);
    this.saved = text ?? JSON.stringify(this.journal);
  }

  save(): void {
    const text = JSON.stringify(this.journal);
    if (text !== this.saved) this.machine.writeFile(journalPath(this.options.unit), text, 0o600);
    this.saved = text;
  }

  secondsLeft(): number {
    return Math.max(0, this.deadline - this.machine.now()) / 1000;
  }

  resources(plan: WorkloadPlan<never>): Resources {
    const resources =
      this.planned.get(plan) ??
      resourcesOf(plan, (name) => this.machine.readFile(`${this.options.charmDir}/programs/${name}.sha256`) ?? '');
    this.planned.set(plan, resources);
    return resources;
  }

  delta(plan: WorkloadPlan<never>): Delta {
    return deltaOf(plan, this.resources(plan), this.journal);
  }

  async write(changes: Changes): Promise<void> {
    const { resources, services } = this.journal;
    // A snap must exist before its files and options, but a refresh restarts its daemon and so comes after them.
    const rank = (key: string): number => (kindOf(key) !== 'snap' ? 1 : resources[key] ? 2 : 0);
    const ordered = Object.entries(changes).sort(([a], [b]) => rank(a) - rank(b));
    if (ordered.length === 0) return;

    for (const [key, to] of ordered) {
      if (rank(key) === 0) continue;
      const { immediate, secret } = to ?? resources[key] ?? {};
      resources[key] = { digest: UNSURE, immediate, secret };
    }
    for (const record of Object.values(services))
      if (record.inputs.some((key) => key in changes)) record.digest = UNSURE;
    this.save();

    for (const [key, to] of ordered) await writeResource(this.machine, key, to, this.options.charmDir);
    if (ordered.some(([key]) => key.startsWith('file:/etc/systemd/'))) await this.machine.reloadServices();

    for (const [key, to] of ordered) {
      if (to) resources[key] = { digest: digestOf(to), immediate: to.immediate, secret: to.secret };
      else delete resources[key];
    }
    this.save();
    this.log(ordered.map(([key, to]) => `${to ? 'wrote' : 'removed'} ${labelOf(key)}`).join(', '));
  }

  /** Restarts a service on what is now written, and leaves a watch on it. */
  async restart(name: string, inputs: string[]): Promise<void> {
    const { services } = this.journal;
    const established = services[name]?.established ?? false;
    services[name] = { inputs, digest: UNSURE, established, dead: services[name]?.dead };
    this.save();
    const watch = { since: this.machine.now(), old: (await this.machine.serviceState(name)).invocation, exits: 0 };
    await this.machine.restartService(name);
    services[name] = { inputs, digest: inputsDigest(inputs, this.journal), established, watch };
    this.save();
    this.log(`${established ? 'restarted' : 'started'} ${name}`);
  }

  async stop(name: string): Promise<void> {
    const record = this.journal.services[name];
    if (!record) return;
    // If the plan takes the service back after a kill here, it is started like a new one.
    Object.assign(record, { digest: UNSURE, established: false });
    this.save();
    await this.machine.stopService(name);
    delete this.journal.services[name];
    this.save();
    this.log(`stopped ${name}`);
  }
}
