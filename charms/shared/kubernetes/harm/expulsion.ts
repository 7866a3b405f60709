// A `NoExecute` taint evicts pods at once, past their budgets. On every Node in turn, it would leave them nowhere to run.
import { isStop, waiting, type ComparisonPlan, type Probe } from 'charmkit';
import { withTitle } from '../addons/cluster.js';
import { isStopping, movablePods } from '../drain.js';
import { taintText, type Taint } from '../node-marks.js';
import { ownNodeOf, readPods, titleOf, type Pod } from '../own-node.js';

function toleratesForGood({ spec }: Pod, { key, value = '', effect }: Taint): boolean {
  return (spec.tolerations ?? []).some((each) => {
    const fits =
      each.operator === 'Exists' ? !each.key || each.key === key : each.key === key && (each.value ?? '') === value;
    return fits && (!each.effect || each.effect === effect) && each.tolerationSeconds === undefined;
  });
}

function addedNoExecute(wanted: readonly Taint[], applied: readonly Taint[]): Taint[] {
  return wanted.filter((taint) => taint.effect === 'NoExecute' && !applied.map(taintText).includes(taintText(taint)));
}

/** Refuses a taint that is not `applied` yet, while it would evict a pod of this Node. */
export function expelsNoPod(nodeName: string, wanted: readonly Taint[], applied: readonly Taint[]): Probe {
  const added = addedNoExecute(wanted, applied);
  return async (machine) => {
    const node = added.length > 0 && ownNodeOf(machine, nodeName);
    if (!node) return undefined;
    const pods = await withTitle('register-with-taints has NoExecute, but', () => readPods(node));
    if (isStop(pods)) return pods.message;
    for (const taint of added) {
      const victim = movablePods(pods).find((pod) => !isStopping(pod) && !toleratesForGood(pod, taint));
      const remedy = 'use NoSchedule, or move such pods off this Node first';
      if (victim)
        return `register-with-taints has ${taintText(taint)}, which would evict pod ${titleOf(victim)}; ${remedy}`;
    }
    return undefined;
  };
}

/** Pods may arrive after the check. The Node gets its taint only once the turn has ended, so the turn keeps looking. */
export function expulsionComparisons(
  nodeName: string,
  wanted: readonly Taint[],
  applied: readonly Taint[],
): ComparisonPlan[] {
  if (addedNoExecute(wanted, applied).length === 0) return [];
  const refusalOf = expelsNoPod(nodeName, wanted, applied);
  return [
    {
      name: 'taints',
      before: async () => true,
      async after(machine) {
        const refusal = await refusalOf(machine);
        return refusal === undefined ? undefined : waiting(refusal);
      },
    },
  ];
}
