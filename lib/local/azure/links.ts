import { may } from './roles.js';
import { AzureError, find } from './state.js';
import type { Azure, Resource } from './state.js';

export const missingReference = (id: string): AzureError =>
  new AzureError(400, 'InvalidResourceReference', `Resource ${id} was not found.`);

/** To refer to a resource takes the right to join it. `type` is one such as `virtualNetworks/subnets`. */
export function checkJoin(azure: Azure, principal: string, type: string, id: string): void {
  const action = `Microsoft.Network/${type}/join/action`;
  if (may(azure, principal, action, id)) return;
  throw new AzureError(403, 'LinkedAuthorizationFailed', `Client ${principal} may not perform ${action} on ${id}.`);
}

export function join(azure: Azure, principal: string, type: string, id: string): Resource {
  checkJoin(azure, principal, type, id);
  const resource = find(azure, id);
  if (!resource) throw missingReference(id);
  return resource;
}
