import { AzureError, find, guid, lastSegment, members, same, store, subscriptionId } from './state.js';
import type { Azure, Properties, Resource } from './state.js';

const AUTHORIZATION = 'providers/Microsoft.Authorization';

const READ_ROLES = 'Microsoft.Authorization/*/read';

/** The built-in roles have Azure's real ids. They list only the actions that the stand-in checks. */
const BUILT_IN = {
  Owner: ['8e3af657-a8ff-443c-a75c-2fe8c4bcb635', ['*']],
  Contributor: ['b24988ac-6180-42a0-ab88-20f7382dd24c', ['*']],
  'User Access Administrator': ['18d7d88d-d35e-4fb5-a5c3-7773c20a72d9', ['*/read', 'Microsoft.Authorization/*']],
  'Network Contributor': ['4d97b98b-1d4f-4787-a291-c67834d212e7', ['Microsoft.Network/*', READ_ROLES]],
  'Security Manager (Legacy)': ['e3d13bf0-dd5a-482e-ba6b-9b8433878d10', ['Microsoft.Security/*']],
  'DNS Zone Contributor': ['befefa01-2a29-4197-83a8-272ff33ce314', ['Microsoft.Network/dnsZones/*']],
  'Storage Blob Data Reader': ['2a2b9908-6ea1-4ae2-8e65-a410df84e7d1', ['Microsoft.Storage/*/containers/read']],
  'Storage Blob Data Contributor': ['ba92f5b4-2d11-453d-a403-e96b0029c9fe', ['Microsoft.Storage/*/containers/*']],
} as const;

export const definitions = (azure: Azure): Resource[] => members(azure, `${AUTHORIZATION}/roleDefinitions`);
export const assignments = (azure: Azure): Resource[] => members(azure, `${AUTHORIZATION}/roleAssignments`);

export function definitionId(azure: Azure, name: string): string {
  return `${subscriptionId(azure)}/${AUTHORIZATION}/roleDefinitions/${name}`;
}

export function addBuiltInRoles(azure: Azure): void {
  for (const [roleName, [name, actions]] of Object.entries(BUILT_IN)) {
    const notActions =
      roleName === 'Contributor' ? ['Microsoft.Authorization/*/write', 'Microsoft.Authorization/*/delete'] : [];
    const permissions = [{ actions: [...actions], notActions }];
    store(azure, definitionId(azure, name), { properties: { roleName, type: 'BuiltInRole', permissions } });
  }
}

/** Assigns a role as an administrator would, outside any charm. */
export function assignRole(azure: Azure, principalId: string, roleName: string, scope: string): void {
  const role = definitions(azure).find((each) => each.properties.roleName === roleName);
  if (!role) throw new AzureError(400, 'RoleDefinitionDoesNotExist', `there is no role named "${roleName}"`);
  const id = `${scope}/${AUTHORIZATION}/roleAssignments/${guid(`${scope} ${principalId} ${roleName}`)}`;
  store(azure, id, { properties: { principalId, roleDefinitionId: role.id, scope } });
}

export function roleOf(azure: Azure, assignment: Properties): Resource | undefined {
  return find(azure, definitionId(azure, lastSegment(assignment.roleDefinitionId ?? '')));
}

export function within(id: string, scope: string): boolean {
  return `${id}/`.toLowerCase().startsWith(`${scope}/`.toLowerCase());
}

export function permissionsOn(azure: Azure, principal: string, id: string): NonNullable<Properties['permissions']> {
  return assignments(azure)
    .filter(({ properties }) => properties.principalId === principal && within(id, properties.scope ?? ''))
    .flatMap(({ properties }) => roleOf(azure, properties)?.properties.permissions ?? []);
}

export function may(azure: Azure, principal: string, action: string, id: string): boolean {
  const covers = (pattern: string): boolean =>
    new RegExp(`^${pattern.replace(/[^\w*/]/g, '\\$&').replaceAll('*', '.*')}$`, 'i').test(action);
  return permissionsOn(azure, principal, id).some(
    (each) => each.actions.some(covers) && !each.notActions?.some(covers),
  );
}

export function putDefinition(azure: Azure, id: string, properties: Properties): Resource {
  const twin = definitions(azure).find((each) => same(each.properties.roleName, properties.roleName ?? ''));
  if (twin && !same(twin.id, id)) {
    throw new AzureError(409, 'RoleDefinitionWithSameNameExists', 'Another role has this name.');
  }
  return store(azure, id, { properties });
}

export function putAssignment(azure: Azure, id: string, properties: Properties): Resource {
  const scope = id.slice(0, id.toLowerCase().lastIndexOf(`/${AUTHORIZATION.toLowerCase()}/`));
  const role = roleOf(azure, properties);
  if (!role) throw new AzureError(400, 'RoleDefinitionDoesNotExist', 'The role does not exist.');
  const known =
    properties.principalId === azure.application.objectId ||
    members(azure, '/virtualMachines').some((vm) => vm.identity?.principalId === properties.principalId);
  if (!known) throw new AzureError(400, 'PrincipalNotFound', `There is no principal ${properties.principalId}.`);
  const twin = assignments(azure).find(
    ({ properties: other }) =>
      other.principalId === properties.principalId && same(other.scope, scope) && roleOf(azure, other) === role,
  );
  if (twin && !same(twin.id, id)) throw new AzureError(409, 'RoleAssignmentExists', 'The assignment already exists.');
  if (!twin && find(azure, id)) {
    throw new AzureError(400, 'RoleAssignmentUpdateNotPermitted', 'An assignment cannot be changed.');
  }
  return store(azure, id, { properties: { ...properties, scope } });
}
