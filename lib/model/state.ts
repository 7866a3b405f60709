import type {
  CharmRevision,
  ConfigValue,
  Endpoint,
  Hook,
  Life,
  LogEntry,
  MachineInfo,
  ModelSettings,
  Operation,
  Status,
  StatusChange,
  StorageInfo,
  Task,
} from './types.js';

/** Never changed in place, so a cache can hold one by reference. */
export type Bag = ReadonlyMap<string, string>;

export interface VersionedBag {
  data: Bag;
  version: number;
}

export interface Application {
  name: string;
  charm: CharmRevision;
  life: Life;
  base: string;
  constraints: string;
  trust: boolean;
  settings: ReadonlyMap<string, ConfigValue>;
  /** Of `settings` and `trust`. */
  configHash: string;
  status?: Status;
  version: string;
  leader?: string;
  leaderSettings: VersionedBag;
  units: Set<string>;
  relations: Set<number>;
  skipsPeerHooks: boolean;
  exposed?: boolean;
  /** How many instances of each storage a new unit gets. */
  storageCounts?: Map<string, number>;
  /** By name, what the host needs to find each attached resource again. */
  resources?: Map<string, string>;
  /** Rises with each `attach-resource`, which brings `upgrade-charm`. */
  attachments?: number;
  /** By the offer's name, the endpoints that it has. */
  offers?: Map<string, string[]>;
  /** Set when this only stands for an application of another model. It then has no units. */
  proxy?: Proxy;
}

export interface Proxy {
  /** `offer` is what a consuming model holds; `consumer` is the `remote-…` application in the offering one. */
  of: 'offer' | 'consumer';
  /** The other model's UUID, and the application's name there. */
  model: string;
  application: string;
  offer: string;
  url: string;
  /** Juju has deleted it by force, and a dying relation still names it. */
  deleted?: boolean;
}

/** One relation, as far as one unit has been told about it. */
export interface Membership {
  created: boolean;
  /** Each remote unit that has joined, with the version of its bag that a hook last reported. */
  members: Map<string, number>;
  applicationVersion: number;
  /** The unit that has joined and is owed its first `changed`. */
  owed?: string;
  cache: Map<string, Bag>;
  /** The unit's daemon has restarted since it entered, and has forgotten the remote application and what is a peer. */
  restored?: boolean;
}

export interface Unit {
  name: string;
  application: string;
  machine: string;
  life: Life;
  charm: CharmRevision;
  principal?: string;
  subordinates: string[];
  phase: 'new' | 'installed' | 'started' | 'stopped' | 'removed';
  rebooted: boolean;
  running?: Operation;
  queued: Hook[];
  failed?: { hook: Hook; since: number; retryAt?: number; retryNow: boolean };
  /** Failures in a row, for the delay before a retry. */
  failures: number;
  seen: { leader: boolean; leaderSettings?: number; configHash?: string; address?: string; attachments?: number };
  updateStatusAt?: number;
  updateStatusDue: boolean;
  tasks: string[];
  /**
   * A random number that chooses among relations. It is drawn once for each operation, so that looking ahead changes
   * nothing.
   */
  dice: number;
  status: Status;
  charmSetStatus: boolean;
  agentSince: number;
  version: string;
  state: Bag;
  /** Each range with its endpoints; the empty name stands for all. */
  ports: ReadonlyMap<string, readonly string[]>;
  memberships: Map<number, Membership>;
  /** `model` is the UUID of another model that owns the secret. `reported` says that a `secret-changed` has run. */
  secrets: Map<string, { revision: number; label: string; model?: string; reported?: boolean }>;
  changedSecrets: Set<string>;
  /** By secret, the revisions that `secret-remove` has reported since the daemon started. */
  obsoleteRevisions?: Map<string, number[]>;
  statusLog?: StatusChange[];
  storage?: Map<string, StorageInfo>;
}

export interface RelationEnd {
  application: string;
  endpoint: Endpoint;
  bag: VersionedBag;
  /** A departed unit's bag stays. */
  unitBags: Map<string, VersionedBag>;
  inScope: Set<string>;
}

export interface Relation {
  id: number;
  key: string;
  scope: Endpoint['scope'];
  life: Life;
  /** A peer relation has one end, since saving would turn two references to it into two copies. */
  ends: [RelationEnd] | [RelationEnd, RelationEnd];
  /** `joining` until a leader has entered. Its removal does not change it. */
  status?: Status;
  /** A cross-model relation is one relation in each model. This is the other. */
  twin?: { model: string; id: number };
}

export interface SecretRevision {
  created: number;
  content: Bag;
  expires?: number;
  /** When `secret-expired` is next repeated. */
  expiresAgain?: number;
  reportedObsolete: boolean;
}

export interface Secret {
  id: string;
  owner?: string;
  label: string;
  description: string;
  rotate?: string;
  rotateAt?: number;
  /** A `secret-rotate` is due or running, and its end sets the next time. */
  rotating?: boolean;
  autoPrune: boolean;
  latest: number;
  revisions: Map<number, SecretRevision>;
  grants: Map<string, { relationId?: number }>;
  /** Unit names; those of other models with the model's UUID and a colon in front. */
  consumers: Set<string>;
  created: number;
  updated: number;
}

/** All that is saved. */
export interface State {
  settings: ModelSettings;
  random: number;
  sequences: Map<string, number>;
  machines: Map<string, MachineInfo>;
  applications: Map<string, Application>;
  units: Map<string, Unit>;
  relations: Map<number, Relation>;
  secrets: Map<string, Secret>;
  /** From `labelKey` to a secret's id. */
  secretLabels: Map<string, string>;
  /** The secret hooks due to each owner. */
  ownerHooks: Map<string, Hook[]>;
  tasks: Map<string, Task>;
  log: LogEntry[];
}

export function emptyState(settings: ModelSettings, seed: number): State {
  return {
    settings,
    random: seed >>> 0,
    sequences: new Map(),
    machines: new Map(),
    applications: new Map(),
    units: new Map(),
    relations: new Map(),
    secrets: new Map(),
    secretLabels: new Map(),
    ownerHooks: new Map(),
    tasks: new Map(),
    log: [],
  };
}

export function applicationOf(unit: string): string {
  return unit.split('/', 1)[0] ?? unit;
}

export function sameBag(a: Bag, b: Bag): boolean {
  if (a.size !== b.size) return false;
  for (const [key, value] of a) if (b.get(key) !== value) return false;
  return true;
}

/** An empty value deletes its key. */
export function mergeBag(bag: Bag, changes: Bag): Bag {
  const merged = new Map(bag);
  for (const [key, value] of changes) {
    if (value === '') merged.delete(key);
    else merged.set(key, value);
  }
  return merged;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function tagOf(holder: string): string {
  return `${holder.includes('/') ? 'unit' : 'application'}-${holder.replace('/', '-')}`;
}

export function relationTag(key: string): string {
  return `relation-${key.replaceAll(':', '.').replace(' ', '#')}`;
}
