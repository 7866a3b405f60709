import { isStop } from 'charmkit';
import { snapshotEtcd } from '../../shared/kubernetes/upgrade/snapshot.js';
import { changesRelease } from '../../shared/kube-node/upgrade/plan.js';
import { stampOf } from './backup/stamp.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from './types.js';

/** Each unit saves the built-in etcd as its turn begins, so the copy is fresh and no single machine holds the only one. */
export function snapshotPart(input: Input): ControlPlanePart {
  if (!input.facts.ownMember || !changesRelease(input)) return {};
  const run: ControlPlaneStep['run'] = async ({ machine, log }) => {
    const path = await snapshotEtcd(
      machine,
      input.applied.channel.minor,
      JSON.stringify(stampOf(input, input.applied)),
    );
    return isStop(path) ? path : log(`saved etcd in ${path}`);
  };
  return { steps: [{ name: 'snapshot-etcd', inputs: null, when: 'turn-start', run }] };
}
