import { NAMESPACE } from '../manifest.js';
import type { Pod } from '../objects.js';
import { exitText } from '../readiness.js';
import { must, type Session } from '../session.js';

const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  namespace: NAMESPACE,
  name: 'cloud-controller-manager',
};
/** A pod that has held the lease this long has loaded its config and started its controllers. */
const STEADY_MS = 5000;
/** A holder renews the lease every 2 s. */
const RENEWAL_MS = 3000;
const CRASHES_ALLOWED = 1;
/** The status of one that lost the election or its API server, which is no fault of its config. */
const LOST_ELECTION = 1;

interface LeaseSpec {
  holderIdentity?: string;
  acquireTime?: string;
  renewTime?: string;
}

/** The holder's name starts with its host name. All three times come from that machine's clock. */
function holds({ metadata, spec, status }: Pod, { holderIdentity = '', acquireTime, renewTime }: LeaseSpec): boolean {
  const host = spec.hostNetwork ? spec.nodeName : metadata.name;
  const started = Date.parse(status?.containerStatuses?.[0]?.state?.running?.startedAt ?? '');
  const acquired = Date.parse(acquireTime ?? '');
  const isHolder = holderIdentity.toLowerCase().startsWith(`${host}_`) && acquired >= started;
  return isHolder && Date.parse(renewTime ?? '') - acquired >= STEADY_MS;
}

async function readLease({ api }: Session): Promise<LeaseSpec> {
  return must(await api.get<{ spec?: LeaseSpec }>(LEASE), `read Lease ${LEASE.name}`)?.spec ?? {};
}

/** Ready says nothing of a cloud-controller-manager. This tells whether one of the pods does the work. */
export async function hasLeader(session: Session, pods: readonly Pod[]): Promise<boolean> {
  const lease = await readLease(session);
  return pods.some((pod) => holds(pod, lease));
}

/** A holder that has just been stopped still has its name on the lease, and shares that with its Node's other pods. */
export async function isLeaseRenewed(session: Session): Promise<boolean> {
  const before = await readLease(session);
  await session.clock.sleep(RENEWAL_MS);
  const after = await readLease(session);
  return after.holderIdentity === before.holderIdentity && after.renewTime !== before.renewTime;
}

/** Why the pods keep crashing, if they have since the given time. */
export function crashOf(pods: readonly Pod[], since = 0): string | undefined {
  const crashes = pods
    .flatMap(({ status }) => status?.containerStatuses ?? [])
    .flatMap(({ lastState, restartCount = 0 }) => {
      const exit = lastState?.terminated;
      const counts = exit && exit.exitCode !== LOST_ELECTION && Date.parse(exit.finishedAt ?? '') >= since;
      return counts ? [{ exit, restartCount }] : [];
    });
  const [first] = crashes;
  const count = crashes.reduce((sum, { restartCount }) => sum + restartCount, 0);
  return first && count > CRASHES_ALLOWED ? `cloud-controller-manager ${exitText(first.exit)}` : undefined;
}
