// Serves, on loopback, what no Kubernetes program tells: the charm's state, the certificates' ends and etcd's members.
// It also passes etcd's own metrics on, since the certificate that etcd asks for can read every Secret.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { Agent } from 'node:https';
import { httpsGet, liveConfig, messageOf, serve } from '../programs/daemon.js';
import { EXPORTER_PATHS, type EtcdSource, type ExporterConfig } from './config.js';
import { gauge } from './gauges.js';

/** Two requests in a row fit within Prometheus's default time-out of 10 s. */
const TIMEOUT_MS = 3000;
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

type Answer = { status: number; body: string };

/** The files are read for each request, so a renewed certificate or a new CA needs no restart. */
async function askEtcd({ caFile, certFile, keyFile }: EtcdSource, url: string): Promise<Answer> {
  try {
    const agent = new Agent({ cert: readFileSync(certFile), key: readFileSync(keyFile) });
    return await httpsGet(url, { caFile, agent, timeoutMs: TIMEOUT_MS });
  } catch (error) {
    return { status: 0, body: messageOf(error) };
  }
}

/**
 * A lost machine takes its own agent with it, so each member reports on all. The peer port answers without a quorum.
 * etcd's own `etcd_network_active_peers` will not do: it forgets a lost member at a restart, and keeps a removed one.
 */
async function memberStates(etcd: EtcdSource): Promise<{ member: string; isUp: boolean }[]> {
  const { status, body } = await askEtcd(etcd, `${etcd.peerUrl}/members`);
  if (status !== 200) return [{ member: etcd.name, isUp: false }];
  const members = JSON.parse(body) as { name?: string; peerURLs: string[]; isLearner?: boolean }[];
  const states = members
    .filter(({ isLearner }) => !isLearner)
    .map(async ({ name, peerURLs: [url = ''] }) => ({
      member: name || url,
      isUp: (await askEtcd(etcd, `${url}/version`)).status === 200,
    }));
  return Promise.all(states);
}

/** A file may hold a chain, which is good only until the first of its certificates ends. */
function endOf(text: string): number {
  const ends = (text.match(PEM) ?? []).map((pem) => Date.parse(new X509Certificate(pem).validTo) / 1000);
  if (ends.length === 0) throw new Error('no certificate');
  return Math.min(...ends);
}

async function ownMetrics({ textFiles, certificates, etcd }: ExporterConfig): Promise<string> {
  const readable = new Map<string, boolean>();
  /** One file that is missing or damaged must not hide the rest. */
  function read<T>(path: string, parse: (text: string) => T): T[] {
    try {
      const value = parse(readFileSync(path, 'utf8'));
      readable.set(path, true);
      return [value];
    } catch {
      readable.set(path, false);
      return [];
    }
  }
  const texts = textFiles.flatMap((path) => read(path, String));
  const ends = certificates.flatMap((path) => read(path, (text) => ({ labels: { path }, value: endOf(text) })));
  const files = [...readable].map(([path, value]) => ({ labels: { path }, value }));
  const members = (etcd ? await memberStates(etcd) : []).map(({ member, isUp }) => ({
    labels: { member },
    value: isUp,
  }));
  return [
    ...texts,
    gauge('charmkit_certificate_expiry_timestamp_seconds', 'When the first certificate in the file ends.', ends),
    gauge('charmkit_file_readable', 'A file that these metrics come from could be read.', files),
    gauge('charmkit_etcd_member_up', 'A voting member of etcd answers this unit.', members),
  ].join('');
}

async function answer(config: ExporterConfig, path: string | undefined): Promise<Answer> {
  if (path === EXPORTER_PATHS.health) return { status: 200, body: 'ok\n' };
  if (path === EXPORTER_PATHS.own) return { status: 200, body: await ownMetrics(config) };
  if (path !== EXPORTER_PATHS.etcd || !config.etcd) return { status: 404, body: 'not found\n' };
  const { status, body } = await askEtcd(config.etcd, `${config.etcd.clientUrl}/metrics`);
  return { status: status === 200 ? 200 : 502, body };
}

const config = liveConfig<ExporterConfig>(({ textFiles, certificates }) =>
  [textFiles, certificates].every(Array.isArray),
);

const server = createServer((request, response) => {
  void answer(config(), request.url?.split('?')[0])
    .catch((error: unknown) => ({ status: 500, body: messageOf(error) }))
    .then(({ status, body }) => response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4' }).end(body));
});

serve(server, config, () => {});
