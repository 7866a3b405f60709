// What the control plane asks of the charms that provide its CA, its etcd and its load balancers.
import { combine } from 'charmkit';
import { LOAD_BALANCER_VERSION, tcpRequest } from '../../../shared/interfaces/loadbalancer.js';
import { authorityNotice } from '../../../shared/kube-node/related/certificates.js';
import { API_PORT } from '../../../shared/kubernetes/paths.js';
import { authorityId } from '../../../shared/kubernetes/trust.js';
import type { ControlPlane } from '../declaration.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from '../types.js';
import { FRONT_PORTS } from './load-balancers.js';

/** A relation on one of these decides what `auto` means. */
const CHOOSING_ENDPOINTS = ['certificates', 'etcd', 'container-runtime', 'cni'] as const;
const RECHECK_SECONDS = 10;

function recordSteps({ unit, relations, facts }: Input): ControlPlaneStep[] {
  const { ca, etcd, authority, store } = facts.providers;
  if (!unit.leader || relations.peer.length === 0 || (authority && !authority.ca) || (store && !store.seen)) return [];
  const providers = { ca, etcd, authority: authorityId(authority?.ca), store: store?.seen };
  return [
    { name: 'fix-providers', inputs: providers, run: async (context) => void context.setAppState({ providers }) },
  ];
}

/** The goal state keeps a removed relation for a while after its last hook, and no hook tells when it has gone. */
function recheckSeconds({ relations, facts }: Input): number | undefined {
  const isUnseen = CHOOSING_ENDPOINTS.some(
    (name) => facts.related.expected.includes(name) && relations[name].length === 0,
  );
  return isUnseen ? RECHECK_SECONDS : undefined;
}

export function providersPart(input: Input): ControlPlanePart {
  const { authority, store, idle } = input.facts.providers;
  return combine<ControlPlane>(authority ? authorityNotice(authority) : {}, {
    steps: recordSteps(input),
    wakeAfter: recheckSeconds(input),
    blocked: [...idle, ...(store?.blocked ? [store.blocked] : [])],
    waiting: store && !store.access ? ['waiting for etcd to send its address and a client certificate'] : [],
  });
}

export function balancersPart({ unit, facts }: Input): ControlPlanePart {
  // A load balancer that has an address is not asked for again. A Python charm may have asked for it, and a new id
  // would create a second one.
  const open = facts.balancers.filter(({ address }) => address === undefined);
  const publish = (unit.leader ? open : []).map(({ side, relation }) => {
    const name = `api-server-${side}`;
    const ports = { front: FRONT_PORTS[side], back: API_PORT };
    const request = tcpRequest(facts.clusterName, name, ports, side === 'external');
    return relation.publish({ app: { version: LOAD_BALANCER_VERSION, [`request_${name}`]: request } });
  });
  return {
    publish,
    blocked: open.flatMap(({ blocked }) => blocked ?? []),
    waiting: open.map(({ side, relation }) => `waiting for ${relation.application} to make the ${side} load balancer`),
  };
}
