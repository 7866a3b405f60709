import { digest, type Step } from 'charmkit';
import type { ClusterKubelet } from '../../interfaces/kube-control.js';
import type { Launch } from '../../kubernetes/components/component.js';
import { yieldingTo } from '../../kubernetes/config/layers.js';
import { chosenKeys, noteOriginals, restoreOriginals } from '../../kubernetes/sysctl.js';
import type { NodeOptions, Tuning } from './settings.js';

/**
 * Later sources win. A flag of an earlier source is dropped if a later source sets the same thing in the config file.
 */
export function extrasOf(...sources: (Tuning | undefined)[]): Pick<Launch, 'extraFlags' | 'extraConfig'> {
  const given = sources.flatMap((source) => source ?? []);
  const extraConfig = given.map(({ config }) => config);
  return { extraConfig, extraFlags: given.map(({ flags }, index) => yieldingTo(extraConfig.slice(index + 1), flags)) };
}

export const CLUSTER_KUBELET = 'cluster-kubelet';

export function toClusterKubelet({ flags, config }: Tuning): ClusterKubelet {
  return { version: 1, flags: [...flags.edits], config: config.values };
}

export function fromClusterKubelet({ flags, config }: ClusterKubelet): Tuning {
  return {
    flags: { origin: `${CLUSTER_KUBELET}-extra-args`, edits: flags },
    config: { origin: `${CLUSTER_KUBELET}-extra-config`, values: config },
  };
}

/** Notes what a kernel parameter was, and sets it back when it leaves the option or its change is rolled back. */
export function sysctlSteps<D>(input: Record<'settings' | 'applied', { node: NodeOptions }>): Step<D>[] {
  const [wanted, running] = [input.settings.node.sysctl, input.applied.node.sysctl];
  const keys = chosenKeys(wanted);
  const either = [...new Set([...keys, ...chosenKeys(running)])];
  const steps: Step<D>[] = [];
  if (keys.length > 0) {
    steps.push({
      name: 'note-sysctl',
      inputs: keys,
      when: 'ahead',
      run: ({ machine }) => noteOriginals(machine, keys),
    });
  }
  if (either.length > 0 && digest(wanted) !== digest(running)) {
    const run: Step<D>['run'] = ({ machine }) => restoreOriginals(machine, either);
    steps.push({ name: 'restore-sysctl', inputs: either, when: 'turn-end', run });
  }
  return steps;
}
