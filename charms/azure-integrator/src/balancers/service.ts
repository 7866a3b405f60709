// What a request on `lb-consumers` means on Azure, or why it cannot be met there. Pure.
import type { Probe, Service } from '../../../shared/azure/balancers/shape.js';
import type { BalancerRequest, HealthCheck } from '../../../shared/interfaces/loadbalancer-provider.js';

const MAX_PORTS = 100;
const MAX_BACKENDS = 1000;
const DISTRIBUTIONS = ['Default', 'SourceIP', 'SourceIPProtocol'] as const;
const PROBE_PROTOCOLS = { tcp: 'Tcp', http: 'Http', https: 'Https' } as const;

/** Why a request cannot be met, by the key of the request that is at fault. */
export type Objections = Partial<Record<keyof BalancerRequest, string>>;

const isPort = (port: number, highest = 65535): boolean => Number.isInteger(port) && port >= 1 && port <= highest;

function distributionOf({ algorithm = [], sticky }: BalancerRequest): Service['distribution'] | undefined {
  const possible = DISTRIBUTIONS.filter((each) => !sticky || each !== 'Default');
  if (algorithm.length === 0) return possible[0];
  return algorithm.flatMap((name) => possible.filter((each) => each.toLowerCase() === name.toLowerCase()))[0];
}

function portsObjection(mapping: Record<string, number>): string | undefined {
  const pairs = Object.entries(mapping);
  if (pairs.length === 0 || pairs.length > MAX_PORTS) return `must have 1 to ${MAX_PORTS} ports`;
  if (!pairs.every(([front, back]) => /^[1-9]\d*$/.test(front) && isPort(Number(front), 65534) && isPort(back))) {
    return 'must lead from ports 1 to 65534 to ports 1 to 65535';
  }
  return new Set(Object.values(mapping)).size < pairs.length ? 'must not lead two ports to the same one' : undefined;
}

function checkObjection({ protocol, port, path, interval = 30, retries = 3 }: HealthCheck): string | undefined {
  if (protocol === 'udp') return 'must use tcp, http or https';
  if (path && protocol === 'tcp') return 'can have a path only with http or https';
  if (!isPort(port)) return 'must use a port from 1 to 65535';
  return interval >= 5 && retries >= 1 ? undefined : 'need an interval of 5 seconds or more, and 1 retry or more';
}

function backendsObjection(backends: readonly string[]): string | undefined {
  if (backends.length > MAX_BACKENDS) return `must be ${MAX_BACKENDS} at most`;
  // An import would have every hook load this module.
  const { isIPv4 } = process.getBuiltinModule('node:net');
  const other = backends.find((backend) => !isIPv4(backend));
  return other === undefined ? undefined : `must be IPv4 addresses, and ${JSON.stringify(other.slice(0, 60))} is not`;
}

export function objectionsTo(request: BalancerRequest, backends: readonly string[]): Objections {
  const { id, protocol, port_mapping, health_checks = [], sticky } = request;
  const all: Objections = {
    // It goes into Azure's names, which have 80 characters at most.
    id: /^[\w-]{1,48}$/.test(id) ? undefined : 'must be 1 to 48 letters, digits, "_" or "-"',
    protocol: protocol === 'tcp' || protocol === 'udp' ? undefined : 'must be tcp or udp',
    port_mapping: portsObjection(port_mapping),
    backends: backendsObjection(backends),
    algorithm: distributionOf(request)
      ? undefined
      : `must name one of ${DISTRIBUTIONS.slice(sticky ? 1 : 0).join(', ')}`,
    health_checks: health_checks.map(checkObjection).find(Boolean),
    tls_termination: request.tls_termination ? 'must be false, as an Azure load balancer does not end TLS' : undefined,
    ingress_address: request.ingress_address ? 'must be left out, as Azure chooses the address' : undefined,
  };
  return Object.fromEntries(Object.entries(all).filter(([, objection]) => objection !== undefined));
}

function probeOf({ name }: BalancerRequest, { protocol, port, path, interval = 30, retries = 3 }: HealthCheck): Probe {
  const timing = { port, intervalInSeconds: interval, probeThreshold: retries };
  // The Python control plane asks for plain HTTP on the API server's TLS port, which no server would pass.
  const isApiServer = /^api-server-(internal|external)$/.test(name);
  if (protocol === 'tcp' || protocol === 'udp' || isApiServer) return { protocol: 'Tcp', ...timing };
  return { protocol: PROBE_PROTOCOLS[protocol], requestPath: path || '/', ...timing };
}

/** For a request with no objections. A rule has one probe: the check of its own back port, or else the first. */
export function serviceOf(request: BalancerRequest): Service {
  const checks = request.health_checks ?? [];
  const ports = Object.entries(request.port_mapping).map(([front, back]) => {
    const check = checks.find(({ port }) => port === back) ?? checks[0];
    return { front: Number(front), back, probe: check && probeOf(request, check) };
  });
  return {
    exposure: request.public === false ? 'internal' : 'public',
    protocol: request.protocol === 'udp' ? 'Udp' : 'Tcp',
    distribution: distributionOf(request) ?? 'Default',
    ports,
  };
}
