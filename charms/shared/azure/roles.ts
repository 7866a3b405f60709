import { hash } from 'node:crypto';
import type { Arm } from './arm.js';
import { AzureFailure, attempt } from './failure.js';
import { sameName } from './names.js';
import { pause } from './transport.js';

const BUILT_IN = {
  'Network Contributor': '4d97b98b-1d4f-4787-a291-c67834d212e7',
  'Security Manager': 'e3d13bf0-dd5a-482e-ba6b-9b8433878d10',
  'DNS Zone Contributor': 'befefa01-2a29-4197-83a8-272ff33ce314',
  'Storage Blob Data Reader': '2a2b9908-6ea1-4ae2-8e65-a410df84e7d1',
  'Storage Blob Data Contributor': 'ba92f5b4-2d11-453d-a403-e96b0029c9fe',
};

/** Each is `juju-charm-<name>-<subscription>` in Azure. All but `nsg-manager` are the Python charm's too. */
const CUSTOM = {
  'vm-reader': [
    'Authorization/*/read',
    'Compute/*/read',
    'Network/*/read',
    'ResourceHealth/*/read',
    'Resources/deployments/read',
    'Resources/subscriptions/resourceGroups/read',
    'Storage/storageAccounts/read',
    'Support/*/read',
  ],
  'disk-manager': ['Compute/Disks/*', 'Storage/storageAccounts/*', 'Compute/virtualMachines/write'],
  'lb-manager': [
    'Network/networkInterfaces/write',
    'Network/virtualNetworks/read',
    'Network/virtualNetworks/subnets/read',
    'Network/virtualNetworks/subnets/join/action',
    'Network/networkSecurityGroups/read',
    'Network/loadBalancers/*',
  ],
  'nsg-manager': [
    'Network/networkSecurityGroups/read',
    'Network/networkSecurityGroups/write',
    'Network/networkSecurityGroups/join/action',
  ],
};

/**
 * New identities and roles take a while to reach every part of Azure.
 * https://github.com/MicrosoftDocs/azure-docs/blob/main/articles/role-based-access-control/troubleshooting.md
 */
const NOT_YET = new Set(['PrincipalNotFound', 'RoleDefinitionDoesNotExist']);
const NOT_YET_SECONDS = [1, 2, 4];

export type Role = keyof typeof BUILT_IN | keyof typeof CUSTOM;

export interface ScopedRole {
  role: Role;
  /** The resource group that it covers. */
  group: string;
}

export interface Assignment {
  name: string;
  /** In lower case. */
  group: string;
  roleId: string;
}

export const ASSIGNS_ROLES = 'User Access Administrator';

/** For an administrator to run: it gives whoever is logged in a role on the subscription. */
export function grantCommand(arm: Arm, role: string): string {
  const assignee = `--assignee-object-id ${arm.principal} --assignee-principal-type ServicePrincipal`;
  return `az role assignment create ${assignee} --role '${role}' --scope /${arm.scope()}`;
}

const lastSegment = (id = ''): string => id.slice(id.lastIndexOf('/') + 1).toLowerCase();

function guid(...parts: string[]): string {
  const hex = hash('sha256', parts.join('\n').toLowerCase());
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

/**
 * Role assignments on behalf of one owner. An assignment's id is derived from the owner and its content, so Azure
 * itself records which ones are ours, whatever hook was lost.
 */
export class Roles {
  private readonly customIds = new Map<Role, Promise<string>>();

  constructor(
    private readonly arm: Arm,
    private readonly owner: string,
  ) {}

  /** Makes the assignments that are missing. One that somebody else made counts. */
  async grant(principalId: string, grants: readonly ScopedRole[]): Promise<void> {
    if (grants.length === 0) return;
    const failure = await attempt(async () => {
      const existing = await this.assignments(principalId);
      for (const grant of grants) {
        const roleId = await this.idOf(grant.role);
        if (!existing.some((each) => each.roleId === roleId && sameName(each.group, grant.group))) {
          await this.assign(principalId, grant, roleId);
        }
      }
    });
    if (!failure) return;
    if (failure.kind !== 'forbidden') throw failure;
    const remedy = `allow it with: ${grantCommand(this.arm, ASSIGNS_ROLES)}`;
    throw new AzureFailure(failure.kind, failure.message, { ...failure.details, remedy });
  }

  /** Makes the custom roles among these that the subscription lacks. */
  async define(grants: readonly ScopedRole[]): Promise<void> {
    for (const { role } of grants) await this.idOf(role);
  }

  /** The assignments of ours that the principal has beyond `grants`. */
  async surplus(principalId: string, grants: readonly ScopedRole[]): Promise<Assignment[]> {
    const wanted = new Set<string>();
    for (const { role, group } of grants) wanted.add(guid(this.owner, principalId, group, await this.idOf(role)));
    return (await this.assignments(principalId)).filter(
      ({ name, group, roleId }) => name === guid(this.owner, principalId, group, roleId) && !wanted.has(name),
    );
  }

  async revoke({ name, group }: Assignment): Promise<void> {
    const { arm } = this;
    const what = `revoke a role on resource group ${group}`;
    const result = await attempt(() =>
      arm.call(what, () => arm.authorization.roleAssignments.delete(arm.scope(group), name)),
    );
    if (result instanceof AzureFailure && result.kind !== 'missing') throw result;
  }

  async assignments(principalId: string): Promise<Assignment[]> {
    const { arm } = this;
    const pages = arm.authorization.roleAssignments.listForScope(arm.scope(), {
      filter: `principalId eq '${principalId}'`,
    });
    return (await arm.all('list role assignments', pages)).map(({ name = '', scope = '', roleDefinitionId }) => {
      const group = /\/resourceGroups\/([^/]+)$/i.exec(scope)?.[1]?.toLowerCase() ?? '';
      return { name, group, roleId: lastSegment(roleDefinitionId) };
    });
  }

  private async assign(principalId: string, { role, group }: ScopedRole, roleId: string): Promise<void> {
    const { arm } = this;
    const roleDefinitionId = `/${arm.scope()}/providers/Microsoft.Authorization/roleDefinitions/${roleId}`;
    const name = guid(this.owner, principalId, group, roleId);
    const assignment = { roleDefinitionId, principalId, principalType: 'ServicePrincipal' };
    const what = `grant ${role} on resource group ${group}`;
    for (let tries = 0; ; tries++) {
      const result = await attempt(() =>
        arm.call(what, () => arm.authorization.roleAssignments.create(arm.scope(group), name, assignment)),
      );
      if (!(result instanceof AzureFailure) || result.details.code === 'RoleAssignmentExists') return;
      if (!NOT_YET.has(result.details.code ?? '')) throw result;
      const seconds = NOT_YET_SECONDS[tries];
      if (seconds === undefined || !(await pause(arm.route, seconds))) {
        throw new AzureFailure('unfinished', `Azure needs more time to ${what} (${result.details.code})`);
      }
    }
  }

  private async idOf(role: Role): Promise<string> {
    if (role in BUILT_IN) return BUILT_IN[role as keyof typeof BUILT_IN];
    const id = this.customIds.get(role) ?? this.customRole(role as keyof typeof CUSTOM);
    this.customIds.set(role, id);
    return id;
  }

  /** Every model in the subscription shares these, so one that exists is used as it is. */
  private async customRole(role: keyof typeof CUSTOM): Promise<string> {
    const { arm } = this;
    const { roleDefinitions } = arm.authorization;
    const roleName = `juju-charm-${role}-${arm.subscriptionId}`;
    const [existing] = await arm.all(
      'list roles',
      roleDefinitions.list(arm.scope(), { filter: `roleName eq '${roleName}'` }),
    );
    if (existing) return lastSegment(existing.id);
    const id = guid(roleName);
    await arm.call(`create the role ${roleName}`, () =>
      roleDefinitions.createOrUpdate(arm.scope(), id, {
        roleName,
        description: 'Made by the azure-integrator charm.',
        roleType: 'CustomRole',
        permissions: [{ actions: CUSTOM[role].map((action) => `Microsoft.${action}`), notActions: [] }],
        assignableScopes: [`/${arm.scope()}`],
      }),
    );
    return id;
  }
}
