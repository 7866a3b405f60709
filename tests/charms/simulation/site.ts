// One deployment of the three charms, and what anyone can see of it without asking the charms.
import integrator from '../../../charms/azure-integrator/src/charm.js';
import { SimulatedCloud } from '../../../charms/demo/simulated/index.js';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import type { MemoryMachine, TestModelOptions } from '../../../lib/testing/index.js';
import type { Random } from './random.js';

export const INTEGRATOR = integrator.name;
export const CONTROL_PLANE = controlPlane.name;
export const WORKER = worker.name;
export const NODES = [CONTROL_PLANE, WORKER];
export const APPLICATIONS = [INTEGRATOR, ...NODES];
export const CHARMS = { [INTEGRATOR]: integrator, [CONTROL_PLANE]: controlPlane, [WORKER]: worker };
export const KUBE_CONTROL: [string, string] = [`${CONTROL_PLANE}:kube-control`, WORKER];
export const RELATIONS: [string, string][] = [
  KUBE_CONTROL,
  [`${INTEGRATOR}:clients`, CONTROL_PLANE],
  [`${INTEGRATOR}:clients`, WORKER],
];

export const daemon = (component: string) => `snap.${component}.daemon`;
export const API_SERVER = daemon('kube-apiserver');
export const KUBELET = daemon('kubelet');
export const WEBHOOK = 'cdk.master.auth-webhook';
const NODE_SERVICES = ['containerd', KUBELET, daemon('kube-proxy')];
const CONTROLLERS = [daemon('kube-controller-manager'), daemon('kube-scheduler')];
export const SERVICES: Record<string, string[]> = {
  [INTEGRATOR]: [],
  [CONTROL_PLANE]: ['etcd', WEBHOOK, API_SERVER, ...CONTROLLERS, ...NODE_SERVICES],
  [WORKER]: ['charmkit-api-proxy', ...NODE_SERVICES],
};

const KUBELET_HEALTH = 'http://127.0.0.1:10248/';

/** What a seed fixes before its first event. */
export function drawLayout({ pick }: Random) {
  return {
    units: { [INTEGRATOR]: pick([1, 1, 1, 2]), [CONTROL_PLANE]: pick([1, 2, 3, 3]), [WORKER]: pick([1, 2, 2, 3]) },
    minor: pick([29, 29, 32, 33, 33, 34]),
    budget: pick(['1', '25%', '2']),
    credential: pick(['trust', 'secret', 'option']),
    rights: pick(['juju', 'juju', 'owner']),
    /** At 25, a turn spans hooks. */
    kubeletStartSeconds: pick([1, 1, 4, 25]),
    start: pick(['once it is deployed', 'once it is deployed', 'while it deploys']),
  };
}

export type Layout = ReturnType<typeof drawLayout>;

export class Site extends SimulatedCloud {
  /** When each machine that has no power lost it. */
  readonly dark = new Map<MemoryMachine, number>();
  /** `MACHINE SERVICE`, for each service that exits whenever it starts. */
  readonly crashing = new Set<string>();
  /** By `MACHINE SERVICE`, the command line of the latest start, even if that failed. */
  readonly arguments = new Map<string, string | undefined>();
  /** Patch releases whose kubelet exits on any machine that has run another. */
  readonly brokenReleases = new Set<string>();
  /** From the operator's order to restore etcd until the new one starts. The order asks for an outage. */
  restore?: { founder: string };
  /** For each restored etcd that has started, the test's own objects in it, and those that it should have had. */
  readonly restores: { found: string; wanted: string }[] = [];

  constructor(
    readonly layout: Layout,
    options: TestModelOptions,
  ) {
    super(options);
    const { kubernetes, model } = this;
    const start = kubernetes.start.bind(kubernetes);
    const firstKubelets = new Map();
    kubernetes.start = (host, service, argsOf) => {
      this.arguments.set(`${host.name} ${service}`, argsOf(service.split('.')[1]));
      const version = host.snapVersion('kubelet');
      if (service === KUBELET && !firstKubelets.has(host)) firstKubelets.set(host, version);
      const isBroken = service === KUBELET && this.brokenReleases.has(version) && firstKubelets.get(host) !== version;
      return isBroken || this.crashing.has(`${host.name} ${service}`) ? 'SIGSEGV' : start(host, service, argsOf);
    };
    model.serve(KUBELET_HEALTH, (_request, from) => (this.works(from, KUBELET) ? { body: 'ok' } : undefined));
  }

  /** The units of these applications that Juju has, dying ones included. */
  units(...applications: string[]) {
    return applications.flatMap((application) => this.model.units(application));
  }

  alive(...applications: string[]): string[] {
    return this.units(...applications).flatMap(({ name, life }) => (life === 'alive' ? name : []));
  }

  hasPower(unit: string): boolean {
    return !this.dark.has(this.model.machine(unit));
  }

  unitOn(machine: MemoryMachine) {
    return this.model.units().find((unit) => unit.machine === machine.id);
  }

  /** Whether a service runs, and has finished starting. */
  works(machine: MemoryMachine, service: string): boolean {
    if (!machine.process(service)) return false;
    if (service !== KUBELET) return true;
    return this.model.now() - this.program(machine, KUBELET).startedAt >= this.layout.kubeletStartSeconds * 1000;
  }

  /** A running Kubernetes program, with the flags and the version that it started with. */
  program(machine: MemoryMachine, service: string) {
    return this.kubernetes.process(this.host(machine), service);
  }

  /** The machines on which a client with a valid token would be served. */
  servingApi(): MemoryMachine[] {
    const ready = this.kubernetes.readyApiServers().map(({ host }) => host);
    return this.model.machines().filter((machine) => ready.includes(this.host(machine)) && machine.process(WEBHOOK));
  }

  /** Each voting member of etcd, with its machine unless that has been destroyed. */
  voters(): { id: string; name: string; machine?: MemoryMachine }[] {
    const machines = this.model.machines();
    return this.kubernetes.etcd.members
      .filter(({ isLearner }) => !isLearner)
      .map(({ ID: id, name, peerURLs: [url] }) => ({
        id,
        name,
        machine: machines.find(({ address }) => url.includes(`//${address}:`)),
      }));
  }

  relationLife(ends: [string, string]): string {
    const applications = ends.map((end) => end.split(':')[0]);
    const joins = ({ ends }) => applications.every((name) => ends.some(({ application }) => application === name));
    return this.model.relations().find(joins)?.life ?? 'gone';
  }
}
