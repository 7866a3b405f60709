// The commands of a machine in memory, as a test plays them.
import type { CommandOptions, CommandResult } from '../plan/machine.js';

type CommandAnswer = Partial<CommandResult> | undefined | void;

/**
 * Plays a command that a charm runs. By default the command exits with 0 and prints nothing.
 * Return `ended: 'timed-out'` to play a daemon that keeps running.
 *
 * @example
 * machine.defineCommand('nginx', (args) => (args.includes('-t') ? { exitCode: 1, stderr: 'bad port' } : {}));
 */
export type CommandHandler = (
  args: readonly string[],
  options: CommandOptions,
) => CommandAnswer | Promise<CommandAnswer>;

export class Commands {
  readonly #handlers = new Map<string, CommandHandler>();

  constructor(private readonly sleep: (ms: number) => Promise<void>) {}

  define(command: string, handler: CommandHandler): void {
    this.#handlers.set(command, handler);
  }

  async run(command: string, args: readonly string[], options: CommandOptions): Promise<CommandResult> {
    const handler = this.#handlers.get(command) ?? this.#handlers.get(command.slice(command.lastIndexOf('/') + 1));
    if (!handler) return { ended: 'missing', exitCode: -1, stdout: '', stderr: `cannot run ${command}: ENOENT` };
    const { ended = 'exited', exitCode = 0, stdout = '', stderr = '' } = (await handler(args, options)) ?? {};
    const { until, timeoutMs = 60_000 } = options;
    if (until && [stdout, stderr].some((text) => text.search(until) >= 0)) {
      return { ended: 'matched', exitCode: -1, stdout, stderr };
    }
    if (ended === 'timed-out') await this.sleep(timeoutMs);
    return { ended, exitCode: ended === 'exited' ? exitCode : -1, stdout, stderr };
  }
}
