import { structuredPatch } from 'diff';
import { isReady, type NodeBody } from '../../shared/kubernetes/addons/objects.js';
import { SECRET_KEYS } from '../../shared/kubernetes/cloud-config.js';
import { cloudConfigPath } from '../../shared/kubernetes/paths.js';
import * as commands from './commands.js';
import type { Narrator } from './narrator.js';
import { CONTROL_PLANE, INTEGRATOR, StoryError, WORKER, type Command, type Snapshot, type Stage } from './stage.js';

export const KUBERNETES = '1.29';
const VNET = 'juju-local/juju-internal-network';
const [OLD_SUBNET, NEW_SUBNET, NEW_PREFIX] = ['juju-internal-subnet', 'apps', '10.20.0.0/24'];
const MAX_TRIES = 180;

const SERVICE = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: {
    name: 'shop',
    namespace: 'default',
    annotations: { 'service.beta.kubernetes.io/azure-load-balancer-internal': 'true' },
  },
  spec: { type: 'LoadBalancer', selector: { app: 'shop' }, ports: [{ port: 80 }] },
};

const pathOn = (unit: string): string =>
  cloudConfigPath(unit.startsWith(WORKER) ? 'kubelet' : 'kube-controller-manager');
const shortName = (service: string): string => service.replace(/^snap\.|\.daemon$/g, '');

/** The file is one line of JSON. This gives it with one key on each line, and without the password. */
function readable(text: string): string {
  const hide = (key: string, value: unknown): unknown => (SECRET_KEYS.includes(key) ? '<hidden>' : value);
  return `${JSON.stringify(JSON.parse(text), hide, 2)}\n`;
}

/** A subnet moves under a running cluster. Every claim that it prints has been read from the stage. */
export class Story {
  constructor(
    private readonly stage: Stage,
    private readonly say: Narrator,
  ) {}

  async tell(): Promise<void> {
    this.say.heading(`1. Deploy Kubernetes ${KUBERNETES} on Azure: three control-plane units and two workers`);
    await this.deploy();
    this.say.heading('2. The network moves, and a new internal load balancer cannot be made');
    await this.moveNetwork();
    this.say.heading('3. Tell the integrator, and the change reaches every unit in turn');
    await this.changeSubnet();
  }

  private async deploy(): Promise<void> {
    const channel = `${KUBERNETES}/stable`;
    await this.run(
      commands.deploy(INTEGRATOR),
      commands.trust(INTEGRATOR),
      commands.deploy(CONTROL_PLANE, { units: 3, channel }),
      commands.deploy(WORKER, { units: 2, channel }),
      commands.relate(`${CONTROL_PLANE}:kube-control`, WORKER),
      commands.relate(`${INTEGRATOR}:clients`, CONTROL_PLANE),
      commands.relate(`${INTEGRATOR}:clients`, WORKER),
    );
    await this.settle();
    const ready = await this.until('five Nodes to be Ready', async () => {
      const nodes = (await this.stage.list<NodeBody>('nodes')).filter(isReady);
      return nodes.length === 5 ? nodes : undefined;
    });
    this.say.line(
      `Nodes that are Ready: ${ready
        .map(({ metadata }) => metadata.name)
        .sort()
        .join(', ')}`,
    );
  }

  private async moveNetwork(): Promise<void> {
    const { stage } = this;
    await this.run(
      commands.deleteSubnet(`${VNET}/${OLD_SUBNET}`),
      commands.createSubnet(`${VNET}/${NEW_SUBNET}`, NEW_PREFIX),
    );
    this.say.command('kubectl create -f -   # shop, a Service with an internal load balancer');
    await stage.create(SERVICE);
    const { message } = await this.until('kube-controller-manager to try the Service', async () =>
      (await stage.list<{ message?: string }>('events')).find((event) =>
        event.message?.includes('failed to get subnet'),
      ),
    );
    this.say.line(`Service shop gets no address. ${message}`, 'yellow');
  }

  private async changeSubnet(): Promise<void> {
    const { stage, say } = this;
    const before = await this.snapshots();
    await this.run(commands.config(INTEGRATOR, 'subnetName', NEW_SUBNET));
    await this.settle();
    const after = await this.snapshots();
    this.showChanges(before, after);

    type Balanced = { status?: { loadBalancer?: { ingress?: { ip: string }[] } } };
    const address = await this.until('the Service to get an address', async () => {
      const service = (await stage.list<Balanced>('services')).find(({ metadata }) => metadata.name === 'shop');
      return service?.status?.loadBalancer?.ingress?.[0]?.ip;
    });
    const subnet = (await stage.subnetOf(address))?.split('/').at(-1);
    if (subnet !== NEW_SUBNET) throw new StoryError(`Azure has ${address} in the subnet ${subnet}, not ${NEW_SUBNET}`);
    say.line();
    say.line(`Service shop has the address ${address}, in the subnet ${subnet}.`, 'green');
  }

  private showChanges(before: Map<string, Snapshot>, after: Map<string, Snapshot>): void {
    const { say } = this;
    const changes = [...after].map(([unit, now]) => {
      const then = before.get(unit) ?? now;
      const [from, to] = [readable(then.cloudConfig), readable(now.cloudConfig)];
      const diff = structuredPatch('', '', from, to, '', '', { context: 5 }).hunks.flatMap(({ lines }) => lines);
      const services = Object.keys(now.processes).sort();
      const restarted = services.filter((service) => now.processes[service] !== then.processes[service]);
      return { unit, diff, restarted, untouched: services.filter((service) => !restarted.includes(service)) };
    });
    const stale = changes.find(
      ({ diff }) => !diff.some((line) => line.startsWith('+') && line.includes(`"${NEW_SUBNET}"`)),
    );
    if (stale) throw new StoryError(`${pathOn(stale.unit)} on ${stale.unit} did not change`);

    for (const { unit, diff } of changes.slice(0, 1)) {
      say.line();
      say.line(`cloud-config.conf has the new subnet on all ${changes.length} units.`);
      say.line(`On ${unit}, ${pathOn(unit)}, a key a line:`);
      for (const line of diff)
        say.line(`  ${line}`, line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'reset');
    }
    const names = (services: string[]): string => services.map(shortName).join(', ') || 'nothing';
    say.line();
    say.line('Restarted:');
    say.table(changes.map(({ unit, restarted }) => [unit, names(restarted)]));
    const anyRestarted = new Set(changes.flatMap(({ restarted }) => restarted));
    const never = new Set(changes.flatMap(({ untouched }) => untouched).filter((name) => !anyRestarted.has(name)));
    say.line(`Never restarted: ${names([...never])}`);
  }

  private async snapshots(): Promise<Map<string, Snapshot>> {
    const units = (await this.stage.units()).map(({ name }) => name).filter((name) => !name.startsWith(INTEGRATOR));
    return new Map(
      await Promise.all(units.map(async (unit) => [unit, await this.stage.snapshot(unit, pathOn(unit))] as const)),
    );
  }

  private async run(...sequence: Command[]): Promise<void> {
    for (const command of sequence) {
      this.say.command(`juju-local ${command.args.join(' ')}`);
      await this.stage.run(command);
    }
  }

  private async settle(): Promise<void> {
    await this.run(commands.wait);
    const units = await this.stage.units();
    this.say.table(units.map(({ name, status, message }) => [name, status, message]));
    const inactive = units.find(({ status }) => status !== 'active');
    if (inactive) throw new StoryError(`${inactive.name} is ${inactive.status}: ${inactive.message}`);
  }

  private async until<T>(what: string, probe: () => Promise<T | undefined>): Promise<T> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const value = await probe();
      if (value !== undefined) return value;
      this.say.progress(`waiting for ${what}`);
      await this.stage.pause();
    }
    throw new StoryError(`gave up waiting for ${what}`);
  }
}
