import { combine, type Plan, type PlanInput } from 'charmkit';
import { isMonitored, monitoringPart } from '../../shared/kube-node/monitoring.js';
import type { Worker } from './declaration.js';
import type { Facts } from './facts.js';
import type { Settings } from './settings.js';

/** The Python control plane sends no such token, and its administrator's is too strong to pass on. */
export function workerMonitoringPart(input: PlanInput<Worker, Facts, Settings>): Plan<Worker> {
  if (!isMonitored(input)) return {};
  const { application = 'the control plane', clusterTag = '', credentials } = input.facts.controlPlane;
  const token = credentials?.metricsToken;
  return combine<Worker>(monitoringPart(input, { cluster: clusterTag, token }), {
    message: token ? undefined : `the kubelet is not scraped, since ${application} has sent no token for that`,
  });
}
