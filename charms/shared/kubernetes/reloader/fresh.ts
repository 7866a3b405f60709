import type { ApiResult, KubernetesApi } from '../api.js';
import { contentOf, type Content, type ContentObject } from './content.js';
import type { ContentKind } from './references.js';

type Read = Promise<ApiResult<Content | undefined>>;

/**
 * Watches of different kinds run at their own pace. A copy could see a workload that another copy has rolled before it
 * sees why, and roll it back. So each write rests on objects that were read after the workload was seen.
 */
export class FreshReads {
  private readonly reads = new Map<string, { startedAt: number; read: Read }>();
  private clock = 0;

  constructor(private readonly api: KubernetesApi) {}

  /** A moment to give to `after`. */
  moment(): number {
    return ++this.clock;
  }

  /** Workloads that share an object share the request. */
  after(moment: number, kind: ContentKind, namespace: string, name: string): Read {
    const id = `${kind}/${namespace}/${name}`;
    const earlier = this.reads.get(id);
    if (earlier && earlier.startedAt > moment) return earlier.read;
    const read = this.api.get<ContentObject>({ apiVersion: 'v1', kind, namespace, name }).then((result) => {
      if (result.ok) return { ok: true as const, value: result.value && contentOf(kind, result.value) };
      this.reads.delete(id);
      return result;
    });
    this.reads.set(id, { startedAt: this.moment(), read });
    return read;
  }

  forget(kind: ContentKind, namespace: string, name: string): void {
    this.reads.delete(`${kind}/${namespace}/${name}`);
  }

  forgetAll(): void {
    this.reads.clear();
  }
}
