import { expect } from '@jest/globals';
import integrator from '../../../charms/azure-integrator/src/charm.js';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { cloudConfigPath } from '../../../charms/shared/kubernetes/paths.js';
import { readFlags, SimulatedCloud, splitArgs } from '../../../charms/demo/simulated/index.js';
import type { TestModelOptions } from '../../../lib/testing/index.js';

export const INTEGRATOR = 'azure-integrator';
export const CONTROL_PLANE = 'kubernetes-control-plane';
export const WORKER = 'kubernetes-worker';
export const VNET = 'juju-local/juju-internal-network';

export const daemon = (component: string) => `snap.${component}.daemon`;

interface Size {
  planes?: number;
  workers?: number;
  channel?: string;
}

/** The three real charms on simulated machines. It keeps a record of what an outage would show in. */
export class Cluster extends SimulatedCloud {
  /** Since `mark`, in order. */
  restarts: { unit: string; service: string }[] = [];
  fewestReadyApiServers = Infinity;
  /** What the integrator said, without repeats. */
  integratorStatuses: string[] = [];

  constructor(options: TestModelOptions = {}) {
    super({
      ...options,
      afterEffect: ({ kind, target }, machine) => {
        if (kind !== 'restart' && kind !== 'stop') return;
        this.fewestReadyApiServers = Math.min(this.fewestReadyApiServers, this.kubernetes.readyApiServers().length);
        const unit = this.model.units().find((each) => each.machine === machine.id).name;
        if (kind === 'restart') this.restarts.push({ unit, service: target.replace(/^snap\.|\.daemon$/g, '') });
      },
      afterHook: ({ unit }) => {
        const status = unit === `${INTEGRATOR}/0` && this.model.status(unit);
        if (status && status !== this.integratorStatuses.at(-1)) this.integratorStatuses.push(status);
      },
    });
  }

  static async deployed(size: Size = {}, options?: TestModelOptions) {
    const cluster = new Cluster(options);
    for (const command of Object.values(setUp(cluster, size))) command();
    await cluster.model.settle();
    cluster.expectActive();
    cluster.mark();
    return cluster;
  }

  mark() {
    this.model.resetCounts();
    Object.assign(this, { restarts: [], fewestReadyApiServers: Infinity, integratorStatuses: [] });
  }

  /** Sets options and settles, with the records started afresh. */
  async change(application: string, options: Record<string, string | null>) {
    this.mark();
    this.model.config(application, options);
    await this.model.settle({ order: 'random' });
  }

  /** The units of both Kubernetes charms, or of one. */
  nodes(application?: string) {
    const units = this.model.units(application).map(({ name }) => name);
    return units.filter((name) => !name.startsWith(INTEGRATOR));
  }

  restartedUnits() {
    return [...new Set(this.restarts.map(({ unit }) => unit))];
  }

  flags(unit: string, component: string) {
    const args = this.model.machine(unit).process(daemon(component))?.snapOption(component, 'args');
    return Object.fromEntries(readFlags(splitArgs(args ?? '')));
  }

  /** The file as it is on disk, and as the running process read it when it started. */
  cloudConfig(unit: string, component = unit.startsWith(WORKER) ? 'kubelet' : 'kube-controller-manager') {
    const machine = this.model.machine(unit);
    const read = (from) => JSON.parse(from?.readFile(cloudConfigPath(component)) ?? 'null');
    return { written: read(machine), running: read(machine.process(daemon(component))) };
  }

  expectEverywhere(keys: object) {
    for (const unit of this.nodes()) {
      expect({ unit, ...this.cloudConfig(unit) }).toMatchObject({ unit, written: keys, running: keys });
    }
  }

  expectActive() {
    const statuses = this.model.units().map(({ name }) => `${name} ${this.model.status(name)}`);
    expect(statuses.filter((status) => !/^\S+ active/.test(status))).toEqual([]);
  }
}

/** The commands that make a cluster, in the README's order. */
export function setUp({ model }: SimulatedCloud, { planes = 3, workers = 2, channel = '1.29/stable' }: Size) {
  return {
    integrator: () => model.deploy(integrator),
    trust: () => model.trust(INTEGRATOR),
    planes: () => model.deploy(controlPlane, { units: planes, config: { channel } }),
    workers: () => model.deploy(worker, { units: workers, config: { channel } }),
    kubeControl: () => model.relate(`${CONTROL_PLANE}:kube-control`, WORKER),
    planesToAzure: () => model.relate(`${INTEGRATOR}:clients`, CONTROL_PLANE),
    workersToAzure: () => model.relate(`${INTEGRATOR}:clients`, WORKER),
  };
}
