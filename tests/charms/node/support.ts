import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import type { TestModelOptions } from '../../../lib/testing/index.js';
import { Cluster, CONTROL_PLANE, WORKER } from '../cluster/support.js';

export const [PLANE_0, WORKER_0] = [`${CONTROL_PLANE}/0`, `${WORKER}/0`];

/** Founds a cluster as the first release did: it records nothing. The end-to-end suite runs that release itself. */
export const firstRelease: typeof controlPlane = {
  ...controlPlane,
  observe: async (context) => ({ ...((await controlPlane.observe(context)) as object), clusterEdition: 1 }),
  plan(input) {
    const plan = controlPlane.plan(input);
    return { ...plan, steps: plan.steps?.filter(({ name }) => name !== 'found-cluster') };
  },
};

type Options = Record<string, string | boolean>;

export interface Deployment {
  charm?: typeof controlPlane;
  plane?: Options;
  worker?: Options;
  model?: TestModelOptions;
  /** Runs before any hook does. */
  prepare?(cluster: Cluster): void;
}

/** One unit of each charm, with no cloud. */
export async function smallCluster(deployment: Deployment = {}): Promise<Cluster> {
  const cluster = new Cluster(deployment.model);
  const { model } = cluster;
  model.deploy(deployment.charm ?? controlPlane, { config: deployment.plane });
  model.deploy(worker, { config: deployment.worker });
  model.relate(`${CONTROL_PLANE}:kube-control`, WORKER);
  deployment.prepare?.(cluster);
  await model.settle();
  cluster.mark();
  return cluster;
}

export async function refresh(cluster: Cluster): Promise<void> {
  cluster.mark();
  cluster.model.refresh(CONTROL_PLANE, controlPlane);
  cluster.model.refresh(WORKER, worker);
  await cluster.model.settle();
}

/** The config that the running containerd read. */
export function containerdConfig({ model }: Cluster, unit: string): string {
  return model.machine(unit).process('containerd').readFile('/etc/containerd/config.toml');
}

export const pauseImages = (cluster: Cluster): string[] => [
  ...new Set(cluster.nodes().map((unit) => /sandbox_image = "(.*)"/.exec(containerdConfig(cluster, unit))[1])),
];
