import type { Context } from 'charmkit';
import { PATHS } from '../../shared/kubernetes/paths.js';
import { machineRecord } from '../../shared/kubernetes/records.js';
import { observeAzure } from '../../shared/kube-node/azure.js';
import { FIRST_EDITION } from '../../shared/kube-node/editions.js';
import { observeHost } from '../../shared/kube-node/host.js';
import { observeAuthority, type AuthorityFacts } from '../../shared/kube-node/related/certificates.js';
import { observeRelated, type RelatedFacts } from '../../shared/kube-node/related/facts.js';
import type { NodeFacts } from '../../shared/kube-node/settings.js';
import { authorityId } from '../../shared/kubernetes/trust.js';
import { observeOrigin, type Origin } from '../../shared/migration/legacy.js';
import { observeUpgrade } from '../../shared/kube-node/upgrade/settings.js';
import { observeControlPlane, type ControlPlaneFacts } from './control-plane.js';
import type { Worker } from './declaration.js';
import { observeFallbacks } from './fallbacks.js';
import { observePause, type PauseFacts } from './pause-state.js';
import { observeStamp, type PendingStamp } from './rotation.js';

/** The key of the kubelet's serving certificate. It never leaves the machine. */
export interface ServingKey {
  key: string;
  publicKey: string;
}

export const keyRecord = machineRecord<ServingKey>('serving-key');

export interface Facts extends NodeFacts {
  origin: Origin;
  controlPlane: ControlPlaneFacts;
  fallbackServers: string[];
  servingKey?: ServingKey;
  pendingStamp?: PendingStamp;
  /** When the cluster's CA is a related one. */
  authority?: AuthorityFacts;
  drainTimeoutMs: number;
  /** From the `pause` action until `resume`. */
  pause?: PauseFacts;
}

/**
 * A worker follows its control plane in the choice of CA. Undefined if the control plane signs the certificates itself,
 * or has sent no credentials yet.
 */
function observeWorkerAuthority(
  context: Context<Worker>,
  related: RelatedFacts,
  { credentials }: ControlPlaneFacts,
): AuthorityFacts | undefined {
  if (!credentials || (credentials.ca && !credentials.caIsRelated)) return undefined;
  // The Python control plane does not name its CA, so the CA that the kubelet has already run with is taken as the
  // cluster's.
  const hasWorked = related.inherited || context.state.kubeletVersion !== undefined;
  const ca = credentials.ca ?? (hasWorked ? context.machine.readFile(PATHS.ca) : undefined);
  return observeAuthority(context, related.certificates, authorityId(ca));
}

export async function observe(context: Context<Worker>): Promise<Facts> {
  const host = observeHost(context, context.binding('kube-control'));
  const controlPlane = observeControlPlane(context, host.nodeName);
  const origin = await observeOrigin(context, 'worker');
  const related = observeRelated(context, origin.inherited);
  const drainTimeoutMs = context.config['drain-timeout'] * 1000;
  return {
    host,
    azure: await observeAzure(context, 'worker', controlPlane.clusterTag),
    upgrade: observeUpgrade(context),
    origin,
    clusterEdition: origin.inherited ? FIRST_EDITION : (controlPlane.edition ?? FIRST_EDITION),
    related,
    authority: observeWorkerAuthority(context, related, controlPlane),
    controlPlane,
    fallbackServers: await observeFallbacks(context.machine, controlPlane),
    servingKey: keyRecord.read(context.machine),
    pendingStamp: observeStamp(context.machine, controlPlane.credentials, context.state.rotationStamp),
    drainTimeoutMs,
    pause: observePause(context.machine, drainTimeoutMs),
  };
}
