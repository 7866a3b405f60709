import { MachineError, type CommandOptions, type CommandResult } from '../../plan/machine.js';

const KEPT_FOR_MATCHING = 16_384;
export const DOWNLOAD: CommandOptions = { timeoutMs: 15 * 60_000 };

export async function runCommand(
  command: string,
  args: readonly string[],
  options: CommandOptions = {},
): Promise<CommandResult> {
  const { execa } = await import('execa');
  const child = execa(command, args, {
    input: options.input ?? '',
    // Juju gives a hook no HOME, and its PATH may lack the snaps.
    env: { HOME: '/root', PATH: `${process.env.PATH}:/usr/sbin:/sbin:/snap/bin`, ...options.env },
    timeout: options.timeoutMs ?? 60_000,
    forceKillAfterDelay: 2000,
    stripFinalNewline: false,
    reject: false,
  });

  let matched = false;
  const { until } = options;
  for (const stream of until ? [child.stdout, child.stderr] : []) {
    let recent = '';
    stream.on('data', (chunk: Buffer) => {
      recent = recent.slice(-KEPT_FOR_MATCHING) + chunk.toString();
      if (matched || recent.search(until as RegExp) < 0) return;
      matched = true;
      child.kill();
    });
  }

  const { exitCode, signal, timedOut, stdout = '', stderr = '', code } = await child;
  if (matched || timedOut) return { ended: matched ? 'matched' : 'timed-out', exitCode: -1, stdout, stderr };
  if (exitCode === undefined && signal === undefined) {
    return { ended: 'missing', exitCode: -1, stdout, stderr: `cannot run ${command}: ${code}` };
  }
  return { ended: 'exited', exitCode: exitCode ?? 128, stdout, stderr };
}

/** Gives the command's output, or throws with its reason. */
export async function mustRun(command: string, args: string[], options?: CommandOptions): Promise<string> {
  const { exitCode, ended, stdout, stderr } = await runCommand(command, args, options);
  if (exitCode === 0) return stdout;
  const reason = stderr.trim().replace(/\s+/g, ' ').slice(-300) || ended;
  // Later arguments may hold a user's flags.
  throw new MachineError(`${command} ${args.find((arg) => !arg.startsWith('-')) ?? ''} failed: ${reason}`);
}
