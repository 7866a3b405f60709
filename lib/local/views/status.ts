import type {
  ApplicationInfo,
  CharmRevision,
  MachineInfo,
  Model,
  RelationInfo,
  Status,
  UnitInfo,
} from '../../model/index.js';
import { CONTROLLER_NAME } from '../home.js';
import { ARCHITECTURE } from '../version.js';
import { offersView, type OfferStatus, type SaasStatus, saasView } from './offers.js';
import { statusTime, timeParts } from './time.js';

export interface StatusView {
  current: string;
  message?: string;
  since?: string;
  version?: string;
  life?: string;
}

export interface UnitStatus {
  'workload-status': StatusView;
  'juju-status': StatusView;
  leader?: true;
  'upgrading-from'?: string;
  machine?: string;
  'open-ports'?: string[];
  'public-address'?: string;
  subordinates?: Record<string, UnitStatus>;
}

export interface ApplicationStatus {
  charm: string;
  base: { name: string; channel: string };
  'charm-origin': 'local';
  'charm-name': string;
  'charm-rev': number;
  exposed: boolean;
  life?: string;
  'application-status': StatusView;
  relations?: Record<string, { 'related-application': string; interface: string; scope: string }[]>;
  'subordinate-to'?: string[];
  units?: Record<string, UnitStatus>;
  version?: string;
  'endpoint-bindings': Record<string, string>;
}

export interface MachineStatus {
  'juju-status': StatusView;
  hostname?: string;
  'dns-name'?: string;
  'ip-addresses'?: string[];
  'instance-id': string;
  'machine-status': StatusView;
  base: { name: string; channel: string };
  constraints?: string;
  hardware: string;
}

/** What `status --format json` prints. */
export interface ModelStatus {
  model: {
    name: string;
    type: 'iaas';
    controller: string;
    cloud: string;
    region?: string;
    version: string;
    'model-status': StatusView;
    sla: string;
  };
  machines: Record<string, MachineStatus>;
  applications: Record<string, ApplicationStatus>;
  'application-endpoints'?: Record<string, SaasStatus>;
  offers?: Record<string, OfferStatus>;
  storage: Record<string, never>;
  controller: { timestamp: string };
}

interface StatusOptions {
  selectors: readonly string[];
  utc: boolean;
  machineErrors: ReadonlyMap<string, string>;
}

export const charmUrl = ({ name, revision }: CharmRevision): string => `local:${name}-${revision}`;

/** Juju leaves out what is empty. */
function filled<T extends object>(value: T): T | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}

function baseOf(base: string): { name: string; channel: string } {
  const [name = '', channel = ''] = base.split('@');
  return { name, channel };
}

function byName<T extends { name: string }, V>(items: readonly T[], view: (item: T) => V): Record<string, V> {
  const sorted = items.toSorted((a, b) => naturally(a.name, b.name));
  return Object.fromEntries(sorted.map((item) => [item.name, view(item)]));
}

/** `a/2` comes before `a/10`. */
function naturally(a: string, b: string): number {
  const padded = (name: string): string => name.replace(/\d+$/, (digits) => digits.padStart(9, '0'));
  return padded(a) < padded(b) ? -1 : 1;
}

export function wildcard(pattern: string): RegExp {
  return new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`);
}

class StatusBuilder {
  constructor(
    readonly model: Model,
    readonly options: StatusOptions,
  ) {}

  status({ current, message, since }: Status): StatusView {
    return { current, message: message || undefined, since: statusTime(since, this.options.utc) };
  }

  machine({ id, hostname, address, base, constraints, started, since }: MachineInfo): MachineStatus {
    const error = this.options.machineErrors.get(id);
    const [agent, instance] = started
      ? ['started', 'running']
      : error
        ? ['down', 'provisioning error']
        : ['pending', 'allocating'];
    return {
      'juju-status': {
        ...this.status({ current: agent, message: '', since }),
        version: this.model.settings.jujuVersion,
      },
      ...(started && { hostname, 'dns-name': address, 'ip-addresses': [address] }),
      'instance-id': started ? hostname : 'pending',
      'machine-status': this.status({ current: instance, message: error ?? '', since }),
      base: baseOf(base),
      constraints: constraints || undefined,
      hardware: `arch=${ARCHITECTURE}`,
    };
  }

  unit(unit: UnitInfo): UnitStatus {
    const behind = unit.charm.revision !== this.model.application(unit.application).charm.revision;
    const subordinates = unit.subordinates.map((name) => this.model.unit(name));
    const life = unit.life === 'alive' ? undefined : unit.life;
    return {
      'workload-status': this.status(unit.workload),
      'juju-status': { ...this.status(unit.agent), version: this.model.settings.jujuVersion, life },
      leader: unit.leader || undefined,
      'upgrading-from': behind ? charmUrl(unit.charm) : undefined,
      machine: unit.principal ? undefined : unit.machine,
      'open-ports': filled(unit.ports),
      'public-address': this.model.machine(unit.machine).started ? unit.address : undefined,
      subordinates: filled(byName(subordinates, (subordinate) => this.unit(subordinate))),
    };
  }

  application({ name, charm, ...application }: ApplicationInfo, principals: readonly UnitInfo[]): ApplicationStatus {
    const relations: NonNullable<ApplicationStatus['relations']> = Object.create(null);
    for (const relation of this.model.relations()) {
      const [own, other] = endsFor(relation, name);
      if (!own || !other) continue;
      const related = {
        'related-application': other.application,
        interface: relation.interface,
        scope: relation.scope,
      };
      (relations[own.endpoint.name] ??= []).push(related);
    }
    const hosts = Object.values(relations).flatMap((list) => list.filter(({ scope }) => scope === 'container'));
    const units = principals.filter((unit) => unit.application === name);
    return {
      charm: charmUrl(charm),
      base: baseOf(application.base),
      'charm-origin': 'local',
      'charm-name': charm.name,
      'charm-rev': charm.revision,
      exposed: application.exposed,
      life: application.life === 'alive' ? undefined : application.life,
      'application-status': this.status(application.status),
      relations: filled(relations),
      'subordinate-to': charm.subordinate
        ? filled([...new Set(hosts.map((host) => host['related-application']))])
        : undefined,
      units: filled(byName(units, (unit) => this.unit(unit))),
      version: application.version || undefined,
      'endpoint-bindings': Object.fromEntries(
        ['', ...charm.endpoints.keys(), ...charm.extraBindings].map((key) => [key, 'alpha']),
      ),
    };
  }
}

type End = RelationInfo['ends'][number];

/** An application's end of a relation, then the far end, which is the same one for peers. */
export function endsFor({ ends }: RelationInfo, application: string): [End | undefined, End | undefined] {
  const own = ends.find((end) => end.application === application);
  return [own, ends.find((end) => end !== own) ?? own];
}

export function statusView(model: Model, options: StatusOptions): ModelStatus {
  const patterns = options.selectors.map(wildcard);
  const selects = (...names: string[]): boolean =>
    patterns.length === 0 || patterns.some((pattern) => names.some((name) => pattern.test(name)));
  const family = (unit: UnitInfo): UnitInfo[] => [unit, ...unit.subordinates.map((name) => model.unit(name))];
  const isSelected = ({ name, application, machine, workload }: UnitInfo): boolean =>
    selects(name, application, machine, workload.current);
  const principals = model.units().filter((unit) => !unit.principal && family(unit).some(isSelected));
  const shown = principals.flatMap(family);
  const machines = model.machines().filter(({ id }) => selects(id) || shown.some((unit) => unit.machine === id));
  const applications = model
    .applications()
    .filter(({ name }) => selects(name) || shown.some((unit) => unit.application === name));

  const builder = new StatusBuilder(model, options);
  const { name, jujuVersion: version, cloud } = model.settings;
  const { clock, zone } = timeParts(Date.now(), options.utc);
  return {
    model: {
      name,
      type: 'iaas',
      controller: CONTROLLER_NAME,
      cloud: cloud?.name ?? '',
      region: cloud?.region,
      version,
      'model-status': { current: 'available' },
      sla: 'unsupported',
    },
    machines: Object.fromEntries(machines.map((machine) => [machine.id, builder.machine(machine)])),
    applications: byName(applications, (application) => builder.application(application, principals)),
    'application-endpoints': filled(saasView(model)),
    offers: filled(offersView(model)),
    storage: {},
    controller: { timestamp: clock + zone },
  };
}

/** Provider, requirer, interface and type of each relation that one of the applications is in. */
export function relationRows(model: Model, applications: readonly string[]): string[][] {
  return model
    .relations()
    .filter(({ ends }) => ends.some(({ application }) => applications.includes(application)))
    .map((relation) => {
      const [requirer = '', provider] = relation.key.split(' ');
      const type = provider === undefined ? 'peer' : relation.scope === 'container' ? 'subordinate' : 'regular';
      return [provider ?? requirer, requirer, relation.interface, type];
    })
    .sort();
}
