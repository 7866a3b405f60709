// A seeded run of the real integrator and its clients, in which relations, secrets and Juju's daemons come and go at any moment.
import integrator from '../../charms/azure-integrator/src/charm.js';
import { createSubnet, setPassword } from '../../lib/local/azure/index.js';
import { SimulatedCloud } from '../../charms/demo/simulated/index.js';
import type { HookRecord, TestModel } from '../../lib/testing/index.js';
import type { Clients } from './churn-clients.js';
import { randomOf } from './random.js';

const EVENTS = 12;
const TRACE_LENGTH = 30;
const INTEGRATOR = integrator.name;
const BRIDGE = '10.1.8.1';

function must(condition: unknown, message: string): void {
  if (!condition) throw new Error(message);
}

class Churn {
  readonly trace: string[] = [];
  readonly cloud: SimulatedCloud;
  /** The clients' model. */
  readonly site: TestModel;
  /** The integrator's: the same one, or another that offers it. */
  readonly hub: TestModel;
  readonly random: ReturnType<typeof randomOf>;
  readonly #wanted: { subnetName?: string; aadClientSecret?: string } = {};
  /** The units whose latest wake-up Juju refused. */
  readonly #refused = new Set<string>();
  #serial = 0;

  constructor(
    seed: number,
    readonly clients: Clients,
  ) {
    const { below } = (this.random = randomOf(seed));
    this.cloud = new SimulatedCloud({ seed, afterHook: (hook) => this.#afterHook(hook) });
    this.site = this.cloud.model;
    this.hub = below(3) === 0 ? this.site.addModel('hub', { network: '192.168.8.0/24' }) : this.site;
    this.hub.deploy(integrator, { units: 1 + below(2), trust: true });
    if (this.hub !== this.site) this.site.consume(this.hub.offer(`${INTEGRATOR}:clients`));
    clients.deploy(this.site, 1 + below(2));
    for (const client of this.clients.names) if (below(4) > 0) this.site.relate(`${client}:azure`, INTEGRATOR);
  }

  #afterHook({ unit, name, remoteUnit = '', result, faulted, refused, error }: HookRecord): void {
    this.trace.push(`    ${unit} ${name} ${remoteUnit} ${result === 'done' ? '' : result}`.trimEnd());
    // An interruption marks a hook as struck too, but gives it no right to fail.
    if (faulted && (result === 'killed' || error === 'the commit was lost')) return;
    // Nothing tells a charm that a relation is dying, so a grant can be refused. In a wake-up, that is no error state.
    if (name === 'charmkit-wake' && refused) {
      must(!this.#refused.has(unit), `Juju refused two wake-ups of ${unit} in a row: ${error}`);
      this.#refused.add(unit);
      return;
    }
    if (name === 'charmkit-wake') this.#refused.delete(unit);
    if (result !== 'failed') return;
    const logged = this.#modelOf(unit)
      .log()
      .findLast(({ level }) => level === 'ERROR');
    throw new Error(`${name} failed on ${unit}: ${error}: ${logged?.message}`);
  }

  #modelOf(name: string): TestModel {
    return name.startsWith(INTEGRATOR) ? this.hub : this.site;
  }

  #alive(application: string): string[] {
    const units = this.#modelOf(application).units(application);
    return units.filter(({ life }) => life === 'alive').map(({ name }) => name);
  }

  #anyUnit(applications = [INTEGRATOR, ...this.clients.names]): string {
    return this.random.pick(this.#alive(this.random.pick(applications)));
  }

  #relationOf(client: string) {
    return this.site.relations().find(({ key }) => key.startsWith(`${client}:azure `));
  }

  #toggleRelation(): string {
    const client = this.random.pick(this.clients.names);
    if (this.#relationOf(client)?.life === 'alive') {
      this.site.removeRelation(`${client}:azure`, INTEGRATOR);
      return `remove-relation ${client}`;
    }
    try {
      this.site.relate(`${client}:azure`, INTEGRATOR);
      return `integrate ${client}`;
    } catch (error) {
      if (!error.message.includes('is dying, but not yet removed')) throw error;
      return `integrate ${client}: too early`;
    }
  }

  /** While the integrator may be granting its secret. */
  #toggleInHook(): string {
    this.hub.faults.interrupt(
      1 + this.random.below(60),
      () => this.trace.push(`in a hook: ${this.#toggleRelation()}`),
      {
        unit: this.hub.unit(`${INTEGRATOR}/leader`).name,
      },
    );
    return "wait for the integrator's next hooks";
  }

  async #rotatePassword(): Promise<string> {
    setPassword(this.cloud.azure, (this.#wanted.aadClientSecret = `password-${++this.#serial}`));
    if (this.random.below(2) === 0) return 'rotate the password';
    await this.hub.run(`${INTEGRATOR}/leader`, 'refresh-credentials');
    return 'rotate the password, and run refresh-credentials';
  }

  #changeSubnet(): string {
    const subnetName = (this.#wanted.subnetName = `net${++this.#serial}`);
    createSubnet(this.cloud.azure, `juju-local/juju-internal-network/${subnetName}`, `10.20.${this.#serial}.0/24`);
    this.hub.config(INTEGRATOR, { subnetName });
    return `config subnetName=${subnetName}`;
  }

  #restartAgent(): string {
    const unit = this.#anyUnit();
    const model = this.#modelOf(unit);
    // A bridge appears only once the unit runs pods.
    if (model.machine(unit).process('snap.kubelet.daemon')) model.machine(unit).bridges.set('cni0', `${BRIDGE}/24`);
    model.restartAgent(unit);
    return `restart the daemons of ${unit}`;
  }

  #resize(): string {
    const application = this.random.pick([INTEGRATOR, this.clients.names[1]]);
    const model = this.#modelOf(application);
    if (this.#alive(application).length === 1) return `add ${model.addUnit(application)}`;
    const unit = this.#anyUnit([application]);
    model.removeUnit(unit);
    return `remove ${unit}`;
  }

  #elect(): string {
    const unit = this.#anyUnit([INTEGRATOR, this.clients.names[1]]);
    this.#modelOf(unit).setLeader(unit);
    return `elect ${unit}`;
  }

  #strike(): string {
    const unit = this.#anyUnit();
    const model = this.#modelOf(unit);
    const fault = this.random.pick(['lose a commit of', 'kill a hook of', 'reboot']);
    if (fault === 'lose a commit of') model.faults.failCommit({ unit });
    else if (fault === 'kill a hook of') model.faults.kill(1 + this.random.below(60), { unit });
    else model.reboot(unit);
    return `${fault} ${unit}`;
  }

  event(): string | Promise<string> {
    const toggle = () => this.#toggleRelation();
    const rotate = () => this.#rotatePassword();
    const restart = () => this.#restartAgent();
    const others = [
      () => this.#changeSubnet(),
      () => this.#resize(),
      () => this.#elect(),
      () => this.#strike(),
      () => this.#toggleInHook(),
    ];
    return this.random.pick([toggle, toggle, toggle, toggle, rotate, rotate, restart, restart, ...others])();
  }

  /** Long enough for the integrator to look at its credential. No update-status comes to the rescue. */
  async #rest(): Promise<void> {
    for (const seconds of [0, 61, 301, 61]) {
      this.site.advance(seconds);
      await this.site.settle({ order: 'random' });
    }
  }

  /** Ends the faults, lets the removals finish, and relates both clients. */
  async calm(): Promise<void> {
    for (const model of [this.site, this.hub]) model.faults.clear();
    await this.#rest();
    const dying = [...this.site.relations(), ...this.hub.relations(), ...this.units()].filter(
      ({ life }) => life === 'dying',
    );
    must(
      dying.length === 0,
      `never removed: ${dying.map((each) => ('key' in each ? each.key : each.name)).join(', ')}`,
    );
    for (const client of this.clients.names)
      if (!this.#relationOf(client)) this.site.relate(`${client}:azure`, INTEGRATOR);
    await this.#rest();
  }

  units() {
    return [...new Set([this.hub, this.site])].flatMap((model) => model.units());
  }

  #checkClient(unit: string): void {
    const machine = this.site.machine(unit);
    const config = JSON.parse(this.clients.cloudConfig(unit, machine) ?? '{}');
    must(config.aadClientSecret, `${unit} runs without a password`);
    for (const [key, value] of Object.entries(this.#wanted))
      must(config[key] === value, `${unit} runs with ${key}=${config[key]}, not ${value}`);
    const address = this.clients.address ? this.clients.address(machine) : machine.address;
    must(address === machine.address, `${unit} has moved to ${address}`);
  }

  converged(): void {
    for (const { name, workload } of this.units())
      must(workload.current === 'active', `${name} is ${workload.current}`);
    const units = this.clients.names.flatMap((name) => this.#alive(name));
    for (const unit of units) this.#checkClient(unit);
    const count = units.length;
    const said = this.hub.status(`${INTEGRATOR}/leader`);
    must(said.includes(`applied on ${count}/${count} units`), `the integrator says "${said}" of ${count} units`);
  }
}

/** Throws, with the seed and the trace, if a hook fails or the charms do not end up where the operator asked. */
export async function churn(seed: number, clients: Clients): Promise<void> {
  const run = new Churn(seed, clients);
  const { site, random, trace } = run;
  try {
    if (random.below(4) > 0) await site.settle();
    for (let event = 0; event < EVENTS; event++) {
      trace.push(await run.event());
      for (let hooks = random.pick([0, 1, 3, 8, 20, 60]); hooks > 0 && (await site.step()); hooks--);
      if (random.below(6) === 0) site.advance(301);
    }
    trace.push('faults end');
    await run.calm();
    run.converged();
  } catch (error) {
    const shown = trace.filter((line, index) => !line.startsWith(' ') || index >= trace.length - TRACE_LENGTH);
    const statuses = run
      .units()
      .map(({ name, leader, workload }) => `  ${name}${leader ? '*' : ''} ${workload.current}: ${workload.message}`);
    const heading = `seed ${seed}${run.hub === site ? '' : ', across models'}: ${error.message}`;
    const again = `Run it alone: SEED=${seed} npm run jest -- --testPathPatterns=churn`;
    throw Object.assign(new Error([heading, ...shown, ...statuses, again].join('\n'), { cause: error }), { run });
  }
}
