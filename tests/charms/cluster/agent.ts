// A stand-in for grafana-agent, on the simulated cluster.
import { CONTROL_PLANE, WORKER, type Cluster } from './support.js';

export async function relateAgent(cluster: Cluster, applications = [CONTROL_PLANE, WORKER]): Promise<void> {
  cluster.mark();
  cluster.model.deployStandIn('agent', { requires: { 'cos-agent': 'cos_agent' } });
  for (const application of applications) cluster.model.relate('agent', application);
  await cluster.model.settle();
}

/** What the unit has told its agent. */
export function offerOf({ model }: Cluster, unit: string) {
  return JSON.parse(model.bag(model.relation('agent', unit.split('/')[0]).id, unit).config);
}
