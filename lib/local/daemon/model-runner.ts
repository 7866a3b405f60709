import { randomInt, randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { Socket } from 'node:net';
import { type ExecOptions, type Link, Model, type ModelEvent, type Run, type Task } from '../../model/index.js';
import { cloudCredential } from '../azure/index.js';
import { type LogRecord, LogWriter, unitTag } from '../debug-log.js';
import { CommandError, messageOf } from '../errors.js';
import { CONTROLLER_NAME, type Home } from '../home.js';
import { MACHINE_NETWORK } from '../machines/network.js';
import { changeModelConfig, isLogged, type ModelConfig, modelSettings } from '../model-config.js';
import { JUJU_VERSION } from '../version.js';
import { type Activity, perform, type Performed } from './agent.js';
import { type Cloud, Fleet } from './fleet.js';
import { type Ending, runProcess } from './process.js';

/** Node's timers fire at once past about 24 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What a model needs from its controller. */
interface Owner {
  readonly home: Home;
  readonly cloud: Cloud;
  changed(): void;
  renewCredential(): void;
  /** Answers one connection to a machine's agent socket. */
  serveAgent(runner: ModelRunner, machine: string, socket: Socket): Promise<void>;
}

/** Keeps real machines and processes in step with the model, which decides what runs and holds the machine locks. */
export class ModelRunner {
  readonly model: Model;
  readonly fleet: Fleet;
  /** Why a machine could not be started, by its id. */
  readonly machineErrors = new Map<string, string>();
  /** The latest numbers given to an operation, and to a command on a machine. */
  readonly counts = { operations: 0, machineTasks: 0 };

  readonly #log: LogWriter;
  readonly #signals = new EventEmitter().setMaxListeners(0);
  readonly #events: ModelEvent[] = [];
  readonly #activities = new Map<Activity, Promise<void>>();
  readonly #machineWork = new Map<string, Promise<void>>();
  readonly #timeouts = new Map<string, number>();
  #stepDue = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    readonly controller: Owner,
    name: string,
    public config: ModelConfig,
  ) {
    const { home, cloud } = controller;
    this.#log = new LogWriter(home.debugLog(name));
    this.fleet = new Fleet(cloud, home.charms, (machine, socket) => controller.serveAgent(this, machine, socket));
    const settings = {
      name,
      controller: CONTROLLER_NAME,
      uuid: randomUUID(),
      jujuVersion: JUJU_VERSION,
      network: MACHINE_NETWORK,
      refusesBlockStorage: true,
    };
    this.model = new Model(
      {
        now: Date.now,
        notify: (event) => this.#note(event),
        download: (resource, id, path) => this.fleet.get(id).download(resource, path),
      },
      { ...settings, ...modelSettings(this.config), cloud: cloudCredential(cloud.azure) },
      randomInt(2 ** 31),
    );
  }

  /** Machines that are being made, restarted or destroyed. */
  get busyMachines(): string[] {
    return [...this.#machineWork.keys(), ...this.#events.flatMap((event) => ('machine' in event ? event.machine : []))];
  }

  /** Call after anything that may have changed the model. */
  changed(): void {
    this.controller.changed();
  }

  stepSoon(): void {
    if (!this.#stepDue) setImmediate(() => this.#advance());
    this.#stepDue = true;
  }

  /** Resolves as soon as the condition holds, or when the time is up. */
  async until(condition: () => boolean, timeoutMs: number): Promise<void> {
    const deadline = Date.now() + timeoutMs;
    const timer = setInterval(() => this.stepSoon(), Math.min(timeoutMs, 1000));
    try {
      while (!condition() && Date.now() < deadline) await once(this.#signals, 'step');
    } finally {
      clearInterval(timer);
    }
  }

  configure(changes: Record<string, unknown>): void {
    this.config = changeModelConfig(this.config, changes);
    this.model.configureModel(modelSettings(this.config));
  }

  /** The operation that a hook tool belongs to. */
  runOf(machine: string, context: string): Run {
    for (const { run } of this.#activities.keys()) {
      if (run.machine === machine && run.env.JUJU_CONTEXT_ID === context) return run;
    }
    throw new CommandError(`context id "${context}" is not valid: its hook has ended`);
  }

  enqueueExec(unit: string, command: string, options: ExecOptions, timeoutMs: number): Task {
    const task = this.model.enqueueExec(unit, command, options);
    this.#timeouts.set(task.id, timeoutMs);
    return task;
  }

  /** `juju-exec`: waits for the unit and the machine lock, then runs the command in a hook context. */
  async execLocally(unit: string, command: string, options: ExecOptions): Promise<Performed> {
    const { id } = this.model.enqueueExec(unit, command, { ...options, local: true });
    let performed: Performed | undefined;
    this.#signals.once(`task ${id}`, (result: Performed) => (performed = result));
    this.changed();
    await this.until(() => performed !== undefined || !this.model.units().some(({ name }) => name === unit), Infinity);
    this.#signals.removeAllListeners(`task ${id}`);
    if (!performed) throw new CommandError(`unit "${unit}" was removed`);
    return performed;
  }

  execOnMachine(id: string, command: string, timeoutMs = LONGEST_TIMER_MS): Promise<Ending> {
    const signal = AbortSignal.timeout(Math.min(timeoutMs, LONGEST_TIMER_MS));
    return runProcess(this.fleet.get(id).machine, {
      argv: ['/bin/bash', '-c', '--', command],
      cwd: '/',
      env: {},
      signal,
    });
  }

  /** Cuts the power. The hooks that were running run again, after `start`. */
  reboot(id: string): Promise<void> {
    const { machine } = this.fleet.get(id);
    this.model.stopMachine(id);
    return this.#onMachine(id, async () => {
      if (!this.#exists(id)) return;
      this.model.stopMachine(id);
      await this.#kill((run) => run.machine === id);
      await machine.reboot();
      if (this.#exists(id)) this.model.startMachine(id, { address: machine.address, bridges: [] });
    });
  }

  /** The machine's daemon has started again and found these links. The hooks that were running run again. */
  async restartAgent(id: string, links: readonly Link[]): Promise<void> {
    const { address, started } = this.model.machine(id);
    if (!started) return;
    this.model.restartMachineAgent(id, { bridges: links.filter(({ cidr }) => !cidr.startsWith(`${address}/`)) });
    await this.#kill((run) => run.machine === id);
  }

  #note(event: ModelEvent): void {
    if (event.kind === 'log') {
      const { unit, ...entry } = event.entry;
      this.#record({ ...entry, entity: unitTag(unit) });
    } else {
      this.#events.push(event);
      this.changed();
    }
  }

  #record(record: LogRecord): void {
    if (isLogged(this.config, record.module, record.level)) this.#log.write(record);
  }

  #advance(): void {
    this.#stepDue = false;
    for (const event of this.#events.splice(0)) this.#react(event);
    for (const { run, abort } of this.#activities.keys()) if (run.rebootNow) abort.abort();
    const next = this.model.tick();
    clearTimeout(this.#timer);
    if (next !== undefined) {
      this.#timer = setTimeout(
        () => this.changed(),
        Math.min(Math.max(next - Date.now(), 1), LONGEST_TIMER_MS),
      ).unref();
    }
    for (const unit of this.model.ready()) {
      // Its storage may not be there yet.
      if (this.#machineWork.has(this.model.unit(unit).machine)) continue;
      const run = this.model.begin(unit);
      if (run) this.#start({ run, abort: new AbortController() });
    }
    this.#signals.emit('step');
  }

  #react(event: ModelEvent): void {
    if (!('machine' in event)) return;
    const id = event.machine;
    if (event.kind === 'machine-added') {
      void this.#onMachine(id, async () => {
        if (!this.#exists(id)) return;
        const { machine } = await this.fleet.create(this.model.machine(id));
        if (this.#exists(id)) this.model.startMachine(id, { address: machine.address });
      });
    } else if (event.kind === 'machine-removed') {
      void this.#onMachine(id, async () => {
        await this.#kill((run) => run.machine === id);
        await this.fleet.destroy(id);
      });
    } else if (event.kind === 'unit-removed') {
      void this.#onMachine(id, async () => {
        await this.#kill((run) => run.unit === event.unit);
        this.fleet.find(id)?.removeUnit(event.unit);
      });
    } else if (event.kind === 'mounted' || event.kind === 'unmounted') {
      void this.#onMachine(id, async () =>
        this.fleet.find(id)?.[event.kind === 'mounted' ? 'mount' : 'unmount'](event.storage),
      );
    }
  }

  #start(activity: Activity): void {
    const { run, abort } = activity;
    const task = run.operation.kind === 'hook' ? '' : run.operation.task;
    const timeoutMs = this.#timeouts.get(task);
    const timer =
      timeoutMs === undefined ? undefined : setTimeout(() => abort.abort(), Math.min(timeoutMs, LONGEST_TIMER_MS));
    const finished = perform(activity, this.fleet.get(run.machine))
      .then((performed) => {
        this.#signals.emit(`task ${task}`, performed);
        if (performed.outcome.reboot && this.#exists(run.machine)) void this.reboot(run.machine);
      })
      .catch((error: unknown) => this.#report(run.machine, error))
      .finally(() => {
        clearTimeout(timer);
        this.#timeouts.delete(task);
        this.#activities.delete(activity);
        this.changed();
      });
    this.#activities.set(activity, finished);
  }

  async #kill(matches: (run: Run) => boolean): Promise<void> {
    const doomed = [...this.#activities].filter(([{ run }]) => matches(run));
    for (const [{ abort }] of doomed) abort.abort();
    await Promise.all(doomed.map(([, finished]) => finished));
  }

  /** Changes to one machine happen in order. A failure shows in the machine's status, and does not reject. */
  #onMachine(id: string, change: () => Promise<void>): Promise<void> {
    const work = (this.#machineWork.get(id) ?? Promise.resolve())
      .then(change)
      .catch((error: unknown) => {
        this.machineErrors.set(id, messageOf(error));
        this.#report(id, error);
      })
      .finally(() => {
        if (this.#machineWork.get(id) === work) this.#machineWork.delete(id);
        if (this.#isStarted(id)) this.machineErrors.delete(id);
        this.changed();
      });
    this.#machineWork.set(id, work);
    return work;
  }

  #exists(id: string): boolean {
    return this.model.machines().some((machine) => machine.id === id);
  }

  #isStarted(id: string): boolean {
    return this.#exists(id) && this.model.machine(id).started;
  }

  #report(machine: string, error: unknown): void {
    this.#record({
      time: Date.now(),
      entity: `machine-${machine}`,
      level: 'ERROR',
      module: 'juju.local',
      message: messageOf(error),
    });
  }
}
