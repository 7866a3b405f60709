// The hooks that are due to a secret's owner: secret-remove, secret-expired and secret-rotate.
import type { Secret, Unit } from './state.js';
import type { Hook } from './types.js';
import type { World } from './world.js';

export function tellOwner(world: World, { id, owner }: Secret, name: string, revision: number): void {
  if (owner === undefined) return;
  const hooks = world.state.ownerHooks.get(owner) ?? [];
  if (hooks.some((hook) => hook.name === name && hook.secret?.id === id && hook.secret.revision === revision)) return;
  world.state.ownerHooks.set(owner, [...hooks, { kind: 'hook', name, secret: { id, revision } }]);
  world.wake([world.state.applications.get(owner)?.leader ?? owner]);
}

export function dropOwnerHooks(world: World, owner: string | undefined, drop: (hook: Hook) => boolean): void {
  const kept = world.state.ownerHooks.get(owner ?? '')?.filter((hook) => !drop(hook)) ?? [];
  if (kept.length > 0) world.state.ownerHooks.set(owner ?? '', kept);
  else world.state.ownerHooks.delete(owner ?? '');
}

/** Records that one of the hooks for a secret's owner has begun. */
export function beginOwnerHook(world: World, unit: Unit, name: string, about: NonNullable<Hook['secret']>): void {
  const { id, revision } = about;
  for (const owner of [unit.name, unit.application]) {
    dropOwnerHooks(
      world,
      owner,
      (due) => due.name === name && due.secret?.id === id && due.secret.revision === revision,
    );
  }
  if (name !== 'secret-remove' || !world.state.secrets.has(id)) return;
  const reported = (unit.obsoleteRevisions ??= new Map<string, number[]>());
  reported.set(id, [...(reported.get(id) ?? []), revision]);
}

export function isAboutNothing(world: World, { name, secret }: Hook): boolean {
  if (!secret) return false;
  const revisions = world.state.secrets.get(secret.id)?.revisions;
  return name === 'secret-rotate' ? !revisions?.size : !revisions?.has(secret.revision);
}

/** The unit's daemon watches its secrets afresh, and so hears only of revisions that exist. */
export function forgetObsoleteRevisions(world: World, unit: Unit): void {
  unit.obsoleteRevisions = undefined;
  for (const owner of world.leads(unit) ? [unit.name, unit.application] : [unit.name]) {
    dropOwnerHooks(world, owner, (hook) => isAboutNothing(world, hook));
  }
}

/** A new leader is told of every obsolete revision that its predecessor left. */
export function handOverSecrets(world: World, leader: Unit): void {
  forgetObsoleteRevisions(world, leader);
  for (const secret of world.state.secrets.values()) {
    if (secret.owner !== leader.application) continue;
    // The last leader may have left in the middle of a rotation.
    secret.rotating = false;
    for (const [number, { reportedObsolete }] of secret.revisions) {
      if (reportedObsolete) tellOwner(world, secret, 'secret-remove', number);
    }
  }
}

/** The owner's daemon forgets which revisions it has reported, but not that they are obsolete. */
export function repeatRemoveHooks(world: World, secret: Secret): void {
  const { applications, units } = world.state;
  const manager = units.get(applications.get(secret.owner ?? '')?.leader ?? secret.owner ?? '');
  for (const number of manager?.obsoleteRevisions?.get(secret.id) ?? [])
    tellOwner(world, secret, 'secret-remove', number);
  manager?.obsoleteRevisions?.delete(secret.id);
}
