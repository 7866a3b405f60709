import { AzureError, firstDuplicate, identifyParts, store } from './state.js';
import type { Azure, Part, Resource } from './state.js';

/** A rule sets each of these fields in one of two ways: as one value, or as a list under the plural name. */
const ENDS = {
  sourceAddressPrefix: 'sourceAddressPrefixes',
  sourcePortRange: 'sourcePortRanges',
  destinationAddressPrefix: 'destinationAddressPrefixes',
  destinationPortRange: 'destinationPortRanges',
};

function checkRule({ name, properties }: Part): void {
  const { priority } = properties;
  if (typeof priority !== 'number' || priority < 100 || priority > 4096) {
    throw new AzureError(400, 'SecurityRuleInvalidPriority', `The priority of rule ${name} is not from 100 to 4096.`);
  }
  const lacking = ['protocol', 'access', 'direction'].find((field) => !properties[field]);
  if (lacking) throw new AzureError(400, 'InvalidRequestFormat', `Rule ${name} has no ${lacking}.`);
  for (const [one, many] of Object.entries(ENDS)) {
    const hasList = ((properties[many] as unknown[] | undefined)?.length ?? 0) > 0;
    if (Boolean(properties[one]) !== hasList) continue;
    throw new AzureError(400, 'InvalidRequestFormat', `Rule ${name} needs exactly one of ${one} and ${many}.`);
  }
}

export function putSecurityGroup(azure: Azure, id: string, body: Resource): Resource {
  const securityRules = identifyParts(id, 'securityRules', body.properties.securityRules);
  securityRules.forEach(checkRule);
  const twin = firstDuplicate(securityRules, ({ properties }) => [properties.direction, properties.priority].join(' '));
  if (twin) {
    throw new AzureError(400, 'SecurityRuleConflict', `Rule ${twin.name} has the priority and direction of another.`);
  }
  return store(azure, id, { ...body, properties: { ...body.properties, securityRules } });
}
