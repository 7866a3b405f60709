// How soon the reloader rolls a workload, and how much memory it takes, among 1,000 workloads on a real API server.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { pathOf, type ApiResult } from '../../charms/shared/kubernetes/api.js';
import { BASELINE, RELOADED_AT } from '../../charms/shared/kubernetes/reloader/baseline.js';
import { reloaderConfig } from '../../charms/shared/kubernetes/reloader/config.js';
import { RELOADER_IDENTITY, RELOADER_NODE_FLAGS, switchOn } from '../../charms/shared/kubernetes/reloader/install.js';
import { freePort, kill, startApiServer, waitFor } from './api-server.js';
import type { Figure } from './figure.js';

const PROGRAM = fileURLToPath(new URL('../../dist/charms/shared/kubernetes/reloader/main.js', import.meta.url));
const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'];
const WORKLOADS = 1000;
const SAMPLES = 20;
/** Secrets of the greatest size, as Helm's releases can be. Together they would not fit in the target. */
const LARGE_SECRETS = 120;
const namespace = 'default';

function must<T>(result: ApiResult<T>): T {
  if (!result.ok) throw new Error(result.message);
  return result.value;
}

async function eachOf(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const worker = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: 8 }, worker));
}

const content = (kind: string, name: string, text = 'first') => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace },
  [kind === 'Secret' ? 'stringData' : 'data']: { A: text, B: text.slice(0, 100).repeat(20) },
});

function workload(index: number) {
  const name = `app-${index}`;
  const envFrom = [{ configMapRef: { name } }, { secretRef: { name } }, { configMapRef: { name: 'shared' } }];
  const template = { metadata: { labels: { name } }, spec: { containers: [{ name, image: 'app', envFrom }] } };
  const spec = { selector: { matchLabels: { name } }, template };
  return { apiVersion: 'apps/v1', kind: KINDS[index % KINDS.length], metadata: { name, namespace }, spec };
}

/** Counts each workload's rolls as the API server's own watch shows them. */
async function observe(admin) {
  const seen = { recorded: new Set(), stamps: new Set(), rolls: () => seen.stamps.size };
  for (const kind of KINDS) {
    const response = await admin.open(
      `${pathOf({ apiVersion: 'apps/v1', kind })}?watch=true&resourceVersion=0`,
      600_000,
    );
    createInterface(response)
      .on('error', () => undefined)
      .on('line', (line) => {
        const { metadata, spec, message } = JSON.parse(line).object;
        if (message) console.error(`the watch on each ${kind} failed: ${message}`);
        if (metadata.annotations?.[BASELINE]) seen.recorded.add(metadata.name);
        const stamp = spec?.template.metadata.annotations?.[RELOADED_AT];
        if (stamp) seen.stamps.add(`${metadata.name} ${stamp}`);
      });
  }
  return seen;
}

async function secondsFor(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return Math.round(performance.now() - started) / 1000;
}

const peakMegabytes = (pid?: number): number =>
  Math.round((Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6);

/** Needs Linux and a built `dist/`, but not root. */
export async function benchReloader(minor = '1.34'): Promise<Figure[]> {
  const cluster = await startApiServer(minor, RELOADER_IDENTITY.user);
  try {
    const { api } = cluster.admin;
    const failure = await switchOn(api, 'all');
    if (failure) throw new Error(failure.message);
    must(await api.create(content('ConfigMap', 'shared')));
    await eachOf(WORKLOADS, async (index) => {
      for (const kind of ['ConfigMap', 'Secret']) must(await api.create(content(kind, `app-${index}`)));
      must(await api.create(workload(index)));
    });
    const large = () => randomBytes(500_000).toString('hex');
    await eachOf(LARGE_SECRETS, async (index) => must(await api.create(content('Secret', `large-${index}`, large()))));

    const seen = await observe(cluster.admin);
    const listen = { host: '127.0.0.1', port: await freePort() };
    const args = [
      ...RELOADER_NODE_FLAGS,
      PROGRAM,
      cluster.write('reloader.json', reloaderConfig({ ...cluster.access, listen })),
    ];
    let reloader = cluster.start(process.execPath, args);
    const baselines = await secondsFor(() => waitFor('every baseline', () => seen.recorded.size === WORKLOADS));

    let rolls = 0;
    async function change(kind: string, name: string, users: number, meanwhile?: () => void): Promise<void> {
      if (seen.rolls() !== rolls) throw new Error(`${seen.rolls()} rolls for ${rolls} changes`);
      must(await api.apply(content(kind, name, `after ${rolls}`)));
      meanwhile?.();
      rolls += users;
      await waitFor(`the users of ${name} to roll`, () => seen.rolls() >= rolls);
    }
    const reactions: number[] = [];
    for (let sample = 0; sample < SAMPLES; sample++) {
      reactions.push(await secondsFor(() => change(sample % 2 ? 'Secret' : 'ConfigMap', `app-${sample * 49}`, 1)));
    }
    reactions.sort((a, b) => a - b);
    const everyRoll = await secondsFor(() => change('ConfigMap', 'shared', WORKLOADS));
    const firstPeak = peakMegabytes(reloader.pid);

    await kill(reloader);
    const catchUp = await secondsFor(() =>
      change('ConfigMap', 'app-1', 1, () => (reloader = cluster.start(process.execPath, args))),
    );
    await cluster.restart();
    const recovery = await secondsFor(async () => {
      must(await api.apply(content('ConfigMap', 'app-0', 'after the restart')));
      const ref = { apiVersion: 'v1', kind: 'Event', namespace };
      const events = async () => must(await api.list(ref, { fieldSelector: 'involvedObject.name=app-0' }));
      await waitFor('the third roll of app-0', async () => (await events()).length === 3, 120, 250);
    });
    return [
      { name: 'reloader: from a change to its roll, median', value: reactions[SAMPLES / 2], unit: 's', target: 2 },
      { name: `reloader: the same, slowest of ${SAMPLES}`, value: reactions[SAMPLES - 1], unit: 's', target: 2 },
      {
        name: 'reloader: peak memory',
        value: Math.max(firstPeak, peakMegabytes(reloader.pid)),
        unit: 'MB',
        target: 150,
      },
      { name: 'reloader: first start, until all 1,000 have a baseline', value: baselines, unit: 's' },
      { name: 'reloader: a change that rolls all 1,000', value: everyRoll, unit: 's' },
      { name: 'reloader: from a restart to the roll that it missed', value: catchUp, unit: 's' },
      { name: 'reloader: a change just after the API server was killed and came back', value: recovery, unit: 's' },
    ];
  } catch (error) {
    throw new Error(`${error}; the reloader's log ends:\n${cluster.log(process.execPath)}`, { cause: error });
  } finally {
    await cluster.stop();
  }
}
