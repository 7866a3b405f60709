import type { Charm } from '../index.js';
import {
  actionArgument,
  actionParams,
  ModelError,
  type ApplicationInfo,
  type ConfigChanges,
  type Databag,
  type DeployOptions,
  type LogEntry,
  type RefreshOptions,
  type RelationInfo,
  type SecretInfo,
  type StatusChange,
  type Task,
  type UnitInfo,
} from '../model/index.js';
import { Engine, type TestModelOptions } from './engine.js';
import type { HookRecord } from './execution.js';
import type { Faults } from './faults.js';
import type { HttpHandler, MemoryMachine } from './memory-machine.js';
import { checkIdempotent, settle, type SettleOptions } from './settle.js';
import { deployStandIn, type StandIn, type StandInOptions } from './stand-in.js';

interface Force {
  force?: boolean;
}

function paramsOf(words: readonly string[]): Record<string, unknown> {
  const pairs = words.filter((word) => word !== '--string-args');
  return actionParams(pairs.map(actionArgument), { stringArgs: pairs.length < words.length });
}

/**
 * A whole Juju model in this process, with machines in memory and a virtual clock.
 *
 * Its commands are named after Juju's. As in Juju, a command returns before any hook has run: call `settle` to run them
 * all, or `step` to run one. A command that Juju would refuse throws. Wherever a unit is named, `app/leader` works too.
 *
 * @example
 * const model = new TestModel();
 * model.deploy(charm, { units: 3 });
 * await model.settle();
 *
 * model.config('site', { port: 8080 });
 * await model.settle();
 * for (const machine of model.machines()) {
 *   assert.equal(machine.process('site')?.readFile('/etc/site.conf'), 'listen 8080');
 * }
 * await model.checkIdempotent();
 */
export class TestModel {
  /** Kills or interrupts hooks, and makes their commits fail. */
  readonly faults: Faults;
  readonly #engine: Engine;
  readonly #model: Engine['model'];

  constructor(options?: TestModelOptions);
  /** @internal For `addModel`. */
  constructor(options: TestModelOptions, engine: Engine);
  constructor(options: TestModelOptions = {}, engine = new Engine(options)) {
    this.#engine = engine;
    this.#model = engine.model;
    this.faults = engine.faults;
  }

  /**
   * Another model on the same controller, with this one's options unless others are given. They share the clock and
   * the servers, and `settle` or `step` on either runs the hooks of both.
   */
  addModel(name: string, options: TestModelOptions = {}): TestModel {
    return new TestModel(options, this.#engine.sibling(name, options));
  }

  /** Offers `app:endpoint` to the other models. Gives the URL, which their `relate` and `consume` take. */
  offer(endpoints: string, name?: string): string {
    return this.#model.offer(endpoints, name).url;
  }

  /** Removes an offer. With `force`, its relations are removed too. */
  removeOffer(name: string, options: Force = {}): void {
    this.#model.removeOffer(name, options);
  }

  /** Adds another model's offer to this model. Gives the name by which this model's commands know it. */
  consume(url: string, alias?: string): string {
    return this.#model.consume(url, alias);
  }

  /** Removes an offer that `consume` added. */
  removeSaas(name: string, options: Force = {}): void {
    this.#model.removeSaas(name, options);
  }

  /** Deploys a charm, and gives the new units' names. */
  deploy(charm: Charm, options: DeployOptions = {}): string[] {
    return this.#engine.applied(this.#model.deploy(this.#engine.source(charm), options)).units;
  }

  /** Deploys an application whose relation data the test writes. */
  deployStandIn(name: string, options: StandInOptions = {}): StandIn {
    return deployStandIn(this.#engine, name, options);
  }

  /** Moves an application to another revision of its charm. */
  refresh(application: string, charm: Charm, options: RefreshOptions = {}): void {
    this.#engine.applied(this.#model.refresh(application, this.#engine.source(charm), options));
  }

  /** Sets options. The value `null` resets an option to its default. */
  config(application: string, changes: ConfigChanges): void {
    this.#model.configure(application, changes);
  }

  /** Lets an application read the cloud's credential, or stops it. */
  trust(application: string, trusted = true): void {
    this.#model.trust(application, trusted);
  }

  /** Each side is `app`, `app:endpoint` or an offer's URL. Gives the relation's id. */
  relate(a: string, b: string): number {
    return this.#model.relate(a, b);
  }

  /** Removes a relation. With `force`, it goes at once and no hook runs for it. */
  removeRelation(a: string, b: string, options: Force = {}): void {
    this.#engine.applied(this.#model.removeRelation(this.relation(a, b).id, options));
  }

  /** Adds units, and gives their names. */
  addUnit(application: string, { units = 1, to }: Pick<DeployOptions, 'units' | 'to'> = {}): string[] {
    return this.#engine.applied(this.#model.addUnits(application, units, to));
  }

  removeUnit(unit: string, options: Force = {}): void {
    this.#engine.applied(this.#model.removeUnit(unit, options));
  }

  removeApplication(application: string, options: Force = {}): void {
    this.#engine.applied(this.#model.removeApplication(application, options));
  }

  /** Adds storage to a unit, and gives the new ids, such as `data/1`. The directive is as for `deploy`. */
  addStorage(unit: string, name: string, directive?: string): string[] {
    return this.#engine.applied(this.#model.addStorage(unit, name, directive));
  }

  /** The files on that storage leave the machine once its `storage-detaching` hook has run. */
  detachStorage(id: string): void {
    this.#engine.applied(this.#model.detachStorage(id));
  }

  /** Replaces a resource, which brings `upgrade-charm` to every unit. */
  attachResource(application: string, name: string, content: string): void {
    this.#model.attachResource(application, name, content);
  }

  /** Adds a user secret, and gives its URI. The other secret commands take the URI or the name. */
  addSecret(name: string, content: Databag): string {
    return this.#model.addSecret(name, content);
  }

  updateSecret(secret: string, content: Databag): void {
    this.#model.updateSecret(secret, { content });
  }

  grantSecret(secret: string, ...applications: string[]): void {
    this.#model.grantSecret(secret, applications);
  }

  revokeSecret(secret: string, ...applications: string[]): void {
    this.#model.revokeSecret(secret, applications);
  }

  removeSecret(secret: string): void {
    this.#model.removeSecret(secret);
  }

  /** Clears a unit's hook error, as `juju resolved` does. */
  resolve(unit: string, options: { retry?: boolean } = {}): void {
    this.#model.resolve(unit, options);
  }

  /** Makes this unit its application's leader. */
  setLeader(unit: string): void {
    this.#model.setLeader(unit);
  }

  /** Reboots the unit's machine. Enabled services start again, wake-ups are lost, and its units run `start`. */
  reboot(unit: string): void {
    this.#engine.reboot(this.unit(unit).machine);
  }

  /** Cuts the power of the unit's machine until `powerOn`. A leader stays the leader until you call `setLeader`. */
  powerOff(unit: string): void {
    this.#engine.powerOff(this.unit(unit).machine);
  }

  /** Boots the unit's machine as `reboot` does, if it is off. */
  powerOn(unit: string): void {
    this.#engine.powerOn(this.unit(unit).machine);
  }

  /**
   * Restarts Juju's daemons on the unit's machine, and nothing else. Juju then lists the machine's `bridges` before its
   * own address, or before the new `address` that it is told of.
   */
  restartAgent(unit: string, { address }: { address?: string } = {}): void {
    this.#engine.restartAgent(this.unit(unit).machine, address);
  }

  /** Queues `update-status` on one unit, or on all. The model never queues it by itself. */
  updateStatus(unit?: string): void {
    for (const { name } of unit === undefined ? this.units() : [this.unit(unit)]) this.#model.updateStatus(name);
  }

  /** Answers every machine's requests for the URLs that start with `urls`, or for which `urls` returns true. */
  serve(urls: string | ((url: string) => boolean), handler: HttpHandler): void {
    this.#engine.network.serve(urls, handler);
  }

  /** Milliseconds since 1970 on the model's clock. */
  now(): number {
    return this.#engine.network.time;
  }

  /** Moves the clock. Each wake-up, retry and secret timer that it passes becomes due, once. */
  advance(seconds: number): void {
    this.#engine.network.time += seconds * 1000;
    for (const engine of this.#engine.group) {
      engine.fire('all');
      engine.model.tick();
    }
  }

  /**
   * Runs one hook: of this unit, or of one chosen by the seed, waiting for a near timer if no hook is due.
   * Gives nothing when there is none. A failed hook does not throw.
   */
  async step(only?: string): Promise<HookRecord | undefined> {
    const engine = this.#engine;
    for (const each of engine.group) each.fire('near');
    for (;;) {
      const next = only === undefined ? engine.pick('random') : { engine, unit: this.unit(only).name };
      const hook = await next?.engine.runNext(next.unit);
      if (typeof hook === 'object') return hook;
      if (!hook && (only !== undefined || (next === undefined && !engine.awaitTimer()))) return undefined;
    }
  }

  /** Runs hooks and near wake-ups until all is quiet, and gives their number. Throws on a failed hook or a loop. */
  settle(options: SettleOptions = {}): Promise<number> {
    return settle(this.#engine, options);
  }

  /**
   * Runs an action, after those of the unit's hooks that Juju puts first. Throws if the charm has a bug. An object of
   * parameters is sent as by `--params`; a list is read as `juju run` reads its `key=value` words and `--string-args`.
   */
  async run(unit: string, action: string, params: Record<string, unknown> | string[] = {}): Promise<Task> {
    const task = this.#model.enqueueAction(unit, action, Array.isArray(params) ? paramsOf(params) : params);
    while (task.completed === undefined) {
      const hook = await this.#engine.runNext(task.unit);
      if (!hook) throw new Error(`${task.unit} cannot run ${action} now`);
      if (typeof hook === 'object' && hook.result === 'failed' && !hook.faulted) throw this.#engine.hookFailure(hook);
    }
    return task;
  }

  /** Settles, repeats `config-changed` and `update-status` everywhere, and throws if they changed anything. */
  checkIdempotent(): Promise<void> {
    return checkIdempotent(this.#engine);
  }

  application(name: string): ApplicationInfo {
    return this.#model.application(name);
  }

  unit(name: string): UnitInfo {
    return this.#model.unit(name);
  }

  units(application?: string): UnitInfo[] {
    return application === undefined
      ? this.#model.units()
      : this.application(application).units.map((name) => this.unit(name));
  }

  /** `active: ready`, or `active` alone when there is no message. */
  status(unit: string): string {
    const { current, message } = this.unit(unit).workload;
    return message === '' ? current : `${current}: ${message}`;
  }

  /** As `juju show-status-log`: at least the latest 100 changes of the unit's two statuses, oldest first. */
  statusLog(unit: string): StatusChange[] {
    return this.#model.statusLog(unit);
  }

  /** The machine that a unit runs on. */
  machine(unit: string): MemoryMachine {
    return this.#engine.machines.get(this.unit(unit).machine) as MemoryMachine;
  }

  machines(): MemoryMachine[] {
    return [...this.#engine.machines.values()];
  }

  /** Finds a relation by its ends, named as for `relate`. For a peer relation, give `app:endpoint` alone. */
  relation(a: string, b?: string): RelationInfo {
    const id = b === undefined ? this.relations().find(({ key }) => key === a)?.id : this.#model.findRelation(a, b);
    if (id === undefined) throw new ModelError(`relation matching "${[a, b].join(' ').trim()}" not found`);
    return this.#model.relation(id);
  }

  relations(): RelationInfo[] {
    return this.#model.relations();
  }

  /** The bag of a unit or an application; empty if it has none. */
  bag(relation: number, owner: string): Databag {
    const { ends } = this.#model.relation(relation);
    if (!owner.includes('/')) return ends.find(({ application }) => application === owner)?.data ?? {};
    const name = owner.endsWith('/leader') ? this.unit(owner).name : owner;
    return ends.find(({ units }) => name in units)?.units[name] ?? {};
  }

  secrets(): SecretInfo[] {
    return this.#model.secrets();
  }

  /** The latest 10,000 entries of the debug log. */
  log(): readonly LogEntry[] {
    return this.#model.log();
  }

  /** The latest 20 hooks. */
  trace(): readonly HookRecord[] {
    return [...this.#engine.trace];
  }

  /** Counts the work of a unit, an application or the model since `resetCounts`. Actions and wake-ups count as hooks. */
  counts(of?: string): { hooks: number; toolCalls: number } {
    const total = { hooks: 0, toolCalls: 0 };
    for (const [unit, { hooks, toolCalls }] of this.#engine.counts) {
      if (of !== undefined && unit !== of && !unit.startsWith(`${of}/`)) continue;
      total.hooks += hooks;
      total.toolCalls += toolCalls;
    }
    return total;
  }

  /** Zeroes `counts`, and empties each machine's `effects`. */
  resetCounts(): void {
    this.#engine.counts.clear();
    for (const { effects } of this.machines()) effects.length = 0;
  }
}
