// The storage of units, and its hooks. An instance is provisioned at once, and is gone once it is detached.
import { posix } from 'node:path';
import type { Unit } from './state.js';
import { checkCountChange, specFor, type Directive } from './storage-specs.js';
import { ModelError, type CharmRevision, type Hook, type StorageInfo, type StorageSpec } from './types.js';
import type { World } from './world.js';

type Mount = Pick<StorageInfo, 'id' | 'location'>;

const nameOf = (id: string): string => id.slice(0, id.indexOf('/'));

export function instancesOf(unit: Unit, name?: string): StorageInfo[] {
  return [...(unit.storage?.values() ?? [])].filter(({ id }) => name === undefined || nameOf(id) === name);
}

/** https://github.com/juju/juju/blob/v3.6-rc1/state/filesystem.go */
function locationOf({ kind, location, maximum }: StorageSpec, id: string): string {
  if (kind === 'block') return `/dev/loop${id.split('/')[1]}`;
  return location && maximum === 1 ? location : posix.join(location ?? '/var/lib/juju/storage', id);
}

/** Juju lets no mount point of a machine hold another. `machines` has one entry for each unit that gets `counts`. */
export function checkMountPoints(
  world: World,
  charm: Pick<CharmRevision, 'storage'>,
  counts: Iterable<[string, number]>,
  machines: readonly string[],
): void {
  const wanted = [...counts].filter(([, count]) => count > 0);
  const describe = ({ id, location }: Mount): string => `mount point "${location}" for "${nameOf(id)}" storage`;
  const holds = (outer: Mount, inner: Mount): boolean =>
    posix.join(inner.location, '/').startsWith(posix.join(outer.location, '/'));
  const taken = new Map<string, Mount[]>();
  for (const [index, machine] of machines.entries()) {
    if (machine === 'new') continue;
    const existing =
      taken.get(machine) ?? world.machine(machine).units.flatMap((name) => instancesOf(world.unit(name)));
    const added = wanted.flatMap(([name]) => {
      const [spec, id] = [charm.storage?.get(name), `${name}/new-${index}`];
      return spec?.kind === 'filesystem' ? { id, location: locationOf(spec, id) } : [];
    });
    for (const mount of added) {
      const other = existing.find((each) => holds(each, mount) || holds(mount, each));
      if (!other) continue;
      const pair = holds(other, mount) ? [other, mount] : [mount, other];
      throw new ModelError(`validating filesystem mount points: ${pair.map(describe).join(' contains ')}`);
    }
    taken.set(machine, [...existing, ...added]);
  }
}

export function checkProvidable(
  world: World,
  charm: Pick<CharmRevision, 'storage'>,
  counts: Iterable<[string, number]>,
): void {
  for (const [name, count] of counts) {
    if (count > 0 && charm.storage?.get(name)?.kind === 'block' && world.state.settings.refusesBlockStorage)
      throw new ModelError(`the storage "${name}" is a block device, and these machines have only file systems`);
  }
}

/** Gives the ids of the new instances. */
export function attachStorage(world: World, unit: Unit, name: string, count: number): string[] {
  const spec = specFor(world.application(unit.application).charm, name, { count });
  return Array.from({ length: count }, () => {
    const id = `${name}/${world.nextNumber('storage')}`;
    const storage: StorageInfo = { id, kind: spec.kind, location: locationOf(spec, id), state: 'attaching' };
    (unit.storage ??= new Map()).set(id, storage);
    world.awake.add(unit.name);
    world.notify({ kind: 'mounted', machine: unit.machine, storage });
    return id;
  });
}

export function checkAddition(world: World, unit: Unit, name: string, directive: Directive): void {
  if (unit.life !== 'alive') throw new ModelError('unit is not found or not alive');
  if (!unit.charm.storage?.has(name)) throw new ModelError(`charm storage "${name}" not found`);
  checkCountChange(specFor(unit.charm, name, directive), instancesOf(unit, name).length, directive.count);
  checkProvidable(world, unit.charm, [[name, directive.count]]);
  checkMountPoints(world, unit.charm, [[name, directive.count]], [unit.machine]);
}

/** Gives a unit its application's count of each of these. */
export function provideStorage(world: World, unit: Unit, names: Iterable<string>): void {
  const { storageCounts } = world.application(unit.application);
  for (const name of names) attachStorage(world, unit, name, storageCounts?.get(name) ?? 0);
}

export function dropStorage(world: World, unit: Unit, storage: StorageInfo): void {
  unit.storage?.delete(storage.id);
  world.notify({ kind: 'unmounted', machine: unit.machine, storage });
}

export function detachStorage(world: World, id: string): void {
  const unit = [...world.state.units.values()].find(({ storage }) => storage?.has(id));
  const storage = unit?.storage?.get(id);
  if (!unit || !storage) throw new ModelError(`storage ${id} not found`);
  if (storage.state === 'detaching' || unit.life !== 'alive') return;
  const staying = instancesOf(unit, nameOf(id)).filter(({ state }) => state !== 'detaching');
  checkCountChange(specFor(world.application(unit.application).charm, nameOf(id), { count: 1 }), staying.length, -1);
  const hooks = [unit.running, unit.failed?.hook, ...unit.queued];
  const isKnown = storage.state === 'attached' || hooks.some((hook) => hook?.kind === 'hook' && hook.storage === id);
  if (isKnown) storage.state = 'detaching';
  else dropStorage(world, unit, storage);
  world.awake.add(unit.name);
}

/**
 * The storage hook that is due. A dying unit detaches all that it has, and hears nothing of what it was never told of.
 * https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/storage/resolver.go
 */
export function storageHook(world: World, unit: Unit): Hook | undefined {
  if (!unit.storage) return undefined;
  for (const storage of unit.life === 'dying' ? instancesOf(unit) : []) {
    if (storage.state === 'attaching') dropStorage(world, unit, storage);
    else storage.state = 'detaching';
  }
  const due = instancesOf(unit).filter(({ state }) => state !== 'attached');
  const storage = due[Math.floor(unit.dice * due.length)];
  const event = storage?.state === 'attaching' ? 'attached' : 'detaching';
  return storage && { kind: 'hook', name: `${nameOf(storage.id)}-storage-${event}`, storage: storage.id };
}

export function completeStorageHook(world: World, unit: Unit, { name, storage: id = '' }: Hook): void {
  const storage = unit.storage?.get(id);
  if (storage && name.endsWith('-detaching')) dropStorage(world, unit, storage);
  else if (storage?.state === 'attaching') storage.state = 'attached';
}
