// PodDisruptionBudgets, as the eviction subresource applies them.
// https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/registry/core/pod/storage/eviction.go
import { isActive, isHealthy, type Pod } from './pod.js';
import { ApiError, hasLabels, type Labels, type ObjectStore, type Stored } from './store.js';

type Amount = number | string;
type Budget = Stored<{ selector?: { matchLabels?: Labels }; minAvailable?: Amount; maxUnavailable?: Amount }>;

const scaled = (amount: Amount, total: number): number =>
  typeof amount === 'number' ? amount : Math.ceil((parseInt(amount) * total) / 100);

const selects = ({ spec }: Budget, pod: Pod): boolean =>
  spec?.selector !== undefined && hasLabels(pod, spec.selector.matchLabels ?? {});

/** Throws what the API server answers, if a budget is against the eviction. `replicasOf` counts what owners want. */
export function checkBudgets(store: ObjectStore, pod: Pod, replicasOf: (pods: Pod[]) => number): void {
  if (!isActive(pod) || pod.status?.phase === 'Pending') return;
  const { namespace } = pod.metadata;
  const [budget, another] = store.list<Budget>('poddisruptionbudgets', namespace).filter((each) => selects(each, pod));
  if (!budget) return;
  if (another) {
    const message = 'This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.';
    throw new ApiError(500, '', message);
  }
  const pods = store.list<Pod>('pods', namespace).filter((each) => selects(budget, each));
  const [expected, healthy] = [replicasOf(pods), pods.filter(isHealthy).length];
  const { minAvailable, maxUnavailable } = budget.spec ?? {};
  // A budget that has neither amount allows nothing.
  let needed = Infinity;
  if (minAvailable !== undefined) needed = scaled(minAvailable, expected);
  if (maxUnavailable !== undefined) needed = Math.max(0, expected - scaled(maxUnavailable, expected));
  if (healthy > needed || (!isHealthy(pod) && healthy === needed && needed > 0)) return;
  throw new ApiError(429, 'TooManyRequests', "Cannot evict pod as it would violate the pod's disruption budget.");
}
