import { addressBag } from './addresses.js';
import { SortedNames } from './collections.js';
import {
  applicationOf,
  mergeBag,
  sameBag,
  type Bag,
  type Membership,
  type Relation,
  type RelationEnd,
  type Unit,
} from './state.js';
import type { Hook } from './types.js';
import type { World } from './world.js';

type RelationHook = NonNullable<Hook['relation']>;
type Backlog = Record<'departed' | 'joined' | 'changed', SortedNames>;

/**
 * For each membership, the remote units whose changes no hook has reported yet. It is built on first use, and then kept
 * up to date.
 */
const backlogs = new WeakMap<Membership, Backlog>();

export function isPeer(relation: Relation): boolean {
  return relation.ends.length === 1;
}

export function endsFor(relation: Relation, application: string): { local: RelationEnd; remote: RelationEnd } {
  const [first, second = first] = relation.ends;
  return first.application === application ? { local: first, remote: second } : { local: second, remote: first };
}

/** The units in scope on the other side: over a container-scoped relation, only those that share a principal. */
export function counterparts(world: World, relation: Relation, unit: Unit): Iterable<string> {
  const { inScope } = endsFor(relation, unit.application).remote;
  if (relation.scope === 'global') return inScope;
  const principal = world.unit(unit.principal ?? unit.name);
  return [principal.name, ...principal.subordinates].filter((name) => inScope.has(name));
}

/** The version of a unit's bag, or undefined once it is leaving: Juju announces that before the unit's own hooks. */
export function presentVersion(world: World, end: RelationEnd, name: string): number | undefined {
  if (!end.inScope.has(name) || world.state.units.get(name)?.life === 'dying') return undefined;
  return end.unitBags.get(name)?.version;
}

function classify(membership: Membership, name: string, version: number | undefined): void {
  const backlog = backlogs.get(membership);
  if (!backlog) return;
  const known = membership.members.get(name);
  backlog.departed.include(name, known !== undefined && version === undefined);
  backlog.joined.include(name, known === undefined && version !== undefined);
  backlog.changed.include(name, known !== undefined && version !== undefined && known !== version);
}

function backlogOf(world: World, relation: Relation, unit: Unit, membership: Membership): Backlog {
  let backlog = backlogs.get(membership);
  if (!backlog) {
    backlog = { departed: new SortedNames(), joined: new SortedNames(), changed: new SortedNames() };
    backlogs.set(membership, backlog);
    const { remote } = endsFor(relation, unit.application);
    for (const name of [...counterparts(world, relation, unit), ...membership.members.keys()]) {
      if (name !== unit.name) classify(membership, name, presentVersion(world, remote, name));
    }
  }
  return backlog;
}

function acknowledge(membership: Membership, name: string, version: number): void {
  membership.members.set(name, version);
  membership.cache.delete(name);
}

function skipsHooks(world: World, relation: Relation): boolean {
  return isPeer(relation) && world.application(relation.ends[0].application).skipsPeerHooks;
}

/** Tells these units that one on the other side came, went or wrote its bag. */
export function tellMembers(world: World, relation: Relation, about: string, listeners: Iterable<string>): void {
  const version = presentVersion(world, endsFor(relation, applicationOf(about)).local, about);
  const skips = version !== undefined && skipsHooks(world, relation);
  for (const name of listeners) {
    const membership = world.state.units.get(name)?.memberships.get(relation.id);
    if (!membership || name === about) continue;
    if (skips && membership.created) acknowledge(membership, about, version);
    else world.awake.add(name);
    classify(membership, about, version);
  }
}

export function announce(world: World, relation: Relation, unit: Unit): void {
  tellMembers(world, relation, unit.name, counterparts(world, relation, unit));
  world.relationChanged(relation);
}

/** Records the `joined` and `changed` hooks for this unit's peers as run, where its application skips them. */
export function catchUpWithPeers(world: World, relation: Relation, unit: Unit): void {
  const membership = unit.memberships.get(relation.id);
  if (!membership?.created || !skipsHooks(world, relation)) return;
  for (const name of relation.ends[0].inScope) {
    const version = presentVersion(world, relation.ends[0], name);
    if (version !== undefined && name !== unit.name) acknowledge(membership, name, version);
  }
  membership.owed = undefined;
  backlogs.delete(membership);
}

export function enterScope(world: World, relation: Relation, unit: Unit): void {
  const { local } = endsFor(relation, unit.application);
  local.unitBags.set(unit.name, { data: addressBag(world.machine(unit.machine)), version: 0 });
  if (world.leads(unit) && relation.status?.current === 'joining') relation.status = world.status('joined');
  local.inScope.add(unit.name);
  unit.memberships.set(relation.id, { created: false, members: new Map(), applicationVersion: 0, cache: new Map() });
  announce(world, relation, unit);
}

/** Writes the bag of a unit or an application. A write that changes nothing wakes nobody. */
export function writeBag(world: World, relation: Relation, owner: string, changes: Bag): void {
  const { local, remote } = endsFor(relation, applicationOf(owner));
  const bag = owner === local.application ? local.bag : local.unitBags.get(owner);
  if (!bag) return;
  const data = mergeBag(bag.data, changes);
  if (sameBag(data, bag.data)) return;
  bag.data = data;
  bag.version++;
  world.relationChanged(relation);
  if (bag === local.bag) world.wake(remote.inScope);
  else announce(world, relation, world.unit(owner));
}

export function relationHook(relation: Relation, unit: Unit, event: RelationHook['event'], remoteUnit?: string): Hook {
  const { local, remote } = endsFor(relation, unit.application);
  const endpoint = local.endpoint.name;
  const departingUnit = event !== 'departed' ? undefined : unit.life === 'dying' ? unit.name : remoteUnit;
  const remoteApp = event === 'broken' && unit.memberships.get(relation.id)?.restored ? '' : remote.application;
  return {
    kind: 'hook',
    name: `${endpoint}-relation-${event}`,
    relation: { id: relation.id, endpoint, event, remoteApp, remoteUnit, departingUnit },
  };
}

/**
 * The next hook that is due in one relation, once `relation-created` has run.
 * https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/relation/resolver.go
 */
export function nextRelationHook(
  world: World,
  relation: Relation,
  unit: Unit,
  membership: Membership,
): Hook | undefined {
  const hook = (event: RelationHook['event'], remote?: string): Hook => relationHook(relation, unit, event, remote);
  if (membership.owed !== undefined) return hook('changed', membership.owed);
  if (relation.life === 'dying' || unit.life === 'dying') {
    let first: string | undefined;
    for (const name of membership.members.keys()) if (first === undefined || name < first) first = name;
    if (first !== undefined) return hook('departed', first);
    return isPeer(relation) && !membership.restored ? undefined : hook('broken');
  }
  const { departed, joined, changed } = backlogOf(world, relation, unit, membership);
  if (departed.first !== undefined) return hook('departed', departed.first);
  if (endsFor(relation, unit.application).remote.bag.version !== membership.applicationVersion) return hook('changed');
  if (joined.first !== undefined) return hook('joined', joined.first);
  return changed.first === undefined ? undefined : hook('changed', changed.first);
}

/** Records what a hook reports as it begins, so that later changes are reported again. */
export function beginRelationHook(world: World, unit: Unit, { id, event, remoteUnit }: RelationHook): void {
  const membership = unit.memberships.get(id);
  if (!membership) return;
  const { remote } = endsFor(world.relation(id), unit.application);
  if (event === 'created') membership.created = true;
  if (remoteUnit === undefined) {
    if (event === 'changed') membership.applicationVersion = remote.bag.version;
    return;
  }
  if (event === 'departed') {
    membership.members.delete(remoteUnit);
    membership.cache.delete(remoteUnit);
  } else {
    acknowledge(membership, remoteUnit, remote.unitBags.get(remoteUnit)?.version ?? 0);
  }
  membership.owed = event === 'joined' ? remoteUnit : undefined;
  classify(membership, remoteUnit, presentVersion(world, remote, remoteUnit));
}
