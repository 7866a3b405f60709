import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf, type Collection, type ObjectMeta } from '../api.js';
import { messageOf } from '../programs/daemon.js';
import type { Transport } from './transport.js';

const WATCH_SECONDS = 300;
const PAUSE_MS = { first: 100, most: 2000 };
/** A watch that lasted this long was no part of a run of failures. */
const STEADY_MS = 10_000;

export interface Sink<Item> {
  /** A list begins, and what was known no longer holds. */
  reset(): void;
  /** The list is whole. Each later call is one change, in order. */
  listed(): void;
  changed(item: Item): void;
  deleted(item: Item): void;
}

type Metadata = { resourceVersion?: string; continue?: string };
type WatchEvent<Item> = { type: string; object: Item & { code?: number; message?: string } };

async function* linesOf(response: IncomingMessage): AsyncGenerator<string> {
  let unfinished = '';
  for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* lines;
  }
}

function parseEvent<Item>(line: string): WatchEvent<Item> {
  try {
    return JSON.parse(line) as WatchEvent<Item>;
  } catch {
    // The parser's message quotes the text, which may be a Secret's.
    throw new Error('the watch sent a line that is not JSON');
  }
}

/** Lists one kind and then watches it, for ever. It holds one page or one object at a time. */
export class Watcher<Item extends { metadata: ObjectMeta }> {
  /** Undefined while it is up to date. */
  trouble: { since: number; message: string } | undefined;
  private readonly path: string;

  constructor(
    private readonly transport: Transport,
    private readonly collection: Collection & { pageSize: number },
    private readonly sink: Sink<Item>,
    private readonly report: (problem: string | undefined) => void,
  ) {
    this.path = pathOf(collection);
    this.trouble = { since: -Infinity, message: `it has not listed each ${collection.kind} yet` };
  }

  async run(): Promise<never> {
    for (let pause = PAUSE_MS.first; ; pause = Math.min(pause * 2, PAUSE_MS.most)) {
      const started = performance.now();
      try {
        // Only a watch that ended in good order is resumed. After any other end, etcd may have been restored.
        for (let version: string | undefined = await this.list(); version; await sleep(PAUSE_MS.first)) {
          version = await this.watch(version);
        }
      } catch (error) {
        const message = `cannot follow each ${this.collection.kind}: ${messageOf(error)}`;
        this.trouble = { since: this.trouble?.since ?? performance.now(), message };
        this.report(message);
      }
      if (performance.now() - started > STEADY_MS) pause = PAUSE_MS.first;
      await sleep(pause);
    }
  }

  private async list(): Promise<string | undefined> {
    this.sink.reset();
    let metadata: Metadata = {};
    do {
      const query = { limit: String(this.collection.pageSize), continue: metadata.continue };
      const page = await this.transport.api.call<{ items?: Item[] | null; metadata?: Metadata }>('GET', this.path, {
        query,
      });
      if (!page.ok) throw new Error(page.message);
      if (!page.value.metadata?.resourceVersion) throw new Error('the answer is not a list');
      for (const item of page.value.items ?? []) this.sink.changed(item);
      metadata = page.value.metadata;
    } while (metadata.continue);
    this.sink.listed();
    return metadata.resourceVersion;
  }

  /** Gives the version to go on from, or nothing when the server no longer has it. */
  private async watch(from: string): Promise<string | undefined> {
    const query = new URLSearchParams({
      watch: 'true',
      resourceVersion: from,
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(WATCH_SECONDS),
    });
    const response = await this.transport.open(`${this.path}?${query.toString()}`, (WATCH_SECONDS + 30) * 1000);
    if (response.statusCode !== 200) {
      response.destroy();
      if (response.statusCode === 410) return undefined;
      throw new Error(`the watch was answered with HTTP ${response.statusCode}`);
    }
    this.trouble = undefined;
    this.report(undefined);
    let version: string | undefined = from;
    for await (const line of linesOf(response)) {
      const { type, object } = parseEvent<Item>(line);
      if (type === 'ERROR' && object.code === 410) return undefined;
      if (type === 'ERROR') throw new Error(object.message);
      if (type === 'DELETED') this.sink.deleted(object);
      else if (type !== 'BOOKMARK') this.sink.changed(object);
      version = object.metadata.resourceVersion;
    }
    return version;
  }
}
