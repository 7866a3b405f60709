// Hooks of one name mostly read the same things. `dispatch` has its shell read those while Node is still starting.
// The list is a shell script. A command that only the last hook made is in it as a comment.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

const MOST_READS = 32;
const PLAIN_READS = ['relation-ids', 'relation-list', 'relation-get', 'network-get', 'unit-get', 'goal-state'];

/** Whether it changes nothing, so that running it for nothing is harmless. */
export const isRead = (tool: string, args: readonly string[]): boolean =>
  PLAIN_READS.includes(tool) || (tool === 'secret-get' && args.includes('--peek'));

/** Whether a read may give something else after it. */
export const affectsReads = (tool: string): boolean => /^(relation-set|secret-(set|add|remove))$/.test(tool);

export class UsualReads {
  /** The commands that the shell runs unasked, in order. */
  readonly ahead: string[];
  private readonly lines: string[];
  private readonly made = new Set<string>();

  constructor(private readonly path: string) {
    this.lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : [];
    this.ahead = this.lines.flatMap((line) => /^call (.*)/s.exec(line)?.[1] ?? []);
  }

  note(command: string): void {
    if (this.made.size < MOST_READS && !command.includes('\n')) this.made.add(command);
  }

  save(): void {
    const isUsual = (command: string): boolean => this.ahead.includes(command) || this.lines.includes(`# ${command}`);
    const lines = [...this.made].map((command) => `${isUsual(command) ? 'call' : '#'} ${command}`);
    const folder = dirname(this.path);
    try {
      if (this.path.endsWith('/of-remove')) return rmSync(folder, { recursive: true, force: true });
      if (lines.join() === this.lines.join()) return;
      if (!existsSync(folder)) mkdirSync(folder, 0o700);
      writeFileSync(`${folder}/.draft`, `${lines.join('\n')}\n`, { mode: 0o600 });
      renameSync(`${folder}/.draft`, this.path);
    } catch {
      // The list only saves time, so a full /run must not fail the hook.
    }
  }
}
