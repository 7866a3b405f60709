import { assignRole, assignments, definitionId } from './roles.js';
import { AzureError, erase, guid, store, subscriptionId } from './state.js';
import type { Azure } from './state.js';

/** What `juju add-credential azure` lets its service principal do. Nothing in it is of `Microsoft.Authorization`. */
const JUJU_ACTIONS = [
  'Microsoft.Compute/*',
  'Microsoft.KeyVault/*',
  'Microsoft.Network/*',
  'Microsoft.Resources/*',
  'Microsoft.Storage/*',
  'Microsoft.ManagedIdentity/userAssignedIdentities/*',
];
const JUJU_ROLE = 'Juju Role Definition';

const ROLES = new Map([
  ['juju', JUJU_ROLE],
  ['owner', 'Owner'],
]);

/** Leaves the service principal with one role, on the whole subscription. `rights` is `juju` or `owner`. */
export function setRights(azure: Azure, rights: string): void {
  const role = ROLES.get(rights.trim().toLowerCase());
  if (!role) {
    const choices = 'give juju (the role that Juju makes for itself) or owner';
    throw new AzureError(400, 'InvalidParameter', `there are no rights called "${rights}"; ${choices}`);
  }
  const permissions = [{ actions: [...JUJU_ACTIONS], notActions: [] }];
  store(azure, definitionId(azure, guid(JUJU_ROLE)), {
    properties: { roleName: JUJU_ROLE, type: 'CustomRole', permissions },
  });
  const { objectId } = azure.application;
  for (const { id, properties } of assignments(azure)) if (properties.principalId === objectId) erase(azure, id);
  assignRole(azure, objectId, role, subscriptionId(azure));
}
