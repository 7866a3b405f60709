import type { Stop } from 'charmkit';
import type { Account } from '../../shared/azure/account.js';
import type { Arm } from '../../shared/azure/arm.js';
import { AzureFailure, attempt } from '../../shared/azure/failure.js';
import { frontendGroups } from '../../shared/azure/network.js';
import type { Roles } from '../../shared/azure/roles.js';
import type { Acting, Holder } from './declaration.js';
import { rolesOf } from './grant.js';
import type { Need } from './needs.js';
import { connect, routeOf, stopFor } from './session.js';

/** Python clients never say that they have moved on, and a new role can take this long to work. */
const GRACE_MS = 10 * 60_000;

/**
 * Tells whether a client unit may still be there, and is not being removed. Relation hooks cannot tell: a new leader may not have seen them all
 * yet, and a unit that is itself being removed sees every client depart. For that one, undefined.
 */
function livingUnits(context: Acting): ((unit: string) => boolean) | undefined {
  const { units, relations } = context.goalState();
  if ((units[context.unit.name]?.status ?? 'dying') === 'dying') return undefined;
  const listed = relations.clients ?? {};
  // goal-state leaves out the applications of other models, so their units keep their roles through the grace period.
  const unlisted = context.relations.clients.map(({ application }) => application).filter((name) => !(name in listed));
  return (unit) =>
    (listed[unit]?.status ?? 'dying') !== 'dying' || unlisted.some((name) => unit.startsWith(`${name}/`));
}

/** Says whether all are gone. Azure checks the right to a subnet on each change to a load balancer that is in it. */
async function revokeSurplus(
  arm: Arm,
  roles: Roles,
  holder: Holder,
  need: Need | undefined,
  inUse: boolean,
): Promise<boolean> {
  const surplus = holder.principal ? await roles.surplus(holder.principal, need?.grants ?? []) : [];
  const joined: string[] = [];
  for (const group of inUse && surplus.length > 0 ? holder.groups : [])
    joined.push(...(await frontendGroups(arm, group)));
  const kept = surplus.filter(({ group }) => joined.includes(group) && !holder.groups.includes(group));
  for (const assignment of surplus) if (!kept.includes(assignment)) await roles.revoke(assignment);
  return kept.length === 0;
}

/**
 * Revokes what this application granted and no unit needs any more, and updates `holders`.
 * `settled` says that every client has been given, and has applied, the values that the needs are for.
 */
export async function revokeRoles(
  context: Acting,
  account: Account,
  needs: Map<string, Need>,
  holders: Record<string, Holder>,
  settled: boolean,
): Promise<Stop | undefined> {
  const suspects = Object.entries(holders).filter(([key, { changedAt }]) => changedAt !== undefined || !needs.has(key));
  const living = suspects.length > 0 ? livingUnits(context) : undefined;
  if (!living) return undefined;
  const now = context.machine.now();
  const due = suspects.flatMap(([key, holder]) => {
    const need = needs.get(key);
    const inUse = need !== undefined || holder.units.some(living);
    // Its roles are about to go, so it must be served afresh if it is needed again.
    if (!need && holder.met) Object.assign(holder, { met: undefined, changedAt: now });
    const ready = settled && holder.met?.need === need?.digests.need && now - (holder.changedAt ?? 0) >= GRACE_MS;
    return ready || !inUse ? [{ key, holder, need, inUse }] : [];
  });
  if (due.length === 0) return undefined;
  const arm = await attempt(() => connect(routeOf(context), account));
  if (arm instanceof AzureFailure) return stopFor('revoke unused roles', arm);
  const roles = rolesOf(context, arm);
  let stop: Stop | undefined;
  for (const { key, holder, need, inUse } of due) {
    const done = await attempt(() => revokeSurplus(arm, roles, holder, need, inUse));
    if (done instanceof AzureFailure) stop ??= stopFor('revoke unused roles', done);
    else if (done && need) delete holder.changedAt;
    else if (done) delete holders[key];
  }
  return stop;
}
