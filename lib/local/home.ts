import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { codeOf, CommandError, isRecord } from './errors.js';

/** The version of the controller's files, and of the messages between the command and the daemon. */
const FORMAT = 1;

export const CONTROLLER_NAME = 'juju-local';

/** One controller's files. All are in one folder of $JUJU_LOCAL_HOME, so that nothing else there is ever deleted. */
export class Home {
  readonly path: string;
  readonly controller: string;
  readonly socket: string;
  readonly charms: string;
  readonly machines: string;
  readonly daemonLog: string;
  readonly #record: string;
  readonly #currentModel: string;

  constructor(path: string) {
    this.path = resolve(path);
    this.controller = join(this.path, 'controller');
    this.socket = join(this.controller, 'api.socket');
    this.charms = join(this.controller, 'charms');
    this.machines = join(this.controller, 'machines');
    this.daemonLog = join(this.controller, 'daemon.log');
    this.#record = join(this.controller, 'controller.json');
    this.#currentModel = join(this.controller, 'current-model');
  }

  static fromEnvironment(env: NodeJS.ProcessEnv): Home {
    return new Home(env.JUJU_LOCAL_HOME || join(env.XDG_DATA_HOME || join(homedir(), '.local/share'), 'juju-local'));
  }

  get bootstrapped(): boolean {
    return existsSync(this.#record);
  }

  create(model: string): void {
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    if (readdirSync(this.path).length === 0) chmodSync(this.path, 0o700);
    try {
      mkdirSync(this.controller, { mode: 0o700 });
    } catch (cause) {
      if (codeOf(cause) !== 'EEXIST') throw cause;
      throw new CommandError(
        this.bootstrapped
          ? `a controller already exists in "${this.path}"; remove it with: juju-local destroy-controller`
          : `"${this.controller}" exists and is no controller; set JUJU_LOCAL_HOME to another directory`,
        { cause },
      );
    }
    writeFileSync(this.#record, `${JSON.stringify({ format: FORMAT, model })}\n`, { mode: 0o600 });
  }

  /** The name of the model that `bootstrap` made. Throws unless this release may use the controller. */
  model(): string {
    const record = this.#read();
    if (typeof record.model === 'string') return record.model;
    throw new CommandError(`"${this.#record}" is damaged; start again with: juju-local destroy-controller`);
  }

  /** A record without the list is of a controller that has only ever had its first model. */
  models(): string[] {
    const { models } = this.#read();
    return Array.isArray(models) ? models.map(String) : [this.model()];
  }

  /** Only the daemon calls this. */
  recordModels(models: readonly string[]): void {
    this.#replace(this.#record, `${JSON.stringify({ ...this.#read(), models })}\n`);
  }

  /** The model that `switch` chose. It may have been destroyed since. */
  currentModel(): string {
    return existsSync(this.#currentModel) ? readFileSync(this.#currentModel, 'utf8').trim() : this.model();
  }

  switchTo(model: string): void {
    this.#replace(this.#currentModel, `${model}\n`);
  }

  debugLog(model: string): string {
    return join(this.controller, model === this.model() ? 'debug-log.jsonl' : `debug-log.${model}.jsonl`);
  }

  #replace(path: string, content: string): void {
    const draft = `${path}.${process.pid}`;
    writeFileSync(draft, content, { mode: 0o600 });
    renameSync(draft, path);
  }

  /**
   * Removes the controller, after `stop` has ended its processes. It ignores a damaged record, but refuses one of a
   * newer format.
   */
  async remove(stop: () => Promise<void>): Promise<void> {
    this.#read();
    await stop();
    // The record goes last, so that a removal that is cut short can be run again.
    for (const path of readdirSync(this.controller).map((name) => join(this.controller, name))) {
      if (path !== this.#record) rmSync(path, { recursive: true, force: true });
    }
    rmSync(this.controller, { recursive: true, force: true });
    try {
      rmdirSync(this.path);
    } catch {
      // The folder holds other files, or is a link or a mount point, so it is left for the user.
    }
  }

  #read(): Record<string, unknown> {
    if (!this.bootstrapped)
      throw new CommandError(`no controller in "${this.path}"; start one with: juju-local bootstrap`);
    if (statSync(this.controller).uid !== process.getuid?.()) {
      throw new CommandError(
        `the controller in "${this.path}" belongs to another user; set JUJU_LOCAL_HOME to your own`,
      );
    }
    let record: unknown;
    try {
      record = JSON.parse(readFileSync(this.#record, 'utf8'));
    } catch {
      return {};
    }
    if (!isRecord(record)) return {};
    if (typeof record.format === 'number' && record.format > FORMAT) {
      throw new CommandError(
        `the controller in "${this.path}" has format ${record.format}, and this juju-local knows format ${FORMAT}; ` +
          'use the newer juju-local that started it',
      );
    }
    return record;
  }
}
