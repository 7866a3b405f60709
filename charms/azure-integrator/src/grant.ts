import type { Stop } from 'charmkit';
import type { Account } from '../../shared/azure/account.js';
import type { Arm } from '../../shared/azure/arm.js';
import { AzureFailure, attempt } from '../../shared/azure/failure.js';
import { permits } from '../../shared/azure/rights.js';
import { Roles, type ScopedRole } from '../../shared/azure/roles.js';
import { prepareMachine } from '../../shared/azure/virtual-machine.js';
import type { StepContext, Holder, ReadContext } from './declaration.js';
import type { Need } from './needs.js';
import { connect, routeOf, stopFor } from './connection.js';

/** Azure takes many seconds to give a VM an identity, so several VMs are prepared at once. */
const AT_ONCE = 8;

export function rolesOf({ model, unit }: ReadContext, arm: Arm): Roles {
  return new Roles(arm, `${model.uuid}/${unit.application}`);
}

/**
 * The roles whose rights the service principal lacks. It usually lacks none, and then needs no right to assign roles.
 */
async function lacking(arm: Arm, purposes: NonNullable<Need['purposes']>): Promise<ScopedRole[]> {
  const lacks: ScopedRole[] = [];
  for (const { grant, right } of purposes) if (!(await permits(arm, right))) lacks.push(grant);
  return lacks;
}

/** Records in `holder` how far it got, so that a role granted before a failure can still be revoked. */
async function meet(arm: Arm, roles: Roles, { vm, grants, purposes, digests }: Need, holder: Holder): Promise<void> {
  const principal = vm ? await prepareMachine(arm, vm, vm.tags) : arm.principal;
  const missing = purposes ? await lacking(arm, purposes) : grants;
  const first = holder.principal === undefined;
  const changedBefore = holder.changedAt;
  if (holder.met?.grants !== digests.grants) holder.changedAt = arm.route.machine.now();
  if (vm || missing.length > 0) holder.principal = principal;
  await roles.grant(principal, missing);
  if (first) holder.changedAt = changedBefore;
  holder.met = digests;
}

/**
 * Grants what each principal still lacks, as far as time allows, and updates `holders`. A failure for one principal
 * does not stop the others.
 */
export async function grantRoles(
  context: StepContext,
  account: Account,
  needs: Map<string, Need>,
  holders: Record<string, Holder>,
): Promise<Stop | undefined> {
  const open: { need: Need; holder: Holder }[] = [];
  for (const [key, need] of needs) {
    const units = need.clients.map(({ unit }) => unit).sort();
    const groups = [...new Set(need.clients.map(({ group }) => group))].sort();
    const holder = (holders[key] = { ...holders[key], units, groups });
    if (holder.met?.need !== need.digests.need) open.push({ need, holder });
  }
  if (open.length === 0) return undefined;
  const arm = await attempt(() => connect(routeOf(context), account));
  if (arm instanceof AzureFailure) return stopFor('serve the clients', arm);
  const roles = rolesOf(context, arm);
  // Those that failed before go last, or a few slow ones could use up every hook.
  open.sort((a, b) => Number(a.holder.failing ?? false) - Number(b.holder.failing ?? false));
  const failures: { units: string; failure: AzureFailure }[] = [];
  for (let start = 0; start < open.length; start += AT_ONCE) {
    const batch = open.slice(start, start + AT_ONCE).map(async ({ need, holder }) => {
      const failure = await attempt(() => meet(arm, roles, need, holder));
      if (!failure) return void delete holder.failing;
      if (failure.kind !== 'unfinished') holder.failing = true;
      failures.push({ units: need.vm ? holder.units.join(', ') : 'the clients', failure });
    });
    for (const outcome of await Promise.allSettled(batch)) if (outcome.status === 'rejected') throw outcome.reason;
  }
  const worst = failures.find(({ failure }) => failure.kind !== 'unfinished') ?? failures[0];
  if (!worst) return undefined;
  const real = failures.filter(({ failure }) => failure.kind !== 'unfinished').length;
  const stop = stopFor(`serve ${worst.units}${real > 1 ? ` and ${real - 1} more` : ''}`, worst.failure);
  return real > 0 && real < failures.length ? { ...stop, retrySeconds: 5 } : stop;
}
