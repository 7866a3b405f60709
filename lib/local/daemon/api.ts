import {
  type Databag,
  type DeployOptions,
  Model,
  type OfferInfo,
  readCharm,
  type RefreshOptions,
  type StatusChange,
  type Task,
  type UserSecretChanges,
} from '../../model/index.js';
import * as azure from '../azure/index.js';
import { applyBundle, type BundleRequest } from '../bundle/apply.js';
import { checkExtensions } from '../charms/resources.js';
import type { StoredCharm } from '../charms/store.js';
import { CommandError, messageOf } from '../errors.js';
import type { Settings } from '../input/settings.js';
import type { CommandLine } from '../machines/index.js';
import { configView } from '../views/config.js';
import { isFinished } from '../views/tasks.js';
import { relationRows, statusView } from '../views/status.js';
import { unitView, type UnitViewOptions } from '../views/unit.js';
import type { ModelRunner } from './model-runner.js';
import { progressOf } from './progress.js';

export interface ExecRequest {
  units: string[];
  applications: string[];
  command: string;
  parallel: boolean;
  timeoutMs: number;
}

export interface Enqueued {
  operation: number;
  tasks: Task[];
  /** Why a task could not be queued. */
  refusals: string[];
}

/** What the command can ask of the daemon about one model. Each method takes one object and gives plain JSON. */
export class Api {
  readonly #runner: ModelRunner;
  readonly #model: Model;
  readonly #azure: azure.Azure;

  constructor(runner: ModelRunner) {
    this.#runner = runner;
    this.#model = runner.model;
    this.#azure = runner.controller.cloud.azure;
  }

  deploy({ charm, ...options }: DeployOptions & { charm: StoredCharm }): {
    name: string;
    revision: number;
    base: string;
  } {
    checkExtensions(readCharm(charm, undefined).resources, options.resources);
    const { name, base, charm: added } = this.#model.deploy(charm, options);
    return { name, base, revision: added.revision };
  }

  /** Tried on a copy of the model first, so that a bundle is applied whole or not at all. */
  deployBundle({ dryRun, ...request }: BundleRequest & { dryRun: boolean }): string[] {
    const changes = applyBundle(Model.restore({ now: Date.now }, this.#model.save()), request);
    return dryRun ? changes : applyBundle(this.#model, request);
  }

  refresh(request: RefreshOptions & { application: string; charm: StoredCharm; forceBase?: boolean }): number {
    const { application, charm, forceBase, ...options } = request;
    const { base } = this.#model.application(application);
    if (charm.bases.length > 0 && !charm.bases.includes(base) && !forceBase) {
      const bases = charm.bases.join(', ');
      throw new CommandError(`cannot upgrade from base "${base}" to a charm supporting ${bases}; use --force-base`);
    }
    checkExtensions(readCharm(charm, undefined).resources, options.resources);
    return this.#model.refresh(application, charm, options).revision;
  }

  config({ application }: { application: string }): ReturnType<typeof configView> {
    return configView(this.#model.application(application));
  }

  configure({ application, changes }: { application: string; changes: Settings }): void {
    this.#model.application(application);
    try {
      this.#model.configure(application, changes);
    } catch (cause) {
      throw new CommandError(`parsing settings for application: ${messageOf(cause)}`, { cause });
    }
  }

  trust({ application, trusted }: { application: string; trusted: boolean }): void {
    this.#model.trust(application, trusted);
  }

  modelConfig({ changes = {} }: { changes?: Settings }): ModelRunner['config'] {
    this.#runner.configure(changes);
    return this.#runner.config;
  }

  relate({ a, b }: { a: string; b: string }): void {
    this.#model.relate(a, b);
  }

  removeRelation({ a, b, force }: { a: string; b?: string; force?: boolean }): void {
    const id = b === undefined ? Number(a) : this.#model.findRelation(a, b);
    if (id === undefined) throw new CommandError(`relation matching "${a} ${b}" not found`);
    this.#model.removeRelation(id, { force });
  }

  offer({ endpoints, name }: { endpoints: string; name?: string }): OfferInfo {
    return this.#model.offer(endpoints, name);
  }

  removeOffer({ name, force }: { name: string; force?: boolean }): void {
    this.#model.removeOffer(name, { force });
  }

  consume({ url, alias }: { url: string; alias?: string }): string {
    return this.#model.consume(url, alias);
  }

  removeSaas({ name, force }: { name: string; force?: boolean }): void {
    this.#model.removeSaas(name, { force });
  }

  expose({ application, exposed }: { application: string; exposed: boolean }): void {
    this.#model.expose(application, exposed);
  }

  statusLog({ unit }: { unit: string }): StatusChange[] {
    return this.#model.statusLog(unit);
  }

  addUnits({ application, count, to }: { application: string; count: number; to?: string[] }): void {
    this.#model.addUnits(application, count, to);
  }

  addStorage({ unit, name, directive }: { unit: string; name: string; directive?: string }): string[] {
    return this.#model.addStorage(unit, name, directive);
  }

  detachStorage({ id }: { id: string }): void {
    this.#model.detachStorage(id);
  }

  attachResource({ application, name, resource }: { application: string; name: string; resource: string }): void {
    checkExtensions(this.#model.application(application).charm.resources, { [name]: resource });
    this.#model.attachResource(application, name, resource);
  }

  addMachine(options: { base?: string; constraints?: string }): string {
    return this.#model.addMachine(options);
  }

  /** Tried on a copy first, so that one wrong name removes nothing. */
  remove(request: {
    kind: 'unit' | 'application' | 'machine';
    names: string[];
    force?: boolean;
    dryRun: boolean;
  }): void {
    const { kind, names, force, dryRun } = request;
    const method = ({ unit: 'removeUnit', application: 'removeApplication', machine: 'removeMachine' } as const)[kind];
    const trial = Model.restore({ now: Date.now }, this.#model.save());
    for (const model of dryRun ? [trial] : [trial, this.#model]) {
      for (const name of new Set(names)) model[method](name, { force });
    }
  }

  resolve({ units, retry }: { units: string[]; retry: boolean }): void {
    const failed = this.#model.units().filter(({ workload }) => workload.current === 'error');
    for (const unit of units.length > 0 ? units : failed.map(({ name }) => name)) this.#model.resolve(unit, { retry });
  }

  async reboot({ machines }: { machines: string[] }): Promise<void> {
    const ids = machines.map((name) =>
      name.includes('/') ? this.#model.unit(name).machine : this.#model.machine(name).id,
    );
    await Promise.all([...new Set(ids)].map((id) => this.#runner.reboot(id)));
    const failure = ids.map((id) => this.#runner.machineErrors.get(id)).find(Boolean);
    if (failure) throw new CommandError(failure);
  }

  /** How to run a shell on the machine of a unit, or on a machine. As under ssh, the command's words are joined. */
  shell({ target, words, terminal }: { target: string; words: string[]; terminal: string }): CommandLine {
    const id = target.includes('/') ? this.#model.unit(target).machine : this.#model.machine(target).id;
    const args = words.length > 0 ? ['-c', '--', words.join(' ')] : ['--login'];
    return this.#runner.fleet.get(id).machine.commandLine('/bin/bash', args, { cwd: '/root', env: { TERM: terminal } });
  }

  runAction({ units, action, params }: { units: string[]; action: string; params: Settings }): Enqueued {
    const enqueued: Enqueued = { operation: ++this.#runner.counts.operations, tasks: [], refusals: [] };
    for (const unit of units) {
      try {
        enqueued.tasks.push(this.#model.enqueueAction(unit, action, params));
      } catch (error) {
        enqueued.refusals.push(messageOf(error));
      }
    }
    return enqueued;
  }

  execOnUnits({ units, applications, command, parallel, timeoutMs }: ExecRequest): Enqueued {
    const named = units.map((unit) => this.#model.unit(unit).name);
    const all = new Set([...named, ...applications.flatMap((name) => this.#model.application(name).units)]);
    const tasks = [...all].map((unit) => this.#runner.enqueueExec(unit, command, { parallel }, timeoutMs));
    return { operation: ++this.#runner.counts.operations, tasks, refusals: [] };
  }

  /** No machines means all. In these tasks, `unit` is the machine's id. */
  execOnMachines({
    machines,
    command,
    timeoutMs,
  }: {
    machines: string[];
    command: string;
    timeoutMs: number;
  }): Promise<Task[]> {
    const ids =
      machines.length > 0
        ? machines.map((id) => this.#model.machine(id).id)
        : this.#model.machines().map(({ id }) => id);
    const execute = async (machine: string): Promise<Task> => {
      const task = {
        id: `m${++this.#runner.counts.machineTasks}`,
        unit: machine,
        message: '',
        log: [],
        enqueued: Date.now(),
      };
      await this.#runner.until(() => !this.#runner.busyMachines.includes(machine), timeoutMs);
      const started = Date.now();
      const { exitCode, stdout, stderr } = await this.#runner.execOnMachine(machine, command, timeoutMs);
      if (exitCode === 'killed' && Date.now() - started >= timeoutMs - 1)
        return { ...task, status: 'running', results: {}, started };
      const results = {
        'return-code': exitCode === 'killed' ? 137 : exitCode,
        ...(stdout && { stdout }),
        ...(stderr && { stderr }),
      };
      return { ...task, status: 'completed', results, started, completed: Date.now() };
    };
    return Promise.all(ids.map(execute));
  }

  /** Answers when all have finished, when they have logged more than `logged` lines, or when the time is up. */
  async watchTasks({ ids, logged, timeoutMs }: { ids: string[]; logged: number; timeoutMs: number }): Promise<Task[]> {
    const tasks = (): Task[] => ids.map((id) => this.#model.task(id));
    await this.#runner.until(
      () => tasks().every(isFinished) || tasks().flatMap(({ log }) => log).length > logged,
      timeoutMs,
    );
    return tasks();
  }

  async settle({ timeoutMs }: { timeoutMs: number }): Promise<ReturnType<typeof progressOf>> {
    await this.#runner.until(() => {
      const { failed, pending } = progressOf(this.#runner);
      return failed.length > 0 || pending.length === 0;
    }, timeoutMs);
    return progressOf(this.#runner);
  }

  status(options: { selectors: string[]; utc: boolean }): {
    document: ReturnType<typeof statusView>;
    relations: string[][];
  } {
    const document = statusView(this.#model, { ...options, machineErrors: this.#runner.machineErrors });
    return { document, relations: relationRows(this.#model, Object.keys(document.applications)) };
  }

  showUnits({ units, ...options }: UnitViewOptions & { units: string[] }): Record<string, unknown> {
    const infos = units.map((name) => this.#model.unit(name));
    return Object.fromEntries(infos.map((unit) => [unit.name, unitView(this.#model, unit, options)]));
  }

  addSecret({ name, content, description }: { name: string; content: Databag; description?: string }): string {
    return this.#model.addSecret(name, content, description);
  }

  updateSecret({ secret, ...changes }: UserSecretChanges & { secret: string }): void {
    this.#model.updateSecret(secret, changes);
  }

  grantSecret({ secret, applications }: { secret: string; applications: string[] }): void {
    this.#model.grantSecret(secret, applications);
  }

  revokeSecret({ secret, applications }: { secret: string; applications: string[] }): void {
    this.#model.revokeSecret(secret, applications);
  }

  removeSecret({ secret, revision }: { secret: string; revision?: number }): void {
    this.#model.removeSecret(secret, revision);
  }

  secrets({ secret }: { secret?: string }): {
    secrets: ReturnType<Model['secrets']>;
    modelUuid: string;
    relations: Record<number, string>;
  } {
    return {
      secrets: secret === undefined ? this.#model.secrets() : [this.#model.secret(secret)],
      modelUuid: this.#model.settings.uuid,
      relations: Object.fromEntries(this.#model.relations().map(({ id, key }) => [id, key])),
    };
  }

  createSubnet({ path, prefix }: { path: string; prefix: string }): string {
    return azure.createSubnet(this.#azure, path, prefix);
  }

  deleteSubnet({ path }: { path: string }): void {
    azure.deleteSubnet(this.#azure, path);
  }

  createNsg({ path }: { path: string }): string {
    return azure.createNsg(this.#azure, path);
  }

  /** Every model's credential follows, as after `juju update-credential`: no hook runs. */
  setPassword({ value, keepOld }: { value: string; keepOld?: boolean }): void {
    azure.setPassword(this.#azure, value, { keepOld });
    this.#runner.controller.renewCredential();
  }

  setRights({ rights }: { rights: string }): void {
    azure.setRights(this.#azure, rights);
  }

  injectFault(fault: azure.Fault): void {
    azure.injectFault(this.#azure, fault);
  }

  clearFaults(): void {
    azure.clearFaults(this.#azure);
  }

  showAzure(): azure.AzureSummary {
    return azure.show(this.#azure);
  }
}
