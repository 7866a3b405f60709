import { dropOwnerHooks, isAboutNothing, repeatRemoveHooks, tellOwner } from './owner-hooks.js';
import { secretIdOf } from './secret-content.js';
import { rotationAfter } from './secret-timers.js';
import { applicationOf, sameBag, type Bag, type Secret, type Unit } from './state.js';
import { ModelError, type Hook } from './types.js';
import type { World } from './world.js';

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

/** An application and its units share their labels too. */
function isTaken(world: World, holder: string | undefined, id: string, label: string): boolean {
  const application = holder === undefined ? undefined : world.state.applications.get(applicationOf(holder));
  const sharers = holder === application?.name ? [...(application?.units ?? [])] : [application?.name];
  return [holder, ...sharers].some((sharer) => (labelled(world, sharer, label) ?? id) !== id);
}

function relabel(world: World, holder: string | undefined, id: string, from: string, to: string): void {
  if (to !== '' && to !== from && isTaken(world, holder, id, to)) {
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

/** `source` is the model that holds the secret. Another model knows the unit's application by its proxy's name. */
export function canRead(world: World, unit: Unit, secret: Secret, source = world): boolean {
  if (source === world)
    return owns(unit, secret) || secret.grants.has(unit.name) || secret.grants.has(unit.application);
  return [...secret.grants.keys()].some((to) => {
    const proxy = source.state.applications.get(to)?.proxy;
    return proxy?.model === world.state.settings.uuid && proxy.application === unit.application;
  });
}

function consumerKey(world: World, unit: Unit, source: World): string {
  return source === world ? unit.name : `${world.state.settings.uuid}:${unit.name}`;
}

/** The units that have read the secret, each with its own model. */
function consumersOf(world: World, secret: Secret): { home: World; unit: Unit }[] {
  return [...secret.consumers].flatMap((key) => {
    const [name = key, model] = key.split(':').reverse();
    const home = model === undefined ? world : world.models.get(model);
    const unit = home?.state.units.get(name);
    return home && unit ? [{ home, unit }] : [];
  });
}

function sourceOf(world: World, unit: Unit, id: string): World | undefined {
  const model = unit.secrets.get(id)?.model;
  return model === undefined ? world : world.models.get(model);
}

/** What the unit's next `secret-changed` is about. It hears nothing of a secret that it may no longer read. */
export function changedSecret(world: World, unit: Unit): Hook['secret'] {
  for (const id of unit.changedSecrets) {
    const source = sourceOf(world, unit, id);
    const secret = source?.state.secrets.get(id);
    if (secret && canRead(world, unit, secret, source)) return { id, revision: secret.latest };
    unit.changedSecrets.delete(id);
  }
  return undefined;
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
    secret.rotate = changes.rotate;
    // A new policy does not move a rotation that is already set.
    const next = rotationAfter(changes.rotate, now);
    secret.rotateAt = next && (secret.rotateAt ?? next);
  }
  const { content, expires } = changes;
  const latest = secret.revisions.get(secret.latest);
  if (content && !(latest && sameBag(latest.content, content))) {
    const revision = { created: now, content, expires, reportedObsolete: false };
    secret.revisions.set(++secret.latest, revision);
    for (const { home, unit } of consumersOf(world, secret)) {
      unit.changedSecrets.add(secret.id);
      home.awake.add(unit.name);
    }
  } else if (latest && expires !== undefined) {
    Object.assign(latest, { expires, expiresAgain: undefined });
  }
  reportObsolete(world, secret);
}

export function reportObsolete(world: World, secret: Secret): void {
  if (secret.revisions.size === 1 && secret.revisions.has(secret.latest)) return;
  const tracked = new Set(consumersOf(world, secret).map(({ unit }) => unit.secrets.get(secret.id)?.revision));
  for (const [number, revision] of secret.revisions) {
    if (number === secret.latest || tracked.has(number)) continue;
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
  source = world,
): Bag {
  let tracking = unit.secrets.get(secret.id);
  // The label of an owned secret is the owner's: only who manages the secret can change it.
  const owned = source === world && owns(unit, secret);
  if (owned && options.label && manages(world, unit, secret)) {
    relabel(world, secret.owner, secret.id, secret.label, options.label);
    secret.label = options.label;
  }
  const label = (owned ? '' : options.label) || (tracking?.label ?? '');
  relabel(world, unit.name, secret.id, tracking?.label ?? '', label);
  if (!tracking) {
    tracking = { revision: secret.latest, label, ...(source !== world && { model: source.state.settings.uuid }) };
    unit.secrets.set(secret.id, tracking);
    secret.consumers.add(consumerKey(world, unit, source));
    if (secret.latest > 1) unit.changedSecrets.add(secret.id);
  }
  tracking.label = label;
  if (options.refresh && tracking.revision !== secret.latest) {
    tracking.revision = secret.latest;
    reportObsolete(source, secret);
  }
  const number = options.peek ? secret.latest : tracking.revision;
  const revision = secret.revisions.get(number);
  if (!revision) throw new ModelError(`secret revision "${secret.id}/${number}" not found`);
  return revision.content;
}

function stopTracking(world: World, unit: Unit, secret: Secret, source: World): void {
  relabel(world, unit.name, secret.id, unit.secrets.get(secret.id)?.label ?? '', '');
  unit.secrets.delete(secret.id);
  unit.changedSecrets.delete(secret.id);
  secret.consumers.delete(consumerKey(world, unit, source));
}

export function removeSecret(world: World, secret: Secret, revision?: number): void {
  const strict = world.traits.secretRemoval === 'strict';
  if (revision === undefined) secret.revisions.clear();
  else secret.revisions.delete(revision);
  dropOwnerHooks(world, secret.owner, (hook) => {
    return hook.secret?.id === secret.id && isAboutNothing(world, hook) && !(strict && hook.name === 'secret-remove');
  });
  if (secret.revisions.size > 0) return;
  if (strict) repeatRemoveHooks(world, secret);
  for (const { home, unit } of consumersOf(world, secret)) stopTracking(home, unit, secret, world);
  relabel(world, secret.owner, secret.id, secret.label, '');
  world.state.secrets.delete(secret.id);
}

/** For a unit or an application that is about to go. */
export function forgetSecretHolder(world: World, holder: string): void {
  for (const secret of world.state.secrets.values()) {
    secret.grants.delete(holder);
    if (secret.owner === holder) removeSecret(world, secret);
  }
  world.state.ownerHooks.delete(holder);
  const unit = world.state.units.get(holder);
  for (const id of [...(unit?.secrets.keys() ?? [])]) {
    const source = unit && sourceOf(world, unit, id);
    const secret = source?.state.secrets.get(id);
    if (!unit || !source || !secret) continue;
    stopTracking(world, unit, secret, source);
    reportObsolete(source, secret);
  }
}

export function endGrants(world: World, relationId: number): void {
  for (const { grants } of world.state.secrets.values()) {
    for (const [to, grant] of grants) if (grant.relationId === relationId) grants.delete(to);
  }
}
