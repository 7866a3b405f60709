import type { Service } from '../../../shared/azure/balancers/shape.js';
import { readRequests, type ReceivedRequest } from '../../../shared/interfaces/loadbalancer-provider.js';
import type { ConsumerRelation, ReadContext } from '../declaration.js';
import { objectionsTo, serviceOf, type Objections } from './service.js';

const MAX_REQUESTS = 20;

/** Whose request it is. */
export interface Origin {
  relation: string;
  application: string;
  name: string;
}

export interface Feasible {
  /** The load balancer's name in Azure. */
  balancer: string;
  service: Service;
  backends: string[];
}

interface Refused {
  refusal: string;
  objections?: Objections;
}

/** One request on `lb-consumers`, as far as it can be judged without Azure. */
export type Order = Origin & { hash: string } & (Feasible | Refused);

export const sameOrigin = (a: Origin, b: Origin): boolean => a.relation === b.relation && a.name === b.name;

export const titleOf = ({ name, application }: Origin): string =>
  `load balancer ${name.slice(0, 60)} of ${application}`;

function judge(received: ReceivedRequest, { units }: ConsumerRelation): Feasible | Refused {
  if ('problem' in received) return { refusal: received.problem };
  const { request } = received;
  const named = request.backends?.length ? request.backends : units.flatMap(({ raw }) => raw['ingress-address'] ?? []);
  const backends = [...new Set(named)].sort();
  const objections = objectionsTo(request, backends);
  const reasons = Object.entries(objections).map(([key, objection]) => `${key} ${objection}`);
  if (reasons.length > 0) return { refusal: reasons.join('; '), objections };
  return { balancer: `integrator-${request.id.toLowerCase()}`, service: serviceOf(request), backends };
}

/**
 * Refuses a request whose id is already in use. Consumers choose their ids, and one must not get another's load
 * balancer that way.
 */
function refuseDuplicateIds(orders: Order[], owners: Readonly<Record<string, Origin>>): Order[] {
  return orders.map((order) => {
    if (!('balancer' in order)) return order;
    const recorded = owners[order.balancer];
    const owner =
      orders.find((each) => recorded && sameOrigin(each, recorded)) ??
      orders.find((each) => 'balancer' in each && each.balancer === order.balancer);
    if (!owner || owner === order) return order;
    const { relation, application, name, hash } = order;
    const id = 'is that of another request';
    return { relation, application, name, hash, refusal: `id ${id}`, objections: { id } };
  });
}

export function readOrders({ relations, appState }: ReadContext): Order[] {
  const orders = relations['lb-consumers'].flatMap((relation) =>
    readRequests(relation).map((received, index): Order => {
      const { name, hash } = received;
      const verdict =
        index < MAX_REQUESTS
          ? judge(received, relation)
          : { refusal: `a relation has ${MAX_REQUESTS} requests at most` };
      return { relation: relation.id, application: relation.application, name, hash, ...verdict };
    }),
  );
  return refuseDuplicateIds(orders, appState.balancers ?? {});
}
