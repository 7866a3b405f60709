import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const SYSTEM_PATH = '/usr/sbin:/usr/bin';

/** A file that ships beside this module. */
export function asset(path: string): string {
  return fileURLToPath(new URL(path, import.meta.url));
}

export function findCommand(name: string, path: string): string | undefined {
  return path
    .split(delimiter)
    .map((directory) => join(directory, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

/** Runs a host command and gives its output. A failure quotes the end of what it printed. */
export async function runOnHost(argv: readonly string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  // Loaded late, since every juju-local command imports this module and few of them get here.
  const { execa } = await import('execa');
  const [command = '', ...args] = argv;
  const result = await execa(command, args, {
    env: { PATH: `${SYSTEM_PATH}:${process.env.PATH}`, ...env },
    stdin: 'ignore',
    reject: false,
  });
  if (!result.failed) return result.stdout;
  const output = (result.stderr || result.stdout || '').trim().split('\n').slice(-8).join('\n');
  throw new Error(output || result.shortMessage);
}

export async function waitUntil(what: string, condition: () => boolean): Promise<void> {
  const deadline = Date.now() + 60_000;
  while (!condition()) {
    if (Date.now() > deadline) throw new Error(`gave up after 60 s of waiting for ${what}`);
    await sleep(20);
  }
}
