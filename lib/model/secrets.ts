import { secretIdOf } from './secret-content.js';
import { sameBag, type Bag, type Secret, type Unit } from './state.js';
import { ModelError, type Hook } from './types.js';
import type { World } from './world.js';

const HOUR = 3_600_000;
export const ROTATION_MS = new Map([
  ['never', 0],
  ['hourly', HOUR],
  ['daily', 24 * HOUR],
  ['weekly', 7 * 24 * HOUR],
  ['monthly', 30 * 24 * HOUR],
  ['quarterly', 91 * 24 * HOUR],
  ['yearly', 365 * 24 * HOUR],
]);

export interface SecretChanges {
  content?: Bag;
  label?: string;
  description?: string;
  rotate?: string;
  expires?: number;
}

/** Owners and consumers share one space of labels; the model, which owns user secrets, has the empty name. */
function labelKey(holder: string | undefined, label: string): string {
  return `${holder ?? ''} ${label}`;
}

export function labelled(world: World, holder: string | undefined, label: string): string | undefined {
  return world.state.secretLabels.get(labelKey(holder, label));
}

function relabel(world: World, holder: string | undefined, id: string, from: string, to: string): void {
  if (to !== '' && (labelled(world, holder, to) ?? id) !== id) {
    throw new ModelError(`secret with ${holder === undefined ? 'name' : 'label'} "${to}" already exists`);
  }
  if (from !== '') world.state.secretLabels.delete(labelKey(holder, from));
  if (to !== '') world.state.secretLabels.set(labelKey(holder, to), id);
}

/** By URI, id or a user secret's name. */
export function findSecret(world: World, reference: string): Secret {
  const secret = world.state.secrets.get(labelled(world, undefined, reference) ?? secretIdOf(reference) ?? '');
  if (!secret) throw new ModelError(`secret "${reference}" not found`);
  return secret;
}

export function owns(unit: Unit, secret: Pick<Secret, 'owner'>): boolean {
  return secret.owner === unit.name || secret.owner === unit.application;
}

export function manages(world: World, unit: Unit, secret: Pick<Secret, 'owner'>): boolean {
  return secret.owner === unit.name || (secret.owner === unit.application && world.leads(unit));
}

export function canRead(unit: Unit, secret: Secret): boolean {
  return owns(unit, secret) || secret.grants.has(unit.name) || secret.grants.has(unit.application);
}

export function labelFor(world: World, unit: Unit, id: string): string {
  const secret = world.state.secrets.get(id);
  return (secret && owns(unit, secret) && secret.label) || (unit.secrets.get(id)?.label ?? '');
}

export function createSecret(world: World, id: string, owner: string | undefined, changes: SecretChanges): void {
  const now = world.now();
  const secret: Secret = {
    id,
    owner,
    label: '',
    description: '',
    autoPrune: false,
    latest: 0,
    revisions: new Map(),
    grants: new Map(),
    consumers: new Set(),
    created: now,
    updated: now,
  };
  updateSecret(world, secret, changes);
  world.state.secrets.set(id, secret);
}

export function updateSecret(world: World, secret: Secret, changes: SecretChanges): void {
  const now = world.now();
  if (changes.label !== undefined) relabel(world, secret.owner, secret.id, secret.label, changes.label);
  secret.label = changes.label ?? secret.label;
  secret.description = changes.description ?? secret.description;
  secret.updated = now;
  if (changes.rotate !== undefined) {
    const period = ROTATION_MS.get(changes.rotate);
    secret.rotate = changes.rotate;
    secret.rotateAt = period ? now + period : undefined;
  }
  const { content, expires } = changes;
  const latest = secret.revisions.get(secret.latest);
  if (content && !(latest && sameBag(latest.content, content))) {
    const revision = { created: now, content, expires, reportedExpired: false, reportedObsolete: false };
    secret.revisions.set(++secret.latest, revision);
    for (const name of secret.consumers) world.unit(name).changedSecrets.add(secret.id);
    world.wake(secret.consumers);
  } else if (latest && expires !== undefined) {
    Object.assign(latest, { expires, reportedExpired: false });
  }
  reportObsolete(world, secret);
}

function tellOwner(world: World, { id, owner }: Secret, name: string, revision: number): void {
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

function isTracked(world: World, secret: Secret, revision: number): boolean {
  for (const name of secret.consumers) if (world.unit(name).secrets.get(secret.id)?.revision === revision) return true;
  return false;
}

export function reportObsolete(world: World, secret: Secret): void {
  for (const [number, revision] of secret.revisions) {
    if (number === secret.latest || isTracked(world, secret, number)) continue;
    if (secret.autoPrune) secret.revisions.delete(number);
    else if (!revision.reportedObsolete) tellOwner(world, secret, 'secret-remove', number);
    revision.reportedObsolete = true;
  }
}

/** Reads for a unit, with the effects on its pin and label that no failure undoes. */
export function readSecret(
  world: World,
  unit: Unit,
  secret: Secret,
  options: { label?: string; peek: boolean; refresh: boolean },
): Bag {
  let tracking = unit.secrets.get(secret.id);
  const label = (owns(unit, secret) && options.label === secret.label ? '' : options.label) || (tracking?.label ?? '');
  relabel(world, unit.name, secret.id, tracking?.label ?? '', label);
  if (!tracking) {
    tracking = { revision: secret.latest, label };
    unit.secrets.set(secret.id, tracking);
    secret.consumers.add(unit.name);
    if (secret.latest > 1) unit.changedSecrets.add(secret.id);
  }
  tracking.label = label;
  if (options.refresh && tracking.revision !== secret.latest) {
    tracking.revision = secret.latest;
    reportObsolete(world, secret);
  }
  const number = options.peek ? secret.latest : tracking.revision;
  const revision = secret.revisions.get(number);
  if (!revision) throw new ModelError(`secret revision "${secret.id}/${number}" not found`);
  return revision.content;
}

function stopTracking(world: World, unit: Unit, secret: Secret): void {
  relabel(world, unit.name, secret.id, unit.secrets.get(secret.id)?.label ?? '', '');
  unit.secrets.delete(secret.id);
  unit.changedSecrets.delete(secret.id);
  secret.consumers.delete(unit.name);
}

export function removeSecret(world: World, secret: Secret, revision?: number): void {
  if (revision === undefined) secret.revisions.clear();
  else secret.revisions.delete(revision);
  dropOwnerHooks(world, secret.owner, (hook) => {
    return hook.secret?.id === secret.id && !secret.revisions.has(hook.secret.revision);
  });
  if (secret.revisions.size > 0) return;
  for (const name of secret.consumers) stopTracking(world, world.unit(name), secret);
  relabel(world, secret.owner, secret.id, secret.label, '');
  world.state.secrets.delete(secret.id);
}

/** For a unit or an application that is about to go. */
export function forgetSecretHolder(world: World, holder: string): void {
  for (const secret of world.state.secrets.values()) {
    secret.grants.delete(holder);
    if (secret.owner === holder) removeSecret(world, secret);
    else if (secret.consumers.has(holder)) {
      stopTracking(world, world.unit(holder), secret);
      reportObsolete(world, secret);
    }
  }
}

export function endGrants(world: World, relationId: number): void {
  for (const { grants } of world.state.secrets.values()) {
    for (const [to, grant] of grants) if (grant.relationId === relationId) grants.delete(to);
  }
}

/** Fires the expiries and rotations that are due, and gives the time of the next. */
export function tickSecrets(world: World): number {
  const now = world.now();
  let next = Infinity;
  for (const secret of world.state.secrets.values()) {
    for (const [number, revision] of secret.revisions) {
      if (revision.expires === undefined || revision.reportedExpired) continue;
      revision.reportedExpired = revision.expires <= now;
      if (revision.reportedExpired) tellOwner(world, secret, 'secret-expired', number);
      else next = Math.min(next, revision.expires);
    }
    if (secret.rotateAt !== undefined && secret.rotateAt <= now) {
      secret.rotateAt = now + (ROTATION_MS.get(secret.rotate ?? '') ?? 0);
      tellOwner(world, secret, 'secret-rotate', secret.latest);
    }
    next = Math.min(next, secret.rotateAt ?? Infinity);
  }
  return next;
}
