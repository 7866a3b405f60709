// Whether a snapshot can serve in this cluster. It is pure.
import type { Contents } from '../../../shared/kubernetes/etcd-file/contents.js';
import { isGrowth } from '../../../shared/kubernetes/service-range/stages.js';
import { covers } from '../../../shared/kubernetes/service-range/ranges.js';
import { readStamp, type Stamp } from '../backup/stamp.js';

export interface Target {
  stamp: Stamp;
  /** The cluster's own CA certificates. A related CA may serve several clusters, so it proves nothing. */
  authority?: string;
  /** The names of the keys that the API servers have or can borrow. Undefined if they are the operator's own. */
  encryptionKeys?: readonly string[];
}

const NEW_MODEL = 'restore it into a new model';

function settingsMisfit(saved: Stamp, own: Stamp): string | undefined {
  if (saved.minor > own.minor)
    return `it is from Kubernetes 1.${saved.minor}, and this cluster has 1.${own.minor}; it needs channel=1.${saved.minor}/stable`;
  const isOffered = (range: string): boolean => own.serviceRanges.some((each) => covers(each, range));
  if (!saved.serviceRanges.every(isOffered) || !isGrowth(saved.serviceRanges, own.serviceRanges))
    return `its Services have addresses that this cluster does not offer; it needs service-cidr=${saved.serviceRanges.join()}`;
  if (saved.flannelRange === own.flannelRange) return undefined;
  const needed = saved.flannelRange ? `pod-network=flannel pod-network-cidr=${saved.flannelRange}` : 'pod-network=none';
  return `its Nodes are on another pod network; it needs ${needed}`;
}

/** Why the snapshot must not be restored here, with the remedy. */
export function misfitOf(contents: Contents, { stamp: own, authority, encryptionKeys }: Target): string | undefined {
  const saved = readStamp(contents.stamp);
  // A snapshot that was taken by hand, or by an earlier release, has no stamp.
  const isOurs = saved ? saved.cluster === own.cluster : contents.authorities.some((pem) => authority?.includes(pem));
  if (!isOurs) {
    const whose = saved ? `it is of the cluster ${saved.cluster}` : 'nothing in it shows that it is of this cluster';
    return `${whose}, and this is ${own.cluster}; ${NEW_MODEL} that has its own cluster's identity`;
  }
  const lost = contents.encryptionKeys.find((name) => encryptionKeys && !encryptionKeys.includes(name));
  if (lost !== undefined) {
    const problem = `its Secrets are encrypted with the key ${lost}, which this cluster does not have`;
    return `${problem}; use another snapshot, or ${NEW_MODEL} with the identity of its time`;
  }
  return saved && settingsMisfit(saved, own);
}
