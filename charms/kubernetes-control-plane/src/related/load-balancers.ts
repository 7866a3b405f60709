import type { Context, Relations } from 'charmkit';
import { API_PORT, httpsUrl } from '../../../shared/kubernetes/paths.js';
import { unusable } from '../../../shared/kube-node/related/messages.js';
import type { ControlPlane } from '../declaration.js';

export const FRONT_PORTS = { internal: API_PORT, external: 443 };
const SIDES = ['internal', 'external'] as const;
type Side = (typeof SIDES)[number];

export interface Balancer {
  side: Side;
  relation: Relations<ControlPlane>['loadbalancer-internal'][number];
  address?: string;
  blocked?: string;
}

/** The addresses are settings, so that each is in every API server's certificate before any client is sent there. */
export type BalancerAddresses = Partial<Record<Side, string>>;

function observeBalancer(side: Side, relation: Balancer['relation']): Balancer {
  const { application, app } = relation;
  const response = app.data[`response_api-server-${side}`];
  if (response?.error) {
    const reason = response.error_message || JSON.stringify(response.error_fields ?? response.error);
    return { side, relation, blocked: `${application} made no ${side} load balancer: ${reason.slice(0, 200)}` };
  }
  const [problem] = app.problems;
  // A provider passes on what its operator typed, and a certificate has no place for the final dot of a name.
  const address = response?.address?.toLowerCase().replace(/\.$/, '') || undefined;
  return { side, relation, address, blocked: problem && unusable(application, problem) };
}

export function observeBalancers({ relations }: Context<ControlPlane>): Balancer[] {
  return SIDES.flatMap((side) => relations[`loadbalancer-${side}`].map((relation) => observeBalancer(side, relation)));
}

export function balancerAddresses(balancers: readonly Balancer[], previous?: BalancerAddresses): BalancerAddresses {
  return Object.fromEntries(
    balancers.flatMap(({ side, address = previous?.[side] }) => (address ? [[side, address]] : [])),
  );
}

/** Through the load balancer on that side, or else through the other one. */
export function balancerUrl(addresses: BalancerAddresses, preferred: Side): string | undefined {
  const side = [preferred, ...SIDES].find((each) => addresses[each]);
  return side && httpsUrl(addresses[side] ?? '', FRONT_PORTS[side]);
}
