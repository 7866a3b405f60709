import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import type { MemoryMachine, TestModelOptions } from '../../../lib/testing/index.js';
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

type Proxy = { http: string; https: string; noProxy: string };

/** The in-process model has no proxy settings, so the charm is handed them. */
function behind(proxy: Proxy | undefined, charm: typeof controlPlane): typeof controlPlane {
  if (!proxy) return charm;
  return { ...charm, observe: (context) => charm.observe(Object.create(context, { proxy: { value: proxy } })) };
}

type Options = Record<string, string | boolean>;

export interface Deployment {
  charm?: typeof controlPlane;
  plane?: Options;
  worker?: Options;
  model?: TestModelOptions;
  proxy?: Proxy;
  /** Runs before any hook does. */
  prepare?(cluster: Cluster): void;
  /** For a cluster that would go on polling. */
  until?(cluster: Cluster): boolean;
}

/** One unit of each charm, with no cloud. */
export async function smallCluster(deployment: Deployment = {}): Promise<Cluster> {
  const cluster = new Cluster(deployment.model);
  const { model } = cluster;
  model.deploy(behind(deployment.proxy, deployment.charm ?? controlPlane), { config: deployment.plane });
  model.deploy(behind(deployment.proxy, worker), { config: deployment.worker });
  model.relate(`${CONTROL_PLANE}:kube-control`, WORKER);
  deployment.prepare?.(cluster);
  await model.settle({ until: () => deployment.until?.(cluster) });
  cluster.mark();
  return cluster;
}

export async function refresh(cluster: Cluster, proxy?: Proxy): Promise<void> {
  cluster.mark();
  cluster.model.refresh(CONTROL_PLANE, behind(proxy, controlPlane));
  cluster.model.refresh(WORKER, behind(proxy, worker));
  await cluster.model.settle();
}

/** The config that the running containerd read. */
export function containerdConfig({ model }: Cluster, unit: string): string {
  return model.machine(unit).process('containerd').readFile('/etc/containerd/config.toml');
}

export const pauseImages = (cluster: Cluster): string[] => [
  ...new Set(cluster.nodes().map((unit) => /sandbox_image = "(.*)"/.exec(containerdConfig(cluster, unit))[1])),
];

/** Gives a machine a containerd that has no image yet. `pull` gives the reason why a pull fails, if it does. */
export function answerPulls(machine: MemoryMachine, pull: (image: string) => string | undefined): void {
  const images: string[] = [];
  machine.defineCommand('ctr', () => ({ stdout: images.join('\n') }));
  machine.defineCommand('sh', (_, { input }) => {
    const image = Buffer.from(input, 'base64').subarray(9).toString();
    const reason = pull(image);
    if (reason) return { stdout: `HTTP/2 200\r\ngrpc-status: 2\r\ngrpc-message: ${reason}\r\n` };
    images.push(image);
    return { stdout: 'HTTP/2 200\r\n\r\ngrpc-status: 0\r\n' };
  });
}
