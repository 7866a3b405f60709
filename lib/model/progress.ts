import { addressesOf } from './addresses.js';
import { beginRelationHook, catchUpWithPeers } from './membership.js';
import { beginOwnerHook } from './owner-hooks.js';
import { leaveScope } from './removal.js';
import { hookNamed } from './scheduler.js';
import { scheduleRotation } from './secret-timers.js';
import type { Unit } from './state.js';
import { completeStorageHook } from './storage.js';
import { ModelError, type Hook } from './types.js';
import { noteStatus } from './views.js';
import type { World } from './world.js';

const STATUS_DURING = new Map([
  ['install', 'installing charm software'],
  ['stop', 'stopping charm software'],
  ['remove', 'cleaning up prior to charm deletion'],
]);

/** Records what the hook reports. If it then fails it is retried or skipped by name, so this need not be undone. */
export function beginHook(world: World, unit: Unit, hook: Hook): void {
  const application = world.application(unit.application);
  const { name, relation, secret } = hook;
  if (unit.queued[0] === hook) unit.queued.shift();
  unit.failed = undefined;
  unit.updateStatusDue = false;
  const during = STATUS_DURING.get(name);
  if (during) unit.status = world.status('maintenance', during);
  if (relation) beginRelationHook(world, unit, relation);
  else if (name === 'secret-changed') unit.changedSecrets.delete(secret?.id ?? '');
  else if (secret) beginOwnerHook(world, unit, name, secret);
  else if (name === 'install' || name === 'upgrade-charm') unit.seen.attachments = application.attachments;
  else if (name === 'start') unit.rebooted = false;
  else if (name === 'leader-elected') unit.seen.leader = true;
  else if (name === 'leader-settings-changed') unit.seen.leaderSettings = application.leaderSettings.version;
  else if (name === 'config-changed') {
    unit.seen.configHash = application.configHash;
    unit.seen.address = addressesOf(world.machine(unit.machine)).join();
  }
}

export function completeHook(world: World, unit: Unit, hook: Hook): void {
  const { name, relation, secret } = hook;
  unit.failures = 0;
  if (hook.storage) completeStorageHook(world, unit, hook);
  if (name === 'secret-rotate' && secret) scheduleRotation(world, secret);
  const tracking = name === 'secret-changed' && unit.secrets.get(secret?.id ?? '');
  if (tracking) tracking.reported = true;
  if (relation && unit.memberships.has(relation.id)) {
    if (relation.event === 'broken') leaveScope(world, world.relation(relation.id), unit);
    if (relation.event === 'created') catchUpWithPeers(world, world.relation(relation.id), unit);
  } else if (name === 'install') unit.phase = 'installed';
  else if (name === 'config-changed' && unit.phase === 'installed') unit.queued.push(hookNamed('start'));
  else if (name === 'upgrade-charm') {
    unit.queued.push(hookNamed('config-changed'));
    unit.seen.leaderSettings = undefined;
  } else if (name === 'start') {
    unit.phase = 'started';
    if (!unit.charmSetStatus) unit.status = world.status('unknown');
  } else if (name === 'stop') unit.phase = 'stopped';
  else if (name === 'remove') {
    unit.phase = 'removed';
    unit.status = world.status('terminated');
  }
}

export function failHook(world: World, unit: Unit, hook: Hook, reason: string): void {
  const delay = Math.min(5000 * 2 ** unit.failures++, 300_000) * (0.97 + 0.06 * world.random());
  unit.failed = { hook, since: world.now(), retryAt: world.now() + Math.round(delay), retryNow: false };
  const message = `hook "${hook.name}" (via hook dispatching script: dispatch) failed: ${reason}`;
  world.log(unit.name, 'ERROR', 'juju.worker.uniter.operation', message);
}

export function resolve(world: World, unit: Unit, retry: boolean): void {
  const { failed } = unit;
  // Juju goes by the agent's status, which is `executing` while the unit runs an action or a command.
  if (!failed || unit.running) throw new ModelError(`unit "${unit.name}" is not in an error state`);
  world.awake.add(unit.name);
  failed.retryNow = true;
  if (retry) return;
  unit.failed = undefined;
  completeHook(world, unit, failed.hook);
  noteStatus(world, unit);
}
