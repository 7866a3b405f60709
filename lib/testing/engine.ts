import { charmFiles } from '../charm/metadata.js';
import type { Charm } from '../index.js';
import type { JujuBoundary } from '../juju/boundary.js';
import {
  StagedModel,
  type CharmSource,
  type CloudSpec,
  type JujuTraits,
  type Link,
  type LogEntry,
  type ModelEvent,
  type Run,
} from '../model/index.js';
import { boundaryOf, execute, WAKE_HOOK, type HookRecord } from './execution.js';
import { Faults } from './faults.js';
import { MemoryMachine, type Effect } from './memory-machine.js';
import { download, mount, unmount } from './mounts.js';
import { Network } from './network.js';

/** A wake-up this far off is a periodic check, and only `advance` brings it. */
const FAR_SECONDS = 60;
/**
 * After this many wake-ups with no hook in between, a unit is polling for something that only the test can change.
 * `settle` then stops waking it.
 */
const MAX_IDLE_WAKES = 60;
export const MODEL_UUID = '0f0e0d0c-0b0a-4908-8706-050403c0ffee';
/** A version from before and one from after each change in `JujuTraits`. Seed 1, the default, gives 3.6.9. */
const VERSIONS = ['3.6.0', '3.6.9', '3.6.11'];
const RETRY_MS = 5000;
const MAX_WAKE_RETRY_MS = 300_000;
const TRACE_LENGTH = 20;
const WAKE_COMMAND = `JUJU_DISPATCH_PATH=hooks/${WAKE_HOOK} ./dispatch`;

/**
 * How a `TestModel` is set up. The same options give the same run every time.
 *
 * @example
 * const model = new TestModel({ seed: 7, onMachine: (machine) => machine.defineCommand('nginx', () => ({})) });
 */
export interface TestModelOptions {
  /** Decides every choice that Juju leaves open. Default: 1. */
  seed?: number;
  name?: string;
  /** Default: the same in every test. */
  uuid?: string;
  /** Default: by the seed, one of `3.6.0`, `3.6.9` and `3.6.11`. */
  jujuVersion?: string;
  /** Overrides what the version and the seed imply. */
  traits?: Partial<JujuTraits>;
  /** The machines' addresses, from the tenth on. Default: `10.0.0.0/16`. */
  network?: string;
  /** Machine n also has the public address n + 10 in this network, which none of its devices has. */
  publicNetwork?: string;
  /** What `credential-get` gives a trusted application. A function is asked before each hook. */
  cloud?: CloudSpec | (() => CloudSpec);
  /** Called before a new machine's first hook: the place to define its services, commands and servers. */
  onMachine?(machine: MemoryMachine): void;
  /** What this throws comes out of `step` or `settle`, and the charm does not see it. */
  afterEffect?(effect: Effect, machine: MemoryMachine): void;
  afterHook?(hook: HookRecord): void;
  onLog?(entry: LogEntry): void;
}

/** What runs for a charm revision: a real charm, or a stand-in's reaction to a hook. */
export type Code = Charm | ((juju: JujuBoundary) => void);

/** Picks Juju's version and traits by the seed. Any six seeds in a row give every combination. */
function drawJuju(seed: number, given: TestModelOptions): { jujuVersion: string; traits: Partial<JujuTraits> } {
  const number = seed >>> 0;
  return {
    jujuVersion: given.jujuVersion ?? VERSIONS[number % VERSIONS.length] ?? '',
    traits: { brokenRelation: number % 2 === 1 ? 'listed' : 'omitted', ...given.traits },
  };
}

/** Runs the model's operations in this process, one at a time, and keeps the time. */
export class Engine {
  readonly network: Network<MemoryMachine>;
  /** The engines of all the controller's models, this one among them. They share the clock and the network. */
  readonly group: Engine[];
  readonly faults = new Faults();
  readonly model: StagedModel;
  readonly machines = new Map<string, MemoryMachine>();
  readonly counts = new Map<string, { hooks: number; toolCalls: number }>();
  readonly trace: HookRecord[] = [];
  readonly #options: TestModelOptions;
  readonly #code: Code[] = [];
  readonly #events: ModelEvent[] = [];
  /** By unit, the wait after its next wake-up that fails. */
  readonly #wakeRetries = new Map<string, number>();
  readonly #wakeUps = new Map<string, { at: number; far: boolean }>();
  readonly #retries = new Map<string, number>();
  readonly #idleWakes = new Map<string, number>();
  readonly #gone = new Set<string>();
  /** The first error of a test's callback during the hook that is running. */
  #alarm?: { error: unknown };
  #running = false;

  constructor(options: TestModelOptions, sibling?: Engine) {
    this.network = sibling?.network ?? new Network();
    this.group = sibling?.group ?? [];
    const number = this.group.push(this) - 1;
    const { seed = 1, name = 'test' } = (this.#options = options);
    const { jujuVersion, traits } = drawJuju(seed, options);
    const { network = `10.${number === 0 ? 0 : 100 + number}.0.0/16` } = options;
    const uuid = number === 0 ? MODEL_UUID : `${MODEL_UUID.slice(0, -6)}${String(number).padStart(6, '0')}`;
    const host = {
      now: () => this.network.time,
      notify: (event: ModelEvent) => {
        if (event.kind === 'log') this.#guard(() => options.onLog?.(event.entry));
        else if ('machine' in event) this.#events.push(event);
      },
      download: (content: string, id: string, path: string) =>
        download(this.machines.get(id) as MemoryMachine, content, path),
    };
    this.model = new StagedModel(
      host,
      {
        name,
        uuid: options.uuid ?? uuid,
        jujuVersion,
        traits,
        network,
        publicNetwork: options.publicNetwork,
        retryHooks: false,
        updateStatusMs: 0,
      },
      seed + number * 1_000_003,
    );
    if (sibling) this.model.joinController(sibling.model);
  }

  /** Another model on the same controller, with this one's options unless others are given. */
  sibling(name: string, options: TestModelOptions): Engine {
    if (this.group.some(({ model }) => model.settings.name === name)) throw new Error(`model "${name}" already exists`);
    return new Engine({ ...this.#options, network: undefined, ...options, name }, this);
  }

  source(code: Code, files = charmFiles(code as Charm) as Omit<CharmSource, 'ref'>): CharmSource {
    return { ...files, ref: String(this.#code.push(code) - 1) };
  }

  /** Gives a command's result after making or removing the machines that it asked for. */
  applied<T>(result: T): T {
    for (let event = this.#events.shift(); event; event = this.#events.shift()) {
      if (event.kind === 'machine-added') this.#addMachine(event.machine);
      else if (event.kind === 'machine-removed') {
        this.machines.get(event.machine)?.powerOff();
        this.machines.delete(event.machine);
      } else if (event.kind === 'unit-removed') {
        this.#wakeUps.delete(event.unit);
        this.#retries.delete(event.unit);
        this.#gone.add(event.unit);
      } else if (event.kind === 'mounted' || event.kind === 'unmounted') {
        (event.kind === 'mounted' ? mount : unmount)(this.machines.get(event.machine) as MemoryMachine, event.storage);
      }
    }
    return result;
  }

  #guard(callback: () => void): void {
    if (!this.#running) return callback();
    try {
      callback();
    } catch (error) {
      this.#alarm ??= { error };
    }
  }

  #addMachine(id: string): void {
    const { hostname, address } = this.model.machine(id);
    const machine: MemoryMachine = new MemoryMachine({
      ...{ id, hostname, address, network: this.network },
      onEffect: (effect) => this.#guard(() => this.#options.afterEffect?.(effect, machine)),
      onWake: (unit, seconds) => this.#wakeAt(unit, seconds * 1000),
    });
    this.machines.set(id, machine);
    this.#options.onMachine?.(machine);
    this.model.startMachine(id);
  }

  #wakeAt(unit: string, ms: number): void {
    if (!this.#gone.has(unit)) this.#wakeUps.set(unit, { at: this.network.time + ms, far: ms >= FAR_SECONDS * 1000 });
  }

  reboot(id: string): void {
    this.powerOff(id);
    this.powerOn(id);
  }

  powerOff(id: string): void {
    this.model.stopMachine(id);
    for (const unit of this.model.machine(id).units) this.#wakeUps.delete(unit);
    this.machines.get(id)?.powerOff();
  }

  powerOn(id: string): void {
    if (this.model.machine(id).started) return;
    this.machines.get(id)?.powerOn();
    this.model.startMachine(id, { bridges: this.#bridges(id) });
  }

  restartAgent(id: string, address?: string): void {
    this.model.restartMachineAgent(id, { address, bridges: this.#bridges(id) });
  }

  #bridges(id: string): Link[] {
    return [...(this.machines.get(id)?.bridges ?? [])].map(([name, cidr]) => ({ name, cidr }));
  }

  /** Gives polling units a fresh start, as the test may have changed what they wait for. */
  rouse(): void {
    for (const engine of this.group) if (engine.#idleWakes.size > 0) engine.#idleWakes.clear();
  }

  /** A busy unit sets no new wake-up if its periodic one is about to come, and then it is waiting for that one. */
  #bringWakeUpNear(unit: string): void {
    const wakeUp = this.#wakeUps.get(unit);
    if (!wakeUp?.far || wakeUp.at - this.network.time >= FAR_SECONDS * 1000 || this.#gone.has(unit)) return;
    if (['maintenance', 'waiting'].includes(this.model.unit(unit).workload.current)) wakeUp.far = false;
  }

  /** Makes `settle` wait for the periodic wake-ups that are due or about to be. False if there are none. */
  awaitImminentWakeUps(): boolean {
    const isImminent = ({ at, far }: { at: number; far: boolean }): boolean =>
      far && at - this.network.time < FAR_SECONDS * 1000;
    const imminent = [...this.#wakeUps.values()].filter(isImminent);
    for (const wakeUp of imminent) wakeUp.far = false;
    return imminent.length > 0;
  }

  #isNear(unit: string, far: boolean): boolean {
    return !far && (this.#idleWakes.get(unit) ?? 0) < MAX_IDLE_WAKES;
  }

  /** Turns the timers that are due into operations. */
  fire(which: 'near' | 'all'): void {
    for (const [unit, { at, far }] of this.#wakeUps) {
      if (at > this.network.time || (which === 'near' && !this.#isNear(unit, far))) continue;
      this.#wakeUps.delete(unit);
      this.model.enqueueExec(unit, WAKE_COMMAND, { local: true });
    }
    for (const [unit, at] of this.#retries) {
      if (at > this.network.time) continue;
      this.#retries.delete(unit);
      if (this.model.unit(unit).workload.current === 'error') this.model.resolve(unit);
    }
  }

  #nextTimer(): number {
    let next = Infinity;
    for (const at of this.#retries.values()) next = Math.min(next, at);
    for (const [unit, { at, far }] of this.#wakeUps) if (this.#isNear(unit, far)) next = Math.min(next, at);
    return next;
  }

  /** Moves the clock to the next near timer of any model and fires it; false if there is none. */
  awaitTimer(): boolean {
    const next = Math.min(...this.group.map((engine) => engine.#nextTimer()));
    if (next === Infinity) return false;
    this.network.time = Math.max(this.network.time, next);
    for (const engine of this.group) engine.fire('near');
    return true;
  }

  /** A unit of any model that has something to do. */
  pick(order: 'random' | 'oldest'): { engine: Engine; unit: string } | undefined {
    const { group } = this;
    const first = group.length === 1 ? 0 : this.model.draw(group.length);
    // The models are looked at twice, since looking at one model's units can give work to another's.
    for (const engine of [...group.slice(first), ...group, ...group]) {
      const unit = engine.applied(engine.model.pick(order));
      if (unit !== undefined) return { engine, unit };
    }
    return undefined;
  }

  /** Runs a stand-in's operation to its end; false if the run belongs to a real charm. */
  #play(run: Run): boolean {
    const code = this.#code[Number(run.charm.ref)];
    if (typeof code !== 'function') return false;
    try {
      code(boundaryOf(run));
    } finally {
      run.finish({ exitCode: 0 });
    }
    return true;
  }

  /** Runs all that a stand-in unit has to do. */
  catchUp(unit: string): void {
    for (let run = this.model.begin(unit); run; run = this.model.begin(unit)) this.#play(run);
    this.applied(undefined);
  }

  /** Runs the unit's next operation. Gives `played` for a stand-in's, and nothing if there was none. */
  async runNext(unit: string): Promise<HookRecord | 'played' | undefined> {
    if (this.#running) throw new Error('a hook is still running: await each step, settle and run');
    const { cloud, afterHook } = this.#options;
    if (cloud) this.model.configureModel({ cloud: typeof cloud === 'function' ? cloud() : cloud });
    const run = this.applied(this.model.begin(unit));
    if (!run) return undefined;
    if (this.#play(run)) return 'played';

    this.#running = true;
    const charm = this.#code[Number(run.charm.ref)] as Charm;
    const { record, reboot, mistake } = await execute(
      run,
      charm,
      this.machines.get(run.machine) as MemoryMachine,
      this.faults,
    ).finally(() => (this.#running = false));
    this.applied(undefined);
    this.#note(record, run);
    if (reboot) this.reboot(run.machine);
    const alarm = this.#alarm;
    this.#alarm = undefined;
    if (alarm) throw alarm.error;
    if (mistake) throw this.failure(`${record.name} on ${unit}: ${mistake}`);
    afterHook?.(record);
    return record;
  }

  #note(record: HookRecord, { operation }: Run): void {
    const { unit, result } = record;
    const { hooks = 0, toolCalls = 0 } = this.counts.get(unit) ?? {};
    this.counts.set(unit, { hooks: hooks + 1, toolCalls: toolCalls + record.toolCalls });
    if (this.trace.push(record) > TRACE_LENGTH) this.trace.shift();
    if (operation.kind !== 'exec') this.rouse();
    else this.#idleWakes.set(unit, (this.#idleWakes.get(unit) ?? 0) + 1);
    this.#bringWakeUpNear(unit);
    if (operation.kind === 'exec' && result === 'done') this.#wakeRetries.delete(unit);
    if (result === 'done' || this.#gone.has(unit)) return;
    if (operation.kind === 'exec') this.#retryWakeUp(unit);
    else if (operation.kind === 'hook' && result === 'failed') this.#retries.set(unit, this.network.time + RETRY_MS);
  }

  /**
   * Retries a failed wake-up with a growing delay, as the unit's wake-up service does. `settle` waits however long that
   * is, since no hook would do the work.
   */
  #retryWakeUp(unit: string): void {
    const ms = this.#wakeRetries.get(unit) ?? RETRY_MS;
    this.#wakeRetries.set(unit, Math.min(2 * ms, MAX_WAKE_RETRY_MS));
    this.#wakeUps.set(unit, { at: this.network.time + ms, far: false });
  }

  /** An error that ends with the latest hooks. */
  failure(message: string): Error {
    const lines = this.trace.map(({ unit, name, remoteUnit, result }) => {
      return `  ${unit} ${name}${remoteUnit ? ` for ${remoteUnit}` : ''}${result === 'done' ? '' : ` (${result})`}`;
    });
    return new Error(`${message}\nThe latest hooks, with seed ${this.#options.seed ?? 1}:\n${lines.join('\n')}`);
  }

  /** The error for a failed hook, with what the charm logged about it. */
  hookFailure({ unit, name, error = '' }: HookRecord): Error {
    const logged = error.startsWith('exit status')
      ? this.model.log().findLast((entry) => entry.level === 'ERROR' && entry.module === `unit.${unit}.juju-log`)
      : undefined;
    return this.failure(`${name} failed on ${unit}: ${error}${logged ? `\n${logged.message}` : ''}`);
  }
}
