// The formats in which the framework keeps data in Juju. Each has a version.
import type { HookTools } from '../juju/tools.js';
import { isTooDeep } from '../plan/depth.js';
import { digest } from '../plan/digest.js';
import type { StoredSettings } from '../workload/journal-format.js';
import { settingsSchema } from '../workload/journal-schema.js';
import { CharmError } from '../plan/mistake.js';
import { schema, validator } from '../plan/schema.js';
import { NewerFormatError, openObject, parseStored, parseVersioned } from '../plan/versioned.js';
import type { ChosenAddresses } from './addresses.js';
import type { ResourceFile } from './attachments.js';
import type { Charm } from './definition.js';
import type { HookEvent } from './hook.js';

/** Keys of the peer relation's application bag. */
export const PEER_KEYS = {
  settings: 'charmkit-settings',
  appState: 'charmkit-state',
  secrets: 'charmkit-secrets',
  options: 'charmkit-options',
} as const;

export const UNIT_STATE_KEY = 'charmkit';
const CHARM_STATE_KEY = 'charmkit-charm';

export interface OwnedSecret {
  uri: string;
  /** Absent when a function made the content. */
  digest?: string;
  /** The relation that it ends with. */
  relation?: string;
  /** The date of its last rotation, and the revision that this made. */
  rotated?: { at: number; revision: number };
  /** Each a relation id, or that and a unit. */
  grants: string[];
  /** Grants that are wanted, and not known to hold. A withheld one is not expected to. */
  ungranted?: Record<string, 'pending' | 'withheld'>;
}

export interface Burst {
  /** When a pass last ran for one of the relation's units. */
  at: number;
  /** The units whose hooks have been put off since. */
  units: string[];
}

/** The framework's own unit state. It is committed with the writes that it describes. */
export interface StoredUnitState {
  version: 1;
  /** Counts the transactions that the journal depends on. */
  commit: number;
  /** Digests of what was last sent to each bag. */
  sent: Record<string, string>;
  /** Digests of the accepted content of other owners' secrets, by URI. */
  accepted: Record<string, string>;
  /** The relations that the last pass knew of, and whose remote units it had no use for. */
  unread?: string[];
  /** Each endpoint's relations and each relation's other application, as Juju last gave them. */
  relations?: { ids: Record<string, string[]>; applications: Record<string, string> };
  /** By relation, for those with many units. */
  bursts?: Record<string, Burst>;
  /** By name and id, the locations of the storage that the charm has read. */
  storage?: Record<string, Record<string, string>>;
  /** The resources that the charm has read. A stale one is fetched again. */
  resources?: Record<string, { file?: ResourceFile; stale?: boolean }>;
  ports?: string[];
  workloadVersion?: string;
  /** By binding, the addresses that the unit has been using. */
  addresses?: Record<string, ChosenAddresses>;
  /** The secrets that this unit owns, by label. */
  secrets?: Record<string, OwnedSecret>;
  /** Revisions of secrets that nobody reads any more, by URI, until a wake-up removes them. */
  obsolete?: Record<string, number[]>;
  /** The next wake-up has writes to secrets to make. */
  deferredWrites?: boolean;
  wakeAt?: number;
  /** Counts the hooks that had something to commit. */
  hooks?: number;
  /** A later `start` hook means a reboot. */
  started?: boolean;
  dying?: boolean;
  /** The id of the last change that the unit asked a turn for. It looks at its services once for each new one. */
  lastWanted?: string;
  /** The kinds of harm that it could not have shown at that time. */
  blindSpots?: string[];
  /** The services that have all been down since then. */
  outage?: { since: number; services: string[] };
  /** Hooks whose handlers are still to run, since the machine failed them. */
  unhandled?: HookEvent[];
}

const texts = schema.record(schema.string());
const validateUnitState = validator(openObject({ commit: schema.number(), sent: texts, accepted: texts }));
const validateValues = validator(
  openObject({ version: schema.integer({ minimum: 1 }), value: schema.record(schema.unknown()) }),
);
const validateSettings = validator(settingsSchema);

type Kind = Parameters<NonNullable<Charm['migrate']>>[0]['kind'];
export type Values = Record<string, unknown>;

/** A value of the charm's own, under the charm's `storedVersion`. */
export interface CharmValue {
  version: number;
  value: unknown;
}

export const stamped = (charm: Charm, value: unknown): CharmValue => ({ version: charm.storedVersion ?? 1, value });

export function migrated(charm: Charm, kind: Kind, stored: CharmValue): unknown {
  const current = charm.storedVersion ?? 1;
  if (stored.version > current) throw new NewerFormatError(`the charm's stored ${kind}`, stored.version, current);
  let { value } = stored;
  for (let version = stored.version; version < current; version++) {
    if (!charm.migrate) throw new Error(`${charm.name} has storedVersion ${current} and no migrate`);
    value = charm.migrate({ kind, version, value });
  }
  return value;
}

/** Only the charm knows what it had stored, so the framework cannot make this again. */
export function damagedValues(kind: 'state' | 'appState', problem: string): CharmError {
  const [key, place, tool] =
    kind === 'state'
      ? [CHARM_STATE_KEY, "this unit's state", 'state-set']
      : [PEER_KEYS.appState, "the peers' application data", 'relation-set --app on the leader'];
  return new CharmError(`${key} in ${place} is damaged: ${problem}; nothing was changed; put it back with ${tool}`);
}

export function readValues(charm: Charm, kind: 'state' | 'appState', text: string | undefined): Values {
  if (!text) return {};
  const stored = parseStored(text);
  if (!stored || validateValues(stored).length > 0 || isTooDeep((stored as CharmValue).value))
    throw damagedValues(kind, 'it is not what the charm wrote');
  return migrated(charm, kind, stored as CharmValue) as Values;
}

/** Settings that do not match their id are damaged. They read as absent, and the leader writes them again. */
export function readSettings(charm: Charm, text: string | undefined): StoredSettings | undefined {
  const stored = parseStored(text) as StoredSettings | undefined;
  const isWhole = stored && validateSettings(stored).length === 0 && digest(stored.value) === stored.id;
  return isWhole ? migratedSettings(charm, stored) : undefined;
}

/** Goes through JSON at once, so that a plan sees the same value before and after it is stored. */
export function storedSettings(charm: Charm, settings: unknown): StoredSettings {
  const value: unknown = JSON.parse(JSON.stringify(settings) ?? 'null');
  return { id: digest(value), ...stamped(charm, value) };
}

export function migratedSettings(charm: Charm, stored: StoredSettings): StoredSettings {
  return stored.version === (charm.storedVersion ?? 1)
    ? stored
    : storedSettings(charm, migrated(charm, 'settings', stored));
}

export class UnitStore {
  readonly framework: StoredUnitState;
  charmValues: Values;
  private readonly committed: Record<string, string>;

  constructor(
    private readonly tools: HookTools,
    private readonly charm: Charm,
  ) {
    this.committed = tools.stateGet();
    const empty: StoredUnitState = { version: 1, commit: 0, sent: {}, accepted: {} };
    this.framework =
      parseVersioned<StoredUnitState>(this.committed[UNIT_STATE_KEY], 'the unit state', 1, validateUnitState) ?? empty;
    this.charmValues = readValues(charm, 'state', this.committed[CHARM_STATE_KEY]);
  }

  private changes(): [key: string, text: string][] {
    const wanted = { [UNIT_STATE_KEY]: JSON.stringify(this.framework) } as Record<string, string>;
    if (CHARM_STATE_KEY in this.committed || Object.keys(this.charmValues).length > 0) {
      wanted[CHARM_STATE_KEY] = JSON.stringify(stamped(this.charm, this.charmValues));
    }
    return Object.entries(wanted).filter(([key, text]) => this.committed[key] !== text);
  }

  hasChanged(): boolean {
    return this.changes().length > 0;
  }

  flush(): void {
    const changed = this.changes();
    if (changed.length > 0) this.tools.stateSet(Object.fromEntries(changed));
  }
}
