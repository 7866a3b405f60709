import { NamePool } from './collections.js';
import type { Application, Relation, State, Unit } from './state.js';
import { traitsOf } from './traits.js';
import {
  ModelError,
  type JujuTraits,
  type LogLevel,
  type ModelEvent,
  type ModelHost,
  type Status,
  type MachineInfo,
} from './types.js';

export const LOG_LENGTH = 10_000;

function found<T>(value: T | undefined, kind: string, name: string | number): T {
  if (value === undefined) throw new ModelError(`${kind} ${JSON.stringify(name)} not found`);
  return value;
}

/** The saved state, with the host and whatever can be worked out again after loading. */
export class World {
  /** Units that may have work. The scheduler looks at no other, so its cost does not grow with the model. */
  readonly awake = new NamePool();
  /** Machines whose lock is held. */
  readonly locked = new Set<string>();
  /** The controller's models by UUID, this one among them. They all hold the same map. */
  models = new Map<string, World>();
  /** Cross-model relations with changes that the other model has not heard of. */
  readonly unrelayed = new Set<Relation>();
  #traits?: JujuTraits;

  constructor(
    readonly state: State,
    private readonly host: ModelHost,
  ) {
    this.models.set(state.settings.uuid, this);
  }

  get traits(): JujuTraits {
    return (this.#traits ??= traitsOf(this.state.settings));
  }

  configure(changes: Partial<State['settings']>): void {
    Object.assign(this.state.settings, changes);
    if ('jujuVersion' in changes || 'traits' in changes) this.#traits = undefined;
  }

  relationChanged(relation: Relation): void {
    if (relation.twin) this.unrelayed.add(relation);
  }

  now(): number {
    return this.host.now();
  }

  notify(event: ModelEvent): void {
    this.host.notify?.(event);
  }

  download(resource: string, machine: string, path: string): void {
    this.host.download?.(resource, machine, path);
  }

  wake(units: Iterable<string>): void {
    for (const unit of units) this.awake.add(unit);
  }

  /** Mulberry32: its whole state is one number, which is saved with the model. */
  random(): number {
    const seed = (this.state.random = (this.state.random + 0x6d2b79f5) >>> 0);
    let mixed = Math.imul(seed ^ (seed >>> 15), seed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  randomDigits(length: number, radix: number): string {
    let digits = '';
    while (digits.length < length) digits += Math.floor(this.random() * radix).toString(radix);
    return digits;
  }

  /** Counts from 0, and never gives a number twice. */
  nextNumber(sequence: string): number {
    const number = this.state.sequences.get(sequence) ?? 0;
    this.state.sequences.set(sequence, number + 1);
    return number;
  }

  status(current: string, message = ''): Status {
    return { current, message, since: this.now() };
  }

  log(unit: string, level: LogLevel, module: string, message: string): void {
    const entry = { time: this.now(), unit, level, module, message };
    if (this.state.log.push(entry) > 2 * LOG_LENGTH) this.state.log = this.state.log.slice(-LOG_LENGTH);
    this.notify({ kind: 'log', entry });
  }

  /** One of this model's own. */
  application(name: string): Application {
    const application = this.party(name);
    return found(application.proxy ? undefined : application, 'application', name);
  }

  /** An application, or a proxy for one of another model. */
  party(name: string): Application {
    return found(this.state.applications.get(name), 'application', name);
  }

  /** Accepts `app/leader`. */
  unit(name: string): Unit {
    const real = name.endsWith('/leader') ? this.application(name.slice(0, -'/leader'.length)).leader : name;
    return found(this.state.units.get(real ?? name), 'unit', name);
  }

  machine(id: string): MachineInfo {
    return found(this.state.machines.get(id), 'machine', id);
  }

  relation(id: number): Relation {
    return found(this.state.relations.get(id), 'relation', id);
  }

  unitsOf(application: Application): Unit[] {
    return [...application.units].map((name) => this.unit(name));
  }

  relationsOf(application: Application): Relation[] {
    return [...application.relations].map((id) => this.relation(id));
  }

  leads(unit: Unit): boolean {
    return this.state.applications.get(unit.application)?.leader === unit.name;
  }
}
