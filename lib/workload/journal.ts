import { digestText } from '../plan/digest.js';
import { MachineError, type Machine } from '../plan/machine.js';
import { parseVersioned } from '../plan/versioned.js';
import { emptyJournal, UNSURE } from './journal-format.js';
import type { BackOff, CheckRecord, Failure, ResourceRecord, RestartCounters, SecretNotes } from './journal-format.js';
import type { ServiceRecord, StepRecord, StoredJournal, StoredSettings, TurnRecord, Watch } from './journal-format.js';
import type { Probation, Rebuild } from './journal-format.js';
import { validateJournal } from './journal-schema.js';
import { digestOf, packageResources, traitsOf, type Changes } from './resources.js';
import { isDown, isInService, serviceStateOf, type ServiceState } from './service-state.js';
import { turnAfter, type TurnEvent } from './turn-state.js';

const CHECKS_KEPT = 4;

export const unitDirectory = (unit: string): string => `/var/lib/charmkit/${unit.replace('/', '-')}`;
export const journalPath = (unit: string): string => `${unitDirectory(unit)}/journal.json`;

type Frozen<T> = T extends object ? { readonly [K in keyof T]: Frozen<T[K]> } : T;
type Migrate = (settings: StoredSettings) => StoredSettings;

function markHealthy(service: ServiceRecord | undefined): void {
  if (!service) return;
  service.established = true;
  service.watch = service.dead = undefined;
}

/**
 * What this unit has done to its machine. It is on the disk, because a failed hook loses its writes to Juju and keeps
 * its files. It changes only through the methods below. Each saves before it returns, or throws and changes nothing.
 */
export class Journal {
  #stored: StoredJournal;
  #text: string;

  constructor(
    stored: StoredJournal,
    private readonly save: (text: string) => void = () => undefined,
  ) {
    this.#stored = stored;
    this.#text = JSON.stringify(stored);
  }

  /** `migrate` brings stored settings up to the charm's `storedVersion`. */
  static open(machine: Machine, unit: string, migrate: Migrate): Journal {
    const path = journalPath(unit);
    const text = machine.readFile(path);
    const rebuild: Rebuild | undefined = text === undefined ? undefined : { stage: 'found', at: machine.monotonic() };
    const stored = parseVersioned<StoredJournal>(text, path, 1, validateJournal) ?? { ...emptyJournal(), rebuild };
    for (const [key, resource] of Object.entries(packageResources(stored.packages.splice(0))))
      stored.resources[key] = { digest: digestOf(resource) };
    stored.applied &&= migrate(stored.applied);
    if (stored.turn?.settings) stored.turn.settings = migrate(stored.turn.settings);
    return new Journal(stored, (text) => machine.writeFile(path, text, 0o600));
  }

  /** A copy that is saved nowhere, to ask what would happen. */
  draft(): Journal {
    return new Journal(JSON.parse(this.#text) as StoredJournal);
  }

  #change(edit: (stored: StoredJournal) => void): void {
    try {
      edit(this.#stored);
      const text = JSON.stringify(this.#stored);
      if (text !== this.#text) this.save(text);
      this.#text = text;
    } catch (error) {
      this.#stored = JSON.parse(this.#text) as StoredJournal;
      throw error;
    }
  }

  /** For what is only worth remembering. A full disk must not keep the unit from reporting that it is full. */
  #changeIfPossible(edit: (stored: StoredJournal) => void): void {
    try {
      this.#change(edit);
    } catch (error) {
      if (!(error instanceof MachineError)) throw error;
    }
  }

  get record(): Frozen<Omit<StoredJournal, 'turn'>> {
    return this.#stored;
  }

  /** The open turn. Each move replaces it, so a caller must read it anew. */
  get turn(): Readonly<TurnRecord> | undefined {
    return this.#stored.turn;
  }

  serviceState(name: string): ServiceState {
    return serviceStateOf(this.#stored.services[name]);
  }

  isInService(name: string): boolean {
    return isInService(this.serviceState(name));
  }

  services(): string[] {
    return Object.keys(this.#stored.services);
  }

  servicesDown(): string[] {
    const stopped = this.#stored.withoutStorage?.filter((name) => !this.isInService(name)) ?? [];
    return [...this.services().filter((name) => isDown(this.serviceState(name))), ...stopped];
  }

  /** Identifies what is now written for these inputs. */
  inputsDigest(inputs: readonly string[]): string {
    return digestText(inputs.map((key) => `${key} ${this.#stored.resources[key]?.digest}`).join('\n'));
  }

  // The unit as a whole.

  settingsApplied(settings: StoredSettings): void {
    this.#change((stored) => (stored.applied = settings));
  }

  installed(): void {
    this.#change((stored) => (stored.installed = true));
  }

  /** `known` is what the unit had told Juju before its journal was lost. */
  rebuildBegun(rebuild: Rebuild, known: Pick<StoredJournal, 'applied' | 'installed' | 'lastTurn'>): void {
    this.#change((stored) => Object.assign(stored, known, { rebuild }));
  }

  rebuildEnded(): void {
    this.#change((stored) => (stored.rebuild &&= { ...stored.rebuild, stage: 'done' }));
  }

  checked(check: CheckRecord): void {
    this.#changeIfPossible((stored) => {
      const others = stored.checks.filter(({ content }) => content !== check.content);
      stored.checks = [check, ...others].slice(0, CHECKS_KEPT);
    });
  }

  secretsNoted(notes: SecretNotes): void {
    this.#changeIfPossible((stored) => Object.assign(stored, notes));
  }

  // Files and the other resources.

  /** After a kill from here on, the next hook writes these again, and restarts the services that read them. */
  aboutToWrite(changes: Changes, unsure: readonly string[]): void {
    this.#change(({ resources, services }) => {
      for (const key of unsure) resources[key] = { digest: UNSURE, ...traitsOf(changes[key] ?? resources[key]) };
      for (const service of Object.values(services))
        if (service.inputs.some((key) => key in changes)) service.digest = UNSURE;
    });
  }

  written(changes: Changes): void {
    this.#change(({ resources }) => {
      for (const [key, to] of Object.entries(changes)) {
        if (to) resources[key] = { digest: digestOf(to), ...traitsOf(to) };
        else delete resources[key];
      }
    });
  }

  /** Takes `aboutToWrite` back. `before` is a draft from before it. */
  nothingWritten(before: Journal): void {
    const { resources, services } = before.#stored;
    this.#change((stored) => Object.assign(stored, { resources, services }));
  }

  /** Enters what was on the machine already. */
  found(resources: Record<string, ResourceRecord>): void {
    this.#change((stored) => Object.assign(stored.resources, resources));
  }

  /** They are neither removed nor missed, and are new to a plan that has them. */
  forgotten(keys: readonly string[]): void {
    this.#change(({ resources }) => keys.forEach((key) => delete resources[key]));
  }

  driftSeen(keys: readonly string[]): void {
    this.#change(({ resources }) => {
      for (const [key, record] of Object.entries(resources)) record.drifted = keys.includes(key) || undefined;
    });
  }

  // Services.

  /** After a kill from here on, the next hook restarts it again. */
  aboutToRestart(name: string, inputs: string[]): void {
    this.#change(({ services }) => {
      services[name] = { inputs, digest: UNSURE, established: this.isInService(name), dead: services[name]?.dead };
    });
  }

  restarted(name: string, inputs: string[], watch: Watch): void {
    this.#change(({ services }) => {
      services[name] = { inputs, digest: this.inputsDigest(inputs), established: this.isInService(name), watch };
    });
  }

  /** Enters a service that runs already. Without `inputs` it is only kept from restarting outside a turn. */
  foundRunning(name: string, inputs: string[] | undefined): void {
    this.#change((stored) => {
      stored.services[name] = { inputs: inputs ?? [], digest: this.inputsDigest(inputs ?? []), established: true };
      if (inputs) (stored.inherited ??= []).push(name);
    });
  }

  /** Enters a running service that the lost journal had. `digest` is of the inputs that it is taken to run on. */
  foundAgain(name: string, inputs: string[], digest: string, watch: Watch): void {
    this.#change(({ services }) => (services[name] = { inputs, digest, established: true, watch }));
  }

  /** Notes what a look at the service has shown. */
  seen(name: string, sight: 'healthy' | 'dead' | 'running' | Watch): void {
    this.#change(({ services }) => {
      const service = services[name];
      if (!service) return;
      if (sight === 'healthy') markHealthy(service);
      else if (typeof sight === 'string') service.dead = sight === 'dead' || undefined;
      else service.watch = sight;
    });
  }

  /** After a kill from here on, a plan that has the service again starts it like a new one. */
  aboutToStop(name: string): void {
    this.#change(({ services }) => (services[name] &&= { ...services[name], digest: UNSURE, established: false }));
  }

  stopped(name: string): void {
    this.#change(({ services }) => delete services[name]);
  }

  withoutStorageRevised(names: readonly string[]): void {
    this.#change((stored) => (stored.withoutStorage = names.length > 0 ? [...new Set(names)] : undefined));
  }

  restartsOrdered(counters: RestartCounters, names: readonly string[]): void {
    this.#change(({ services, restartsSeen }) => {
      for (const name of names) services[name] &&= { ...services[name], restartRequested: true };
      Object.assign(restartsSeen, counters);
    });
  }

  // Steps.

  stepDone(key: string, record: StepRecord): void {
    this.#change((stored) => {
      stored.steps[key] = record;
      delete stored.backOffs?.[key];
    });
  }

  stepBacksOff(key: string, backOff: BackOff): void {
    this.#change((stored) => ((stored.backOffs ??= {})[key] = backOff));
  }

  backOffsEnded(): void {
    this.#change((stored) => (stored.backOffs = undefined));
  }

  stepsForgotten(keys: readonly string[]): void {
    if (keys.length === 0) return;
    this.#change(({ steps, backOffs = {} }) => {
      for (const key of keys) for (const records of [steps, backOffs]) delete records[key];
    });
  }

  // Turns.

  turnBegun(turn: TurnRecord): void {
    this.#change((stored) => Object.assign(stored, { turn, awaitsSpare: undefined }));
  }

  turnMoved(event: TurnEvent): void {
    this.#change((stored) => {
      const { turn, services } = stored;
      if (!turn) throw new Error(`no turn is open to take "${event.kind}"`);
      stored.turn = turnAfter(turn, event);
      // An older watch would be taken for the sign that this turn has already restarted the service.
      if (event.kind === 'written') for (const { name } of turn.restart) delete services[name]?.watch;
      if (event.kind === 'service done') markHealthy(services[turn.restart[turn.restarted]?.name ?? '']);
      if (event.kind === 'soaked') for (const { name } of turn.restart) markHealthy(services[name]);
    });
  }

  /** `undefined` starts the wait anew. */
  turnStalled(stall: TurnRecord['stall']): void {
    this.#change((stored) => (stored.turn &&= { ...stored.turn, stall }));
  }

  /** `retry` counts the operator's retries so far. */
  turnEnded(retry: string, now: number): void {
    this.#change((stored) => {
      if (!stored.turn) return;
      const { token, id, settings, content, failure, baseline, soakSeconds } = stored.turn;
      if (failure !== undefined) {
        const { suspects, inconclusive, timedOut } = stored.turn;
        const of = settings ? id : content;
        const failed = { of, reason: failure, retry, suspects, inconclusive, timedOut, at: now };
        stored.failures[settings ? 'change' : 'repair'] = failed;
      } else {
        stored.applied = settings ?? stored.applied;
        stored.retried = undefined;
        // A new baseline would take the harm of an earlier change for something that was always so.
        if (settings && stored.probation?.harm === undefined)
          stored.probation = baseline && { since: now, baseline, isCanary: !!soakSeconds, retry };
      }
      const ok = failure === undefined;
      stored.lastTurn = { token, id, ok, rolledBack: settings && !ok, blindSpots: settings && baseline?.blindSpots };
      stored.turn = undefined;
      if (stored.rebuild) stored.rebuild.midTurn = undefined;
    });
  }

  turnHandedBack(token: string, id: string, why: 'not wanted' | 'not spared'): void {
    this.#change((stored) => {
      stored.lastTurn = { token, id, ok: false };
      if (why === 'not spared') stored.awaitsSpare = true;
    });
  }

  /** `undefined` ends the probation. */
  probationRevised(probation: Probation | undefined): void {
    this.#change((stored) => (stored.probation = probation));
  }

  /** Forgets a failure, so that the unit asks for that turn again. */
  failureRetried(kind: 'change' | 'repair', retried: StoredJournal['retried']): void {
    this.#change((stored) => {
      stored.failures[kind] = undefined;
      stored.retried = retried;
    });
  }

  /** `undefined` forgets the failure. */
  failureRevised(kind: 'change' | 'repair', failure: Failure | undefined): void {
    this.#change(({ failures }) => (failures[kind] = failure));
  }
}
