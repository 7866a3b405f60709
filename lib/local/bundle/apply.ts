import type { ApplicationInfo, Model } from '../../model/index.js';
import type { StoredCharm } from '../charms/store.js';
import { CommandError, messageOf } from '../errors.js';
import { applicationIn, type Bundle, type BundleApplication, isMachineId } from './merge.js';

export interface BundleRequest {
  bundle: Bundle;
  /** The stored charm of each application. An application whose charm is from a charm store has none. */
  charms: Record<string, StoredCharm>;
  /** Machines of the model, by the bundle's ids for them. */
  machines: Record<string, string>;
  /** `--map-machines existing`: an id that the model has means that machine. */
  existingMachines: boolean;
  force: boolean;
}

/** When there are more units than placements, the last placement is used for the rest. */
function placeOf({ to }: BundleApplication, index: number): string {
  return to[index] ?? to.at(-1) ?? 'new';
}

class Deployment {
  readonly changes: string[] = [];
  readonly #machines: Map<string, string>;

  constructor(
    readonly model: Model,
    readonly request: BundleRequest,
  ) {
    // A second deployment finds the bundle's machines by the units that the first one put on them.
    const inferred = request.bundle.applications.flatMap((wanted) =>
      this.#unitMachines(wanted.name)
        .slice(0, wanted.to.length)
        .map((machine, index) => [placeOf(wanted, index), machine] as const),
    );
    const existing = request.existingMachines ? model.machines().map(({ id }) => [id, id] as const) : [];
    this.#machines = new Map([...inferred, ...existing, ...Object.entries(request.machines)]);
  }

  application(wanted: BundleApplication): void {
    const { name, options, trust, constraints } = wanted;
    const { force, charms } = this.request;
    const charm = Object.hasOwn(charms, name) ? charms[name] : undefined;
    const current = this.#find(name);
    if (!charm && current?.charm.name !== wanted.charm.replace(/^(ch|local):/, '')) {
      throw new CommandError(
        `juju-local has no charm store to get "${wanted.charm}" from; give the path of a .charm file, starting with ./`,
      );
    }
    if (charm && !current) {
      this.model.deploy(charm, {
        name,
        units: 0,
        config: options,
        trust,
        base: wanted.base ?? charm.bases[0],
        constraints,
        force,
      });
      this.changes.push(`deploy application ${name} using ${charm.name}`);
      return;
    }
    if (charm && charm.ref !== current?.charm.ref) {
      this.model.refresh(name, charm, { force });
      this.changes.push(`upgrade ${name} using charm ${charm.name}`);
    }
    this.#configure(this.model.application(name), wanted);
  }

  relation([a, b]: [string, string]): void {
    if (this.model.findRelation(a, b) !== undefined) return;
    this.model.relate(a, b);
    this.changes.push(`add relation ${a} - ${b}`);
  }

  units(wanted: BundleApplication): void {
    for (let index = this.#unitMachines(wanted.name).length; index < wanted.units; index++) {
      const machine = this.#machineFor(wanted, index);
      const [unit = ''] = this.model.addUnits(wanted.name, 1, [machine ?? 'new']);
      this.changes.push(`add unit ${unit} to ${machine ? '' : 'new '}machine ${this.model.unit(unit).machine}`);
    }
  }

  #configure(current: ApplicationInfo, { name, options, trust }: BundleApplication): void {
    const differing = Object.entries(options).filter(([key, value]) =>
      value === null ? Object.hasOwn(current.settings, key) : value !== current.config[key],
    );
    if (differing.length > 0) this.model.configure(name, Object.fromEntries(differing));
    // The model turns text into a number or a boolean, so only the model can tell whether the value changed.
    const { config } = this.model.application(name);
    const moved = differing.map(([key]) => key).filter((key) => config[key] !== current.config[key]);
    if (trust && !current.trust) {
      this.model.trust(name);
      moved.push('trust');
    }
    if (moved.length > 0) this.changes.push(`set application options for ${name}: ${moved.join(', ')}`);
  }

  #machineFor(wanted: BundleApplication, index: number): string | undefined {
    const place = placeOf(wanted, index);
    if (place === 'new') return undefined;
    if (isMachineId(place)) return this.#machines.get(place) ?? this.#addMachine(place);
    const hosts = this.#unitMachines(applicationIn(place));
    const [, number] = place.split('/');
    if (number === undefined) {
      const earlier = Array.from({ length: index }, (_, before) => placeOf(wanted, before));
      return hosts[earlier.filter((other) => other === place).length];
    }
    const host = hosts[Number(number)];
    if (host === undefined)
      throw new CommandError(`placement "${place}" specifies a unit that the bundle does not start`);
    return host;
  }

  #addMachine(place: string): string {
    const id = this.model.addMachine(this.request.bundle.machines[place]);
    this.#machines.set(place, id);
    this.changes.push(`add new machine ${id}${id === place ? '' : ` (bundle machine ${place})`}`);
    return id;
  }

  #find(name: string): ApplicationInfo | undefined {
    return this.model.applications().find((application) => application.name === name);
  }

  #unitMachines(application: string): string[] {
    const units = (this.#find(application)?.units ?? []).map((unit) => this.model.unit(unit));
    return units.filter(({ life }) => life === 'alive').map(({ machine }) => machine);
  }
}

function explained(subject: string, change: () => void): void {
  try {
    change();
  } catch (cause) {
    throw new CommandError(`cannot deploy bundle: ${subject}: ${messageOf(cause)}`, { cause });
  }
}

/** Adds what the model lacks and sets what differs; removes nothing. Gives a line for each change. */
export function applyBundle(model: Model, request: BundleRequest): string[] {
  const deployment = new Deployment(model, request);
  const { applications, relations } = request.bundle;
  for (const wanted of applications) explained(`application "${wanted.name}"`, () => deployment.application(wanted));
  for (const ends of relations) explained(`relation ${ends.join(' - ')}`, () => deployment.relation(ends));
  for (const wanted of applications) explained(`application "${wanted.name}"`, () => deployment.units(wanted));
  return deployment.changes;
}
