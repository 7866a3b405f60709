// Rolls a Deployment, StatefulSet or DaemonSet when the ConfigMaps or Secrets that it uses change.
import { createServer } from 'node:http';
import { liveConfig, log, problemLog, serve } from '../programs/daemon.js';
import type { ReloaderConfig } from './config.js';
import { Controller } from './controller.js';
import { CONTENT_KINDS } from './references.js';
import { Transport } from './transport.js';
import { Watcher } from './watch.js';
import { WORKLOAD_KINDS } from './workload.js';

/** An API server that restarts is no fault of this program. */
const GRACE_MS = 60_000;
/** A ConfigMap or Secret can hold a megabyte. */
const PAGE_SIZE = { contents: 10, workloads: 100 };

const liveFile = liveConfig<ReloaderConfig>(({ server, caFile, token }) =>
  [server, caFile, token].every((value) => typeof value === 'string'),
);
let config = liveFile();
const transport = new Transport(() => config);
const controller = new Controller(transport.api, log);

const watchers = [
  ...CONTENT_KINDS.map((kind) => {
    const collection = { apiVersion: 'v1', kind, pageSize: PAGE_SIZE.contents };
    return new Watcher(transport, collection, controller.contentSink(kind), problemLog());
  }),
  ...WORKLOAD_KINDS.map((kind) => {
    const collection = { apiVersion: 'apps/v1', kind, pageSize: PAGE_SIZE.workloads };
    return new Watcher(transport, collection, controller.workloadSink(kind), problemLog());
  }),
];

function problem(): string | undefined {
  if (typeof controller.control === 'string') return controller.control;
  const troubles = watchers.flatMap(({ trouble }) => trouble ?? []);
  return troubles.find(({ since }) => performance.now() - since > GRACE_MS)?.message;
}

const health = createServer((request, response) => {
  const found = problem();
  if (request.url !== '/healthz') response.writeHead(404).end('ask for /healthz');
  else response.writeHead(found === undefined ? 200 : 503).end(found ?? 'ok');
});

serve(health, liveFile, (current) => (config = current));
for (const watcher of watchers) void watcher.run();
