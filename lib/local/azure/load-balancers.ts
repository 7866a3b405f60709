import { checkStaticAddress, freeAddress, frontendWith, skuOf } from './addresses.js';
import { join, missingReference } from './links.js';
import { within } from './roles.js';
import { AzureError, find, firstDuplicate, identifyParts, same, store } from './state.js';
import type { Azure, Part, Properties, Reference, Resource } from './state.js';

const PARTS = ['frontendIPConfigurations', 'backendAddressPools', 'loadBalancingRules', 'probes'] as const;

/** The part of the same load balancer that each field of a rule refers to. */
const RULE_REFERENCES = {
  frontendIPConfiguration: 'frontendIPConfigurations',
  backendAddressPool: 'backendAddressPools',
  probe: 'probes',
} as const;

export const isPublic = ({ properties }: Resource): boolean =>
  properties.frontendIPConfigurations?.some((frontend) => frontend.properties.publicIPAddress) ?? false;

const idIn = (properties: Properties, field: string): string | undefined =>
  (properties[field] as Reference | undefined)?.id;

function checkRules({ properties: balancer }: Resource): void {
  const rules = balancer.loadBalancingRules ?? [];
  for (const { properties } of rules) {
    for (const [field, kind] of Object.entries(RULE_REFERENCES)) {
      const id = idIn(properties, field);
      if (id !== undefined && !balancer[kind]?.some((part) => same(part.id, id))) throw missingReference(id);
    }
  }
  const endOf = (reference: string, port: string) => (rule: Part) =>
    [idIn(rule.properties, reference), rule.properties.protocol, rule.properties[port]].join(' ');
  const front = firstDuplicate(rules, endOf('frontendIPConfiguration', 'frontendPort'));
  if (front) {
    throw new AzureError(400, 'InvalidRequestFormat', `Rule ${front.name} has the frontend and port of another.`);
  }
  const translated = rules.filter(({ properties }) => properties.enableFloatingIP !== true);
  const back = firstDuplicate(translated, endOf('backendAddressPool', 'backendPort'));
  if (back) {
    const message = `Rule ${back.name} has the pool and backend port of another, and no floating IP.`;
    throw new AzureError(400, 'RulesUseSameBackendPortProtocolAndPool', message);
  }
}

function joinPublicAddress(azure: Azure, principal: string, balancer: Resource, id: string): void {
  const address = join(azure, principal, 'publicIPAddresses', id);
  if (skuOf(address) !== skuOf(balancer)) {
    throw new AzureError(400, 'PublicIPAndLBSkuDoNotMatch', `${id} and ${balancer.id} differ in SKU.`);
  }
  const holder = frontendWith(azure, id);
  if (holder && !within(holder.id, balancer.id)) {
    throw new AzureError(400, 'PublicIPAddressInUse', `${id} is in use by ${holder.id}.`);
  }
}

/** A frontend that stays in its subnet keeps its address, even when that subnet is gone. */
export function putLoadBalancer(azure: Azure, id: string, body: Resource, principal: string): Resource {
  const balancer = { ...body, id };
  for (const kind of PARTS) balancer.properties[kind] = identifyParts(id, kind, balancer.properties[kind]);
  checkRules(balancer);
  const frontends = balancer.properties.frontendIPConfigurations ?? [];
  if (isPublic(balancer) && frontends.some(({ properties }) => properties.subnet)) {
    throw new AzureError(400, 'InvalidRequestFormat', `${id} cannot have both public and private frontends.`);
  }

  const before = find(azure, id)?.properties.frontendIPConfigurations ?? [];
  const dynamic: [Properties, string][] = [];
  for (const { name, properties } of frontends) {
    properties.privateIPAllocationMethod ??= 'Dynamic';
    if (properties.publicIPAddress) joinPublicAddress(azure, principal, balancer, properties.publicIPAddress.id);
    const subnet = properties.subnet?.id;
    if (!subnet) continue;
    const old = before.find((each) => each.name === name && same(each.properties.subnet?.id, subnet))?.properties;
    const isStatic = same(properties.privateIPAllocationMethod, 'Static');
    if (old && (!isStatic || properties.privateIPAddress === old.privateIPAddress)) {
      properties.privateIPAddress = old.privateIPAddress;
      continue;
    }
    const prefix = String(join(azure, principal, 'virtualNetworks/subnets', subnet).properties.addressPrefix);
    if (isStatic) checkStaticAddress(azure, properties.privateIPAddress ?? '', prefix);
    else dynamic.push([properties, prefix]);
  }
  const stored = store(azure, id, balancer);
  for (const [properties, prefix] of dynamic) properties.privateIPAddress = freeAddress(azure, prefix);
  return stored;
}
