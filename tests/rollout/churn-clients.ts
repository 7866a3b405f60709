// The two applications that a churn run relates to the integrator.
import controlPlane from '../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../charms/kubernetes-worker/src/charm.js';
import { cloudConfigPath } from '../../charms/shared/kubernetes/paths.js';
import type { MemoryMachine, TestModel } from '../../lib/testing/index.js';
import { clientCharm, CLOUD_CONFIG } from '../charms/shared/interfaces/azure-examples.js';

export interface Clients {
  /** The control plane, which keeps its one unit, and the workers. */
  names: [string, string];
  deploy(model: TestModel, workers: number): void;
  /** The cloud config as the unit's running service read it. */
  cloudConfig(unit: string, machine: MemoryMachine): string | undefined;
  /** The address that the unit's running service gives out. */
  address?(machine: MemoryMachine): string | undefined;
}

export const kubernetesClients: Clients = {
  names: [controlPlane.name, worker.name],
  deploy(model, units) {
    const config = { channel: '1.29/stable' };
    model.deploy(controlPlane, { config });
    model.deploy(worker, { config, units });
    model.relate(`${controlPlane.name}:kube-control`, worker.name);
  },
  cloudConfig(unit, machine) {
    const component = unit.startsWith(worker.name) ? 'kubelet' : 'kube-controller-manager';
    return machine.process(`snap.${component}.daemon`)?.readFile(cloudConfigPath(component));
  },
  address: (machine) =>
    /--node-ip=([\d.]+)/.exec(machine.process('snap.kubelet.daemon')?.snapOption('kubelet', 'args') ?? '')?.[1],
};

const SMALL = [clientCharm('control-plane'), clientCharm('worker')];

/** They speak to the integrator with the same code, and install no Kubernetes, so that many more seeds can run. */
export const smallClients: Clients = {
  names: ['control-plane', 'worker'],
  deploy(model, units) {
    model.deploy(SMALL[0]);
    model.deploy(SMALL[1], { units });
  },
  cloudConfig: (_unit, machine) => machine.process('provider')?.readFile(CLOUD_CONFIG),
};
