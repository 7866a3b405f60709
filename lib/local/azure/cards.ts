import { checkJoin, missingReference } from './links.js';
import { isPublic } from './load-balancers.js';
import { AzureError, find, firstDuplicate, identifyParts, members, same, store } from './state.js';
import type { Azure, Part, Resource } from './state.js';

function balancerOf(azure: Azure, pool: string): Resource | undefined {
  const balancer = find(azure, pool.replace(/\/backendAddressPools\/[^/]+$/i, ''));
  return balancer?.properties.backendAddressPools?.some(({ id }) => same(id, pool)) ? balancer : undefined;
}

export const cardConfigurations = (azure: Azure): Part[] =>
  members(azure, '/networkInterfaces').flatMap(({ properties }) => properties.ipConfigurations ?? []);

/** A network card may be behind one public and one internal load balancer. */
export function putCard(azure: Azure, id: string, body: Resource, principal: string): Resource {
  const ipConfigurations = identifyParts(id, 'ipConfigurations', body.properties.ipConfigurations);
  if (ipConfigurations.length === 0)
    throw new AzureError(400, 'InvalidRequestFormat', `${id} has no IP configuration.`);
  const balancers = new Set<Resource>();
  for (const { properties } of ipConfigurations) {
    if (!properties.subnet) throw new AzureError(400, 'InvalidRequestFormat', `${id} names no subnet.`);
    checkJoin(azure, principal, 'virtualNetworks/subnets', properties.subnet.id);
    for (const pool of properties.loadBalancerBackendAddressPools ?? []) {
      checkJoin(azure, principal, 'loadBalancers/backendAddressPools', pool.id);
      const balancer = balancerOf(azure, pool.id);
      if (!balancer) throw missingReference(pool.id);
      balancers.add(balancer);
    }
  }
  const second = firstDuplicate([...balancers], (balancer) => String(isPublic(balancer)));
  if (second) {
    const message = `${id} is already behind a load balancer of the same type as ${second.name}.`;
    throw new AzureError(400, 'NetworkInterfaceUsesMultipleLoadBalancersOfSameType', message);
  }
  const { virtualMachine } = find(azure, id)?.properties ?? {};
  return store(azure, id, { ...body, properties: { ...body.properties, ipConfigurations, virtualMachine } });
}

/** Takes the cards out of the pools that no longer exist. */
export function leaveLostPools(azure: Azure): void {
  for (const { properties } of cardConfigurations(azure)) {
    properties.loadBalancerBackendAddressPools &&= properties.loadBalancerBackendAddressPools.filter(({ id }) =>
      balancerOf(azure, id),
    );
  }
}
