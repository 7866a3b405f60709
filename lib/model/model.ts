import { randomInt, randomUUID } from 'node:crypto';
import * as agents from './agents.js';
import { relatePair, relay } from './cross-model.js';
import * as deployment from './deployment.js';
import { isPeer } from './membership.js';
import * as offers from './offers.js';
import { completeHook, resolve } from './progress.js';
import { findRelation, pairToRelate } from './relations.js';
import * as removal from './removal.js';
import { attachResource } from './resources.js';
import { OperationRun } from './run.js';
import { loadState, saveState } from './saving.js';
import { dueOperation, nextOperation, tick } from './scheduler.js';
import { checkSecretContent } from './secret-content.js';
import * as secrets from './secrets.js';
import { emptyState, type Bag, type Secret } from './state.js';
import { parseDirective } from './storage-specs.js';
import { attachStorage, checkAddition, detachStorage } from './storage.js';
import { enqueueAction, enqueueExec, findTask } from './tasks.js';
import type * as T from './types.js';
import { ModelError } from './types.js';
import { applicationInfo, relationInfo, secretInfo, unitInfo } from './views.js';
import { LOG_LENGTH, World } from './world.js';

interface Force {
  force?: boolean;
}

function userContent(world: World, content: T.Databag): Bag {
  if (Object.keys(content).length === 0) throw new ModelError('missing secret value or filename');
  return new Map(Object.entries(checkSecretContent(content, world.traits.secretSize)));
}

/** A Juju 3.6 model. Where Juju would refuse a command, it throws ModelError and changes nothing. */
export class Model {
  protected world: World;

  constructor(host: T.ModelHost, settings: Partial<T.ModelSettings> = {}, seed = randomInt(2 ** 32)) {
    const defaults = { name: 'default', uuid: randomUUID(), jujuVersion: '3.6.9', network: '10.0.0.0/16' };
    const timers = { retryHooks: true, updateStatusMs: 300_000 };
    this.world = new World(emptyState({ ...defaults, ...timers, hookEnvironment: {}, ...settings }, seed), host);
  }

  /** Refuses a newer format. Operations that were under way count as failed. */
  static restore(host: T.ModelHost, saved: string): Model {
    const model = new Model(host);
    const world = (model.world = new World(loadState(saved), host));
    for (const unit of world.state.units.values()) agents.abandonOperation(world, unit);
    world.wake(world.state.units.keys());
    return model;
  }

  save(): string {
    return saveState(this.world.state);
  }

  get settings(): Readonly<T.ModelSettings> {
    return this.world.state.settings;
  }

  /** Puts this model on the other's controller, so that each can consume the other's offers. */
  joinController(other: Model): void {
    this.world.models = other.world.models.set(this.settings.uuid, this.world);
  }

  leaveController(): void {
    this.world.models.delete(this.settings.uuid);
    this.world.models = new Map([[this.settings.uuid, this.world]]);
  }

  configureModel(changes: Partial<T.ModelSettings>): void {
    // Each unit's daemon restarts to take up a new retry strategy.
    const restarts = (changes.retryHooks ?? this.settings.retryHooks) !== this.settings.retryHooks;
    this.world.configure(changes);
    if (restarts) for (const unit of this.world.state.units.values()) agents.restartUnitAgent(this.world, unit);
    if (changes.updateStatusMs === undefined) return;
    for (const unit of this.world.state.units.values()) unit.updateStatusAt = undefined;
  }

  /** A machine begins stopped, and its units run nothing until `startMachine`. */
  addMachine(options: { base?: string; constraints?: string } = {}): string {
    return deployment.addMachine(this.world, options.base, options.constraints).id;
  }

  startMachine(id: string, details: agents.MachineDetails = {}): void {
    agents.startMachine(this.world, this.world.machine(id), details);
  }

  /** Its started units run `start` again after the next `startMachine`. */
  stopMachine(id: string): void {
    agents.stopMachine(this.world, this.world.machine(id));
  }

  /** As `systemctl restart jujud-machine-N`: the units' daemons restart too, and Juju learns the machine's addresses. */
  restartMachineAgent(id: string, details: agents.MachineDetails = {}): void {
    agents.restartMachineAgent(this.world, this.world.machine(id), details);
  }

  removeMachine(id: string, { force = false }: Force = {}): void {
    removal.removeMachine(this.world, this.world.machine(id), force);
    relay(this.world);
  }

  deploy(charm: T.CharmSource, options: T.DeployOptions = {}): T.ApplicationInfo {
    return applicationInfo(this.world, deployment.deploy(this.world, charm, options));
  }

  refresh(application: string, charm: T.CharmSource, options: T.RefreshOptions = {}): T.CharmRevision {
    deployment.refresh(this.world, this.world.application(application), charm, options);
    return this.world.application(application).charm;
  }

  configure(application: string, changes: T.ConfigChanges): void {
    deployment.configure(this.world, this.world.application(application), changes);
  }

  trust(application: string, trusted = true): void {
    this.configure(application, { trust: trusted });
  }

  /** Only recorded: the model has no firewall. */
  expose(application: string, exposed: boolean): void {
    this.world.application(application).exposed = exposed;
  }

  addUnits(application: string, count = 1, to: readonly string[] = []): string[] {
    return deployment.addUnits(this.world, this.world.application(application), count, to);
  }

  /** The directive is as for `--storage`. Gives the ids of the new instances. */
  addStorage(unit: string, name: string, directive = '1'): string[] {
    const [owner, parsed] = [this.world.unit(unit), parseDirective(name, directive)];
    checkAddition(this.world, owner, name, parsed);
    return attachStorage(this.world, owner, name, parsed.count);
  }

  detachStorage(id: string): void {
    detachStorage(this.world, id);
  }

  /** The host gets `resource` back in `download`. */
  attachResource(application: string, name: string, resource: string): void {
    attachResource(this.world, this.world.application(application), name, resource);
  }

  /** A machine goes with its last unit. */
  removeUnit(name: string, { force = false }: Force = {}): void {
    const unit = this.world.unit(name);
    if (unit.principal !== undefined && !force) {
      throw new ModelError(`unit "${name}" is a subordinate, to remove use remove-relation`);
    }
    removal.removeUnit(this.world, unit, force);
    relay(this.world);
  }

  removeApplication(application: string, { force = false }: Force = {}): void {
    if (!force) offers.checkNotConsumed(this.world, application);
    removal.removeApplication(this.world, this.world.application(application), force);
    relay(this.world);
  }

  /** Each side is `app`, `app:endpoint` or an offer's URL, which is consumed first. Gives the relation's id. */
  relate(a: string, b: string): number {
    const [one = a, other = b] = [a, b].map((side) => (offers.isOfferUrl(side) ? this.consume(side) : side));
    return relatePair(this.world, pairToRelate(this.world, one, other));
  }

  /** `spec` is `app:endpoint[,endpoint]`. */
  offer(spec: string, name?: string): T.OfferInfo {
    return offers.addOffer(this.world, spec, name);
  }

  /** With `force`, its relations are removed too. */
  removeOffer(name: string, { force = false }: Force = {}): void {
    offers.removeOffer(this.world, name, force);
    relay(this.world);
  }

  /** Gives the offer's name in this model. */
  consume(url: string, alias?: string): string {
    return offers.consume(this.world, url, alias);
  }

  removeSaas(name: string, { force = false }: Force = {}): void {
    offers.removeSaas(this.world, name, force);
    relay(this.world);
  }

  findRelation(a: string, b: string): number | undefined {
    return findRelation(this.world, a, b)?.id;
  }

  removeRelation(id: number, { force = false }: Force = {}): void {
    const relation = this.world.relation(id);
    if (isPeer(relation)) throw new ModelError(`cannot destroy relation "${relation.key}": is a peer relation`);
    removal.removeRelation(this.world, relation, force);
    relay(this.world);
  }

  resolve(unit: string, { retry = true }: { retry?: boolean } = {}): void {
    resolve(this.world, this.world.unit(unit), retry);
    relay(this.world);
  }

  setLeader(name: string): void {
    removal.makeLeader(this.world, this.world.unit(name));
  }

  /** Makes `update-status` due now. */
  updateStatus(name: string): void {
    const unit = this.world.unit(name);
    unit.updateStatusDue = true;
    this.world.awake.add(unit.name);
  }

  /** Validates the parameters, then fills in their defaults. */
  enqueueAction(unit: string, name: string, params: Record<string, unknown> = {}): T.Task {
    return enqueueAction(this.world, this.world.unit(unit), name, params);
  }

  enqueueExec(unit: string, command: string, options: T.ExecOptions = {}): T.Task {
    return enqueueExec(this.world, this.world.unit(unit), command, options);
  }

  /** Gives `secret:<id>`. The other commands take that, the id or the name. */
  addSecret(name: string, content: T.Databag, description = ''): string {
    const id = this.world.randomDigits(20, 32);
    secrets.createSecret(this.world, id, undefined, {
      content: userContent(this.world, content),
      label: name,
      description,
    });
    return `secret:${id}`;
  }

  #userSecret(reference: string): Secret {
    const secret = secrets.findSecret(this.world, reference);
    if (secret.owner !== undefined)
      throw new ModelError(`secret "${reference}" is owned by ${secret.owner}: permission denied`);
    return secret;
  }

  updateSecret(reference: string, { content, name, description, autoPrune }: T.UserSecretChanges): void {
    const secret = this.#userSecret(reference);
    secrets.updateSecret(this.world, secret, {
      content: content && userContent(this.world, content),
      label: name,
      description,
    });
    secret.autoPrune = autoPrune ?? secret.autoPrune;
    secrets.reportObsolete(this.world, secret);
  }

  grantSecret(reference: string, applications: readonly string[]): void {
    const { grants } = this.#userSecret(reference);
    for (const { name } of applications.map((name) => this.world.application(name))) grants.set(name, {});
  }

  revokeSecret(reference: string, applications: readonly string[]): void {
    const { grants } = this.#userSecret(reference);
    for (const { name } of applications.map((name) => this.world.application(name))) grants.delete(name);
  }

  removeSecret(reference: string, revision?: number): void {
    secrets.removeSecret(this.world, this.#userSecret(reference), revision);
  }

  /** The units that can begin an operation now. Ask again after each change. */
  ready(): string[] {
    const { awake } = this.world;
    // Looking at one unit can wake others, as when it enters a relation.
    let ready = awake.all().filter((unit) => this.next(unit));
    while (ready.length !== awake.all().length) ready = awake.all().filter((unit) => this.next(unit));
    return ready;
  }

  /** One of `ready()`: by the seed, or the one that has waited longest. */
  pick(order: 'random' | 'oldest' = 'random'): string | undefined {
    const { awake } = this.world;
    for (;;) {
      const unit = order === 'oldest' ? awake.oldest : awake.at(this.world.random());
      if (unit === undefined || this.next(unit)) return unit;
    }
  }

  /** What `begin` would run; undefined when the unit has nothing to do or cannot begin now. */
  next(unit: string): T.Operation | undefined {
    const operation = nextOperation(this.world, unit);
    relay(this.world);
    if (operation?.kind !== 'hook' || !operation.relation) return operation;
    const state = this.world.unit(unit);
    if (state.memberships.has(operation.relation.id)) return operation;
    // A failed or queued hook whose relation was removed by force has nothing left to run on.
    if (state.failed) state.failed = undefined;
    else state.queued.shift();
    completeHook(this.world, state, operation);
    return this.next(unit);
  }

  begin(unit: string): T.Run | undefined {
    const operation = this.next(unit);
    return operation && new OperationRun(this.world, this.world.unit(unit), operation);
  }

  /** No operation is under way or due. A failed hook that waits for its retry is idle. */
  isIdle(name: string): boolean {
    const unit = this.world.unit(name);
    return this.world.machine(unit.machine).started && !unit.running && !dueOperation(this.world, unit);
  }

  /** Fires the timers that are due (retries, update-status, secret expiry and rotation); gives the time of the next. */
  tick(): number | undefined {
    return tick(this.world);
  }

  machines(): T.MachineInfo[] {
    return [...this.world.state.machines.keys()].map((id) => this.machine(id));
  }

  machine(id: string): T.MachineInfo {
    const machine = this.world.machine(id);
    return { ...machine, units: [...machine.units] };
  }

  applications(): T.ApplicationInfo[] {
    return [...this.world.state.applications.values()]
      .filter(({ proxy }) => !proxy)
      .map(({ name }) => this.application(name));
  }

  offers(): T.OfferInfo[] {
    return offers.offersOf(this.world);
  }

  saas(): T.SaasInfo[] {
    return offers.saasOf(this.world);
  }

  application(name: string): T.ApplicationInfo {
    return applicationInfo(this.world, this.world.application(name));
  }

  units(): T.UnitInfo[] {
    return [...this.world.state.units.values()].map((unit) => unitInfo(this.world, unit));
  }

  /** Accepts `app/leader`, as all commands on a unit do. */
  unit(name: string): T.UnitInfo {
    return unitInfo(this.world, this.world.unit(name));
  }

  /** At least the latest 100 changes, oldest first. */
  statusLog(unit: string): T.StatusChange[] {
    return [...(this.world.unit(unit).statusLog ?? [])];
  }

  relations(): T.RelationInfo[] {
    return [...this.world.state.relations.values()].map(relationInfo);
  }

  relation(id: number): T.RelationInfo {
    return relationInfo(this.world.relation(id));
  }

  secrets(): T.SecretInfo[] {
    return [...this.world.state.secrets.values()].map(secretInfo);
  }

  secret(reference: string): T.SecretInfo {
    return secretInfo(secrets.findSecret(this.world, reference));
  }

  task(id: string): T.Task {
    return findTask(this.world, id);
  }

  /** The latest 10,000 entries, of every level. */
  log(): readonly T.LogEntry[] {
    return this.world.state.log.slice(-LOG_LENGTH);
  }
}
