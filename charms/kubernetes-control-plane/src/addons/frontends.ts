import type { ActionResults, HandlerContext } from 'charmkit';
import { strandedFrontends, SUBNET_ANNOTATION } from '../../../shared/kubernetes/addons/frontends.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';
import { adminApi } from '../identity.js';

/** For `rollout-status`: the internal load balancers that a change of subnet has left behind. */
export async function explainFrontends({
  machine,
  facts: { identity, azure },
}: HandlerContext<ControlPlane, Facts, unknown>): Promise<ActionResults> {
  if (!identity || !azure.offered) return {};
  const subnet = azure.offered.network.subnetName;
  const found = await strandedFrontends(adminApi(machine, identity), azure.subnetPrefixes);
  if (!found.ok) return { 'load-balancers': { unknown: `cannot list the Services: ${found.message}` } };
  if (found.value.length === 0) return {};

  const services = found.value.map(({ service, address }) => `${service} (${address})`).join('\n');
  const howToMove =
    `kubectl annotate service --namespace NAMESPACE NAME ${SUBNET_ANNOTATION}=${subnet}\n` +
    'That ties the Service to this subnet; recreating it moves it too, and does not. Either way its address changes ' +
    'and its connections drop. If the old subnet is gone, new Services may fail until all of these have moved.';
  const listed =
    azure.subnetPrefixes.length > 0
      ? { 'left-behind': services, reason: `outside ${subnet} (${azure.subnetPrefixes.join(', ')})` }
      : { unchecked: services, reason: `the integrator did not send the range of ${subnet}; compare these with it` };
  return { 'load-balancers': { ...listed, 'how-to-move': howToMove } };
}
