import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../../shared/kubernetes/api.js';
import { pathOf } from '../../shared/kubernetes/api.js';

export type Labels = Record<string, string>;
export type Stored<Spec = object, Status = object> = KubeObject<{ spec?: Spec; status?: Status; data?: Labels }>;

export class ApiError extends Error {
  constructor(
    readonly code: number,
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function mergePatch<T>(target: T, patch: unknown): T {
  if (!isMap(patch)) return patch as T;
  const merged: Record<string, unknown> = isMap(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged as T;
}

export function hasLabels(object: KubeObject<unknown>, selector: Record<string, string | undefined>): boolean {
  const labels = object.metadata.labels ?? {};
  return Object.entries(selector).every(([key, value]) =>
    value === undefined ? key in labels : labels[key] === value,
  );
}

const resourceOf = ({ kind }: Stored): string => pathOf({ apiVersion: 'v1', kind }).replace('/api/v1/', '');
const keyOf = (name: string, namespace = ''): string => `${namespace}/${name}`;

/** Kubernetes objects of any kind, by their resource's plural name. */
export class ObjectStore {
  /** How many times an object has changed. */
  revision = 0;
  private readonly resources = new Map<string, Map<string, Stored>>();
  private readonly specChanges = new Map<string | undefined, number>();

  constructor(private readonly now: () => number) {}

  get<T extends Stored>(resource: string, name: string, namespace?: string): T | undefined {
    return this.resources.get(resource)?.get(keyOf(name, namespace)) as T | undefined;
  }

  list<T extends Stored>(resource: string, namespace?: string): T[] {
    const all = [...(this.resources.get(resource)?.values() ?? [])] as T[];
    return namespace ? all.filter(({ metadata }) => metadata.namespace === namespace) : all;
  }

  /** Stores the object whole, with the metadata that an API server adds. Storing what is there changes nothing. */
  put<T extends Stored>(object: T, { dryRun = false } = {}): T {
    const resource = resourceOf(object);
    const { name, namespace } = object.metadata;
    const old = this.get<T>(resource, name, namespace);
    const {
      uid = `uid-${this.revision + 1}`,
      creationTimestamp = new Date(this.now()).toISOString(),
      generation = 0,
      resourceVersion,
    } = old?.metadata ?? {};
    const metadata = { ...object.metadata, uid, creationTimestamp, generation, resourceVersion };
    const next = { ...object, metadata };
    if (dryRun || isDeepStrictEqual(next, old)) return next;
    metadata.resourceVersion = String(++this.revision);
    if (!old || !isDeepStrictEqual(old.spec, next.spec)) {
      metadata.generation++;
      this.specChanges.set(uid, this.now());
    }
    this.resources.set(resource, (this.resources.get(resource) ?? new Map()).set(keyOf(name, namespace), next));
    return next;
  }

  delete(resource: string, name: string, namespace?: string): void {
    if (this.resources.get(resource)?.delete(keyOf(name, namespace))) this.revision++;
  }

  /** Every object, for a snapshot. */
  dump(): Stored[] {
    return [...this.resources.keys()].flatMap((resource) => this.list(resource));
  }

  /** Replaces every object with those of a snapshot. */
  load(objects: readonly Stored[]): void {
    this.resources.clear();
    for (const object of objects) {
      const [resource, { name, namespace }] = [resourceOf(object), object.metadata];
      this.resources.set(resource, (this.resources.get(resource) ?? new Map()).set(keyOf(name, namespace), object));
    }
    // The objects may come from another store, whose uids must not be given out again.
    this.revision = 1 + Math.max(this.revision, ...objects.map(({ metadata }) => Number(metadata.resourceVersion)));
  }

  /** How long the object has had its present `spec`. */
  specAge({ metadata }: Stored): number {
    return this.now() - (this.specChanges.get(metadata.uid) ?? 0);
  }
}
