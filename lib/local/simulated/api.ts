import ipaddr from 'ipaddr.js';
import type { HttpRequest, HttpResponse } from '../../workload/machine.js';
import type { Controllers, Service } from './controllers.js';
import { reply } from './host.js';
import { ApiError, hasLabels, mergePatch, type ObjectStore, type Stored } from './store.js';

const PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?$/;

function selectorOf(text: string | null): Record<string, string | undefined> {
  return Object.fromEntries((text?.split(',') ?? []).map((term) => term.split('=') as [string, string?]));
}

function withClusterIp(store: ObjectStore, service: Service, old: Service | undefined, ranges: string[]): Service {
  const refusal = (reason: string): Error =>
    new ApiError(422, 'Invalid', `Service "${service.metadata.name}" is invalid: spec.clusterIPs: ${reason}`);
  const [had, wanted] = [old?.spec?.clusterIP, service.spec?.clusterIP];
  if (had && wanted && had !== wanted) throw refusal('may not change once set');
  const taken = new Set(store.list<Service>('services').map(({ spec }) => spec?.clusterIP));
  if (!had && wanted && wanted !== 'None') {
    const inRange = ranges.some(
      (range) => range.includes(':') === wanted.includes(':') && ipaddr.parse(wanted).match(ipaddr.parseCIDR(range)),
    );
    if (!inRange || taken.has(wanted)) throw refusal(`failed to allocate IP ${wanted}`);
  }
  const [range = ''] = ranges;
  const bytes = (range.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4).networkAddressFromCIDR(range).toByteArray();
  const nth = (n: number): string => ipaddr.fromByteArray(bytes.with(-1, (bytes.at(-1) ?? 0) + n)).toString();
  let clusterIP = had ?? wanted;
  for (let n = 17; !clusterIP; n++) if (!taken.has(nth(n))) clusterIP = nth(n);
  return { ...service, spec: { ...service.spec, clusterIP } };
}

/** The REST verbs, for every kind alike. An apply replaces the whole object, as if it had no other manager. */
export class SimulatedApi {
  constructor(
    private readonly store: ObjectStore,
    private readonly controllers: Controllers,
  ) {}

  /** `serviceRanges` are those of the API server that is asked. */
  answer(request: HttpRequest, serviceRanges: string[]): HttpResponse {
    try {
      return reply(request.method === 'POST' ? 201 : 200, this.perform(request, serviceRanges));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return reply(error.code, { kind: 'Status', reason: error.reason, message: error.message });
    }
  }

  private perform({ url, method = 'GET', headers = {}, body }: HttpRequest, serviceRanges: string[]): unknown {
    const { store, controllers } = this;
    const { pathname, searchParams } = new URL(url);
    const [, namespace, resource, named] = PATH.exec(decodeURIComponent(pathname)) ?? [];
    if (!resource) throw new ApiError(404, 'NotFound', 'the server could not find the requested resource');
    if (method === 'GET' && !named) {
      const selector = selectorOf(searchParams.get('labelSelector'));
      return { items: controllers.list(resource, namespace).filter((item) => hasLabels(item, selector)) };
    }

    const sent = JSON.parse(body ?? '{}') as Stored;
    const name = named ?? sent.metadata.name;
    const old = controllers.get(resource, name, namespace);
    const isApply = headers['content-type']?.includes('apply') ?? false;
    if (old && method === 'POST') throw new ApiError(409, 'AlreadyExists', `${resource} "${name}" already exists`);
    if (!old && method !== 'POST' && !isApply) throw new ApiError(404, 'NotFound', `${resource} "${name}" not found`);
    if (method === 'DELETE') store.delete(resource, name, namespace);
    if (method === 'GET' || method === 'DELETE') return old;

    const guard = (sent as Partial<Stored>).metadata?.resourceVersion;
    if (guard && guard !== old?.metadata.resourceVersion) {
      throw new ApiError(409, 'Conflict', `${resource} "${name}" has been modified`);
    }
    let next = old && method === 'PATCH' && !isApply ? mergePatch(old, sent) : { ...sent, status: old?.status };
    if (resource === 'services') next = withClusterIp(store, next, old, serviceRanges);
    const dryRun = searchParams.has('dryRun');
    const stored = store.put(next, { dryRun });
    return dryRun ? stored : controllers.get(resource, name, namespace);
  }
}
