// Keeps what the watches show, and carries out the decisions.
import { pathOf, type ApiFailure, type KubernetesApi } from '../api.js';
import { CONTROL, RELOADER, type Control } from './config.js';
import { contentOf, type Content, type ContentObject } from './content.js';
import { decide, type Contents, type Decision, type Warning } from './decide.js';
import { FreshReads } from './fresh.js';
import { WorkQueue } from './queue.js';
import { CONTENT_KINDS, idOf, type ContentKind, type Reference } from './references.js';
import { Store } from './store.js';
import type { Sink } from './watch.js';
import {
  succeeding,
  WORKLOAD_KINDS,
  workloadOf,
  type WatchedWorkload,
  type WorkloadKind,
  type WorkloadObject,
} from './workload.js';
import { eventFor, patchFor, rollNotice, type Notice } from './writes.js';

/** Long enough for the objects of one `kubectl apply` to cause one roll. */
const SETTLE_MS = 500;
/** A controller that owns a workload may remove the baseline each time, and must not be raced at full speed. */
const RESTORE_INTERVAL_MS = 60_000;
const RETRY_MS = { first: 250, most: 60_000 };
const CONCURRENT_WORKLOADS = 8;

interface Tracked {
  workload: WatchedWorkload;
  seenAt: number;
  rollAt?: number;
  restoreAt?: number;
  failures: number;
  timer?: NodeJS.Timeout;
  warned: string[];
  gone?: boolean;
}

const NOTHING: Decision = { action: { kind: 'none' }, warnings: [] };

const titleOf = ({ kind, namespace, name }: WatchedWorkload): string => `${kind} ${namespace}/${name}`;

function mayConcern({ uses, needs, policies }: WatchedWorkload, kind: ContentKind, name: string): boolean {
  const isIt = (reference: Reference): boolean => reference.kind === kind && reference.name === name;
  return uses.some(isIt) || needs.some(isIt) || policies[kind].named.includes(name);
}

export class Controller {
  private readonly contents = new Store<Content>();
  private readonly tracked = new Store<Tracked>();
  private readonly unlisted = new Set<string>([...CONTENT_KINDS, ...WORKLOAD_KINDS]);
  private readonly fresh: FreshReads;
  private readonly queue: WorkQueue<Tracked>;

  constructor(
    private readonly api: KubernetesApi,
    private readonly log: (message: string) => void,
  ) {
    this.fresh = new FreshReads(api);
    this.queue = new WorkQueue(
      CONCURRENT_WORKLOADS,
      (each) => this.work(each),
      () => this.fresh.forgetAll(),
    );
  }

  /** Undefined while the control Secret is not there, which is how the charm switches every copy off at once. */
  get control(): Control | string | undefined {
    return this.contents.in(CONTROL.kind, CONTROL.namespace).get(CONTROL.name)?.control;
  }

  contentSink(kind: ContentKind): Sink<ContentObject> {
    const put = ({ metadata: { namespace = '', name } }: ContentObject, content?: Content): void => {
      const before = this.control;
      this.contents.set(kind, namespace, name, content);
      this.fresh.forget(kind, namespace, name);
      if (this.unlisted.size > 0) return;
      if (this.control !== before) return this.queueAll();
      for (const each of WORKLOAD_KINDS.flatMap((workloads) => [...this.tracked.in(workloads, namespace).values()])) {
        if (mayConcern(each.workload, kind, name)) this.queue.add(each, { urgent: true });
      }
    };
    return {
      ...this.listing(kind, () => this.contents.clear(kind)),
      changed: (object) => put(object, contentOf(kind, object)),
      deleted: (object) => put(object),
    };
  }

  workloadSink(kind: WorkloadKind): Sink<WorkloadObject> {
    const drop = (each: Tracked | undefined): void => {
      if (!each) return;
      each.gone = true;
      clearTimeout(each.timer);
      this.tracked.set(kind, each.workload.namespace, each.workload.name, undefined);
    };
    return {
      ...this.listing(kind, () => [...this.tracked.all(kind)].forEach(([, , each]) => drop(each))),
      changed: (object) => {
        const seen = workloadOf(kind, object);
        const known = this.tracked.in(kind, seen.namespace).get(seen.name);
        const workload = this.unlisted.has(kind) ? seen : succeeding(known?.workload, seen);
        const each = Object.assign(known ?? { failures: 0, warned: [] }, { workload, seenAt: this.fresh.moment() });
        this.tracked.set(kind, seen.namespace, seen.name, each);
        if (this.unlisted.size === 0) this.queue.add(each);
      },
      deleted: ({ metadata }) => drop(this.tracked.in(kind, metadata.namespace ?? '').get(metadata.name)),
    };
  }

  /** Nothing is decided on half a list, in which objects would seem to be missing. */
  private listing(kind: string, clear: () => void): Pick<Sink<never>, 'reset' | 'listed'> {
    return {
      reset: () => {
        this.unlisted.add(kind);
        clear();
      },
      listed: () => {
        this.unlisted.delete(kind);
        if (this.unlisted.size === 0) this.queueAll();
      },
    };
  }

  private queueAll(): void {
    this.fresh.forgetAll();
    for (const kind of WORKLOAD_KINDS) for (const [, , each] of this.tracked.all(kind)) this.queue.add(each);
  }

  private later(each: Tracked, milliseconds: number): void {
    clearTimeout(each.timer);
    each.timer = setTimeout(() => this.queue.add(each, { urgent: true }), milliseconds).unref();
  }

  private async work(each: Tracked): Promise<void> {
    if (each.gone || this.unlisted.size > 0) return;
    try {
      const failure = await this.reconcile(each);
      if (failure && each.failures === 0) this.log(`${titleOf(each.workload)}: will try again: ${failure.message}`);
      if (failure) this.later(each, Math.min(RETRY_MS.first * 2 ** each.failures, RETRY_MS.most));
      each.failures = failure ? each.failures + 1 : 0;
    } catch (error) {
      // One odd workload must not stop the others from being followed.
      this.log(`${titleOf(each.workload)}: ${(error as Error).stack}`);
    }
  }

  private async reconcile(each: Tracked): Promise<ApiFailure | undefined> {
    const { workload, seenAt } = each;
    const { control } = this;
    if (typeof control !== 'object') return undefined;
    const first = decide(workload, control, this.cached(workload.namespace));
    if (first.action.kind === 'forget') workload.baseline = undefined;
    each.rollAt = first.action.kind === 'roll' ? (each.rollAt ?? performance.now() + SETTLE_MS) : undefined;
    const isRestoring = first.action.kind === 'record' && workload.annotation !== 'ours' && workload.baseline;
    const wait = ((isRestoring ? each.restoreAt : each.rollAt) ?? 0) - performance.now();
    if (wait > 0) return void this.later(each, wait);
    if (!patchFor(workload, first.action, new Date())) return void (await this.warn(each, first.warnings));

    const decision = await this.decideAfresh(workload, seenAt);
    if ('ok' in decision) return decision;
    const { action, warnings } = decision;
    const body = patchFor(workload, action, new Date());
    if (!body) return undefined;
    const patched = await this.api.call('PATCH', pathOf({ ...workload, apiVersion: 'apps/v1' }), {
      query: { fieldManager: RELOADER },
      contentType: 'application/merge-patch+json',
      body,
    });
    if (patched.ok) {
      each.rollAt = undefined;
      if (isRestoring) each.restoreAt = performance.now() + RESTORE_INTERVAL_MS;
      if (action.kind === 'roll')
        await this.tell(workload, rollNotice(workload, action.causes), workload.resourceVersion);
      return void (await this.warn(each, warnings));
    }
    // The watch is about to bring what came in between.
    if (patched.reason === 'Conflict' || patched.status === 404) return undefined;
    await this.warn(each, [...warnings, { reason: 'ReloadFailed', message: `cannot update it: ${patched.message}` }]);
    return patched;
  }

  private cached(namespace: string): Contents {
    return {
      get: (kind, name) => this.contents.in(kind, namespace).get(name),
      names: (kind) => this.contents.in(kind, namespace).keys(),
    };
  }

  /** Decides again until every object that the decision looks at has been read from the API server. */
  private async decideAfresh(workload: WatchedWorkload, seenAt: number): Promise<Decision | ApiFailure> {
    const secret = await this.fresh.after(seenAt, CONTROL.kind, CONTROL.namespace, CONTROL.name);
    if (!secret.ok) return secret;
    const control = secret.value?.control;
    if (typeof control !== 'object') return NOTHING;
    const cached = this.cached(workload.namespace);
    const read = new Map<string, Content | undefined>();
    for (;;) {
      const unread = new Map<string, Reference>();
      const get: Contents['get'] = (kind, name) => {
        const id = idOf({ kind, name });
        if (read.has(id)) return read.get(id);
        unread.set(id, { kind, name });
        return cached.get(kind, name);
      };
      const decision = decide(workload, control, { ...cached, get });
      if (unread.size === 0) return decision;
      for (const [id, { kind, name }] of unread) {
        const result = await this.fresh.after(seenAt, kind, workload.namespace, name);
        if (!result.ok) return result;
        read.set(id, result.value);
      }
    }
  }

  private async warn(each: Tracked, warnings: readonly Warning[]): Promise<void> {
    const unsaid = warnings.filter(({ message }) => !each.warned.includes(message));
    each.warned = warnings.map(({ message }) => message);
    for (const warning of unsaid) await this.tell(each.workload, warning, 'warning');
  }

  private async tell(workload: WatchedWorkload, notice: Notice, occasion: string): Promise<void> {
    this.log(`${titleOf(workload)}: ${notice.message}`);
    const created = await this.api.create(eventFor(workload, notice, occasion, new Date()));
    if (!created.ok && created.reason !== 'AlreadyExists') this.log(`cannot record an Event: ${created.message}`);
  }
}
