// The kubelet and the container runtime must manage cgroups with the same driver, and keep it while pods run.
import { refuse, type Stop } from 'charmkit';
import { mergeLayers } from '../../kubernetes/config/layers.js';
import { flagValue, mergeFlags } from '../../kubernetes/flags/index.js';
import { takesDefault } from '../editions.js';
import { extrasOf } from '../options/plan.js';
import type { ClusterSettings, NodeFacts, NodeSettings } from '../settings.js';

type Tuned = NodeSettings & Pick<ClusterSettings, 'clusterKubelet'>;

/** The driver that the operator's options give the kubelet, and the option that does. */
export function chosenDriver({ clusterKubelet, node }: Tuned): { driver: string; option: string } | undefined {
  const { extraFlags = [], extraConfig = [] } = extrasOf(clusterKubelet, node.kubelet);
  const flag = flagValue(mergeFlags(extraFlags), 'cgroup-driver');
  const driver = flag ?? mergeLayers(extraConfig).cgroupDriver;
  const source =
    flag === undefined
      ? extraConfig.findLast(({ values }) => 'cgroupDriver' in values)
      : extraFlags.findLast(({ edits }) => edits.some(({ name }) => name === 'cgroup-driver'));
  // A null replaces the charm's own key, which leaves the kubelet on its default.
  return source && { driver: String(driver || 'cgroupfs'), option: source.origin };
}

/** Adds the driver that the built-in containerd and the kubelet are both given, once all the kubelet's options are known. */
export function withCgroupDriver<S extends Tuned>(
  settings: S,
  facts: NodeFacts,
  previous: Tuned | undefined,
): S | Stop {
  const chosen = chosenDriver(settings);
  if (previous && facts.host.kubeletHasRun) {
    const { cgroupDriver } = previous;
    const before = chosenDriver(previous);
    const inUse = before?.driver ?? cgroupDriver ?? 'cgroupfs';
    const next = chosen?.driver ?? cgroupDriver ?? 'cgroupfs';
    if (next === inUse) return { ...settings, cgroupDriver };
    return refuse({
      option: (chosen ?? before)?.option ?? 'kubelet-extra-config',
      rule: `the cgroup driver cannot change from ${inUse} to ${next} after deployment: running pods keep the old one`,
      remedy: 'put it back, and deploy a new application that has it from the start',
    });
  }
  if (settings.runtime === 'built-in') {
    const isSystemd = chosen ? chosen.driver === 'systemd' : takesDefault(settings, 'systemd-cgroups');
    return { ...settings, cgroupDriver: isSystemd ? 'systemd' : undefined };
  }
  // A Node that a Python charm set up keeps whatever it has.
  if (chosen?.driver !== 'systemd' || facts.related.inherited) return settings;
  return refuse({
    option: chosen.option,
    rule: 'it gives the kubelet the systemd cgroup driver, and the containerd charm uses cgroupfs',
    remedy: 'take the driver out, or use runtime-provider=built-in',
  });
}
