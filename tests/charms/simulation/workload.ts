// A user's Deployment, which no command may take down.
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { KUBE_CONTROL, KUBELET, NODES, SERVICES, WORKER, type Site } from './site.js';
import { must } from './violation.js';

const NAME = 'web';
const REPLICAS = 3;

export class Workload {
  /** Whether an outage would be the charms' doing: it has been whole since the last fault that kills pods. */
  #isOwed = false;

  constructor(private readonly site: Site) {}

  deploy(): void {
    this.site.kubernetes.workloads.deploy(NAME, { replicas: REPLICAS, minAvailable: 1 });
  }

  /** The Node of each pod that serves. */
  serving(): string[] {
    return this.site.kubernetes.workloads.serving(NAME);
  }

  /** Call it just before something that may kill pods whatever the charms do. */
  endanger(): void {
    this.look();
    this.#isOwed = false;
  }

  look(): void {
    const { workloads } = this.site.kubernetes;
    if (this.#isOwed) {
      must(workloads.fewestServing(NAME) > 0, 'workload down', () => `no pod of the Deployment ${NAME} serves`);
    } else if (this.serving().length === REPLICAS && this.#isOutOfDanger()) {
      workloads.resetLows();
      this.#isOwed = true;
    }
  }

  #isOutOfDanger(): boolean {
    const { site } = this;
    const isSound = ({ name, application, life, workload }) => {
      const machine = site.model.machine(name);
      const hasNode = site.kubernetes.store.get('nodes', machine.hostname());
      const isJoined = life === 'alive' && hasNode && workload.current === 'active';
      return isJoined && SERVICES[application].every((service) => site.works(machine, service));
    };
    // A restore that is still to come may bring back a time at which no pod served.
    if (site.restore || site.relationLife(KUBE_CONTROL) !== 'alive') return false;
    const isSpread = new Set(this.serving()).size > 1;
    return site.units(...NODES).every(isSound) && (isSpread || !this.#evicts());
  }

  /** A kubelet setting that evicts pods takes down whatever runs on the canary alone. */
  #evicts(): boolean {
    const isSet = String(this.site.model.application(WORKER).config['kubelet-extra-config']).includes('eviction');
    const runs = (machine) => machine.process(KUBELET)?.readFile(PATHS.kubeletConfig)?.includes('evictionSoft');
    return isSet || this.site.model.machines().some(runs);
  }

  checkWhole(): void {
    const { length } = this.serving();
    must(length === REPLICAS, 'workload down', () => `${length} of ${REPLICAS} pods serve`);
  }
}
