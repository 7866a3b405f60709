import type { Stop } from 'charmkit';
import type { Account } from '../../shared/azure/account.js';
import type { Arm } from '../../shared/azure/arm.js';
import { AzureFailure, attempt } from '../../shared/azure/failure.js';
import { frontendGroups } from '../../shared/azure/network.js';
import type { Roles } from '../../shared/azure/roles.js';
import type { StepContext, Holder } from './declaration.js';
import { rolesOf } from './grant.js';
import type { Need } from './needs.js';
import { connect, routeOf, stopFor } from './connection.js';

/**
 * How long an old role is kept. Python clients never report that they have applied a change, and a new role can take
 * this long to work.
 */
const GRACE_MS = 10 * 60_000;

/**
 * Gives a test of whether a client unit still exists, or undefined if this unit is itself being removed. It uses the
 * goal state, because relation hooks mislead: a new leader may not have seen them all, and a dying unit sees every
 * client depart.
 */
function livingUnits(context: StepContext): ((unit: string) => boolean) | undefined {
  const { units, relations } = context.goalState();
  if ((units[context.unit.name]?.status ?? 'dying') === 'dying') return undefined;
  const listed = relations.clients ?? {};
  // goal-state leaves out the applications of other models, so their units keep their roles through the grace period.
  // https://github.com/juju/juju/blob/3.6/apiserver/facades/agent/uniter/uniter.go
  const unlisted = context.relations.clients.map(({ application }) => application).filter((name) => !(name in listed));
  return (unit) =>
    (listed[unit]?.status ?? 'dying') !== 'dying' || unlisted.some((name) => unit.startsWith(`${name}/`));
}

/**
 * Revokes the roles that the holder no longer needs, and returns whether all of them are gone. A role on a subnet stays
 * while a load balancer is in that subnet, since Azure checks the role on each change to the load balancer.
 */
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
  context: StepContext,
  account: Account,
  needs: Map<string, Need>,
  holders: Record<string, Holder>,
  settled: boolean,
): Promise<Stop | undefined> {
  const candidates = Object.entries(holders).filter(
    ([key, { changedAt }]) => changedAt !== undefined || !needs.has(key),
  );
  const living = candidates.length > 0 ? livingUnits(context) : undefined;
  if (!living) return undefined;
  // This is the date, since the next leader's monotonic clock is another.
  const now = context.machine.now();
  const due = candidates.flatMap(([key, holder]) => {
    const need = needs.get(key);
    const inUse = need !== undefined || holder.units.some(living);
    // Its roles are about to go, so it must be served afresh if it is needed again.
    if (!need && holder.met) Object.assign(holder, { met: undefined, changedAt: now });
    // A time in the future came from a clock that was wrong, and would keep the old roles until then.
    if ((holder.changedAt ?? 0) > now) holder.changedAt = now;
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
