import { journalPath } from '../../lib/workload/journal.js';
import { CLOUD_FILE, FLAGS_FILE, SERVICES } from './charms.js';

const BAD_VALUE = /(crash|latent)\d+/;
const PASSWORD = /password-\d+/;

function must(condition, message) {
  if (!condition) throw new Error(message);
}

const turnOf = (unit, machine) => JSON.parse(machine.readFile(journalPath(unit)) ?? '{}').turn?.token;
export const isInTurn = (unit, machine) => turnOf(unit, machine) !== undefined;

/** Judges a run from outside, by the machines' services and files and by what Juju shows. */
export class Invariants {
  /** By machine: services that have been ready, and those of them that the charm has restarted since. */
  #served = new Map();
  #restarting = new Map();
  #cures = new Set();
  #touchedBy = new Map();
  #mostWorkers = 0;

  constructor(cluster, budget) {
    Object.assign(this, { cluster, budget });
  }

  #unitOn(machine) {
    return this.cluster.model.units().find((unit) => unit.machine === machine.id);
  }

  #look() {
    const { model, isReady } = this.cluster;
    for (const machine of model.machines()) {
      if (!this.#served.has(machine)) continue;
      for (const service of machine.running().filter((name) => isReady(machine, name))) {
        this.#served.get(machine).add(service);
        this.#restarting.get(machine)?.delete(service);
      }
    }
  }

  /** A service that something else took down is not the charm's doing until it has been seen ready again. */
  excuse(machine) {
    this.#served.get(machine)?.clear();
  }

  /** After a skip, the unit's outage leaves the budget, and what failed on it may be tried on another. */
  writeOff(machine) {
    for (const service of this.#restarting.get(machine) ?? []) this.#served.get(machine).delete(service);
    this.#restarting.delete(machine);
    for (const machines of this.#touchedBy.values()) machines.delete(machine);
  }

  #restarted(machine, service) {
    this.#restarting.set(machine, (this.#restarting.get(machine) ?? new Set()).add(service));
    const { application } = this.#unitOn(machine);
    const { model, isReady } = this.cluster;
    // A unit that is already down may try its cure beside one that stayed down, unless both would lack this service.
    const wasDown = Object.keys(SERVICES[application]).some((other) => other !== service && !isReady(machine, other));
    const down = model.units(application).filter(({ name }) => {
      const unready = this.#restarting.get(model.machine(name)) ?? new Set();
      return wasDown && !isInTurn(name, model.machine(name)) ? unready.has(service) : unready.size > 0;
    });
    const allowed = application === 'control' ? 1 : this.#workerBudget();
    must(
      down.length <= allowed,
      `${down.map(({ name }) => name).join(' and ')} are restarting; the budget is ${allowed}`,
    );
  }

  #workerBudget() {
    const amount = Number.parseInt(this.budget);
    return this.budget.endsWith('%') ? Math.max(1, Math.floor((this.#mostWorkers * amount) / 100)) : amount;
  }

  #wrote(machine, path) {
    const content = machine.readFile(path);
    JSON.parse(content);
    must(path !== CLOUD_FILE || machine.fileMode(path) === 0o600, `${path} is readable by others`);
    const value = BAD_VALUE.exec(content)?.[0];
    if (!value || !this.#served.get(machine)?.size) return;
    const others = [...(this.#touchedBy.get(value) ?? [])].filter((other) => other !== machine);
    const alive = others.map((other) => this.#unitOn(other)).filter((unit) => unit?.life === 'alive');
    must(alive.length === 0, `${value} reached ${this.#unitOn(machine).name} after it had failed on ${alive[0]?.name}`);
    this.#touchedBy.set(value, new Set([...others, machine]));
  }

  afterEffect({ kind, target }, machine) {
    if (kind === 'stop') this.#restarting.delete(machine);
    if (kind !== 'restart' && target !== CLOUD_FILE && target !== FLAGS_FILE) return;
    const wasServing = this.#served.get(machine)?.has(target);
    this.#look();
    if (kind === 'restart') {
      // After a kill, a turn repeats its restart. That takes away nothing that was there when the turn began.
      const turn = turnOf(this.#unitOn(machine).name, machine);
      const cure = `${machine.id} ${turn} ${target}`;
      if (!wasServing && turn) this.#cures.add(cure);
      if (wasServing && !this.#cures.has(cure)) this.#restarted(machine, target);
    }
    if (kind === 'write') this.#wrote(machine, target);
  }

  afterHook({ unit, name, result, faulted, error }) {
    const { model } = this.cluster;
    const logged = () => model.log().findLast(({ level }) => level === 'ERROR')?.message;
    if (result === 'failed' && !faulted) throw new Error(`${name} failed on ${unit}: ${error}: ${logged()}`);
    const { units, status } = model.application(unit.split('/')[0]);
    this.said(status.message);
    if (unit.startsWith('worker/')) this.#mostWorkers = Math.max(this.#mostWorkers, units.length);
    if (!units.includes(unit)) return;
    const [machine, shown] = [model.machine(unit), model.status(unit)];
    this.said(shown);
    // A first installation takes no turns.
    if (!this.#served.has(machine) && /^active|its turn|held: /.test(shown)) this.#served.set(machine, new Set());
    this.#look();
  }

  said(text) {
    must(!PASSWORD.test(text), `a secret is shown: ${text}`);
  }

  /** Every process runs what the operator last asked for, and every status says so. */
  converged({ subnet, password, flags }) {
    const { model, isReady } = this.cluster;
    const units = [...model.units('control'), ...model.units('worker')];
    for (const { name, application } of units) {
      const machine = model.machine(name);
      const wanted = {
        [CLOUD_FILE]: JSON.stringify({ subnet, password }),
        [FLAGS_FILE]: JSON.stringify({ flags: flags[application] }),
      };
      must(model.status(name).startsWith('active'), `${name} is ${model.status(name)}`);
      for (const [service, files] of Object.entries(SERVICES[application])) {
        must(isReady(machine, service), `${service} is not ready on ${name}`);
        for (const path of files) {
          must(machine.readFile(path) === wanted[path], `${name} has ${machine.readFile(path)} in ${path}`);
          must(machine.process(service).readFile(path) === wanted[path], `${service} on ${name} runs an old ${path}`);
        }
      }
    }
    for (const application of ['source', 'control']) {
      const { current, message } = model.application(application).status;
      const count = `applied on ${units.length}/${units.length} units`;
      must(current === 'active' && message === count, `${application} is ${current}: ${message}`);
    }
  }
}
