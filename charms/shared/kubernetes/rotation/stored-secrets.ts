// Brings what etcd holds in line with the API servers' key.
import { waiting, type HttpRequest, type Machine, type Stop } from 'charmkit';
import { must } from '../addons/cluster.js';
import { SECRETS } from '../addons/objects.js';
import { parseJson, refOf, type KubeObject, type KubernetesApi } from '../api.js';
import { clientUrlOfPeer, Etcd, LOCAL_ETCD } from '../etcd.js';
import { machineRecord } from '../records.js';

export interface Job {
  /** Work that is done under one id is not repeated under it. A new leader starts from the beginning. */
  id: string;
  machine: Machine;
  secondsLeft(): number;
}

const rewritten = machineRecord<{ id: string; upTo: string }>('rewritten-secrets');
const scrubbed = machineRecord<{ id: string; urls: string[] }>('scrubbed-members');
const MAINTENANCE_TIMEOUT_MS = 15_000;

const nameOf = ({ metadata }: KubeObject): string => `${metadata.namespace}/${metadata.name}`;

/** Has the next rewrite start from the beginning, whatever its id. */
export const forgetRewrite = (machine: Machine): void => rewritten.remove(machine);

/** An empty patch changes nothing, except that a Secret under another key than the first is stored again. */
export async function rewriteSecrets(api: KubernetesApi, { id, machine, secondsLeft }: Job): Promise<Stop | void> {
  const all = must(await api.list(SECRETS, {}, 'metadata'), 'list the Secrets');
  const record = rewritten.read(machine);
  let upTo = record?.id === id ? record.upTo : '';
  const left = all.filter((secret) => nameOf(secret) > upTo).sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  try {
    for (const [index, secret] of left.entries()) {
      // Each hook does at least one, however long the list took.
      if (index > 0 && secondsLeft() === 0) return waiting(`${left.length - index} of ${all.length} are left`, 1);
      const patched = await api.patch(refOf(secret), {});
      if (patched.ok || patched.status !== 404) must(patched, `rewrite Secret ${nameOf(secret)}`);
      upTo = nameOf(secret);
    }
  } finally {
    rewritten.write(machine, { id, upTo });
  }
}

/**
 * Takes the earlier versions of the Secrets out of etcd's database, and so out of later snapshots. Compacting frees
 * their pages, and only defragmenting drops those. https://etcd.io/docs/v3.4/op-guide/maintenance/
 */
export async function scrubHistory({ id, machine, secondsLeft }: Job, tls: HttpRequest['tls']): Promise<Stop | void> {
  const post = (url: string, body: object = {}): ReturnType<Machine['request']> =>
    machine.request({ url, method: 'POST', body: JSON.stringify(body), tls, timeoutMs: MAINTENANCE_TIMEOUT_MS });
  const { value: members, problem } = await new Etcd(machine, [LOCAL_ETCD], tls).list();
  if (!members) return waiting(`cannot list etcd's members: ${problem}`);

  const record = scrubbed.read(machine);
  const done = record?.id === id ? record.urls : [];
  if (done.length === 0) {
    const status = await post(`${LOCAL_ETCD}/v3/maintenance/status`);
    const revision = parseJson<{ header?: { revision?: string } }>(status.body)?.header?.revision;
    const answer = revision ? await post(`${LOCAL_ETCD}/v3/kv/compaction`, { revision, physical: true }) : status;
    const isCompacted = revision && (answer.status === 200 || answer.body.includes('has been compacted'));
    if (!isCompacted) return waiting(`cannot compact etcd: ${answer.body.slice(0, 200)}`);
  }
  const urls = members.flatMap(({ isLearner, peerURLs }) => (isLearner ? [] : peerURLs.map(clientUrlOfPeer)));
  for (const url of urls.filter((each) => !done.includes(each))) {
    // A member serves nothing while it defragments, so the next waits for the last.
    const previous = done.at(-1);
    const busy = previous && urls.includes(previous) && (await new Etcd(machine, [previous], tls).unhealthy());
    if (busy) return waiting(`waiting for ${previous}: ${busy}`);
    if (secondsLeft() === 0) return waiting(`${url} is next`, 1);
    if (await new Etcd(machine, [url], tls).unhealthy()) continue;
    // A member that takes longer than the request carries on by itself.
    const { status, body } = await post(`${url}/v3/maintenance/defragment`);
    if (status !== 200 && status !== 0) return waiting(`cannot defragment ${url}: ${body.slice(0, 200)}`);
    done.push(url);
    scrubbed.write(machine, { id, urls: done });
  }
}
