import { addressesOf } from './addresses.js';
import { addUnit } from './deployment.js';
import { endsFor, enterScope, isPeer, nextRelationHook, relationHook } from './membership.js';
import { dropUnit, leaveScope } from './removal.js';
import { tickSecrets } from './secret-timers.js';
import { changedSecret } from './secrets.js';
import type { Application, Relation, Unit } from './state.js';
import { storageHook } from './storage.js';
import { findTask } from './tasks.js';
import type { Hook, Operation } from './types.js';
import type { World } from './world.js';

export function hookNamed(name: string): Hook {
  return { kind: 'hook', name };
}

/** The providing side of `juju-info`, which runs no hooks. */
function isImplicit(relation: Relation, unit: Unit): boolean {
  const { endpoint } = endsFor(relation, unit.application).local;
  return endpoint.name === 'juju-info' && endpoint.role === 'provider';
}

function mayEnter(world: World, relation: Relation, unit: Unit): boolean {
  const { local, remote } = endsFor(relation, unit.application);
  if (!isImplicit(relation, unit) && !unit.charm.endpoints.has(local.endpoint.name)) return false;
  if (relation.scope === 'global' || unit.principal === undefined) return true;
  // A subordinate stays out of its application's relations with other principals.
  const principal = world.unit(unit.principal);
  return principal.application === remote.application || world.application(remote.application).charm.subordinate;
}

function attachSubordinate(world: World, relation: Relation, unit: Unit): void {
  const other = world.application(endsFor(relation, unit.application).remote.application);
  if (unit.principal !== undefined || !other.charm.subordinate) return;
  if (unit.subordinates.some((name) => other.units.has(name))) return;
  addUnit(world, other, world.machine(unit.machine), unit);
}

/** What a unit's agent does between hooks: it enters new relations, and leaves the implicit ones that end. */
function updateScopes(world: World, unit: Unit, relations: Relation[]): void {
  for (const relation of relations) {
    const membership = unit.memberships.get(relation.id);
    // After a restart, the unit's daemon assumes that `relation-created` has run in every relation that the unit has
    // entered.
    // https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/relation/statetracker.go
    if (membership?.restored && !isImplicit(relation, unit)) membership.created = true;
    if (relation.life === 'alive' && unit.life === 'alive') {
      if (!membership && mayEnter(world, relation, unit)) enterScope(world, relation, unit);
      if (relation.scope === 'container' && unit.memberships.has(relation.id)) attachSubordinate(world, relation, unit);
    } else if (membership && isImplicit(relation, unit)) leaveScope(world, relation, unit);
    // A relation that ends between the unit's entry and its `created` hook gets `broken` alone.
    else if (membership) membership.created = true;
  }
}

function createdHook(unit: Unit, relations: Relation[]): Hook | undefined {
  const due = relations.filter((one) => unit.memberships.get(one.id)?.created === false && !isImplicit(one, unit));
  const relation = due[Math.floor(unit.dice * due.length)];
  return relation && relationHook(relation, unit, 'created');
}

function leadershipHook(unit: Unit, application: Application): Hook | undefined {
  if (application.leader === unit.name) return unit.seen.leader ? undefined : hookNamed('leader-elected');
  unit.seen.leader = false;
  const current = unit.seen.leaderSettings === application.leaderSettings.version;
  return current ? undefined : hookNamed('leader-settings-changed');
}

function secretHook(world: World, unit: Unit): Hook | undefined {
  const { ownerHooks } = world.state;
  if (ownerHooks.size === 0 && unit.changedSecrets.size === 0) return undefined;
  const owned = [
    ...(ownerHooks.get(unit.name) ?? []),
    ...((world.leads(unit) && ownerHooks.get(unit.application)) || []),
  ];
  const named = (name: string): Hook | undefined => owned.find((hook) => hook.name === name);
  const secret = changedSecret(world, unit);
  const changed = secret && { ...hookNamed('secret-changed'), secret };
  return named('secret-expired') ?? named('secret-rotate') ?? changed ?? named('secret-remove');
}

function taskOperation(world: World, unit: Unit): Operation | undefined {
  const tasks = unit.tasks.map((id) => findTask(world, id));
  const task = tasks.find(({ exec }) => !exec?.local) ?? tasks[0];
  if (task?.action) return { kind: 'action', name: task.action.name, task: task.id };
  return task?.exec && { kind: 'exec', command: task.exec.command, task: task.id };
}

function otherRelationHook(world: World, unit: Unit): Hook | undefined {
  const regular: Hook[] = [];
  const peers: Hook[] = [];
  for (const [id, membership] of unit.memberships) {
    const relation = world.relation(id);
    const hook = membership.created && nextRelationHook(world, relation, unit, membership);
    if (hook) (isPeer(relation) && !membership.restored ? peers : regular).push(hook);
  }
  const due = regular.length > 0 ? regular : peers;
  return due[Math.floor(unit.dice * due.length)];
}

function teardownHook(world: World, unit: Unit): Hook | undefined {
  const hook = otherRelationHook(world, unit);
  if (hook) return hook;
  if (unit.phase === 'started') return hookNamed('stop');
  if (unit.phase === 'installed' || unit.phase === 'stopped') return hookNamed('remove');
  if (unit.subordinates.length === 0) dropUnit(world, unit);
  return undefined;
}

function routineHook(world: World, unit: Unit, application: Application): Hook | undefined {
  if (unit.phase === 'new') return hookNamed('install');
  const { charm, configHash } = application;
  if (unit.charm.revision !== charm.revision || unit.charm.name !== charm.name) return hookNamed('upgrade-charm');
  if (unit.seen.attachments !== application.attachments) return hookNamed('upgrade-charm');
  if (unit.seen.configHash !== configHash || unit.seen.address !== addressesOf(world.machine(unit.machine)).join()) {
    return hookNamed('config-changed');
  }
  return otherRelationHook(world, unit) ?? (unit.updateStatusDue ? hookNamed('update-status') : undefined);
}

/**
 * Juju keeps no queue of events. It compares what the unit has handled with the model, and runs the hook for the first
 * difference.
 * https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/resolver.go
 */
export function dueOperation(world: World, unit: Unit): Operation | undefined {
  const application = world.application(unit.application);
  const alive = unit.life === 'alive';
  if (unit.rebooted && alive && !unit.failed) return hookNamed('start');
  if (unit.phase !== 'new' && !unit.failed && unit.queued.length === 0) {
    const relations = world.relationsOf(application);
    updateScopes(world, unit, relations);
    const hook =
      alive && (createdHook(unit, relations) ?? leadershipHook(unit, application) ?? secretHook(world, unit));
    if (hook) return hook;
  }
  const task = taskOperation(world, unit);
  if (task) return task;
  if (unit.failed) return unit.failed.retryNow ? unit.failed.hook : undefined;
  return (
    unit.queued[0] ??
    storageHook(world, unit) ??
    (alive ? routineHook(world, unit, application) : teardownHook(world, unit))
  );
}

export function needsLock(world: World, unit: Unit, operation: Operation): boolean {
  if (operation.kind === 'exec') return !findTask(world, operation.task).exec?.parallel;
  return operation.kind === 'hook' || !unit.charm.actions.get(operation.name)?.parallel;
}

/**
 * The operation that the unit can begin now. A unit that has none is not looked at again until a change concerns it.
 */
export function nextOperation(world: World, name: string): Operation | undefined {
  const unit = world.state.units.get(name);
  const operation = unit && !unit.running && world.machine(unit.machine).started && dueOperation(world, unit);
  if (operation && !(world.locked.has(unit.machine) && needsLock(world, unit, operation))) return operation;
  world.awake.delete(name);
  return undefined;
}

/** Fires the timers that are due, and gives the time of the next. */
export function tick(world: World): number | undefined {
  const now = world.now();
  const { updateStatusMs, retryHooks } = world.state.settings;
  let next = tickSecrets(world);
  for (const unit of world.state.units.values()) {
    const { failed } = unit;
    if (retryHooks && failed?.retryAt !== undefined && !failed.retryNow) {
      failed.retryNow = failed.retryAt <= now;
      if (failed.retryNow) world.awake.add(unit.name);
      else next = Math.min(next, failed.retryAt);
    }
    if (updateStatusMs === 0 || unit.phase !== 'started') continue;
    if (unit.updateStatusAt !== undefined && unit.updateStatusAt <= now) {
      Object.assign(unit, { updateStatusDue: true, updateStatusAt: undefined });
      world.awake.add(unit.name);
    }
    unit.updateStatusAt ??= now + Math.round(updateStatusMs * (0.8 + 0.4 * world.random()));
    next = Math.min(next, unit.updateStatusAt);
  }
  return next === Infinity ? undefined : next;
}
