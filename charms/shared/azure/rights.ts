// What the credential itself may do, and the command that lets it do more.
import type { Arm } from './arm.js';
import { AzureFailure, attempt } from './failure.js';
import { ASSIGNS_ROLES, grantCommand, type ScopedRole, type Roles } from './roles.js';

const PREPARES_MACHINES = ['Microsoft.Compute/virtualMachines/write', 'Microsoft.Resources/tags/write'];

/** Something to be done to one resource of `Microsoft.Network`. */
export interface Right {
  group: string;
  /** Such as `virtualNetworks/hub` for a subnet; empty for a resource with none. */
  parent: string;
  type: string;
  name: string;
  action: string;
}

export interface Lack {
  /** Completes "cannot …". */
  ability: string;
  command: string;
}

type Permissions = { actions?: string[]; notActions?: string[] }[];

function covers(patterns: string[] = [], action: string): boolean {
  return patterns.some((each) =>
    new RegExp(`^${each.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`, 'i').test(action),
  );
}

function allows(permissions: Permissions, action: string): boolean {
  return permissions.some(({ actions, notActions }) => covers(actions, action) && !covers(notActions, action));
}

function permissionsIn(arm: Arm, group: string): Promise<Permissions> {
  const pages = arm.authorization.permissions.listForResourceGroup(group);
  return arm.all(`list permissions in resource group ${group}`, pages);
}

/**
 * Guesses for a credential that may not list its own permissions. Every built-in role that can read a network can list
 * them. So one that can read the resource but cannot list them is taken to be Juju's own role, which may do anything to
 * any network.
 */
async function seemsToPermit(arm: Arm, { group, parent, type, name }: Right): Promise<boolean> {
  const [topType = type, topName = name] = parent ? parent.split('/') : [];
  const found = await attempt(() => arm.get({ group, type: `Microsoft.Network/${topType}`, name: topName }));
  if (!(found instanceof AzureFailure) || found.kind === 'missing') return true;
  if (found.kind === 'forbidden') return false;
  throw found;
}

/** Whether whoever is logged in can already do it, by a role on the resource or on anything above. */
export async function permits(arm: Arm, right: Right): Promise<boolean> {
  const { group, parent, type, name, action } = right;
  const pages = arm.authorization.permissions.listForResource(group, 'Microsoft.Network', parent, type, name);
  const permissions = await attempt(() => arm.all(`list permissions on ${name} in resource group ${group}`, pages));
  if (!(permissions instanceof AzureFailure)) return allows(permissions, action);
  if (permissions.kind === 'forbidden') return seemsToPermit(arm, right);
  if (permissions.kind !== 'missing') throw permissions;
  // An unverified name may not exist yet. It will inherit from its group.
  return allows(await permissionsIn(arm, group), action);
}

/**
 * What keeps whoever is logged in from giving the VMs in `groups` identities and roles. The custom roles among `grants`
 * are made on the way, as Azure's specification has no call that lists permissions on a subscription.
 */
export async function lackForIdentities(
  arm: Arm,
  roles: Roles,
  groups: readonly string[],
  grants: readonly ScopedRole[],
): Promise<Lack | undefined> {
  const noRoles = { ability: 'assign roles', command: grantCommand(arm, ASSIGNS_ROLES) };
  const lack = await attempt(async () => {
    for (const group of groups) {
      const permissions = await permissionsIn(arm, group);
      if (!allows(permissions, 'Microsoft.Authorization/roleAssignments/write')) return noRoles;
      if (!PREPARES_MACHINES.every((action) => allows(permissions, action))) {
        return { ability: `change the VMs in ${group}`, command: grantCommand(arm, 'Contributor') };
      }
    }
    await roles.assignments(arm.principal);
    await roles.define(grants);
    return undefined;
  });
  if (!(lack instanceof AzureFailure)) return lack;
  if (lack.kind === 'forbidden') return noRoles;
  throw lack;
}
