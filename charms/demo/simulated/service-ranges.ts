// How the API server gives Services their addresses, for one IP family.
import {
  addressAt,
  apiAddressOf,
  capacityOf,
  offers,
  SERVICE_CIDR_MINOR,
} from '../../shared/kubernetes/service-range/ranges.js';
import type { Service } from './load-balancer.js';
import { ApiError, type ObjectStore, type Stored } from './store.js';

type ServiceCidr = Stored<{ cidrs: string[] }>;

/** The API server that is asked. */
export interface Server {
  serviceRanges: string[];
  minor: number;
}

/** Below this, an address is given only to a Service that asks for it. */
const FIRST_DYNAMIC = 17;
const SERVICE_CIDR = { apiVersion: 'networking.k8s.io/v1', kind: 'ServiceCIDR' };

export class ServiceRanges {
  constructor(private readonly store: ObjectStore) {}

  /** What the API server and the controller manager would have done by now. */
  catchUp(server: Server): void {
    const { store } = this;
    for (const { metadata, spec } of store.list<ServiceCidr>('servicecidrs')) {
      if (!metadata.deletionTimestamp) continue;
      const depends = (address: string): boolean =>
        this.isIn(spec?.cidrs, address) && !this.isIn(this.openRanges(server), address);
      if (![...this.taken()].some(depends)) store.delete('servicecidrs', metadata.name);
    }
    if (server.minor >= SERVICE_CIDR_MINOR && !store.get('servicecidrs', 'kubernetes')) {
      store.put({ ...SERVICE_CIDR, metadata: { name: 'kubernetes' }, spec: { cidrs: server.serviceRanges } });
    }
    const clusterIP = apiAddressOf(server.serviceRanges[0] ?? '');
    if (!store.get('services', 'kubernetes', 'default') && this.isIn(this.openRanges(server), clusterIP)) {
      const metadata = { name: 'kubernetes', namespace: 'default' };
      store.put({ apiVersion: 'v1', kind: 'Service', metadata, spec: { type: 'ClusterIP', clusterIP } });
    }
  }

  withClusterIp(service: Service, old: Service | undefined, server: Server): Service {
    if (service.spec?.type === 'ExternalName') return service;
    const refusal = (reason: string): Error =>
      new ApiError(422, 'Invalid', `Service "${service.metadata.name}" is invalid: spec.clusterIPs: ${reason}`);
    const [had, wanted] = [old?.spec?.clusterIP, service.spec?.clusterIP];
    if (had && wanted && had !== wanted) throw refusal('may not change once set');
    const [ranges, taken] = [this.openRanges(server), this.taken()];
    if (!had && wanted && wanted !== 'None' && (!this.isIn(ranges, wanted) || taken.has(wanted))) {
      throw refusal(`failed to allocate IP ${wanted}`);
    }
    let clusterIP = had ?? wanted;
    for (const range of ranges) {
      for (let n = FIRST_DYNAMIC; !clusterIP && n <= capacityOf(range); n++) {
        if (!taken.has(addressAt(range, n))) clusterIP = addressAt(range, n);
      }
    }
    if (!clusterIP) throw refusal('range is full');
    return { ...service, spec: { ...service.spec, clusterIP } };
  }

  private isIn(ranges: readonly string[] | undefined, address: string): boolean {
    return ranges?.some((range) => offers(range, address)) ?? false;
  }

  private taken(): Set<string> {
    const addresses = this.store.list<Service>('services').flatMap(({ spec }) => spec?.clusterIP ?? []);
    return new Set(addresses.filter((address) => address !== 'None'));
  }

  /** Once ServiceCIDR objects exist, the API server's flag only gives the default one its first value. */
  private openRanges({ serviceRanges, minor }: Server): string[] {
    if (minor < SERVICE_CIDR_MINOR) return serviceRanges;
    const objects = this.store.list<ServiceCidr>('servicecidrs');
    return objects.flatMap(({ metadata, spec }) => (metadata.deletionTimestamp ? [] : (spec?.cidrs ?? [])));
  }
}
