import type { ToolResult } from '../juju/boundary.js';

/** A command that Juju would refuse. The message is Juju's, without the leading `ERROR`. */
export class ModelError extends Error {
  override name = 'ModelError';
}

export type ConfigValue = string | number | boolean;
export type Databag = Record<string, string>;
export type Life = 'alive' | 'dying';
export type LogLevel = 'TRACE' | 'DEBUG' | 'INFO' | 'WARNING' | 'ERROR' | 'CRITICAL';

/** Times are milliseconds since 1970 throughout. */
export interface Status {
  current: string;
  message: string;
  since: number;
}

/** The parsed YAML files of a charm. */
export interface CharmSource {
  metadata: unknown;
  config?: unknown;
  actions?: unknown;
  /** How the caller finds the charm's code again, such as the path of the archive. */
  ref: string;
}

export interface Endpoint {
  name: string;
  role: 'provider' | 'requirer' | 'peer';
  interface: string;
  scope: 'global' | 'container';
  limit?: number;
}

export interface OptionSpec {
  type: 'string' | 'int' | 'float' | 'boolean' | 'secret';
  description: string;
  default?: ConfigValue;
}

export interface ActionSpec {
  description: string;
  parallel: boolean;
  schema: Record<string, unknown>;
}

/** One entry of a charm's `storage`. */
export interface StorageSpec {
  kind: 'filesystem' | 'block';
  location?: string;
  minimum: number;
  /** Undefined for no limit. */
  maximum?: number;
  minimumMiB: number;
}

/** One instance of storage, attached to a unit. */
export interface StorageInfo {
  /** Such as `data/0`. */
  id: string;
  kind: StorageSpec['kind'];
  /** The mount point, or the device. */
  location: string;
  /** `attaching` and `detaching` last until the hook of that name has run. */
  state: 'attaching' | 'attached' | 'detaching';
}

export interface CharmRevision {
  name: string;
  revision: number;
  ref: string;
  subordinate: boolean;
  endpoints: Map<string, Endpoint>;
  extraBindings: string[];
  options: Map<string, OptionSpec>;
  actions: Map<string, ActionSpec>;
  storage?: Map<string, StorageSpec>;
  /** The file name of each resource. */
  resources?: Map<string, string>;
}

/** As `credential-get --format json` prints it. */
export interface CloudSpec {
  type: string;
  name: string;
  region?: string;
  endpoint?: string;
  'identity-endpoint'?: string;
  'storage-endpoint'?: string;
  credential?: { 'auth-type': string; attrs?: Record<string, string>; redacted?: string[] };
  cacertificates?: string[];
  'skip-tls-verify'?: boolean;
  'is-controller-cloud'?: boolean;
}

/** What is stored with the model. */
export interface ModelSettings {
  name: string;
  uuid: string;
  jujuVersion: string;
  /** Machine n has the address n + 10 in this network, unless `startMachine` gives another. */
  network: string;
  /** Gives each machine a public address too, which none of its devices has, as on Azure. */
  publicNetwork?: string;
  cloud?: CloudSpec;
  /** Juju's `automatically-retry-hooks`. */
  retryHooks: boolean;
  /** 0 turns the timer off. */
  updateStatusMs: number;
  /** Further variables for every hook, such as `JUJU_CHARM_HTTP_PROXY`. */
  hookEnvironment: Record<string, string>;
  /** The first part of an offer's URL. Default: `local`. */
  controller?: string;
  /** Set where machines cannot have block devices. */
  refusesBlockStorage?: boolean;
  /** Overrides what `jujuVersion` implies. */
  traits?: Partial<JujuTraits>;
}

/** Where one Juju 3.6 differs from another. */
export interface JujuTraits {
  /** `relation-model-get` came with 3.6.2. */
  relationModelGet: 'missing' | 'present';
  /** `small` is 8 KiB a value and 64 KiB in all. From 3.6.9 both limits are 1,000,000 bytes of base64. */
  secretSize: 'small' | 'large';
  /**
   * Before 3.6.11, removing what is gone fails the commit, a removal cancels the hook's other changes to that secret,
   * and the removal of a secret fires `secret-remove` again for its old revisions.
   */
  secretRemoval: 'strict' | 'idempotent';
  /** Whether `relation-ids` lists a dying relation that has no members left. It depends on a cache in the unit daemon. */
  brokenRelation: 'listed' | 'omitted';
}

/** A network device of a machine, with one address. */
export interface Link {
  name: string;
  /** The address with its prefix length: `10.1.8.1/24`. */
  cidr: string;
  mac?: string;
}

/** A line of `juju show-status-log`. */
export interface StatusChange extends Status {
  kind: 'workload' | 'juju-unit';
}

/** What the model's host lends it. */
export interface ModelHost {
  now(): number;
  /** Called in the middle of a change: take note, and call the model afterwards. */
  notify?(event: ModelEvent): void;
  /** Puts a resource, as the host attached it, at a path on a machine. */
  download?(resource: string, machine: string, path: string): void;
}

export type ModelEvent =
  | { kind: 'machine-added' | 'machine-removed'; machine: string }
  | { kind: 'unit-added' | 'unit-removed'; unit: string; machine: string }
  | { kind: 'mounted' | 'unmounted'; machine: string; storage: StorageInfo }
  /** Another model has changed a relation of this one. */
  | { kind: 'relayed' }
  | { kind: 'log'; entry: LogEntry }
  | { kind: 'task-logged' | 'task-finished'; task: Task };

export interface LogEntry {
  time: number;
  /** `app/0`. */
  unit: string;
  level: LogLevel;
  module: string;
  message: string;
}

/** Strings are parsed as on the command line, other values as in a YAML file; `null` resets. `trust` is a key too. */
export type ConfigChanges = Readonly<Record<string, unknown>>;

export interface DeployOptions {
  name?: string;
  /** Default: 1, or 0 for a subordinate. */
  units?: number;
  /** Ids of existing machines, or `new`; further units get new machines. */
  to?: readonly string[];
  config?: ConfigChanges;
  trust?: boolean;
  /** Default: `ubuntu@24.04`. */
  base?: string;
  constraints?: string;
  /** By name, as for `--storage`: `3`, `10G` or `pool,3,10G`. Default: the fewest instances that the charm allows. */
  storage?: Readonly<Record<string, string>>;
  /** The content of each resource, by name. */
  resources?: Readonly<Record<string, string>>;
  /** Overrides `assumes`. */
  force?: boolean;
}

export interface RefreshOptions extends Pick<DeployOptions, 'storage' | 'resources'> {
  config?: ConfigChanges;
  trust?: boolean;
  force?: boolean;
  forceUnits?: boolean;
  /** Allows a charm of another name. */
  switch?: boolean;
}

export interface ExecOptions {
  /** Skips the machine lock. */
  parallel?: boolean;
  /** From `juju-exec` on the machine: it takes no task number and is forgotten once finished. */
  local?: boolean;
  relationId?: number;
  remoteUnit?: string;
}

/** An action, or a command in a hook context. */
export interface Task {
  id: string;
  unit: string;
  status: 'pending' | 'running' | 'completed' | 'failed' | 'aborted';
  action?: { name: string; params: Record<string, unknown> };
  exec?: ExecOptions & { command: string };
  message: string;
  log: { time: number; message: string }[];
  /** With `return-code`, and `stdout` and `stderr` when there were any. */
  results: Record<string, unknown>;
  enqueued: number;
  started?: number;
  completed?: number;
}

export interface Hook {
  kind: 'hook';
  /** `install`, `db-relation-changed`. */
  name: string;
  relation?: {
    id: number;
    endpoint: string;
    event: 'created' | 'joined' | 'changed' | 'departed' | 'broken';
    remoteApp: string;
    remoteUnit?: string;
    departingUnit?: string;
  };
  secret?: { id: string; revision: number };
  /** The id of the storage that the hook is about. */
  storage?: string;
}

export type Operation = Hook | { kind: 'action'; name: string; task: string } | ExecOperation;

export interface ExecOperation {
  kind: 'exec';
  command: string;
  task: string;
}

export interface ToolInput {
  stdin?: string;
  /** Reads a file for `--file` and `key#file=`; throws when it cannot. */
  readFile?(path: string): string;
  /** Writes the file for `-o`. */
  writeFile?(path: string, content: string): void;
}

export interface RunEnd {
  /** `killed` is a signal to the hook's process: a hook is queued again, and a task fails. */
  exitCode: number | 'killed';
  /** Kept as a task's results. Send a hook's output to `Run.log` as it comes. */
  stdout?: string;
  stderr?: string;
  /** Makes the commit fail with this message. */
  commitError?: string;
}

export interface RunOutcome {
  result: 'done' | 'failed' | 'requeued';
  /** Why it failed. */
  error?: string;
  /** A task ran to its end, and Juju then refused its writes. */
  refused?: boolean;
  /** The charm asked for a reboot: do it, between `stopMachine` and `startMachine`. */
  reboot: boolean;
}

/** One operation under way. It holds its unit and, unless it is parallel, the machine lock. */
export interface Run {
  readonly unit: string;
  readonly machine: string;
  readonly operation: Operation;
  /** The revision that must be unpacked in `env.JUJU_CHARM_DIR` first. It moves on a refresh. */
  readonly charm: CharmRevision;
  /** The whole environment. */
  readonly env: Readonly<Record<string, string>>;
  /** True after `juju-reboot --now`: kill the process. */
  readonly rebootNow: boolean;
  call(tool: string, args: readonly string[], input?: ToolInput): ToolResult;
  /** Logs a line of the hook's output. */
  log(stream: 'stdout' | 'stderr', line: string): void;
  finish(end: RunEnd): RunOutcome;
}

export interface MachineInfo {
  id: string;
  hostname: string;
  address: string;
  publicAddress?: string;
  /** The devices besides `eth0` that the machine's daemon found when it last started. */
  bridges?: Link[];
  base: string;
  constraints: string;
  started: boolean;
  since: number;
  units: string[];
}

export interface ApplicationInfo {
  name: string;
  charm: CharmRevision;
  life: Life;
  base: string;
  constraints: string;
  trust: boolean;
  exposed: boolean;
  /** Only what the operator set. */
  settings: Record<string, ConfigValue>;
  /** With the defaults. */
  config: Record<string, ConfigValue>;
  /** The leader's, or else the most severe of the units'. */
  status: Status;
  version: string;
  leader?: string;
  units: string[];
}

export interface UnitInfo {
  name: string;
  application: string;
  machine: string;
  address: string;
  life: Life;
  leader: boolean;
  /** `error` while a hook is failed, except while the unit runs an action or a command. */
  workload: Status;
  agent: Status;
  version: string;
  ports: string[];
  /** The revision that the unit runs. */
  charm: CharmRevision;
  principal?: string;
  subordinates: string[];
  state: Databag;
  storage: StorageInfo[];
}

export interface RelationInfo {
  id: number;
  /** `requirer:endpoint provider:endpoint`, or one such name for peers. */
  key: string;
  interface: string;
  scope: Endpoint['scope'];
  life: Life;
  /** Requirer, then provider; one end for peers. */
  ends: {
    application: string;
    endpoint: Endpoint;
    data: Databag;
    /** Those in scope. */
    units: Record<string, Databag>;
  }[];
}

export interface OfferInfo {
  name: string;
  /** `admin/model.name`. */
  url: string;
  application: string;
  endpoints: Endpoint[];
  /** The ids of the relations that consumers have made. */
  relations: number[];
}

/** An offer of another model, under the name that this model has given it. */
export interface SaasInfo {
  name: string;
  /** `controller:admin/model.name`. */
  url: string;
  life: Life;
  endpoints: Endpoint[];
  status: Status;
}

export interface SecretInfo {
  id: string;
  uri: string;
  /** An application, a unit, or undefined for a user secret. */
  owner?: string;
  /** A user secret's name, or the owner's label. */
  label: string;
  description: string;
  rotate?: string;
  expires?: number;
  autoPrune: boolean;
  revision: number;
  revisions: { revision: number; created: number; content: Databag }[];
  /** `to` is an application or a unit. */
  grants: { to: string; relationId?: number }[];
  created: number;
  updated: number;
}

export interface UserSecretChanges {
  content?: Databag;
  name?: string;
  description?: string;
  autoPrune?: boolean;
}
