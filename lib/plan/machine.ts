/** Where the framework keeps what its wake-ups need. It is in memory, and empty after a boot. */
export const RUNTIME_DIRECTORY = '/run/charmkit';

export interface CommandOptions {
  input?: string;
  env?: Record<string, string>;
  /** The command is killed after this long. Default: 60 s. */
  timeoutMs?: number;
  /** The command is stopped as soon as its output matches, for a trial run of a daemon. */
  until?: RegExp;
}

export interface CommandResult {
  /** `exited` by itself, `matched` the `until` pattern, `timed-out`, or `missing` when it could not be started. */
  ended: 'exited' | 'matched' | 'timed-out' | 'missing';
  /** -1 unless it exited by itself. */
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface HttpRequest {
  url: string;
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** PEM. `ca` replaces the system's trusted roots. */
  tls?: { ca?: string; cert?: string; key?: string; serverName?: string };
  /** Without this, no proxy is used, whatever the environment says. */
  proxy?: string;
  /** Default: 5 s. */
  timeoutMs?: number;
}

export interface HttpResponse {
  /** 0 when no answer came; `body` then holds the reason. */
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: string;
}

/** What systemd says of a service at this moment. */
export interface SystemdState {
  /** False while systemd waits to start a crashed service again. */
  running: boolean;
  /** Not running yet: systemd is at the commands that come before it. */
  starting?: boolean;
  /** Differs after every start, by hand or by systemd. Empty if it has not started since boot. */
  invocation: string;
}

export interface SnapState {
  version: string;
  channel: string;
}

/** The half of a machine that changes nothing. `run` and `request` can, so use them here for questions only. */
export interface MachineReader {
  hostname(): string;
  /** A variable of the machine's own environment, `/etc/environment`, which Juju does not pass to hooks. */
  environment(name: string): string | undefined;
  /** Milliseconds since 1970, by the wall clock. It can jump, so use it for dates only. */
  now(): number;
  /**
   * Milliseconds on a clock that never jumps while the machine is up. Use it for durations and deadlines.
   * It starts from the wall clock after each boot, so a reading stays usable in later hooks.
   */
  monotonic(): number;
  readFile(path: string): string | undefined;
  /** The file's SHA-256 sum in hex, or undefined when there is no such file. */
  fileDigest(path: string): string | undefined;
  /** The permission bits, or undefined when nothing is there. */
  fileMode(path: string): number | undefined;
  /** Sorted names; empty when the directory is missing. */
  listDirectory(path: string): string[];
  run(command: string, args: readonly string[], options?: CommandOptions): Promise<CommandResult>;
  request(request: HttpRequest): Promise<HttpResponse>;
  serviceState(service: string): Promise<SystemdState>;
  /** The service's most recent log lines, oldest first, leaving out systemd's own and those before `since`. */
  serviceLog(service: string, since: number): Promise<string[]>;
  snap(name: string): Promise<SnapState | undefined>;
  snapOption(name: string, key: string): Promise<string | undefined>;
}

/**
 * The unit's machine. Charm code reaches files, commands and HTTP only through this, so it also runs in the test kit.
 * Most charms need it only in probes and steps, since the framework writes the plan's files and restarts its services.
 * A method that changes the machine throws a `MachineError` when it cannot comply.
 *
 * @example
 * health: async (machine) => {
 *   const { status } = await machine.request({ url: 'http://127.0.0.1:8080/ready' });
 *   return status === 200 ? undefined : `it answers ${status}`;
 * }
 */
export interface Machine extends MachineReader {
  sleep(ms: number): Promise<void>;
  /** Atomic and durable. Makes missing directories. */
  writeFile(path: string, content: string, mode: number): void;
  /** As `writeFile`, for a file that need not be text. */
  copyFile(from: string, to: string, mode: number): void;
  /** Removes a file or a whole directory, if it is there. */
  remove(path: string): void;
  /** Makes systemd read its unit files again. */
  reloadServices(): Promise<void>;
  /** Enables the service and queues a restart; returns once the old process is gone or about 15 s have passed. */
  restartService(service: string): Promise<void>;
  /** Stops and disables the service, if it exists. */
  stopService(service: string): Promise<void>;
  /** Installs the Debian packages that are missing, and starts none of their services. `NAME=VERSION` is held too. */
  installPackages(names: readonly string[]): Promise<void>;
  /** Installs the snap or moves it to the channel, and holds it against snapd's own refreshes. */
  installSnap(name: string, channel: string, classic: boolean, start?: 'at-install' | 'when-planned'): Promise<void>;
  /** `undefined` unsets the option. */
  setSnapOption(name: string, key: string, value: string | undefined): Promise<void>;
  /** Runs the hook `charmkit-wake` for this unit after a delay, in place of any wake-up that is still to come. */
  wakeAfter(unit: string, seconds: number): Promise<void>;
}

/** What the framework needs besides, to carry out a plan. An owner is `USER:GROUP`. */
export interface ManagedMachine extends Machine {
  packageVersion(name: string): Promise<string | undefined>;
  /** Makes the user if it is missing, and adds it to the groups. */
  ensureUser(user: { name: string; home?: string; groups?: readonly string[] }): Promise<void>;
  ownerOf(path: string): Promise<string | undefined>;
  writeOwnedFile(path: string, content: string, mode: number, owner: string): Promise<void>;
  ensureDirectory(path: string, mode: number, owner: string): Promise<void>;
  /** The version that is unpacked at the path. */
  archiveVersion(path: string): string | undefined;
  /** `version` is the sum, with `-N` after it to strip N components. One that is still on the disk needs no source. */
  installArchive(path: string, version: string, source: string | undefined): Promise<void>;
  /** Gives the reason if the service did not take its new files. */
  reloadService(service: string): Promise<string | undefined>;
}

/** The machine could not do something: a full disk, a store that is down. The next pass tries again. */
export class MachineError extends Error {
  override name = 'MachineError';
}

/**
 * The time since an earlier reading of `monotonic`. If the machine has rebooted with a wrong wall clock, the reading can
 * lie far ahead. It then counts as far back, so that nothing waits for it.
 */
export const msSince = (machine: MachineReader, reading: number): number => Math.abs(machine.monotonic() - reading);
