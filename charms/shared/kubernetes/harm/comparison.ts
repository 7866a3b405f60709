// Reads a Node and its pods before and after a turn.
import { isStop, type ComparisonPlan, type Machine } from 'charmkit';
import { withTitle } from '../addons/cluster.js';
import { serviceOf } from '../components/component.js';
import { startTime } from '../health.js';
import { ownNodeOf, readNode, readPods, readServices, type Pod } from '../own-node.js';
import { baselineOf, harmOf, unreadyPods, type Baseline, type Sight } from './judge.js';

/**
 * How long a change's first unit is watched by default. A kubelet looks at its eviction thresholds every 10 s, and
 * reports its Node every 10 s, so a wrong threshold can take two periods to show.
 */
export const SOAK_SECONDS = 20;
/** A pod may fail its probe or restart while its kubelet or the API server is away, and then needs time to be ready. */
const UNREADY_SECONDS = 120;

/** For a Node that is not registered or cannot be read. With no baseline, a canary there would pass any change. */
const UNSEEN: Baseline = { pressures: [], taints: [], ready: [], flapping: [], failingSiblings: [] };

/** Undefined if the API cannot tell. Only the Services of the `chosen` pods' namespaces are read. */
async function look(machine: Machine, name: string, chosen: (pods: Pod[]) => Pod[]): Promise<Sight | undefined> {
  const own = ownNodeOf(machine, name);
  if (!own) return undefined;
  const sight = await withTitle(name, async (): Promise<Sight | undefined> => {
    const [node, pods] = [await readNode(own), await readPods(own)];
    const services: Sight['services'] = [];
    for (const namespace of new Set(chosen(pods).map(({ metadata }) => metadata.namespace))) {
      services.push(...(await readServices(own, namespace)));
    }
    return node && { node, pods, services, kubeletStartedAt: (await startTime(machine, serviceOf('kubelet'))) ?? 0 };
  });
  return isStop(sight) ? undefined : sight;
}

/** An API that does not answer is no harm here. If the change is the cause, the kubelet's health check fails. */
export function workloadsComparison(nodeName: string): ComparisonPlan<Baseline> {
  return {
    name: 'workloads',
    timeoutSeconds: UNREADY_SECONDS,
    async before(machine) {
      const sight = await look(machine, nodeName, (pods) => pods);
      return sight ? baselineOf(sight, machine.now()) : UNSEEN;
    },
    blindSpots: ({ pressures, hasWorkload }) => (hasWorkload ? pressures : [...pressures, 'pods']),
    async after(machine, before) {
      const sight = await look(machine, nodeName, (pods) => unreadyPods(before, pods));
      return sight && harmOf(before, sight);
    },
  };
}
