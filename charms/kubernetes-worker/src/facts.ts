import type { Context } from '../../../lib/index.js';
import { machineRecord } from '../../../lib/kubernetes/records.js';
import { observeAzure } from '../../../lib/node/azure.js';
import { observeHost } from '../../../lib/node/host.js';
import type { NodeFacts } from '../../../lib/node/settings.js';
import { observeUpgrade } from '../../../lib/node/upgrade/settings.js';
import { observeControlPlane, type ControlPlaneFacts } from './control-plane.js';
import type { Worker } from './declaration.js';

/** The key of the kubelet's serving certificate. It never leaves the machine. */
export interface ServingKey {
  key: string;
  publicKey: string;
}

export const keyRecord = machineRecord<ServingKey>('serving-key');

export interface Facts extends NodeFacts {
  controlPlane: ControlPlaneFacts;
  servingKey?: ServingKey;
}

export async function observe(context: Context<Worker>): Promise<Facts> {
  const host = observeHost(context, context.binding('kube-control'));
  const controlPlane = observeControlPlane(context, host.nodeName);
  return {
    host,
    azure: await observeAzure(context, 'worker', controlPlane.clusterTag),
    upgrade: observeUpgrade(context),
    controlPlane,
    servingKey: keyRecord.read(context.machine),
  };
}
