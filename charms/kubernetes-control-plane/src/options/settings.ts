import type { Config, Stop } from '../../../../lib/index.js';
import { readExtraArgs, type FlagLayer } from '../../../../lib/kubernetes/flags/index.js';
import { allOf } from '../../../../lib/node/parts.js';
import type { ControlPlane } from '../declaration.js';

export interface PlaneOptions {
  managerFlags: FlagLayer;
  schedulerFlags: FlagLayer;
}

export function planeOptions(config: Config<ControlPlane>, previous: PlaneOptions | undefined): PlaneOptions | Stop {
  const [manager, scheduler] = ['controller-manager-extra-args', 'scheduler-extra-args'] as const;
  return allOf({
    managerFlags: readExtraArgs('kube-controller-manager', manager, config[manager], previous?.managerFlags),
    schedulerFlags: readExtraArgs('kube-scheduler', scheduler, config[scheduler], previous?.schedulerFlags),
  });
}
