import type { ChildProcess, StdioOptions } from 'node:child_process';

export interface MachineFile {
  readonly content: string;
  /** 0o644 when left out. */
  readonly mode?: number;
}

export interface MachineBind {
  /** A host directory. Bind a socket's directory, not the socket: a bind of the file goes stale when it is recreated. */
  readonly source: string;
  readonly target: string;
  readonly readOnly?: boolean;
}

export interface MachineSpec {
  /** Also names the machine's directory and cgroups. Lower-case letters, digits and hyphens. */
  readonly hostname: string;
  /** Written before the first boot, by absolute path in the machine. As on Ubuntu, snaps read /etc/environment. */
  readonly files?: Readonly<Record<string, MachineFile>>;
  /** PEM certificates that the machine trusts. */
  readonly trustedCertificates?: readonly string[];
  /** What the placeholder cloud-node-manager sets as the Node's `spec.providerID`. */
  readonly providerId?: string;
  /** Mounted at every boot. */
  readonly binds?: readonly MachineBind[];
}

export interface SpawnOptions {
  /** A directory in the machine; `/` when left out. */
  readonly cwd?: string;
  /** Added to PATH, HOME and LANG. Nothing is inherited from the caller. */
  readonly env?: Readonly<Record<string, string>>;
  readonly stdio?: StdioOptions;
}

export interface CommandLine {
  readonly argv: readonly [string, ...string[]];
  readonly env: Readonly<Record<string, string>>;
}

export interface RunResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface LocalMachine {
  readonly hostname: string;
  readonly address: string;
  readonly podRange: string;
  /** Where a file of the machine is on the host. Not for /run or bound directories, nor to write under /usr. */
  hostPath(path: string): string;
  /** What `spawn` would run. From outside the launched process, run it through `commandInside`. */
  commandLine(command: string, args: readonly string[], options?: SpawnOptions): CommandLine;
  /** Starts a command in the machine's namespaces and cgroups. It leads a process group: stop it with `kill(-pid)`. */
  spawn(command: string, args: readonly string[], options?: SpawnOptions): ChildProcess;
  run(
    command: string,
    args: readonly string[],
    options?: Omit<SpawnOptions, 'stdio'> & { input?: string },
  ): Promise<RunResult>;
  /** Cuts the power, then boots again. */
  reboot(): Promise<void>;
  /** Cuts the power and deletes the machine's files. */
  destroy(): Promise<void>;
}

export interface MachineHost {
  /** Resolves once systemd takes commands. Calls may overlap. */
  create(spec: MachineSpec): Promise<LocalMachine>;
  /** Stops serving the machines' downloads, so that the process can exit. The machines end with it. */
  close(): void;
}

export interface LaunchOptions {
  /** Where machines and their records are kept. It is made with mode 0700. */
  readonly directory: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  readonly stdio?: StdioOptions;
}

export interface Obstacle {
  readonly reason: string;
  readonly remedy: string;
}

/** A directory of the cache, which is there whole or not at all. */
export interface CacheEntry {
  readonly name: string;
  readonly title: string;
  /** Fills the directory `out` under the one that is given as its first argument. */
  readonly script: string;
  readonly args: readonly string[];
}
