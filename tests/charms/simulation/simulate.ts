// One seeded run: deploy, mix commands and faults, end the faults, and wait.
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import type { HookRecord, MemoryMachine } from '../../../lib/testing/index.js';
import { COMMANDS } from './commands.js';
import { checkConverged } from './convergence.js';
import type { Lasting } from './events.js';
import { FAULTS } from './faults.js';
import { Operator } from './operator.js';
import { randomFor, type Random } from './random.js';
import { Safety } from './safety.js';
import { APPLICATIONS, CHARMS, drawLayout, INTEGRATOR, KUBELET, NODES, Site, type Layout } from './site.js';
import { must, Violation } from './violation.js';
import { Workload } from './workload.js';

export const EVENTS = { ...COMMANDS, ...FAULTS };
export const EVENT_NUMBERS = Array.from({ length: 10 }, (_, index) => index + 1);

/** How many kinds of command, and of fault, a seed with a focus has. */
const FOCUS = 4;
const MINUTE = 60;
const UPDATE_STATUS_SECONDS = 5 * MINUTE;
/** How long Juju's leadership outlasts the leader's machine. */
const LEASE_SECONDS = MINUTE;
const CONVERGENCE_SECONDS = 60 * MINUTE;
/** More hooks than this in one wait are a loop. */
const MOST_HOOKS = 6000;
const IDLE_HOOKS = ['charmkit-wake', 'update-status'];
/** After an event, this many hooks run. Few leave the next event to strike work that is half done. */
const HOOKS_AFTER = [0, 0, 1, 3, 8, 20, 40, 80];
/** And now and then this much time passes. The longest makes every certificate due for renewal. */
const SECONDS_AFTER = [90, 90, 15 * MINUTE, 15 * MINUTE, 6 * 3600, 280 * 86_400];

export interface Scenario {
  seed: number;
  /** The kinds of event to draw from. Default: all. */
  only?: string[];
  without?: string[];
  /** The numbers of the events that happen. Default: all. */
  events?: number[];
  layout?: Partial<Layout>;
  charms?: Partial<typeof CHARMS>;
}

export function kindsOf({ only = Object.keys(EVENTS), without = [] }: Omit<Scenario, 'seed'>): string[] {
  return only.filter((kind) => !without.includes(kind));
}

/** Every other seed keeps to a few kinds, which then meet each other far more often than in a draw from all. */
function focus(kinds: string[], { pick, below }: Random): string[] {
  const groups = [COMMANDS, FAULTS].map((group) => kinds.filter((kind) => kind in group));
  if (below(2) === 0 || groups.some((group) => group.length < FOCUS)) return kinds;
  return groups.flatMap((group) => Array.from({ length: FOCUS }, () => pick(group)));
}

export interface Result {
  violation?: Violation;
  /** Lines that start with a space are hooks, restarts and logs. */
  story: string[];
  statuses: string[];
  hooks: number;
  /** The kinds of event that happened. */
  kinds: string[];
}

class Simulation {
  readonly story: string[] = [];
  readonly kinds: string[] = [];
  readonly site: Site;
  readonly #operator: Operator;
  readonly #safety: Safety;
  readonly #workload: Workload;
  readonly #charms: typeof CHARMS;
  readonly #kindsToDraw: string[];
  readonly #began: number;
  /** What has yet to end, and the number of the event before which it does. */
  #lasting: (Lasting & { until: number })[] = [];
  #afterHook: (() => void)[] = [];
  /** A check that failed inside a hook, where throwing would only reach the charm. */
  #alarm?: unknown;
  #lastUpdateStatus: number;
  /** How many hooks in a row have only polled or retried. */
  #idleHooks = 0;

  constructor(private readonly scenario: Scenario) {
    const { seed } = scenario;
    this.#kindsToDraw = focus(kindsOf(scenario), randomFor(seed, 'focus'));
    this.#charms = { ...CHARMS, ...scenario.charms };
    this.site = new Site(
      { ...drawLayout(randomFor(seed, 'layout')), ...scenario.layout },
      {
        seed,
        onMachine: (machine) => this.#watch(machine),
        onLog: ({ level, message, module }) => {
          if (module.endsWith('juju-log')) this.story.push(`      ${level} ${message}`);
          this.#safety.hear(message);
        },
        afterEffect: ({ kind, target }, machine) => {
          if (kind === 'write') return this.#safety.wrote(machine, target);
          if (kind !== 'restart' && kind !== 'stop') return;
          this.#idleHooks = 0;
          this.story.push(`      ${kind} ${target}`);
          if (kind === 'restart') this.#safety.restarted(machine, target);
        },
        afterHook: (hook) => this.#ended(hook),
      },
    );
    this.#operator = new Operator(this.site, (output) => this.#safety.hear(output));
    this.#safety = new Safety(this.site, this.#operator);
    this.#workload = new Workload(this.site);
    this.#began = this.#lastUpdateStatus = this.#seconds();
  }

  #seconds(): number {
    return this.site.model.now() / 1000;
  }

  #tell(text: string, indent = ''): void {
    const seconds = Math.round(this.#seconds() - this.#began);
    for (const line of text.split('\n')) this.story.push(`${indent}[${seconds} s] ${line}`);
  }

  #watch(machine: MemoryMachine): void {
    for (const how of ['restart', 'stop'] as const) {
      const act = machine[`${how}Service`].bind(machine);
      machine[`${how}Service`] = (service) => {
        try {
          this.#safety.beforeInterrupting(machine, service, how);
        } catch (error) {
          this.#alarm ??= error;
        }
        return act(service);
      };
    }
  }

  #ended(hook: HookRecord): void {
    const { unit, name, remoteUnit, result } = hook;
    const exists = this.site.model.application(unit.split('/')[0]).units.includes(unit);
    const words = [unit, name, remoteUnit, result !== 'done' && `(${result})`].filter(Boolean).join(' ');
    this.#tell(`${words} -> ${exists ? this.site.model.status(unit) : 'gone'}`, '    ');
    if (this.#alarm) throw this.#alarm;
    this.#safety.afterHook(hook);
    this.#idleHooks = IDLE_HOOKS.includes(name) || result === 'failed' ? this.#idleHooks + 1 : 0;
    for (const act of this.#afterHook.splice(0)) act();
    this.#look();
  }

  /** Whether a unit that stays has run on good settings. For the integrator, that is any Node. */
  #hasWorked(application: string): boolean {
    const units = this.site.alive(...(application === INTEGRATOR ? NODES : [application]));
    // A kubelet that evicts every pod starts well enough to be installed, and runs so until a correction reaches it.
    const runsFirstMistake = (unit: string) => {
      const config = this.site.model.machine(unit).process(KUBELET)?.readFile(PATHS.kubeletConfig);
      return [...this.#operator.markersFromTheStart].some((marker) => config?.includes(marker));
    };
    return units.some((unit) => this.#safety.isInstalled(unit) && !runsFirstMistake(unit));
  }

  #look(): void {
    this.#safety.look();
    this.#workload.look();
    for (const application of APPLICATIONS)
      if (!this.#hasWorked(application)) this.#operator.noteNoFallback(application);
  }

  /** Juju's own part as time passes: `update-status`, and a new leader for one that has lost its power. */
  #tick(): void {
    const { site } = this;
    const { model } = site;
    if (this.#seconds() - this.#lastUpdateStatus >= UPDATE_STATUS_SECONDS) {
      this.#lastUpdateStatus = this.#seconds();
      for (const { name } of model.units()) if (site.hasPower(name)) model.updateStatus(name);
    }
    if (site.dark.size === 0) return;
    for (const application of APPLICATIONS) {
      const since = site.dark.get(model.machine(`${application}/leader`)) ?? Infinity;
      const successor = site.alive(application).find((unit) => site.hasPower(unit));
      if (!successor || model.now() - since < LEASE_SECONDS * 1000) continue;
      model.setLeader(successor);
      this.#tell(`${successor} becomes the leader`);
    }
  }

  #advance(seconds: number): void {
    this.site.model.advance(seconds);
    this.#idleHooks = 0;
    this.#tick();
    this.#look();
  }

  /** Runs hooks until there are none, or all that is left is polling. Says which. */
  async #work(most: number): Promise<'quiet' | 'polling' | 'busy'> {
    const { model } = this.site;
    const patience = 3 * model.machines().length;
    this.#idleHooks = 0;
    for (let hooks = 0; hooks < most; hooks++) {
      if (this.#idleHooks >= patience) return 'polling';
      if (!(await model.step())) return 'quiet';
      this.#tick();
    }
    return 'busy';
  }

  async #settle(): Promise<'quiet' | 'polling'> {
    const state = await this.#work(MOST_HOOKS);
    must(state !== 'busy', 'endless hooks', () => `${MOST_HOOKS} hooks have run with no rest`);
    return state;
  }

  async #pause({ pick, below }: Random): Promise<void> {
    const [hooks, seconds] = [pick(HOOKS_AFTER), below(4) === 0 ? pick(SECONDS_AFTER) : 0];
    this.#look();
    await this.#work(hooks);
    if (seconds === 0) return;
    this.#tell(`${seconds} s pass`);
    await this.#settle();
    // The units get to act before and after the bulk of the time.
    for (const part of [MINUTE + 1, seconds - MINUTE - 1]) {
      this.#advance(part);
      await this.#settle();
    }
  }

  async #endWhatIsDue(number: number): Promise<void> {
    for (const lasting of this.#lasting.filter(({ until }) => until <= number)) {
      this.#look();
      const told = await lasting.end();
      if (told === undefined) continue;
      this.#tell(told);
      this.#lasting = this.#lasting.filter((each) => each !== lasting);
      this.#look();
    }
  }

  async #event(number: number): Promise<void> {
    const { seed } = this.scenario;
    const draws = randomFor(seed, `kind ${number}`);
    // An event that makes no sense now gives way to another.
    for (let attempt = 0; attempt < 10; attempt++) {
      const kind = draws.pick(this.#kindsToDraw);
      const random = randomFor(seed, `event ${number} ${attempt}`);
      const heading = this.story.length;
      const outcome = await EVENTS[kind]({
        ...{
          site: this.site,
          operator: this.#operator,
          workload: this.#workload,
          charms: this.#charms,
          random,
          number,
        },
        tell: (line) => this.#tell(line),
        afterHook: (act) => this.#afterHook.push(act),
      });
      if (outcome === undefined) continue;
      this.story.splice(heading, 0, `event ${number}: ${kind}`);
      this.kinds.push(kind);
      this.#tell(typeof outcome === 'string' ? outcome : outcome.told);
      if (typeof outcome !== 'string') this.#lasting.push({ ...outcome, until: number + 1 + random.below(5) });
      return;
    }
  }

  /** Lets time pass until `check` holds and no unit has anything to do. */
  async #waitFor(check: () => void | Promise<void>): Promise<void> {
    const deadline = this.#seconds() + CONVERGENCE_SECONDS;
    for (let round = 1; ; round++) {
      const state = await this.#settle();
      try {
        await check();
        if (state === 'quiet' || this.#seconds() >= deadline) return;
      } catch (error) {
        if (!(error instanceof Violation) || error === this.#alarm || this.#seconds() >= deadline) throw error;
      }
      this.#advance(Math.min(15 * round, UPDATE_STATUS_SECONDS));
    }
  }

  async run(): Promise<void> {
    const { site } = this;
    const operator = this.#operator;
    const { seed, events = EVENT_NUMBERS } = this.scenario;
    const converge = () =>
      this.#waitFor(() => {
        checkConverged(site, operator);
        this.#workload.checkWhole();
      });
    this.#tell(`deploy ${JSON.stringify(site.layout)}`);
    operator.deploy(this.#charms);
    this.#workload.deploy();
    if (site.layout.start === 'while it deploys') await this.#work(randomFor(seed, 'start').below(150));
    else await site.model.settle().then(converge);

    for (const number of EVENT_NUMBERS) {
      await this.#endWhatIsDue(number);
      if (!events.includes(number)) continue;
      await this.#event(number);
      await this.#pause(randomFor(seed, `pause ${number}`));
    }

    await this.#work(randomFor(seed, 'end').pick(HOOKS_AFTER));
    site.model.faults.clear();
    this.#tell('the faults stop');
    await this.#endWhatIsDue(Infinity);
    // A cluster that was deployed with a bad setting has no good one to run on in the meantime.
    for (const { correct } of operator.mistakesWithNoFallback()) this.#tell(await correct());
    const deadline = this.#seconds() + CONVERGENCE_SECONDS;
    while (this.#lasting.length > 0) {
      must(this.#seconds() < deadline, 'stuck command', () => `this cannot be undone: ${this.#lasting[0].told}`);
      await this.#settle();
      await this.#endWhatIsDue(Infinity);
      if (this.#lasting.length > 0) this.#advance(MINUTE + 1);
    }
    await converge();
    if (operator.mistakes.size === 0) return;
    for (const { correct } of [...operator.mistakes.values()]) this.#tell(await correct());
    await converge();
  }
}

/** The same scenario always gives the same result. */
export async function simulate(scenario: Scenario): Promise<Result> {
  const simulation = new Simulation(scenario);
  const { story, kinds, site } = simulation;
  const violation = await simulation.run().then(
    () => undefined,
    (error) => (error instanceof Violation ? error : new Violation('exception', error.stack)),
  );
  const statuses = site.model.units().map(({ name, leader, life }) => {
    return `${name}${leader ? '*' : ''}${life === 'alive' ? '' : ` (${life})`} ${site.model.status(name)}`;
  });
  return { violation, story, statuses, kinds, hooks: site.model.counts().hooks };
}
