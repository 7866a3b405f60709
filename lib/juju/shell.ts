// Runs hook tools through the shell that `dispatch` has started beside this process.
import { readSync, writeSync } from 'node:fs';
import type { ToolResult } from './boundary.js';

const [REPLIES, COMMANDS] = [4, 5];
const EARLY = ['state-get', 'config-get', 'is-leader'];

/** A process that the charm starts inherits the variable, and not the descriptors. */
export const hasShell = process.env.CHARMKIT_SHELL === String(process.pid);

const buffer = Buffer.allocUnsafeSlow(65_536);

const quoted = (...words: string[]): string => words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');

/** Each field ends with a NUL, which no tool prints. */
function receive(fields: number): string[] {
  const chunks: Buffer[] = [];
  for (let missing = fields; missing > 0;) {
    const chunk = Buffer.from(buffer.subarray(0, readSync(REPLIES, buffer)));
    if (chunk.length === 0) throw new Error('the shell that runs the hook tools has ended');
    for (let at = chunk.indexOf(0); at >= 0; at = chunk.indexOf(0, at + 1)) missing--;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString().split('\0');
}

const resultOf = ([stdout = '', exitCode, stderr = '']: string[]): ToolResult => ({
  exitCode: Number(exitCode),
  stdout,
  stderr,
});

let early: Map<string, ToolResult> | undefined;

/** What the shell ran unasked. Each answer serves once. */
function earlyAnswers(): Map<string, ToolResult> {
  if (early) return early;
  const fields = receive(EARLY.length * 3);
  early = new Map(EARLY.map((tool, index) => [quoted(tool, '--format=json'), resultOf(fields.slice(index * 3))]));
  return early;
}

function exchange(script: string, fields: number): string[] {
  earlyAnswers();
  // In braces, the shell reads it all before it answers, so neither pipe can fill up while the other is waited on.
  const bytes = Buffer.from(`{\n${script}\n}\n`);
  for (let sent = 0; sent < bytes.length;) sent += writeSync(COMMANDS, bytes, sent);
  return receive(fields);
}

export function callInShell(tool: string, args: readonly string[], input?: string): ToolResult {
  if (input !== undefined) return resultOf(exchange(`feed ${quoted(input, tool, ...args)}`, 3));
  const command = quoted(tool, ...args);
  const answer = earlyAnswers().get(command);
  earlyAnswers().delete(command);
  return answer ?? resultOf(exchange(`call ${command}`, 3));
}

/** For tools that only read: one that fails is run again by itself, for its message. */
export function callEachInShell(tool: string, argLists: readonly (readonly string[])[]): ToolResult[] {
  if (argLists.length === 0) return [];
  const commands = argLists.map((args) => `${quoted(tool, ...args)} </dev/null 2>/dev/null; printf '\\0%s\\0' $?`);
  const fields = exchange(commands.join('\n'), argLists.length * 2);
  return argLists.map((args, index) => {
    const [stdout = '', exitCode] = fields.slice(index * 2, index * 2 + 2);
    return exitCode === '0' ? { exitCode: 0, stdout, stderr: '' } : callInShell(tool, args);
  });
}
