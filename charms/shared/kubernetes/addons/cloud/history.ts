// What the leader knows of earlier releases. It is kept in the cluster, where the next leader finds it.
import type { Labels } from '../../nodes.js';
import { NAMESPACE } from '../manifest.js';
import { SECRETS } from '../objects.js';
import { must, type Cluster } from '../cluster.js';
import { base64 } from './access.js';
import type { ControllerRelease } from './manifests.js';

const RECORD = { ...SECRETS, namespace: NAMESPACE, name: 'azure-cloud-config-last-good' };
const CONTENT = 'release.json';
const FAILED = 'charmkit/failed';

export const RETRY_COMMAND = `kubectl -n ${NAMESPACE} annotate secret ${RECORD.name} ${FAILED}-`;

export interface History {
  /** The last release that a pod has led with. */
  lastGood?: ControllerRelease;
  /** A release that passed its trial, and was rolled back when its pods crashed all the same. */
  failed?: { id: string; reason: string };
}

export async function readHistory({ api }: Cluster): Promise<History> {
  const secret = must(await api.get<{ data?: Labels }>(RECORD), `read Secret ${RECORD.name}`);
  const content = secret?.data?.[CONTENT];
  const [, id, reason = ''] = /^(\w+) (.*)$/s.exec(secret?.metadata.annotations?.[FAILED] ?? '') ?? [];
  return {
    lastGood: content ? (JSON.parse(Buffer.from(content, 'base64').toString()) as ControllerRelease) : undefined,
    failed: id ? { id, reason } : undefined,
  };
}

export async function writeHistory(
  { api }: Cluster,
  { minor, config, proxy }: ControllerRelease,
  failed?: History['failed'],
): Promise<void> {
  const { name, namespace, ...kind } = RECORD;
  const metadata = { name, namespace, annotations: failed && { [FAILED]: `${failed.id} ${failed.reason}` } };
  const data = { [CONTENT]: base64(JSON.stringify({ minor, config, proxy })) };
  must(await api.apply({ ...kind, metadata, data }), `apply Secret ${name}`);
}

export async function forgetHistory({ api }: Cluster): Promise<void> {
  must(await api.delete(RECORD), `delete Secret ${RECORD.name}`);
}
