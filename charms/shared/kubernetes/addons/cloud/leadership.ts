import { pathOf, refOf } from '../../api.js';
import { NAMESPACE } from '../manifest.js';
import type { Pod } from '../objects.js';
import { exitText } from '../readiness.js';
import { must, type Cluster } from '../cluster.js';

const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  namespace: NAMESPACE,
  name: 'cloud-controller-manager',
};
/** Time for a new leader to crash on the Services that are already there. */
const STEADY_MS = 5000;
/**
 * The controller renews the lease while it is still loading its config, so only this log line shows that it has
 * finished.
 */
const STARTED = /Started "service/;
const LOG_BYTES = 256 * 1024;
/** No loading takes this long, and by then the line may have been rotated out of the log. */
const LONG_LEADERSHIP_MS = 10 * 60_000;
/** A holder renews the lease every 2 s. */
const RENEWAL_MS = 3000;
const CRASHES_ALLOWED = 1;
/** The exit status of a controller that lost the election or its API server, which is no fault of its config. */
const LOST_ELECTION = 1;

interface LeaseSpec {
  holderIdentity?: string;
  acquireTime?: string;
  renewTime?: string;
}

const leaderFor = ({ acquireTime = '', renewTime = '' }: LeaseSpec): number =>
  Date.parse(renewTime) - Date.parse(acquireTime);

/** The holder's name starts with its host name. All three times come from that machine's clock. */
function holds({ metadata, spec, status }: Pod, { holderIdentity = '', acquireTime }: LeaseSpec): boolean {
  const host = spec.hostNetwork ? spec.nodeName : metadata.name;
  const started = Date.parse(status?.containerStatuses?.[0]?.state?.running?.startedAt ?? '');
  const acquired = Date.parse(acquireTime ?? '');
  return holderIdentity.toLowerCase().startsWith(`${host}_`) && acquired >= started;
}

async function readLease({ api }: Cluster): Promise<LeaseSpec> {
  return must(await api.get<{ spec?: LeaseSpec }>(LEASE), `read Lease ${LEASE.name}`)?.spec ?? {};
}

/** Whether one of the pods has the lease and has started its controllers. Being Ready does not show that. */
export async function hasLeader(cluster: Cluster, pods: readonly Pod[]): Promise<boolean> {
  const lease = await readLease(cluster);
  const holder = leaderFor(lease) >= STEADY_MS ? pods.find((pod) => holds(pod, lease)) : undefined;
  if (!holder) return false;
  if (leaderFor(lease) >= LONG_LEADERSHIP_MS) return true;
  const query = { sinceTime: lease.acquireTime, limitBytes: String(LOG_BYTES) };
  const log = await cluster.api.call('GET', `${pathOf(refOf(holder))}/log`, { query });
  return log.ok && STARTED.test(String(log.value));
}

/** A holder that has just been stopped still has its name on the lease, and shares that with its Node's other pods. */
export async function isLeaseRenewed(cluster: Cluster): Promise<boolean> {
  const before = await readLease(cluster);
  await cluster.clock.sleep(RENEWAL_MS);
  const after = await readLease(cluster);
  return after.holderIdentity === before.holderIdentity && after.renewTime !== before.renewTime;
}

/** The pods that have exited within this time, by their own Node's clock, which its kubelet writes into its lease. */
export async function exitedWithin({ api }: Cluster, pods: readonly Pod[], ms: number): Promise<Pod[]> {
  const recent: Pod[] = [];
  for (const pod of pods) {
    const exits = pod.status?.containerStatuses?.flatMap(({ lastState }) => lastState?.terminated ?? []) ?? [];
    if (exits.length === 0) continue;
    const ref = { ...LEASE, namespace: 'kube-node-lease', name: pod.spec.nodeName ?? '' };
    const lease = must(await api.get<{ spec?: LeaseSpec }>(ref), `read Lease ${ref.name}`);
    const now = Date.parse(lease?.spec?.renewTime ?? '');
    if (exits.some(({ finishedAt = '' }) => !(now - Date.parse(finishedAt) > ms))) recent.push(pod);
  }
  return recent;
}

/** Why the pods keep crashing, if they do. */
export function crashOf(pods: readonly Pod[]): string | undefined {
  const crashes = pods
    .flatMap(({ status }) => status?.containerStatuses ?? [])
    .flatMap(({ lastState, restartCount = 0 }) => {
      const exit = lastState?.terminated;
      return exit && exit.exitCode !== LOST_ELECTION ? [{ exit, restartCount }] : [];
    });
  const [first] = crashes;
  const count = crashes.reduce((sum, { restartCount }) => sum + restartCount, 0);
  return first && count > CRASHES_ALLOWED ? `cloud-controller-manager ${exitText(first.exit)}` : undefined;
}
