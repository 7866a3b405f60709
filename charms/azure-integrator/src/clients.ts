import { nameProblem } from '../../shared/azure/names.js';
import { decodeRequest, type AzureRequest } from '../../shared/interfaces/azure-integration.js';
import type { ClientRelation } from './declaration.js';

export interface Client extends AzureRequest {
  unit: string;
  relation: string;
  /** `resourceGroup` in lower case. */
  group: string;
}

/** These go into URLs, and become keys of stored records. */
function isWellFormed({ vmId, vmName, resourceGroup }: AzureRequest): boolean {
  const names = [vmId, vmName, resourceGroup.toLowerCase()];
  return names.every((name) => nameProblem('resource group', name) === undefined && !(name in Object.prototype));
}

/** The units that have sent a whole request, and one line for each whose request cannot be used. */
export function readClients(relations: readonly ClientRelation[]): { clients: Client[]; problems: string[] } {
  const clients: Client[] = [];
  const problems: string[] = [];
  for (const { id, units } of relations) {
    for (const { name, data, problems: invalid } of units) {
      const request = decodeRequest(data);
      const problem = request && !isWellFormed(request) ? 'its vm-id, vm-name or res-group is not valid' : invalid[0];
      if (problem) problems.push(`cannot serve ${name}: ${problem}`);
      else if (request)
        clients.push(Object.assign(request, { unit: name, relation: id, group: request.resourceGroup.toLowerCase() }));
    }
  }
  return { clients, problems };
}
