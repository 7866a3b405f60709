import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { eventually } from '../../e2e/support/controller.js';
import type { Model } from '../support/model.js';
import type { Transcript } from './transcript.js';

const MACHINES = ['0', '1', '2'];
const PRINT_LOGS = 'cd /var/log/probe 2>/dev/null && grep -H "" *.log; true';
const PRINT_STEPS = 'cd /var/log/probe; for file in step-*; do echo "#### $file"; cat $file; done';

/** Each probe unit's log, by a name such as `a-0`. */
export type Logs = Record<string, string>;

/** Writes down what a controller does, in the form of the recordings. */
export class Recorder {
  #commands = '';
  #hooks = '';
  #seen: Logs = {};

  /** `quietMs` is how long the controller can take to start a hook that is due. */
  constructor(
    readonly model: Model,
    private readonly charms: string,
    private readonly quietMs: number,
  ) {}

  async command(args: string[]): Promise<void> {
    const { shown, exitCode } = await this.model.attempt(args, { cwd: this.charms });
    this.#commands += `$ juju ${args.join(' ').replace('./', '')}\n${shown}exit ${exitCode}\n`;
  }

  async until(what: string, holds: (logs: Logs) => boolean): Promise<void> {
    await eventually(what, async () => holds(await this.#logs()), 300_000);
  }

  /** Waits until no more hooks come, and writes down those since the last time. */
  async settle(heading: string): Promise<void> {
    let logs: Logs = {};
    const quiet = async () => {
      if (await this.#busy()) return false;
      logs = await this.#logs();
      if (this.quietMs === 0) return true;
      await sleep(this.quietMs);
      return !(await this.#busy()) && isDeepStrictEqual(await this.#logs(), logs);
    };
    await eventually(`the hooks of "${heading}" to end`, quiet, 300_000);
    this.#hooks += `## ${heading}\n`;
    for (const unit of Object.keys(logs).sort()) {
      this.#hooks += logs[unit].slice(this.#seen[unit]?.length).replace(/^(?=.)/gm, `${unit}: `);
    }
    this.#seen = logs;
  }

  async finish(): Promise<Transcript> {
    const tools = await this.model.onMachines(MACHINES, PRINT_STEPS);
    return { commands: this.#commands, hooks: this.#hooks, tools: tools.join('\n') };
  }

  async #busy(): Promise<boolean> {
    const daemons = Object.values(await this.model.units()).map((unit) => unit['juju-status']);
    return daemons.some(({ current, life }) => ['executing', 'allocating'].includes(current) || life !== undefined);
  }

  async #logs(): Promise<Logs> {
    const logs: Logs = {};
    const text = (await this.model.onMachines(MACHINES, PRINT_LOGS)).join('\n');
    for (const [, unit, line] of text.matchAll(/^([\w-]+)\.log:([^\n]*)/gm))
      logs[unit] = `${logs[unit] ?? ''}${line}\n`;
    return logs;
  }
}
