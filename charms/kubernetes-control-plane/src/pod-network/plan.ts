import { convergeFlannel } from '../../../shared/kubernetes/addons/flannel.js';
import { serviceOf } from '../../../shared/kubernetes/components/component.js';
import { adminCluster, type ClusterIdentity } from '../identity.js';
import { ACCESS_READY, RECHECK_SECONDS } from '../steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from '../types.js';

/** The leader's work. It goes by what every unit has applied, since any controller manager may hold the lease. */
export function flannelPart({ unit, settings, agreed }: Input, identity: ClusterIdentity): ControlPlanePart {
  const { flannelRange, imageRegistry } = settings;
  if (!unit.leader || flannelRange === undefined || agreed.flannelRange !== flannelRange) return {};
  const step: ControlPlaneStep = {
    name: 'flannel',
    inputs: [flannelRange, imageRegistry],
    after: [ACCESS_READY, serviceOf('kubelet')],
    everySeconds: RECHECK_SECONDS,
    unshared: true,
    run: ({ machine }) => convergeFlannel(adminCluster(machine, identity), flannelRange, imageRegistry),
  };
  return { steps: [step] };
}
