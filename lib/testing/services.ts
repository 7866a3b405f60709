import type { SystemdState } from '../plan/machine.js';

const RESTART_MS = 1000;
const LOG_LINES = 400;

/**
 * One run of a service. It sees the files and snap options as they were when it started, or last reloaded.
 * So it shows what the service is really using, which may differ from what is on disk.
 *
 * @example
 * assert.equal(model.machine('site/0').process('site')?.readFile('/etc/site.conf'), 'listen 8080');
 */
export interface ServiceProcess {
  readonly startedAt: number;
  readFile(path: string): string | undefined;
  snapOption(snap: string, key: string): string | undefined;
  /** Adds a line to the service's journal. */
  log(line: string): void;
  /** Logs the line and ends the process. It is started again a second later, as with `Restart=always`. */
  exit(line?: string): void;
  /** Says what it does once it has read its files again. A reason fails the reload, and it keeps the old files. */
  onReload(handler: () => string | void): void;
}

/**
 * Plays a service. It is called each time that the service starts, and the service runs until it calls `exit`.
 *
 * @example
 * machine.defineService('site', (process) => {
 *   if (process.readFile('/etc/site.conf') === undefined) process.exit('no config file');
 *   else machine.listen(8080, () => ({ body: 'ok' }));
 * });
 */
export type ServiceBehaviour = (process: ServiceProcess) => void;

type Snapshot = Pick<ServiceProcess, 'readFile' | 'snapOption'>;

interface Clock {
  /** The machine's date, which can be wrong. */
  now(): number;
  /** The model's, which never steps. */
  steady(): number;
}

/** One systemd service. */
export class Service {
  behaviour?: ServiceBehaviour;
  enabled = false;
  #process?: ServiceProcess;
  #onReload?: () => string | void;
  #starts = 0;
  #invocation = '';
  #restartAt?: number;
  #log: { time: number; line: string }[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly snapshot: () => Snapshot,
  ) {}

  /** Undefined while it is not running. */
  get process(): ServiceProcess | undefined {
    // systemd's restart is played only when someone looks at the service, so a crash loop costs no time in between.
    if (this.#restartAt !== undefined && this.#restartAt <= this.clock.steady()) this.start();
    return this.#process;
  }

  get state(): SystemdState {
    return { running: this.process !== undefined, invocation: this.#invocation };
  }

  logSince(since: number): string[] {
    return this.#log.filter(({ time }) => time >= since).map(({ line }) => line);
  }

  start(): void {
    const process: ServiceProcess = {
      ...this.snapshot(),
      startedAt: this.clock.now(),
      log: (line) => {
        if (this.#log.push({ time: this.clock.now(), line }) > LOG_LINES) this.#log.shift();
      },
      onReload: (handler) => (this.#onReload = handler),
      exit: (line) => {
        if (this.#process !== process) return;
        if (line !== undefined) process.log(line);
        this.#process = undefined;
        this.#restartAt = this.clock.steady() + RESTART_MS;
      },
    };
    this.#process = process;
    this.#onReload = undefined;
    this.#restartAt = undefined;
    this.#invocation = (++this.#starts).toString(16).padStart(32, '0');
    this.behaviour?.(process);
  }

  /** Gives the reason if it fails. */
  reload(): string | undefined {
    const { process } = this;
    if (!process) return 'it is not active';
    const { readFile, snapOption } = process;
    Object.assign(process, this.snapshot());
    const refusal = this.#onReload?.() ?? undefined;
    if (refusal !== undefined) Object.assign(process, { readFile, snapOption });
    return refusal;
  }

  stop(): void {
    this.#process = undefined;
    this.#restartAt = undefined;
  }

  powerOff(): void {
    this.stop();
    this.#invocation = '';
  }
}
