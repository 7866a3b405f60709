// When a secret's owner gets secret-rotate and secret-expired.
import { tellOwner } from './owner-hooks.js';
import type { Hook } from './types.js';
import type { World } from './world.js';

/** Juju repeats either hook after this long, until the charm has done what the hook asks for. */
const RETRY_MS = 300_000;

export const ROTATION_PERIODS = new Map<string, { hours?: number; months?: number } | undefined>([
  ['never', undefined],
  ['hourly', { hours: 1 }],
  ['daily', { hours: 24 }],
  ['weekly', { hours: 7 * 24 }],
  ['monthly', { months: 1 }],
  ['quarterly', { months: 3 }],
  ['yearly', { months: 12 }],
]);

export function rotationAfter(policy: string | undefined, time: number): number | undefined {
  const period = ROTATION_PERIODS.get(policy ?? 'never');
  const date = new Date(time);
  return period && date.setUTCMonth(date.getUTCMonth() + (period.months ?? 0)) + (period.hours ?? 0) * 3_600_000;
}

/**
 * After `secret-rotate`. The next one comes soon if the hook made no new revision, or if that would expire first.
 * https://github.com/juju/juju/blob/v3.6-rc1/apiserver/facades/agent/secretsmanager/secrets.go
 */
export function scheduleRotation(world: World, about: NonNullable<Hook['secret']>): void {
  const secret = world.state.secrets.get(about.id);
  if (!secret) return;
  // Juju counts from the time that was set, but a test's clock may have jumped past many of those.
  const last = Math.max(secret.rotateAt ?? 0, world.now() - RETRY_MS + 1);
  const [regular, soon] = [rotationAfter(secret.rotate, last), last + RETRY_MS];
  const expires = secret.revisions.get(secret.latest)?.expires ?? Infinity;
  const isUrgent = secret.latest === about.revision || (soon < expires && expires < (regular ?? 0));
  Object.assign(secret, { rotating: false, rotateAt: regular && (isUrgent ? soon : regular) });
}

/**
 * Fires the expiries and rotations that are due, and gives the time of the next.
 * https://github.com/juju/juju/blob/v3.6-rc1/worker/secretexpire/secretexpire.go
 */
export function tickSecrets(world: World): number {
  const now = world.now();
  let next = Infinity;
  for (const secret of world.state.secrets.values()) {
    for (const [number, revision] of secret.revisions) {
      if ((revision.expiresAgain ?? revision.expires ?? Infinity) <= now) {
        revision.expiresAgain = now + RETRY_MS;
        tellOwner(world, secret, 'secret-expired', number);
      }
      next = Math.min(next, revision.expiresAgain ?? revision.expires ?? Infinity);
    }
    if (secret.rotateAt === undefined || secret.rotating) continue;
    secret.rotating = secret.rotateAt <= now;
    if (secret.rotating) tellOwner(world, secret, 'secret-rotate', secret.latest);
    else next = Math.min(next, secret.rotateAt);
  }
  return next;
}
