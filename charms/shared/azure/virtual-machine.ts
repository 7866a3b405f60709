import type { GenericResource } from '#azure-sdk';
import type { Arm, ResourceName } from './arm.js';
import { AzureFailure } from './failure.js';

/** Gives the VM an identity of its own and the tags, keeps whatever else it has, and gives the identity's id. */
export async function prepareMachine(
  arm: Arm,
  { group, name }: { group: string; name: string },
  tags: Record<string, string>,
): Promise<string> {
  const resource: ResourceName = { group, name, type: 'Microsoft.Compute/virtualMachines' };
  const [id, apiVersion] = arm.address(resource);
  let vm: GenericResource = await arm.get(resource);
  if (!vm.identity?.type?.includes('SystemAssigned')) {
    const type = vm.identity?.type?.includes('UserAssigned') ? 'SystemAssigned, UserAssigned' : 'SystemAssigned';
    await arm.finish(`give ${name} an identity`, () =>
      arm.resources.resources.beginUpdateById(id, apiVersion, { identity: { type } }),
    );
    vm = await arm.get(resource);
  }
  const principal = vm.identity?.principalId;
  if (!principal) throw new AzureFailure('unfinished', `Azure needs more time to give ${name} an identity`);
  if (Object.entries(tags).some(([key, value]) => vm.tags?.[key] !== value)) {
    await arm.finish(`tag ${name}`, () =>
      arm.resources.tagsOperations.beginUpdateAtScope(id, { operation: 'Merge', properties: { tags } }),
    );
  }
  return principal;
}
