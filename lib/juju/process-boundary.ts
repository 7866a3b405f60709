import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import type { JujuBoundary, ToolResult } from './boundary.js';

/** From here on, one shell that starts every tool costs less than Node forking itself for each. */
const LOOP_FROM = 3;
const SEPARATOR = '\u001e';

function call(tool: string, args: readonly string[], input?: string): ToolResult {
  const stdin = input === undefined ? 'ignore' : 'pipe';
  const { status, stdout, stderr, error } = spawnSync(tool, args, {
    input,
    stdio: [stdin, 'pipe', 'pipe'],
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  return { exitCode: status ?? 127, stdout: stdout ?? '', stderr: stderr || (error?.message ?? '') };
}

const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** For tools that print JSON, in which the separator cannot appear raw. */
function callEach(tool: string, argLists: readonly (readonly string[])[]): ToolResult[] {
  if (argLists.length < LOOP_FROM) return argLists.map((args) => call(tool, args));
  const lines = argLists.map(
    (args) => `${[tool, ...args].map(quote).join(' ')} </dev/null && printf '\\036' || printf '!\\036'`,
  );
  const outputs = call('/bin/sh', [], `{\n${lines.join('\n')}\n}`)
    .stdout.split(SEPARATOR)
    .slice(0, -1);
  return argLists.map((args, index) => {
    const stdout = outputs[index];
    return stdout === undefined || stdout.endsWith('!') ? call(tool, args) : { exitCode: 0, stdout, stderr: '' };
  });
}

function withFile<T>(content: string, use: (path: string) => T): T {
  // In memory where possible, so that a secret never reaches the disk and a full disk does not matter.
  const directory = mkdtempSync(`${existsSync('/dev/shm') ? '/dev/shm' : '/tmp'}/charmkit-`);
  try {
    writeFileSync(`${directory}/content`, content, { mode: 0o600 });
    return use(`${directory}/content`);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

/** The Juju that started this process. */
export const processBoundary: JujuBoundary = { env: process.env, call, callEach, withFile };
