import type { MachineReader } from 'charmkit';

export interface Connection {
  /** Such as `https://127.0.0.1:6443`. */
  server: string;
  /** PEM. */
  ca: string;
  token?: string;
  cert?: string;
  key?: string;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
}

/** `Body` types the fields beside `metadata` that the caller reads. */
export type KubeObject<Body = Record<string, unknown>> = {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
} & Body;

/** Without `namespace`: a cluster-wide kind, or every namespace. */
export interface Collection {
  apiVersion: string;
  kind: string;
  namespace?: string;
}

export interface ObjectRef extends Collection {
  name: string;
}

export interface ApiFailure {
  ok: false;
  /** 0 when no answer came. */
  status: number;
  /** The API server's own word, such as `NotFound`, `AlreadyExists` or `Invalid`; `Unreachable` with no answer. */
  reason: string;
  message: string;
  /** The same request may succeed later with nothing put right. */
  transient: boolean;
}

export type ApiResult<T> = { ok: true; value: T } | ApiFailure;

type Query = Record<string, string | undefined>;

export interface CallOptions {
  query?: Query;
  body?: unknown;
  contentType?: string;
  accept?: string;
}

const FIELD_MANAGER = 'charmkit';
const PAGE_SIZE = 500;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

export function refOf({ apiVersion, kind, metadata }: KubeObject<unknown>): ObjectRef {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
}

/** The plural of a kind. The rule holds for every built-in kind, which saves each hook a discovery request. */
function resourceOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word === 'endpoints') return word;
  return word.endsWith('s') ? `${word}es` : `${word.replace(/y$/, 'ie')}s`;
}

export function pathOf({ apiVersion, kind, namespace, name }: Collection & { name?: string }): string {
  if (name === '') throw new Error(`a ${kind} with an empty name would stand for every ${kind}`);
  const group = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  const object = name === undefined ? '' : `/${encodeURIComponent(name).replaceAll('%3A', ':')}`;
  return `${group}${scope}/${resourceOf(kind)}${object}`;
}

/** Undefined unless the text is JSON. The caller names the type that the server is known to send. */
export function parseJson<T>(text: string): T | undefined {
  try {
    return (JSON.parse(text) as T | null) ?? undefined;
  } catch {
    return undefined;
  }
}

function failure(status: number, body: string): ApiFailure {
  const said = parseJson<{ reason?: string; message?: string }>(body) ?? {};
  const reason = said.reason || (status === 0 ? 'Unreachable' : `HTTP ${status}`);
  // A 401 is what the API server answers while the token webhook starts.
  const transient = [0, 401, 408, 429].includes(status) || status >= 500 || reason === 'Conflict';
  return { ok: false, status, reason, message: said.message ?? (body.trim().slice(0, 300) || reason), transient };
}

/** A Kubernetes client over `Machine.request`. No method throws for anything that the server or the network does. */
export class KubernetesApi {
  constructor(
    private readonly machine: Pick<MachineReader, 'request'>,
    private readonly connection: Connection,
  ) {}

  /** Any request, for subresources and plain paths. An answer that is not JSON comes back as text. */
  async call<T = unknown>(method: string, path: string, options: CallOptions = {}): Promise<ApiResult<T>> {
    const { server, ca, token, cert, key } = this.connection;
    const given = Object.entries(options.query ?? {}).filter((pair): pair is [string, string] => Boolean(pair[1]));
    const query = given.length > 0 ? `?${new URLSearchParams(given).toString()}` : '';
    const { status, body } = await this.machine.request({
      url: `${server}${path}${query}`,
      method,
      headers: {
        accept: options.accept ?? 'application/json',
        ...(token && { authorization: `Bearer ${token}` }),
        ...(options.body !== undefined && { 'content-type': options.contentType ?? 'application/json' }),
      },
      body: options.body === undefined ? undefined : JSON.stringify(options.body),
      tls: { ca, cert, key },
    });
    if (status < 200 || status > 299) return failure(status, body);
    return { ok: true, value: (parseJson(body) ?? body) as T };
  }

  /** An object that does not exist is `undefined`, not a failure. */
  async get<Body = Record<string, unknown>>(ref: ObjectRef): Promise<ApiResult<KubeObject<Body> | undefined>> {
    const result = await this.call<KubeObject<Body>>('GET', pathOf(ref));
    return !result.ok && result.status === 404 ? { ok: true, value: undefined } : result;
  }

  async list<Body = Record<string, unknown>>(
    { apiVersion, kind, namespace }: Collection,
    selectors: { labelSelector?: string; fieldSelector?: string } = {},
    parts: 'whole' | 'metadata' = 'whole',
  ): Promise<ApiResult<KubeObject<Body>[]>> {
    type Page = { items?: KubeObject<Body>[] | null; metadata?: { continue?: string } };
    const items: KubeObject<Body>[] = [];
    const accept = parts === 'metadata' ? METADATA_ONLY : undefined;
    let next: string | undefined;
    do {
      const query = { ...selectors, limit: String(PAGE_SIZE), continue: next };
      const page = await this.call<Page>('GET', pathOf({ apiVersion, kind, namespace }), { query, accept });
      if (!page.ok) return page;
      // The items of a list do not say what they are.
      items.push(...(page.value.items ?? []).map((item) => ({ ...item, apiVersion, kind })));
      next = page.value.metadata?.continue;
    } while (next);
    return { ok: true, value: items };
  }

  create<Body>(object: KubeObject<Body>): Promise<ApiResult<KubeObject<Body>>> {
    const query = { fieldManager: FIELD_MANAGER };
    return this.call('POST', pathOf({ ...refOf(object), name: undefined }), { query, body: object });
  }

  /** Server-side apply. It takes over the fields that it names from any other manager. */
  apply<Body>(object: KubeObject<Body>, { dryRun = false } = {}): Promise<ApiResult<KubeObject<Body>>> {
    return this.call('PATCH', pathOf(refOf(object)), {
      query: { fieldManager: FIELD_MANAGER, force: 'true', dryRun: dryRun ? 'All' : undefined },
      contentType: 'application/apply-patch+yaml',
      body: object,
    });
  }

  /** A JSON merge patch: `null` removes a key, a list is replaced whole, and `metadata.resourceVersion` guards it. */
  patch<Body = Record<string, unknown>>(ref: ObjectRef, patch: object): Promise<ApiResult<KubeObject<Body>>> {
    const query = { fieldManager: FIELD_MANAGER };
    return this.call('PATCH', pathOf(ref), { query, contentType: 'application/merge-patch+json', body: patch });
  }

  /** Gives whether there was anything to delete. */
  async delete(ref: ObjectRef): Promise<ApiResult<boolean>> {
    const result = await this.call('DELETE', pathOf(ref));
    if (result.ok) return { ok: true, value: true };
    return result.status === 404 ? { ok: true, value: false } : result;
  }
}
