import type { JujuBoundary } from '../juju/boundary.js';
import { HookTools, type LogLevel, type Network } from '../juju/tools.js';
import type { ManagedMachine } from '../plan/machine.js';
import type { Status } from '../rollout/status.js';
import { Journal } from '../workload/journal.js';
import type { Redactor } from '../workload/redact.js';
import { Workload } from '../workload/workload.js';
import { steadyNetwork } from './addresses.js';
import { peerEndpointOf, peersOf } from './built-ins.js';
import { Databags } from './databags.js';
import type { Charm } from './definition.js';
import { hookOf, type Hook } from './hook.js';
import type { Endpoint } from './interface.js';
import { KeptBags } from './kept-bags.js';
import { KnownRelations } from './known-relations.js';
import { lazy, lazyBy } from './lazy.js';
import { SecretStore } from './secrets.js';
import { checkState, wrongTypeIn } from './state-schema.js';
import {
  damagedValues,
  migratedSettings,
  PEER_KEYS,
  readSettings,
  readValues,
  stamped,
  UnitStore,
  type Values,
} from './stored.js';
import { WakeUps } from './wake-ups.js';

const MAX_STATUS_LENGTH = 700;

/** One hook's connection to Juju and the machine. It caches reads, and holds writes back until `flush`. */
export class Session {
  readonly hook: Hook;
  readonly tools: HookTools;
  readonly store: UnitStore;
  readonly workload: Workload;
  readonly secrets: SecretStore;
  readonly isLeader = lazy(() => this.tools.isLeader());
  readonly goalState = lazy(() => this.tools.goalState());
  readonly rawConfig = lazy(() => this.tools.configGet());
  readonly cloud = lazy(() => {
    const cloud = this.tools.credentialGet();
    this.redactor.conceal(cloud?.credential?.attrs);
    return cloud;
  });
  /** The ingress addresses that Juju lists first and the unit does not use, each with what it uses. */
  readonly passedOver = new Map<string, Network>();
  readonly network = lazyBy((binding) => {
    const { framework } = this.store;
    const listed = this.tools.networkInterfaces(binding);
    const network = steadyNetwork(listed, framework.addresses?.[binding]);
    const { address, ingressAddress } = network;
    const [first] = listed.ingressAddresses;
    if (first !== undefined && first !== ingressAddress) this.passedOver.set(first, network);
    framework.addresses = { ...framework.addresses, [binding]: { address, ingressAddress } };
    return network;
  });
  appStateWasRead = false;
  readonly appState = lazy(() => {
    const values = readValues(this.charm, 'appState', this.peer()?.app()[PEER_KEYS.appState]);
    const problem = wrongTypeIn(this.charm.appState, values);
    if (problem !== undefined) throw damagedValues('appState', problem);
    this.appStateWasRead = true;
    return values;
  });
  /** The settings that every unit had at the same time. */
  readonly agreedSettings = lazy(() => readSettings(this.charm, this.peer()?.app()[PEER_KEYS.settings]));

  readonly kept: KeptBags;
  readonly wakeUps: WakeUps;
  private readonly known: KnownRelations;
  private readonly opened = new Map<string, Databags[]>();
  private nextAppState?: Values;

  constructor(
    readonly charm: Charm,
    readonly juju: JujuBoundary,
    readonly machine: ManagedMachine,
    readonly redactor: Redactor,
  ) {
    this.hook = hookOf(juju.env);
    this.tools = new HookTools(juju);
    this.store = new UnitStore(this.tools, charm);
    this.wakeUps = new WakeUps(machine, this.hook, this.store.framework);
    this.kept = new KeptBags(machine, this.hook, this.store.framework);
    const lastHookFailed = this.wakeUps.lastHookFailed && !this.wakeUps.standsDown;
    this.known = new KnownRelations(this.tools, this.hook, this.store.framework, {
      lastHookFailed,
      now: machine.now(),
    });
    this.secrets = new SecretStore(this.tools, redactor, () => this.peer(), this.store.framework.secrets);
    const journal = Journal.open(machine, this.hook.unit, (settings) => migratedSettings(charm, settings));
    this.workload = new Workload(machine, journal, {
      ...this.hook,
      log: (message, level) => this.log(message, level),
      scrub: (text) => redactor.scrub(text),
    });
  }

  log(message: string, level: LogLevel = 'INFO'): void {
    this.tools.log(level, this.redactor.scrub(message));
  }

  /** Fit for a status or for another unit to show. */
  tidy(message: string): string {
    const line = this.redactor.scrub(message).replace(/\s*\n\s*/g, ' ');
    return line.length > MAX_STATUS_LENGTH ? `${line.slice(0, MAX_STATUS_LENGTH - 3)}...` : line;
  }

  setStatus(of: 'unit' | 'app', { name, message }: Status): void {
    this.tools.statusSet(of, name, this.tidy(message));
  }

  bags(endpoint: string | undefined): Databags[] {
    if (endpoint === undefined) return [];
    const opened = this.opened.get(endpoint);
    if (opened) return opened;
    const { charm, tools, hook, known } = this;
    const peers = peersOf(charm);
    const declared: Endpoint | undefined = peers[endpoint] ?? charm.provides?.[endpoint] ?? charm.requires?.[endpoint];
    const options = { tools, hook, known, isPeer: endpoint in peers, kept: declared?.keepBags ? this.kept : undefined };
    const bags = known.ids(endpoint).map((id) => new Databags(id, options));
    this.opened.set(endpoint, bags);
    return bags;
  }

  bagsById(relation: string): Databags | undefined {
    return this.bags(relation.split(':')[0]).find(({ id }) => id === relation);
  }

  unreadRelations(): string[] {
    return [...this.opened.values()].flat().flatMap(({ id, unitsWereRead }) => (unitsWereRead ? [] : id));
  }

  /** Absent until its `relation-created` hook. */
  peer(): Databags | undefined {
    return this.bags(peerEndpointOf(this.charm))[0];
  }

  pendingAppState(): Values {
    return this.nextAppState ?? this.appState();
  }

  setAppState(values: Values): Values {
    if (!this.isLeader()) throw new Error('only the leader can set appState');
    checkState('appState', this.charm.appState, values);
    this.nextAppState = { ...this.pendingAppState(), ...values };
    this.peer()?.putJson('app', PEER_KEYS.appState, stamped(this.charm, this.nextAppState));
    return this.nextAppState;
  }

  /** Asks for another pass within this many seconds. */
  wake(seconds: number | undefined): void {
    this.wakeUps.request(seconds);
  }

  /** `juju-exec` commits what it has even when killed, so the record of what was sent goes last. */
  async flush(): Promise<void> {
    const { sent } = this.store.framework;
    const relations = [...this.opened.values()].flat();
    const leading = this.isLeader() && this.hook.name !== 'leader-elected';
    for (const slot of Object.keys(sent)) {
      const [id = '', bag] = slot.split(' ');
      const gone = this.opened.get(id.split(':')[0] ?? '')?.every((relation) => relation.id !== id);
      // Another leader may have written the application's bags since.
      if (gone || (bag === 'app' && !leading)) delete sent[slot];
    }
    await this.wakeUps.schedule();
    const peer = this.peer();
    for (const relation of new Set([...(peer ? [peer] : []), ...relations])) {
      const isLost = this.isLeader() && !relation.flush('app', sent);
      // The new leader repeats the work of a hook, but knows nothing of an operator's order.
      if (isLost && relation === peer && this.hook.isAction) {
        const command = `juju run ${this.hook.application}/leader ${this.hook.name}`;
        this.tools.actionFail(`this unit lost the leadership, so the order was not recorded; repeat it: ${command}`);
      }
      relation.flush('unit', sent);
    }
    this.kept.close();
    this.wakeUps.endHook(this.store.hasChanged() || this.hook.name in (this.charm.on ?? {}));
    this.store.flush();
  }
}
