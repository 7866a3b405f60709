// Juju writes the address that it lists first into each of a unit's bags, and other charms connect to that.
import { endpointsOf } from './built-ins.js';
import type { Session } from './session.js';

/** Puts the address that the unit really uses in the place of one that it has passed over. */
export function correctAddressKeys(session: Session): void {
  if (session.passedOver.size === 0) return;
  // Juju writes them again as it commits this hook.
  if (session.hook.name === 'config-changed') return session.wake(1);

  for (const bags of endpointsOf(session.charm).flatMap((endpoint) => session.bags(endpoint))) {
    const { ingressAddress, egressSubnets } = session.passedOver.get(bags.own('unit')['ingress-address'] ?? '') ?? {};
    if (!ingressAddress || !egressSubnets) continue;
    bags.put('unit', 'addresses', {
      'ingress-address': ingressAddress,
      'private-address': ingressAddress,
      'egress-subnets': egressSubnets.join(','),
    });
  }
}
