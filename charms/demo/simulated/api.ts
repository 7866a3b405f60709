import { isDeepStrictEqual } from 'node:util';
import type { HttpRequest, HttpResponse } from 'charmkit';
import type { Controllers } from './controllers.js';
import { reply } from './host.js';
import { ServiceRanges, type Server } from './service-ranges.js';
import { ApiError, hasLabels, mergePatch, type ObjectStore, type Stored } from './store.js';

const PATH =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(?:\/(eviction|log))?$/;

type Selecting = Stored<{ selector?: object }>;

function selectorOf(text: string | null): Record<string, string | undefined> {
  return Object.fromEntries((text?.split(',') ?? []).map((term) => term.split('=') as [string, string?]));
}

/** The REST verbs, for every kind alike. An apply replaces the whole object, as if it had no other manager. */
export class SimulatedApi {
  private readonly ranges: ServiceRanges;

  constructor(
    private readonly store: ObjectStore,
    private readonly controllers: Controllers,
  ) {
    this.ranges = new ServiceRanges(store);
  }

  answer(request: HttpRequest, server: Server): HttpResponse {
    try {
      return reply(request.method === 'POST' ? 201 : 200, this.perform(request, server));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return reply(error.code, { kind: 'Status', reason: error.reason, message: error.message });
    }
  }

  private perform({ url, method = 'GET', headers = {}, body }: HttpRequest, server: Server): unknown {
    const { store, controllers } = this;
    const { pathname, searchParams } = new URL(url);
    const [, namespace, resource, named, subresource] = PATH.exec(decodeURIComponent(pathname)) ?? [];
    if (!resource) throw new ApiError(404, 'NotFound', 'the server could not find the requested resource');
    controllers.workloads.catchUp();
    if (resource === 'services' || resource === 'servicecidrs') this.ranges.catchUp(server);
    if (subresource === 'eviction') return controllers.workloads.evict(named ?? '', namespace);
    if (subresource === 'log') return controllers.log(named ?? '', namespace);
    if (method === 'GET' && !named) {
      const selector = selectorOf(searchParams.get('labelSelector'));
      const node = selectorOf(searchParams.get('fieldSelector'))['spec.nodeName'];
      const isOnNode = ({ spec }: Stored<{ nodeName?: string }>): boolean => !node || spec?.nodeName === node;
      const items = controllers.list(resource, namespace, node ? 'placed' : 'all');
      return { items: items.filter((item) => hasLabels(item, selector) && isOnNode(item)) };
    }

    const sent = JSON.parse(body ?? '{}') as Stored;
    const name = named ?? sent.metadata.name;
    const old = controllers.get(resource, name, namespace);
    const isApply = headers['content-type']?.includes('apply') ?? false;
    if (old && method === 'POST') throw new ApiError(409, 'AlreadyExists', `${resource} "${name}" already exists`);
    if (!old && method !== 'POST' && !isApply) throw new ApiError(404, 'NotFound', `${resource} "${name}" not found`);
    if (old && method === 'DELETE' && resource === 'servicecidrs') {
      store.put({ ...old, metadata: { ...old.metadata, deletionTimestamp: old.metadata.creationTimestamp } });
    } else if (method === 'DELETE') store.delete(resource, name, namespace);
    if (method === 'GET' || method === 'DELETE') return old;

    const guard = (sent as Partial<Stored>).metadata?.resourceVersion;
    if (guard && guard !== old?.metadata.resourceVersion) {
      throw new ApiError(409, 'Conflict', `${resource} "${name}" has been modified`);
    }
    // An apply with no fields withdraws the charm's own. Of those, only its label is told apart here.
    if (old && isApply && Object.keys(sent).length === 3 && !sent.metadata.labels) {
      return store.put(mergePatch(old, { metadata: { labels: { 'charmkit/addon': null } } }));
    }
    const selectorOfOld = old?.apiVersion === 'apps/v1' ? (old as Selecting).spec?.selector : undefined;
    if (isApply && selectorOfOld && !isDeepStrictEqual(selectorOfOld, (sent as Selecting).spec?.selector)) {
      throw new ApiError(422, 'Invalid', `${resource} "${name}" is invalid: spec.selector: field is immutable`);
    }
    let next = old && method === 'PATCH' && !isApply ? mergePatch(old, sent) : { ...sent, status: old?.status };
    if (resource === 'services') next = this.ranges.withClusterIp(next, old, server);
    const dryRun = searchParams.has('dryRun');
    const stored = store.put(next, { dryRun });
    return dryRun ? stored : controllers.get(resource, name, namespace);
  }
}
