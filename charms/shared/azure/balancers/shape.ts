// A load balancer as Azure's API spells it. The names are those that the Python charm gave, so its own are recognised.
import type { Reference, Resource } from './api.js';

export interface Probe {
  protocol: 'Tcp' | 'Http' | 'Https';
  port: number;
  requestPath?: string;
  intervalInSeconds: number;
  probeThreshold: number;
}

/** What a load balancer does, wherever it is. */
export interface Service {
  exposure: 'public' | 'internal';
  protocol: 'Tcp' | 'Udp';
  distribution: 'Default' | 'SourceIP' | 'SourceIPProtocol';
  ports: { front: number; back: number; probe?: Probe }[];
}

export interface Frontend {
  publicIPAddress?: Reference;
  subnet?: Reference;
  privateIPAddress?: string;
  privateIPAllocationMethod?: string;
}

export interface Pool {
  loadBalancerBackendAddresses?: Resource<{ ipAddress?: string; virtualNetwork?: Reference }>[];
}

type Part = Resource<Record<string, unknown>>;

export interface Balancer {
  frontendIPConfigurations?: Resource<Frontend>[];
  backendAddressPools?: Resource<Pool>[];
  loadBalancingRules?: Part[];
  probes?: Part[];
}

export const FRONTEND_NAME = 'LoadBalancerFrontEnd';
export const poolName = (balancer: string): string => `${balancer}-pool`;
export const publicAddressName = (balancer: string): string => `${balancer}-public-ip`;

/**
 * The pool lists addresses, not network interfaces. An interface can be behind only one load balancer of a kind, and
 * Kubernetes Services need that one.
 */
export function poolOf(addresses: readonly string[], vnet: string): Pool {
  const loadBalancerBackendAddresses = addresses.map((ipAddress) => ({
    name: `addr-${ipAddress.replaceAll('.', '-')}`,
    properties: { ipAddress, virtualNetwork: { id: vnet } },
  }));
  return { loadBalancerBackendAddresses };
}

export function rulesOf(
  id: string,
  name: string,
  frontend: string,
  service: Service,
): Required<Pick<Balancer, 'loadBalancingRules' | 'probes'>> {
  const probeName = (front: number): string => `${name}-probe-${front}`;
  const probes = service.ports.flatMap(({ front, probe }) =>
    probe ? [{ name: probeName(front), properties: { ...probe } }] : [],
  );
  const loadBalancingRules = service.ports.map(({ front, back, probe }) => ({
    name: `${name}-rule-${front}-${back}`,
    properties: {
      protocol: service.protocol,
      frontendPort: front,
      backendPort: back,
      loadDistribution: service.distribution,
      frontendIPConfiguration: { id: `${id}/frontendIPConfigurations/${frontend}` },
      backendAddressPool: { id: `${id}/backendAddressPools/${poolName(name)}` },
      ...(probe && { probe: { id: `${id}/probes/${probeName(front)}` } }),
    },
  }));
  return { loadBalancingRules, probes };
}

/** Azure adds its defaults to what it was sent, and may change the case of an id. */
function isAsSent(existing: unknown, sent: unknown): boolean {
  if (typeof sent !== 'object' || sent === null) return existing === sent;
  return (existing as Reference | undefined)?.id?.toLowerCase() === (sent as Reference).id.toLowerCase();
}

export function hasParts(existing: readonly Part[] = [], wanted: readonly Part[]): boolean {
  const has = ({ name, properties }: Part): boolean => {
    const twin = existing.find((each) => each.name === name);
    return Object.entries(properties).every(([key, value]) => isAsSent(twin?.properties[key], value));
  };
  return existing.length === wanted.length && wanted.every(has);
}
