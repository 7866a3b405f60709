import integrator from '../../azure-integrator/src/charm.js';
import controlPlane from '../../kubernetes-control-plane/src/charm.js';
import worker from '../../kubernetes-worker/src/charm.js';
import type { KubeObject } from '../../shared/kubernetes/api.js';
import { show } from '../../../lib/local/azure/index.js';
import { SimulatedCloud } from '../simulated/index.js';
import { CONTROL_PLANE, INTEGRATOR, WORKER } from './stage.js';
import type { Command, Snapshot, Stage, UnitReport } from './stage.js';

const CHARMS = { [INTEGRATOR]: integrator, [CONTROL_PLANE]: controlPlane, [WORKER]: worker };

/** The real charms on the in-process model. */
export class SimulatedStage implements Stage {
  private readonly cloud = new SimulatedCloud();

  constructor(private readonly signal: AbortSignal) {}

  async run(command: Command): Promise<void> {
    this.signal.throwIfAborted();
    await command.simulate(this.cloud, CHARMS);
  }

  async create(object: KubeObject): Promise<void> {
    const { store, controllers } = this.cloud.kubernetes;
    store.put(object);
    // The simulated controllers act on an object when it is read.
    controllers.list('services');
  }

  async units(): Promise<UnitReport[]> {
    const units = this.cloud.model.units();
    return units.map(({ name, workload }) => ({ name, status: workload.current, message: workload.message }));
  }

  async list<Body>(resource: string): Promise<KubeObject<Body>[]> {
    return this.cloud.kubernetes.controllers.list(resource) as KubeObject<Body>[];
  }

  async snapshot(unit: string, cloudConfigPath: string): Promise<Snapshot> {
    const machine = this.cloud.model.machine(unit);
    const processes: Snapshot['processes'] = {};
    for (const service of machine.running()) processes[service] = (await machine.serviceState(service)).invocation;
    return { cloudConfig: machine.readFile(cloudConfigPath) ?? '', processes };
  }

  async subnetOf(address: string): Promise<string | undefined> {
    return show(this.cloud.azure).frontends.find((frontend) => frontend.address === address)?.subnet;
  }

  async pause(): Promise<void> {
    this.cloud.model.advance(1);
  }
}
