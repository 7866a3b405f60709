import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, closeSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Cgroup, commandCgroups, createCgroups, removeCgroups } from './cgroups.js';
import { checkPath } from './files.js';
import { BRIDGE_ADDRESS, type PodNetwork, type Slot } from './network.js';
import { asset, runOnHost, SYSTEM_PATH, waitUntil } from './system.js';
import type { CommandLine, LocalMachine, MachineFile, MachineSpec, RunResult, SpawnOptions } from './types.js';

const BASE_ENVIRONMENT = {
  PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin',
  HOME: '/root',
  LANG: 'C.UTF-8',
};

const NAMESPACES = ['--mount', '--uts', '--ipc', '--net', '--pid'];

/**
 * Machines do not get these capabilities. No namespace confines them, so they could change the host's kernel, clock,
 * log, devices or out-of-memory choices.
 */
const WITHOUT_HOST_POWERS = ['setpriv', '--bounding-set=-sys_module,-sys_time,-sys_rawio,-sys_resource,-syslog'];

export interface SharedDirectories {
  readonly cache: string;
  readonly system: string;
  readonly images: string;
  readonly packages: string;
}

interface Placement {
  readonly directory: string;
  readonly slot: Slot;
  readonly podNetwork: PodNetwork;
  readonly shared: SharedDirectories;
  readonly cgroups: readonly Cgroup[];
  readonly release: () => void;
}

function inCgroups(paths: readonly string[], argv: readonly string[]): string[] {
  return [asset('scripts/enter-cgroups.sh'), ...paths, '--', ...argv];
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

export class NamespaceMachine implements LocalMachine {
  readonly hostname: string;
  readonly address: string;
  readonly podRange: string;
  /** The parent of the machine's PID 1, which dies with it. */
  private keeper: ChildProcess | undefined;
  private initPid: number | undefined;
  private lastChange: Promise<unknown> = Promise.resolve();
  private destroyed = false;

  constructor(
    private readonly spec: MachineSpec,
    private readonly place: Placement,
  ) {
    this.hostname = spec.hostname;
    this.address = place.slot.address;
    this.podRange = place.slot.podRange;
  }

  hostPath(path: string): string {
    checkPath(path);
    return join(this.place.directory, 'root', path);
  }

  async install(files: Readonly<Record<string, MachineFile>>): Promise<void> {
    const parents = Object.keys(files).map((path) => dirname(path));
    const { system, packages } = this.place.shared;
    await this.runScript('install.sh', asset('rootfs'), system, packages, ...parents);
    for (const [path, { content, mode = 0o644 }] of Object.entries(files)) {
      writeFileSync(this.hostPath(path), content, { mode });
      chmodSync(this.hostPath(path), mode);
    }
    await this.boot();
  }

  commandLine(command: string, args: readonly string[], { cwd = '/', env }: SpawnOptions = {}): CommandLine {
    if (this.initPid === undefined) throw new Error(`machine ${this.hostname} is not running`);
    // The variables travel under other names: a PATH or LD_PRELOAD meant for the machine must not act on the way
    // there, and arguments would show secrets to every user.
    const variables = Object.entries({ ...BASE_ENVIRONMENT, ...env });
    const carried = Object.fromEntries(
      variables.map(([name, value], index) => [`CARRIED_${index}`, `${name}=${value}`]),
    );
    const argv = [
      ...['nsenter', `--target=${this.initPid}`, ...NAMESPACES, '--cgroup', '--'],
      ...WITHOUT_HOST_POWERS,
      ...['/usr/lib/juju-local/run-command', cwd, command, ...args],
    ];
    return {
      argv: ['/bin/sh', ...inCgroups(commandCgroups(this.place.cgroups), argv)],
      env: { PATH: SYSTEM_PATH, ...carried },
    };
  }

  spawn(command: string, args: readonly string[], options: SpawnOptions = {}): ChildProcess {
    const {
      argv: [program, ...rest],
      env,
    } = this.commandLine(command, args, options);
    return spawn(program, rest, { cwd: '/', env, stdio: options.stdio ?? 'pipe', detached: true });
  }

  async run(
    command: string,
    args: readonly string[],
    options: Parameters<LocalMachine['run']>[2] = {},
  ): Promise<RunResult> {
    const child = this.spawn(command, args, { ...options, stdio: 'pipe' });
    // A command may exit without reading its input, so a broken pipe is no error.
    child.stdin?.on('error', () => undefined).end(options.input);
    const [stdout, stderr] = await Promise.all([text(child.stdout!), text(child.stderr!), once(child, 'close')]);
    return { exitCode: child.exitCode ?? -1, stdout, stderr };
  }

  reboot(): Promise<void> {
    return this.inTurn(async () => {
      if (this.destroyed) throw new Error(`machine ${this.hostname} was destroyed`);
      await this.powerOff();
      await this.boot();
    });
  }

  destroy(): Promise<void> {
    return this.inTurn(async () => {
      if (this.destroyed) return;
      await this.powerOff();
      await this.runScript('uninstall.sh');
      await rm(this.place.directory, { recursive: true, force: true });
      this.destroyed = true;
      this.place.release();
    });
  }

  private inTurn(change: () => Promise<void>): Promise<void> {
    const result = this.lastChange.then(change);
    this.lastChange = result.catch(() => undefined);
    return result;
  }

  private async runScript(name: string, ...args: string[]): Promise<void> {
    await runOnHost(['sh', asset(`scripts/${name}`), this.place.directory, ...args], this.scriptEnvironment());
  }

  private scriptEnvironment(): NodeJS.ProcessEnv {
    const { slot, podNetwork, shared, cgroups } = this.place;
    return {
      PATH: SYSTEM_PATH,
      NAME: this.hostname,
      SLOT: String(slot.number),
      ADDRESS: slot.address,
      GATEWAY: BRIDGE_ADDRESS,
      POD_NETWORK: podNetwork,
      POD_RANGE: slot.podRange,
      PROVIDER_ID: this.spec.providerId ?? '',
      SYSTEM: shared.system,
      HIERARCHIES: cgroups.map(({ mountPoint, controllers }) => `${mountPoint}:${controllers}`).join(' '),
      CONFINE: WITHOUT_HOST_POWERS.join(' '),
    };
  }

  private async boot(): Promise<void> {
    const { directory, cgroups, shared } = this.place;
    const binds = [
      { source: shared.cache, target: '/opt/juju-local/cache', readOnly: true },
      { source: shared.system, target: '/opt/juju-local/system', readOnly: true },
      { source: shared.images, target: '/opt/juju-local/images', readOnly: true },
      { source: shared.packages, target: '/opt/juju-local/packages', readOnly: true },
      { source: process.execPath, target: '/usr/local/bin/node', readOnly: true },
      ...(this.spec.binds ?? []),
    ].flatMap(({ source, target, readOnly }) => [resolve(source), target, readOnly ? 'ro' : 'rw']);
    const [pidFile, logFile] = [join(directory, 'init.pid'), join(directory, 'boot.log')];

    createCgroups(cgroups);
    rmSync(pidFile, { force: true });
    const log = openSync(logFile, 'w');
    const paths = cgroups.map(({ path }) => path);
    // The keeper stays out of the cgroups: version 2 lets systemd use controllers only once its root is empty.
    const init = inCgroups(paths, ['unshare', '--cgroup', 'sh', asset('scripts/boot.sh'), ...binds]);
    const keeper = spawn('unshare', [...NAMESPACES, '--fork', '--kill-child', 'sh', ...init], {
      cwd: directory,
      env: this.scriptEnvironment(),
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    await once(keeper, 'spawn');
    this.keeper = keeper;
    keeper.unref();

    const initPid = (): number => (existsSync(pidFile) ? Number(readFileSync(pidFile, 'utf8')) : 0);
    await waitUntil(`machine ${this.hostname} to boot`, () => {
      if (hasEnded(keeper))
        throw new Error(`machine ${this.hostname} did not boot: ${readFileSync(logFile, 'utf8').trim()}`);
      return existsSync(`/proc/${initPid()}/root/run/juju-local/booted`);
    });
    this.initPid = initPid();
    keeper.once('exit', (_code, signal) => this.afterShutdown(keeper, signal));
  }

  /** The kernel reports a reboot from inside a PID namespace as a SIGHUP that ended its PID 1. */
  private afterShutdown(keeper: ChildProcess, signal: NodeJS.Signals | null): void {
    if (this.keeper !== keeper) return;
    this.initPid = undefined;
    if (signal === 'SIGHUP') this.reboot().catch((error: Error) => process.emitWarning(error));
  }

  private async powerOff(): Promise<void> {
    this.initPid = undefined;
    this.keeper?.kill('SIGKILL');
    this.keeper = undefined;
    await removeCgroups(this.place.cgroups);
  }
}
