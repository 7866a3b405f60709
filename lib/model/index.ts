import type * as T from './types.js';

export * from './types.js';

/** The names to put on a hook's `PATH`. */
export declare const hookTools: readonly string[];
/** Whether this call reads its standard input (`--file -`). */
export declare function readsStdin(tool: string, args: readonly string[]): boolean;
/** Turns `k=v`, `k#base64=`, `k#file=` and a `--file` into content, as add-secret does. Throws ModelError. */
export declare function secretContent(
  pairs: readonly string[],
  file: string | undefined,
  readFile: (path: string) => string,
): T.Databag;

/** Every command throws ModelError, and changes nothing, where Juju would refuse. */
export declare class Model {
  constructor(host: T.ModelHost, settings?: Partial<T.ModelSettings>, seed?: number);
  /** Refuses a newer format. Operations that were under way count as failed. */
  static restore(host: T.ModelHost, saved: string): Model;
  save(): string;
  readonly settings: Readonly<T.ModelSettings>;
  configureModel(changes: Partial<T.ModelSettings>): void;

  /** Machines begin stopped ('machine-added' event); their units run nothing until startMachine. */
  addMachine(options?: { base?: string; constraints?: string }): string;
  startMachine(id: string, details?: { address?: string; hostname?: string }): void;
  /** The machine is down. Its started units run `start` again after the next startMachine. */
  stopMachine(id: string): void;
  removeMachine(id: string, options?: { force?: boolean }): void;

  deploy(charm: T.CharmSource, options?: T.DeployOptions): T.ApplicationInfo;
  refresh(application: string, charm: T.CharmSource, options?: T.RefreshOptions): T.CharmRevision;
  configure(application: string, changes: T.ConfigChanges): void;
  trust(application: string, trusted?: boolean): void;
  addUnits(application: string, count?: number, to?: readonly string[]): string[];
  /** A machine goes with its last unit ('machine-removed' event). */
  removeUnit(unit: string, options?: { force?: boolean }): void;
  removeApplication(application: string, options?: { force?: boolean }): void;
  /** `app` or `app:endpoint`. Gives the relation's id. */
  relate(a: string, b: string): number;
  /** The id of the existing relation, or undefined. */
  findRelation(a: string, b: string): number | undefined;
  removeRelation(id: number, options?: { force?: boolean }): void;
  resolve(unit: string, options?: { retry?: boolean }): void;
  setLeader(unit: string): void;
  /** Makes update-status due now. */
  updateStatus(unit: string): void;
  /** `unit` may be `app/leader`. Validates, then fills in defaults. */
  enqueueAction(unit: string, name: string, params?: Record<string, unknown>): T.Task;
  enqueueExec(unit: string, command: string, options?: T.ExecOptions): T.Task;

  /** Gives `secret:<id>`. Below, `secret` is a URI, an id or a name. */
  addSecret(name: string, content: T.Databag, description?: string): string;
  updateSecret(secret: string, changes: T.UserSecretChanges): void;
  grantSecret(secret: string, applications: readonly string[]): void;
  revokeSecret(secret: string, applications: readonly string[]): void;
  removeSecret(secret: string, revision?: number): void;

  /** Units that can begin an operation now: work to do, machine started, unit and lock free. Ask again after each change. */
  ready(): string[];
  /** One of `ready()`, by the seed. */
  pick(): string | undefined;
  /** What `begin` would run; undefined when the unit has nothing to do or cannot begin now. */
  next(unit: string): T.Operation | undefined;
  begin(unit: string): T.Run | undefined;
  /** No operation is under way or due on this unit (a failed hook that waits for its retry is idle). */
  isIdle(unit: string): boolean;
  /** Fires the timers that are due (retries, update-status, secret expiry and rotation); gives the time of the next. */
  tick(): number | undefined;

  machines(): T.MachineInfo[];
  machine(id: string): T.MachineInfo;
  applications(): T.ApplicationInfo[];
  application(name: string): T.ApplicationInfo;
  units(): T.UnitInfo[];
  /** Accepts `app/leader`. */
  unit(name: string): T.UnitInfo;
  relations(): T.RelationInfo[];
  relation(id: number): T.RelationInfo;
  secrets(): T.SecretInfo[];
  secret(secret: string): T.SecretInfo;
  task(id: string): T.Task;
  /** The latest 10,000 entries, of every level. */
  log(): readonly T.LogEntry[];
}
