import ipaddr from 'ipaddr.js';
import { JUJU_INFO, readCharm } from './charm-files.js';
import { reconfigured } from './config.js';
import { endsFor, isPeer } from './membership.js';
import { addMissingPeerRelations } from './relations.js';
import { removeRelation } from './removal.js';
import { resourcesWith } from './resources.js';
import type { Application, Unit } from './state.js';
import { storageConflict, storageCounts } from './storage-specs.js';
import { checkMountPoints, checkProvidable, instancesOf, provideStorage } from './storage.js';
import {
  ModelError,
  type CharmSource,
  type ConfigChanges,
  type DeployOptions,
  type RefreshOptions,
  type MachineInfo,
} from './types.js';
import type { World } from './world.js';

const DEFAULT_BASE = 'ubuntu@24.04';
export const APPLICATION_NAME = /^[a-z][a-z0-9]*(-[0-9]*[a-z][a-z0-9]*)*$/;
const MAX_NEW_UNITS = 10_000;

function addressIn(network: string, offset: number): string {
  const [first] = ipaddr.IPv4.parseCIDR(network);
  const number = first.octets.reduce((sum, octet) => sum * 256 + octet) + offset;
  return [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join('.');
}

export function addMachine(world: World, base = DEFAULT_BASE, constraints = ''): MachineInfo {
  const { uuid, network, publicNetwork } = world.state.settings;
  const number = world.nextNumber('machine');
  const id = String(number);
  const hostname = `juju-${uuid.slice(-6)}-${id}`;
  const address = addressIn(network, number + 10);
  const outside = publicNetwork && { publicAddress: addressIn(publicNetwork, number + 10) };
  const machine = {
    id,
    hostname,
    address,
    ...outside,
    base,
    constraints,
    started: false,
    since: world.now(),
    units: [],
  };
  world.state.machines.set(id, machine);
  world.notify({ kind: 'machine-added', machine: id });
  return machine;
}

export function addUnit(world: World, application: Application, machine: MachineInfo, principal?: Unit): string {
  const name = `${application.name}/${world.nextNumber(`unit ${application.name}`)}`;
  world.state.units.set(name, {
    name,
    application: application.name,
    machine: machine.id,
    life: 'alive',
    charm: application.charm,
    principal: principal?.name,
    subordinates: [],
    phase: 'new',
    rebooted: false,
    queued: [],
    failures: 0,
    seen: { leader: false },
    updateStatusDue: false,
    tasks: [],
    dice: world.random(),
    status: world.status('waiting', 'waiting for machine'),
    charmSetStatus: false,
    agentSince: world.now(),
    version: '',
    state: new Map(),
    ports: new Map(),
    memberships: new Map(),
    secrets: new Map(),
    changedSecrets: new Set(),
  });
  application.units.add(name);
  application.leader ??= name;
  machine.units.push(name);
  principal?.subordinates.push(name);
  world.awake.add(name);
  world.notify({ kind: 'unit-added', unit: name, machine: machine.id });
  provideStorage(world, world.unit(name), application.storageCounts?.keys() ?? []);
  return name;
}

function checkPlacement(world: World, base: string, count: number, to: readonly string[]): void {
  if (!Number.isInteger(count) || count < 0 || count > MAX_NEW_UNITS) {
    throw new ModelError(`the number of units is ${count}, but must be a whole number up to ${MAX_NEW_UNITS}`);
  }
  for (const id of to.slice(0, count)) {
    if (id.includes(':') || id === 'lxd')
      throw new ModelError(`cannot place a unit on "${id}": containers are not simulated`);
    if (id !== 'new' && world.machine(id).base !== base) {
      throw new ModelError(`cannot place a unit on machine ${id}: base does not match: "${base}"`);
    }
  }
}

export function addUnits(world: World, application: Application, count: number, to: readonly string[]): string[] {
  const { name, base, constraints } = application;
  const refuse = (reason: string): Error => new ModelError(`cannot add unit to application "${name}": ${reason}`);
  if (application.charm.subordinate) throw refuse('application is a subordinate');
  if (application.life !== 'alive') throw refuse('application is not alive');
  checkPlacement(world, base, count, to);
  checkMountPoints(world, application.charm, application.storageCounts ?? [], to.slice(0, count));
  return Array.from({ length: count }, (_, index) => {
    const id = to[index] ?? 'new';
    return addUnit(world, application, id === 'new' ? addMachine(world, base, constraints) : world.machine(id));
  });
}

export function deploy(world: World, source: CharmSource, options: DeployOptions): Application {
  const charm = readCharm(source, options.force ? undefined : world.state.settings.jujuVersion);
  const { name = charm.name, units = charm.subordinate ? 0 : 1, to = [], base = DEFAULT_BASE } = options;
  if (!APPLICATION_NAME.test(name)) throw new ModelError(`invalid application name "${name}"`);
  if (world.state.applications.has(name)) {
    throw new ModelError(`cannot add application "${name}": application already exists`);
  }
  if (charm.subordinate && (units > 0 || to.length > 0)) {
    throw new ModelError('cannot use --num-units or --to with subordinate application');
  }
  checkPlacement(world, base, units, to);
  const counts = storageCounts(charm, options.storage);
  checkProvidable(world, charm, counts);
  checkMountPoints(world, charm, counts, to.slice(0, units));
  const application: Application = {
    storageCounts: counts,
    resources: resourcesWith(charm, options.resources),
    ...reconfigured({ settings: new Map(), trust: options.trust ?? false }, charm.options, options.config ?? {}),
    name,
    charm: { ...charm, revision: world.nextNumber(`charm ${charm.name}`) },
    life: 'alive',
    base,
    constraints: options.constraints ?? '',
    version: '',
    leaderSettings: { data: new Map(), version: 0 },
    units: new Set(),
    relations: new Set(),
    skipsPeerHooks: false,
  };
  world.state.applications.set(name, application);
  addMissingPeerRelations(world, application);
  if (units > 0) addUnits(world, application, units, to);
  return application;
}

export function configure(world: World, application: Application, changes: ConfigChanges): void {
  Object.assign(application, reconfigured(application, application.charm.options, changes));
  world.wake(application.units);
}

export function refresh(world: World, application: Application, source: CharmSource, options: RefreshOptions): void {
  const charm = readCharm(source, options.force ? undefined : world.state.settings.jujuVersion);
  const refuse = (reason: string): Error =>
    new ModelError(`cannot upgrade application "${application.name}" to charm "${charm.name}": ${reason}`);
  if (charm.name !== application.charm.name && !options.switch) throw refuse('the name differs; use --switch');
  if (charm.subordinate !== application.charm.subordinate) throw refuse("cannot change an application's subordinacy");
  const dropped = world.relationsOf(application).filter((relation) => {
    const { endpoint } = endsFor(relation, application.name).local;
    const successor =
      endpoint.name === JUJU_INFO.name && endpoint.role === 'provider' ? endpoint : charm.endpoints.get(endpoint.name);
    return successor?.interface !== endpoint.interface || successor.role !== endpoint.role;
  });
  const broken = dropped.find((relation) => !isPeer(relation));
  if (broken) throw refuse(`would break relation "${broken.key}"`);
  const units = world.unitsOf(application);
  const isInUse = (name: string): boolean => units.some((unit) => instancesOf(unit, name).length > 0);
  const conflict = storageConflict(application.charm, charm, isInUse);
  if (conflict) throw refuse(conflict);
  const counts = storageCounts(charm, options.storage, application.storageCounts);
  checkProvidable(world, charm, counts);
  const added = [...counts.keys()].filter((name) => !application.charm.storage?.has(name));
  const resources = resourcesWith(charm, options.resources, application.resources);
  const current = { settings: application.settings, trust: options.trust ?? application.trust };
  Object.assign(application, reconfigured(current, charm.options, options.config ?? {}));
  application.charm = { ...charm, revision: world.nextNumber(`charm ${charm.name}`) };
  Object.assign(application, { storageCounts: counts, resources });
  for (const relation of dropped) removeRelation(world, relation, true);
  addMissingPeerRelations(world, application);
  for (const unit of units) {
    if (unit.life === 'alive') provideStorage(world, unit, added);
    if (unit.failed ? options.forceUnits : unit.phase === 'new' && !unit.running) unit.charm = application.charm;
  }
  world.wake(application.units);
}
