// What must hold at every moment, whatever the faults.
import { ETCD_DATA } from '../../../charms/shared/kubernetes/components/etcd.js';
import type { HookRecord, MemoryMachine } from '../../../lib/testing/index.js';
import type { Operator } from './operator.js';
import { checkServersAgree } from './rotation.js';
import { API_SERVER, CONTROL_PLANE, KUBELET, SERVICES, WEBHOOK, WORKER, type Site } from './site.js';
import { must } from './violation.js';

/** Azure's passwords, private keys, and Kubernetes tokens. */
const SECRET = /password-\d|PRIVATE KEY|::[0-9a-f]{32}/;
const API_SERVICES = ['etcd', WEBHOOK, API_SERVER];

/** What a control-plane unit could count on from the others. */
interface Spares {
  api: boolean;
  quorum: boolean;
}

export class Safety {
  /** The machines on which every service has worked, with their first version. The others take no turns yet. */
  readonly #installed = new Map<MemoryMachine, string>();
  /** The workers whose working kubelet a charm has restarted, until it works again. */
  readonly #restarting = new Set<MemoryMachine>();
  /** By machine, as they were when its unit was last outside a turn. */
  readonly #spares = new Map<MemoryMachine, Spares>();
  /** By the marker of a mistake, the unit on which it was tried. */
  readonly #canaries = new Map<string, string>();
  readonly #refusedWakeUps = new Set<string>();
  /** The ids of etcd's voters, from when an API server first wrote to it. */
  #dataHolders: string[] = [];
  #mostWorkers = 0;

  constructor(
    private readonly site: Site,
    private readonly operator: Operator,
  ) {}

  /** For all that goes to a log, a status or an action's output. */
  hear(text: string): void {
    must(!SECRET.test(text), 'secret shown', () => text);
  }

  wrote(machine: MemoryMachine, path: string): void {
    const { mode, content } = machine.files.get(path);
    const isPrivate = (mode & 0o077) === 0;
    must(isPrivate || !SECRET.test(content), 'secret shown', () => `${path} has mode ${mode.toString(8)}`);
  }

  /** Called just before a charm restarts or stops a service. */
  beforeInterrupting(machine: MemoryMachine, service: string, how: 'restart' | 'stop'): void {
    const { site } = this;
    if (!this.#installed.has(machine) || !site.works(machine, service)) return;
    const { name, application } = site.unitOn(machine);
    // A kubelet without a Node is out of the cluster already, and only a restart registers it again.
    const hasNode = site.kubernetes.store.get('nodes', machine.hostname()) !== undefined;
    if (application === WORKER && service === KUBELET && how === 'restart' && hasNode) this.#spendBudget(machine);
    if (application !== CONTROL_PLANE || !API_SERVICES.includes(service)) return;
    if (site.restore && how === 'stop') return;

    // A fault that strikes another unit after this one has begun its turn is not the charm's doing.
    const [now, before] = [this.#sparesOf(machine), this.#spares.get(machine)];
    const isVoter = site.voters().some((voter) => voter.machine === machine);
    const holdsQuorum = service === 'etcd' && isVoter && site.kubernetes.etcd.serves(site.host(machine));
    // With one or two voters, etcd cannot be restarted at all without a gap.
    if (holdsQuorum && (how === 'stop' || site.voters().length > 2)) {
      must(now.quorum || before?.quorum, 'etcd quorum', () => `${name} ${how}s a member that the quorum needs`);
    }
    const hasPeers = site.alive(CONTROL_PLANE).some((unit) => unit !== name && this.isInstalled(unit));
    if (site.servingApi().includes(machine) && (how === 'stop' || hasPeers)) {
      must(now.api || before?.api, 'last API server', () => `${name} ${how}s ${service}, and no other unit serves`);
    }
  }

  isInstalled(unit: string): boolean {
    return this.#installed.has(this.site.model.machine(unit));
  }

  #sparesOf(machine: MemoryMachine): Spares {
    const voters = this.site.voters();
    const others = voters.filter((voter) => voter.machine !== machine && voter.machine?.process('etcd'));
    return {
      api: this.site.servingApi().some((other) => other !== machine),
      quorum: others.length > voters.length / 2,
    };
  }

  #spendBudget(machine: MemoryMachine): void {
    const { site } = this;
    this.#noteRecoveries();
    this.#restarting.add(machine);
    const amount = Number.parseInt(site.layout.budget);
    const budget = site.layout.budget.endsWith('%') ? Math.max(1, (this.#mostWorkers * amount) / 100) : amount;
    const down = [...this.#restarting].map((each) => site.unitOn(each)).filter((unit) => unit?.life === 'alive');
    const names = () => down.map(({ name }) => name).join(' and ');
    must(down.length <= budget, 'worker budget', () => `${names()} restart at once; the budget is ${budget}`);
  }

  #noteRecoveries(): void {
    for (const machine of this.#restarting) if (this.site.works(machine, KUBELET)) this.#restarting.delete(machine);
  }

  /** Called just after a charm has restarted a service. */
  restarted(machine: MemoryMachine, service: string): void {
    if (!service.startsWith('snap.') || !this.#installed.has(machine)) return;
    const { site } = this;
    const { name } = site.unitOn(machine);
    const args = site.arguments.get(`${machine.hostname()} ${service}`) ?? '';
    const inputs = [args, ...(args.match(/\/[\w./-]+/g) ?? []).map((path) => machine.readFile(path))].join();
    const release = `(${machine.snaps.get('kubelet').version})`;
    const isUpgraded = this.#installed.get(machine) !== machine.snaps.get('kubelet').version;
    const isTried = (marker: string) => inputs.includes(marker) || (isUpgraded && marker === release);
    for (const marker of [...this.operator.markers].filter(isTried)) {
      const canary = this.#canaries.get(marker) ?? name;
      const isPassed = canary !== name && site.alive(canary.split('/')[0]).includes(canary);
      must(!isPassed, 'past the canary', () => `${marker} reaches ${name}, after ${canary}`);
      this.#canaries.set(marker, name);
    }
  }

  /** Called before each hook, since faults strike between them. */
  look(): void {
    const { site } = this;
    this.#noteRecoveries();
    this.#mostWorkers = Math.max(this.#mostWorkers, site.model.application(WORKER).units.length);
    for (const { name, application, workload } of site.units(CONTROL_PLANE, WORKER)) {
      const machine = site.model.machine(name);
      // A unit says so once it has seen its services work, and until then it may restart them as it likes.
      const saysReady = workload.current === 'active' || /its turn|^held: /.test(workload.message);
      const isNew = saysReady && !this.#installed.has(machine);
      if (isNew && SERVICES[application].every((each) => site.works(machine, each)))
        this.#installed.set(machine, machine.snaps.get('kubelet').version);
      const isInTurn = workload.current === 'maintenance' || workload.current === 'error';
      if (application === CONTROL_PLANE && !isInTurn) this.#spares.set(machine, this.#sparesOf(machine));
    }
  }

  afterHook(hook: HookRecord): void {
    const { model } = this.site;
    this.#judgeResult(hook);
    this.#checkEtcdData();
    checkServersAgree(this.site);
    const { status, units } = model.application(hook.unit.split('/')[0]);
    this.hear(status.message);
    if (units.includes(hook.unit)) this.hear(model.status(hook.unit));
  }

  /** The data passes from member to member. So some voter must always be one from before, with its files. */
  #checkEtcdData(): void {
    const { site } = this;
    const holders = site.voters().filter(({ machine }) => machine?.listDirectory(`${ETCD_DATA}/member`).length > 0);
    // A restore replaces the data, as the operator asked. What it brought is checked instead.
    for (const { found, wanted } of site.restores.splice(0)) {
      must(found === wanted, 'etcd data', () => `the restored data has ${found}, not ${wanted}`);
      this.#dataHolders = holders.map(({ id }) => id);
    }
    const isKept = this.#dataHolders.length === 0 || holders.some(({ id }) => this.#dataHolders.includes(id));
    must(isKept, 'etcd data', () => 'no voter is left that has what was written');
    if (this.#dataHolders.length > 0 || site.servingApi().length > 0) this.#dataHolders = holders.map(({ id }) => id);
  }

  #judgeResult({ unit, name, result, faulted, refused, error }: HookRecord): void {
    const { model } = this.site;
    const wasRefused = name === 'charmkit-wake' && this.#refusedWakeUps.delete(unit);
    if (result !== 'failed') return;
    const isOwn = ({ level, module }) => level === 'ERROR' && module === `unit.${unit}.juju-log`;
    const cause = refused ? error : (model.log().findLast(isOwn)?.message ?? error);
    if (faulted && error === 'the commit was lost') return;
    // Juju itself fails a hook whose unit loses the leadership after its last tool call, and then runs it again.
    if (faulted && refused && /is not leader of/.test(error)) return;
    // Nothing tells a charm that a relation is dying, so Juju can refuse a grant. In a wake-up that is no error state.
    if (name === 'charmkit-wake' && refused && !wasRefused) return void this.#refusedWakeUps.add(unit);
    // Failing this hook is the only way in which Juju lets a unit put off its removal. It must still go in the end.
    if (name === 'stop' && unit.startsWith(CONTROL_PLANE) && /this unit cannot leave/.test(cause)) return;
    must(false, 'failed hook', () => `${name} on ${unit}: ${cause.split('\n').slice(0, 4).join('\n')}`);
  }
}
