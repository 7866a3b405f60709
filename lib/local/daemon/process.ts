import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../errors.js';
import type { LocalMachine } from '../machines/index.js';

/** Juju waits this long for pipes that a hook's background children hold open. */
const PIPE_GRACE_MS = 100;
const OUTPUT_LIMIT = 16 * 1024 * 1024;
const LINE_LIMIT = 64 * 1024;

type Stream = 'stdout' | 'stderr';

export interface Invocation {
  argv: string[];
  cwd: string;
  env: Readonly<Record<string, string>>;
  /** Kills the process and its children. */
  signal: AbortSignal;
  /** With this, the output is passed on by the line and not kept. */
  onLine?: (stream: Stream, line: string) => void;
}

export interface Ending {
  exitCode: number | 'killed';
  stdout: string;
  stderr: string;
}

/** Reads a stream. Call the returned function to stop reading and get the text that was kept. */
function collect(stream: Readable | null, onLine?: (line: string) => void): () => string {
  let text = '';
  const take = (chunk: string): void => {
    if (text.length < OUTPUT_LIMIT) text += chunk;
    if (!onLine) return;
    const lines = text.split('\n');
    text = (lines.at(-1)?.length ?? 0) < LINE_LIMIT ? (lines.pop() ?? '') : '';
    for (const line of lines) onLine(line);
  };
  stream?.setEncoding('utf8').on('data', take);
  return () => {
    stream?.off('data', take).resume();
    if (!onLine) return text;
    if (text !== '') onLine(text);
    return '';
  };
}

function killGroup(leader: number | undefined): void {
  try {
    if (leader !== undefined) process.kill(-leader, 'SIGKILL');
  } catch {
    // The process has already ended.
  }
}

async function run(machine: LocalMachine, { argv, cwd, env, signal, onLine }: Invocation): Promise<Ending> {
  // A machine gives its commands HOME and PWD, and Juju does not.
  const child = machine.spawn('/usr/bin/env', ['-u', 'HOME', '-u', 'PWD', ...argv], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const stdout = collect(child.stdout, onLine?.bind(null, 'stdout'));
  const stderr = collect(child.stderr, onLine?.bind(null, 'stderr'));
  const closed = new Promise((resolve) => child.once('close', resolve));
  const kill = (): void => killGroup(child.pid);
  signal.addEventListener('abort', kill);
  await once(child, 'exit').finally(() => signal.removeEventListener('abort', kill));
  // A busy daemon may reach the timer before it has read the pipes, so it waits one more turn of the event loop.
  await Promise.race([closed, sleep(PIPE_GRACE_MS).then(() => nextTurn())]);
  const fatal = child.signalCode;
  const exitCode =
    fatal === 'SIGKILL' || fatal === 'SIGTERM'
      ? 'killed'
      : fatal
        ? 128 + constants.signals[fatal]
        : (child.exitCode ?? 1);
  return { exitCode, stdout: stdout(), stderr: stderr() };
}

/** Runs a process on a machine. One that cannot be started ends as it would in a shell. */
export async function runProcess(machine: LocalMachine, invocation: Invocation): Promise<Ending> {
  try {
    return await run(machine, invocation);
  } catch (error) {
    invocation.onLine?.('stderr', messageOf(error));
    return { exitCode: 126, stdout: '', stderr: `${messageOf(error)}\n` };
  }
}
