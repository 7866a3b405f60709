// Runs hook tools through the shell that `dispatch` has started beside this process.
import { readSync, writeSync } from 'node:fs';
import type { ToolResult } from './boundary.js';
import { affectsReads, isRead, UsualReads } from './usual-reads.js';

const [REPLIES, COMMANDS] = [4, 5];
const EARLY = ['state-get', 'config-get', 'is-leader'];
/** Up to this many reads of one tool count among a hook's usual ones. */
const FEW = 8;

/** A process that the charm starts inherits the variable, and not the descriptors. */
export const hasShell = process.env.CHARMKIT_SHELL === String(process.pid);

const buffer = Buffer.allocUnsafeSlow(65_536);

const quoted = (...words: string[]): string => words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');

/** What has come from the shell and is not used yet: whole fields, and the start of the next. */
const received = { fields: [] as string[], rest: [] as Buffer[] };

/** Each field ends with a NUL, which no tool prints. */
function receive(count: number): string[] {
  while (received.fields.length < count) {
    const chunk = Buffer.from(buffer.subarray(0, readSync(REPLIES, buffer)));
    if (chunk.length === 0) throw new Error('the shell that runs the hook tools has ended');
    const end = chunk.lastIndexOf(0);
    if (end >= 0) {
      const text = Buffer.concat([...received.rest.splice(0), chunk.subarray(0, end)]).toString();
      received.fields.push(...text.split('\0'));
    }
    received.rest.push(chunk.subarray(end + 1));
  }
  return received.fields.splice(0, count);
}

const resultOf = ([stdout = '', exitCode, stderr = '']: string[]): ToolResult => ({
  exitCode: Number(exitCode),
  stdout,
  stderr,
});

const usual = hasShell ? new UsualReads(process.env.CHARMKIT_READS ?? '') : undefined;
/** What the shell runs unasked, and has yet to be heard about. */
const awaited = [...EARLY.map((tool) => quoted(tool, '--format=json')), ...(usual?.ahead ?? [])];
/** The answers to those. Each serves once. */
const early = new Map<string, ToolResult>();
let hasWritten = false;

/** Takes the early answers up to that of `command`, or else all of them. */
function awaitEarly(command?: string): void {
  while (awaited.length > 0 && !early.has(command ?? '')) early.set(awaited.shift() as string, resultOf(receive(3)));
}

if (usual) {
  process.on('exit', () => {
    // No tool may outlast the hook, and the shell must have read the list before it is replaced.
    awaitEarly();
    usual.save();
  });
}

function exchange(script: string, fields: number): string[] {
  awaitEarly();
  // In braces, the shell reads it all before it answers, so neither pipe can fill up while the other is waited on.
  const bytes = Buffer.from(`{\n${script}\n}\n`);
  for (let sent = 0; sent < bytes.length;) sent += writeSync(COMMANDS, bytes, sent);
  return receive(fields);
}

export function callInShell(tool: string, args: readonly string[], input?: string): ToolResult {
  const command = quoted(tool, ...args);
  if (affectsReads(tool)) {
    hasWritten = true;
    awaitEarly();
    for (const read of usual?.ahead ?? []) early.delete(read);
  }
  if (input !== undefined) return resultOf(exchange(`feed ${quoted(input)} ${command}`, 3));
  if (!hasWritten && isRead(tool, args)) usual?.note(command);
  awaitEarly(command);
  const answer = early.get(command);
  early.delete(command);
  return answer ?? resultOf(exchange(`call ${command}`, 3));
}

/** For tools that only read: one that fails is run again by itself, for its message. */
export function callEachInShell(tool: string, argLists: readonly (readonly string[])[]): ToolResult[] {
  if (argLists.length <= FEW) return argLists.map((args) => callInShell(tool, args));
  const commands = argLists.map((args) => `${quoted(tool, ...args)} </dev/null 2>/dev/null; printf '\\0%s\\0' $?`);
  const fields = exchange(commands.join('\n'), argLists.length * 2);
  return argLists.map((args, index) => {
    const [stdout = '', exitCode] = fields.slice(index * 2, index * 2 + 2);
    return exitCode === '0' ? { exitCode: 0, stdout, stderr: '' } : callInShell(tool, args);
  });
}
