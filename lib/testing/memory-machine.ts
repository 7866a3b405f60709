import { hash } from 'node:crypto';
import {
  MachineError,
  RUNTIME_DIRECTORY,
  type CommandOptions,
  type CommandResult,
  type HttpRequest,
  type HttpResponse,
  type ManagedMachine,
  type SystemdState,
  type SnapState,
} from '../plan/machine.js';
import { parsePackage } from '../plan/plan.js';
import { Archives } from './archives.js';
import { Commands, type CommandHandler } from './commands.js';
import { Network } from './network.js';
import { Service, type ServiceBehaviour, type ServiceProcess } from './services.js';

/**
 * One change that a charm made to a machine. `time` is on the machine's clock.
 *
 * @example
 * const written = machine.effects.filter(({ kind }) => kind === 'write').map(({ target }) => target);
 */
export interface Effect {
  kind: 'write' | 'remove' | 'reload' | 'restart' | 'stop' | 'install-package' | 'install-snap' | 'set-snap-option';
  /** The path, service, package or snap. */
  target: string;
  time: number;
}

const ANY_PACKAGE_VERSION = '1.0';

type HttpAnswer = Partial<HttpResponse> | undefined;

/**
 * Plays an HTTP server. `from` is the machine that sent the request.
 * The status defaults to 200. A handler that returns nothing refuses the connection.
 *
 * @example
 * model.serve('https://db.example/', ({ url }) => (url.endsWith('/ready') ? { body: 'ok' } : { status: 404 }));
 */
export type HttpHandler = (request: HttpRequest, from: MemoryMachine) => HttpAnswer | Promise<HttpAnswer>;

interface MachineOptions {
  id?: string;
  hostname?: string;
  address?: string;
  /** @internal */
  network?: Network<MemoryMachine>;
  onEffect?(effect: Effect): void;
  onWake?(unit: string, seconds: number): void;
}

/**
 * A unit's machine, in memory. It holds files, packages, snaps and services, and records each change in `effects`.
 *
 * A service just runs, unless `defineService` gives it a behaviour. A command is missing, unless `defineCommand` defines
 * it. The clock is virtual, so `sleep` takes no real time.
 *
 * @example
 * const machine = new MemoryMachine();
 * machine.defineService('site', (process) => {
 *   if (process.readFile('/etc/site.conf') === 'listen 22') process.exit('address already in use');
 * });
 * await runHook(charm, 'config-changed', { machine, config: { port: 8080 } });
 * assert.equal(machine.process('site')?.readFile('/etc/site.conf'), 'listen 8080');
 */
export class MemoryMachine implements ManagedMachine {
  readonly id: string;
  readonly address: string;
  /** A test can change these directly, as an operator would by hand. Such a change is not recorded in `effects`. */
  readonly files = new Map<string, { content: string; mode: number; owner?: string }>();
  /** The directories that plans made. */
  readonly directories = new Map<string, { mode: number; owner: string }>();
  /** Each user, with its further groups. A package makes none here, so add its user yourself. */
  readonly users = new Map<string, readonly string[]>([['root', []]]);
  /** The variables of `/etc/environment`. */
  readonly variables = new Map<string, string>();
  readonly packages = new Set<string>();
  /** The versions of those packages. One that is planned with none gets `1.0`. */
  readonly packageVersions = new Map<string, string>();
  /** The versions that apt can find of a package. Without an entry, it finds any. */
  readonly availableVersions = new Map<string, readonly string[]>();
  readonly snaps = new Map<string, SnapState>();
  /** Network devices besides `eth0`, such as `cni0` with `10.1.8.1/24`. Juju finds them when its daemon next starts. */
  readonly bridges = new Map<string, string>();
  /** The changes that charms made, oldest first. Empty the list to start counting again. */
  readonly effects: Effect[] = [];
  /** The delay, in seconds, of the wake-up that was last asked for. */
  wakeDelay?: number;
  /** While this is true, a change that needs disk space throws a `MachineError`. */
  diskFull = false;
  /** How far the machine's date is ahead of the model's. Changing it steps the clock, and moves no timer. */
  clockOffsetMs = 0;
  /** The version that `installSnap` gets from a channel. Default: its track with `.0`. */
  newestVersion = (channel: string): string => `${/^\d+\.\d+/.exec(channel)?.[0] ?? '1.0'}.0`;

  #clockOffsetAtBoot = 0;
  readonly #options: MachineOptions;
  readonly #network: Network<MemoryMachine>;
  readonly #archives = new Archives();
  readonly #archiveVersions = new Map<string, string>();
  readonly #snapOptions = new Map<string, string>();
  readonly #services = new Map<string, Service>();
  readonly #commands = new Commands((ms) => this.sleep(ms));
  readonly #listeners = new Map<number, HttpHandler>();

  constructor(options: MachineOptions = {}) {
    this.#options = options;
    this.id = options.id ?? '0';
    this.address = options.address ?? '10.0.0.10';
    this.#network = options.network ?? new Network();
    this.#network.hosts.set(this.address, this).set(this.hostname(), this);
  }

  /** Says what a service does each time that it starts. */
  defineService(name: string, behaviour: ServiceBehaviour): void {
    this.#service(name).behaviour = behaviour;
  }

  /** Makes a command exist. Name it as the charm does, or by the last part of its path. */
  defineCommand(command: string, handler: CommandHandler): void {
    this.#commands.define(command, handler);
  }

  /** Makes an archive exist at a URL or a path. `files` has their contents by their names, as they are once unpacked. */
  defineArchive(source: string, sha256: string, files: Record<string, string>): void {
    this.#archives.define(source, sha256, files);
  }

  /** Answers on this port at the machine's address, and on loopback. */
  listen(port: number, handler: HttpHandler): void {
    this.#listeners.set(port, handler);
  }

  /** The handler that `listen` set for this port. */
  listener(port: number): HttpHandler | undefined {
    return this.#listeners.get(port);
  }

  /** The service's running process, if it has one. */
  process(service: string): ServiceProcess | undefined {
    return this.#services.get(service)?.process;
  }

  /** The names of the running services, sorted. */
  running(): string[] {
    return [...this.#services.keys()].filter((name) => this.process(name)).sort();
  }

  /** The services that were restarted, in order, as far as `effects` goes back. */
  restarts(): string[] {
    return this.effects.filter(({ kind }) => kind === 'restart').map(({ target }) => target);
  }

  /** Ends the service so that systemd does not start it again before the next boot. */
  killService(service: string): void {
    this.#service(service).stop();
  }

  /** Stops every service, and takes the machine off the network. */
  powerOff(): void {
    for (const service of this.#services.values()) service.powerOff();
    this.#network.hosts.delete(this.address);
    this.#network.hosts.delete(this.hostname());
  }

  /** Boots the machine. It empties `/run` and `/tmp`, and starts the enabled services. */
  powerOn(): void {
    this.#clockOffsetAtBoot = this.clockOffsetMs;
    this.#network.hosts.set(this.address, this).set(this.hostname(), this);
    for (const entries of [this.files, this.directories])
      for (const path of entries.keys()) if (/^\/(run|tmp)\//.test(path)) entries.delete(path);
    for (const service of this.#services.values()) if (service.enabled) service.start();
  }

  #service(name: string): Service {
    const known = this.#services.get(name);
    if (known) return known;
    const service = new Service({ now: () => this.now(), steady: () => this.#network.time }, () => {
      const [files, options] = [new Map(this.files), new Map(this.#snapOptions)];
      return {
        readFile: (path) => files.get(path)?.content,
        snapOption: (snap, key) => options.get(`${snap} ${key}`),
      };
    });
    this.#services.set(name, service);
    return service;
  }

  #record(kind: Effect['kind'], target: string): void {
    const effect = { kind, target, time: this.now() };
    this.effects.push(effect);
    this.#options.onEffect?.(effect);
  }

  #needRoom(failure: string): void {
    if (this.diskFull) throw new MachineError(`${failure}: ENOSPC: no space left on device`);
  }

  #under(directory: string): string[] {
    const prefix = directory.endsWith('/') ? directory : `${directory}/`;
    return [...this.files.keys()].filter((path) => path.startsWith(prefix));
  }

  hostname(): string {
    return this.#options.hostname ?? `machine-${this.id}`;
  }

  environment(name: string): string | undefined {
    return this.variables.get(name);
  }

  now(): number {
    return this.#network.time + this.clockOffsetMs;
  }

  monotonic(): number {
    return this.#network.time + this.#clockOffsetAtBoot;
  }

  async sleep(ms: number): Promise<void> {
    this.#network.time += Math.max(0, ms);
  }

  readFile(path: string): string | undefined {
    return this.files.get(path)?.content;
  }

  fileDigest(path: string): string | undefined {
    const content = this.readFile(path);
    return content === undefined ? undefined : hash('sha256', content);
  }

  fileMode(path: string): number | undefined {
    return (
      (this.files.get(path) ?? this.directories.get(path))?.mode ?? (this.#under(path).length > 0 ? 0o755 : undefined)
    );
  }

  listDirectory(path: string): string[] {
    const depth = path.replace(/\/$/, '').split('/').length;
    return [...new Set(this.#under(path).map((file) => file.split('/')[depth] ?? ''))].sort();
  }

  writeFile(path: string, content: string, mode: number): void {
    this.#needRoom(`cannot change ${path}`);
    this.files.set(path, { content, mode });
    // The framework's notes to its own wake-ups change nothing that a charm manages.
    if (!path.startsWith(`${RUNTIME_DIRECTORY}/`)) this.#record('write', path);
  }

  copyFile(from: string, to: string, mode: number): void {
    const content = this.readFile(from);
    if (content === undefined) throw new MachineError(`cannot change ${to}: ENOENT: no such file or directory`);
    this.writeFile(to, content, mode);
  }

  remove(path: string): void {
    const removed = [path, ...this.#under(path)].filter((file) => this.files.delete(file));
    this.directories.delete(path);
    this.#archiveVersions.delete(path);
    if (removed.length > 0) this.#record('remove', path);
  }

  async run(command: string, args: readonly string[], options: CommandOptions = {}): Promise<CommandResult> {
    return this.#commands.run(command, args, options);
  }

  request(request: HttpRequest): Promise<HttpResponse> {
    return this.#network.send(request, this);
  }

  async serviceState(service: string): Promise<SystemdState> {
    return this.#services.get(service)?.state ?? { running: false, invocation: '' };
  }

  async serviceLog(service: string, since: number): Promise<string[]> {
    return this.#services.get(service)?.logSince(since) ?? [];
  }

  async reloadServices(): Promise<void> {
    this.#record('reload', 'systemd');
  }

  async restartService(name: string): Promise<void> {
    const service = this.#service(name);
    service.enabled = true;
    service.start();
    this.#record('restart', name);
  }

  async stopService(name: string): Promise<void> {
    const service = this.#services.get(name);
    if (!service?.enabled) return;
    service.enabled = false;
    service.stop();
    this.#record('stop', name);
  }

  /** @internal */
  async reloadService(name: string): Promise<string | undefined> {
    const refusal = this.#service(name).reload();
    this.#record('reload', name);
    return refusal && `it did not reload: ${refusal}`;
  }

  async installPackages(texts: readonly string[]): Promise<void> {
    for (const { name, version } of texts.map(parsePackage)) {
      if (this.packages.has(name) && (version === undefined || version === this.packageVersions.get(name))) continue;
      this.#needRoom('apt-get install failed');
      if (version && this.availableVersions.get(name)?.includes(version) === false)
        throw new MachineError(`apt-get install failed: E: Version '${version}' for '${name}' was not found`);
      this.packages.add(name);
      this.packageVersions.set(name, version ?? ANY_PACKAGE_VERSION);
      this.#record('install-package', name);
    }
  }

  /** @internal */
  async packageVersion(name: string): Promise<string | undefined> {
    return this.packages.has(name) ? (this.packageVersions.get(name) ?? ANY_PACKAGE_VERSION) : undefined;
  }

  /** @internal */
  async ensureUser({ name, groups = [] }: { name: string; groups?: readonly string[] }): Promise<void> {
    this.#needRoom('useradd failed');
    this.users.set(name, [...new Set([...(this.users.get(name) ?? []), ...groups])]);
    this.#record('write', '/etc/passwd');
  }

  #needOwner(path: string, owner: string): void {
    const [user = ''] = owner.split(':');
    if (!this.users.has(user)) throw new MachineError(`cannot change ${path}: there is no user ${user}`);
    this.#needRoom(`cannot change ${path}`);
  }

  /** @internal */
  async ownerOf(path: string): Promise<string | undefined> {
    if (this.fileMode(path) === undefined) return undefined;
    return (this.files.get(path) ?? this.directories.get(path))?.owner ?? 'root:root';
  }

  /** @internal */
  async writeOwnedFile(path: string, content: string, mode: number, owner: string): Promise<void> {
    this.#needOwner(path, owner);
    this.files.set(path, { content, mode, owner });
    this.#record('write', path);
  }

  /** @internal */
  async ensureDirectory(path: string, mode: number, owner: string): Promise<void> {
    this.#needOwner(path, owner);
    this.directories.set(path, { mode, owner });
    this.#record('write', path);
  }

  /** @internal */
  archiveVersion(path: string): string | undefined {
    return this.#archiveVersions.get(path);
  }

  /** @internal */
  async installArchive(path: string, version: string, source = ''): Promise<void> {
    if (!this.#archives.isUnpacked(version)) this.#needRoom(`cannot change ${path}`);
    const files = this.#archives.unpack(path, version, source);
    for (const file of this.#under(path)) this.files.delete(file);
    for (const [name, content] of Object.entries(files)) this.files.set(`${path}/${name}`, { content, mode: 0o644 });
    this.#archiveVersions.set(path, version);
    this.#record('write', path);
  }

  async snap(name: string): Promise<SnapState | undefined> {
    return this.snaps.get(name);
  }

  /** As snapd does, a refresh restarts the snap's services. */
  async installSnap(name: string, channel: string): Promise<void> {
    if (this.snaps.get(name)?.channel === channel) return;
    this.#needRoom('snap install failed');
    this.snaps.set(name, { channel, version: this.newestVersion(channel) });
    this.#record('install-snap', name);
    for (const service of this.running()) if (service.startsWith(`snap.${name}.`)) await this.restartService(service);
  }

  async snapOption(name: string, key: string): Promise<string | undefined> {
    return this.#snapOptions.get(`${name} ${key}`);
  }

  async setSnapOption(name: string, key: string, value: string | undefined): Promise<void> {
    if (!this.snaps.has(name)) throw new MachineError(`snap set failed: error: snap "${name}" not found`);
    this.#needRoom('snap set failed');
    if (value === undefined) this.#snapOptions.delete(`${name} ${key}`);
    else this.#snapOptions.set(`${name} ${key}`, value);
    this.#record('set-snap-option', name);
  }

  async wakeAfter(unit: string, seconds: number): Promise<void> {
    this.wakeDelay = Math.max(1, Math.ceil(seconds));
    this.#options.onWake?.(unit, this.wakeDelay);
  }
}
