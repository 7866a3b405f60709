import { PATHS } from '../../shared/kubernetes/paths.js';
import { TestModel, type MemoryMachine, type TestModelOptions } from '../../../lib/testing/index.js';
import {
  addMachine,
  cloudCredential,
  createAzure,
  machineEnvironment,
  respond,
} from '../../../lib/local/azure/index.js';
import { equipForBackups } from './backups.js';
import { addCniPlugins, writeLeases } from './flannel.js';
import type { Host } from './host.js';
import { SimulatedKubernetes } from './kubernetes.js';
import { equipForUpgrades } from './releases.js';

export { readFlags, splitArgs } from './binaries.js';

const COMPONENTS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubelet', 'kube-proxy'];
const SERVICES = ['etcd', ...COMPONENTS.map((component) => `snap.${component}.daemon`)];

function hostOf(machine: MemoryMachine, model: TestModel): Host {
  return {
    name: machine.hostname(),
    address: machine.address,
    now: () => model.now(),
    date: () => new Date(machine.now()),
    readFile: (path) => machine.readFile(path),
    writeFile: (path, content) => void machine.files.set(path, { content, mode: 0o600 }),
    listDirectory: (path) => machine.listDirectory(path),
    snapVersion: (snap) => machine.snaps.get(snap)?.version,
    isRunning: (service) => machine.process(service) !== undefined,
    exit: (service, line) => machine.process(service)?.exit(line),
  };
}

/** The in-process model on the Azure stand-in, with machines on which one Kubernetes cluster's programs are simulated. */
export class SimulatedCloud {
  readonly azure = createAzure();
  readonly model: TestModel;
  readonly kubernetes: SimulatedKubernetes;
  /** The newest version of a snap channel, where that is not its `.0`; `null` closes the channel. */
  readonly releases = new Map<string, string | null>();
  private readonly hosts = new Map<MemoryMachine, Host>();

  /** `onMachine` comes after the machine is equipped, so it can take things away or replace them. */
  constructor(options: TestModelOptions = {}) {
    const { azure } = this;
    this.model = new TestModel({
      network: '192.168.0.0/20',
      cloud: () => cloudCredential(azure),
      ...options,
      afterEffect: (...effect) => {
        this.kubernetes.workloads.catchUp();
        return options.afterEffect?.(...effect);
      },
      afterHook: (...hook) => {
        this.kubernetes.workloads.catchUp();
        writeLeases(this.kubernetes, this.hosts);
        return options.afterHook?.(...hook);
      },
      onMachine: (machine) => {
        this.equip(machine);
        options.onMachine?.(machine);
      },
    });
    this.kubernetes = new SimulatedKubernetes(azure, () => this.model.now());
    this.model.serve('http', (request, from) => {
      const host = this.hosts.get(from);
      return host && this.kubernetes.request(host, request);
    });
    for (const endpoint of [azure.endpoint, azure.metadataEndpoint]) {
      this.model.serve(endpoint, (request, from) =>
        respond(azure, request, { now: () => this.model.now(), sleep: (ms) => from.sleep(ms) }),
      );
    }
  }

  /** A machine as `kubernetes` knows it. */
  host(machine: MemoryMachine): Host {
    return this.hosts.get(machine) as Host;
  }

  private equip(machine: MemoryMachine): void {
    const { azure, kubernetes } = this;
    const host = hostOf(machine, this.model);
    this.hosts.set(machine, host);
    addMachine(azure, host.name, host.address);
    for (const [name, value] of Object.entries(machineEnvironment(azure, host.name)))
      machine.variables.set(name, value);
    machine.files.set(`${PATHS.cniConfigs}/10-bridge.conflist`, { content: '{}', mode: 0o644 });
    addCniPlugins(machine);
    for (const service of SERVICES) {
      machine.defineService(service, (process) => {
        const lastWords = kubernetes.start(host, service, (snap) => process.snapOption(snap, 'args'));
        if (lastWords) process.exit(lastWords);
      });
    }
    machine.defineCommand('etcd', (args) => kubernetes.etcd.run(host, args));
    equipForUpgrades(machine, host, kubernetes, this.releases);
    equipForBackups(machine, host, kubernetes);
    for (const component of COMPONENTS)
      machine.defineCommand(component, (args) => kubernetes.run(host, component, args));
  }
}
