import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import type { JujuBoundary, ToolResult } from './boundary.js';
import { callEachInShell, callInShell, hasShell } from './shell.js';

function spawnTool(tool: string, args: readonly string[], input?: string): ToolResult {
  const { status, stdout, stderr, error } = process.getBuiltinModule('node:child_process').spawnSync(tool, args, {
    input,
    stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  return { exitCode: status ?? 127, stdout: stdout ?? '', stderr: stderr || (error?.message ?? '') };
}

const call = hasShell ? callInShell : spawnTool;
const callEach = hasShell ? callEachInShell : undefined;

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
