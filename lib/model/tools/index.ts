import type { ToolResult } from '../../juju/boundary.js';
import type { HookContext } from '../context.js';
import type { Bag } from '../state.js';
import { ModelError, type ToolInput } from '../types.js';
import { actionTools } from './action-tools.js';
import { Call, dashed, optionsOf, UsageError, type Tool } from './command.js';
import { networkTools } from './network-tools.js';
import { formatted, formattedBag } from './output.js';
import { relationTools } from './relation-tools.js';
import { secretTools } from './secret-tools.js';
import { storageTools } from './storage-tools.js';
import { unitTools } from './unit-tools.js';

/**
 * Linux's limit on one argument of a command. It is checked here because a hook that runs in process starts no command.
 */
const MAX_ARGUMENT_BYTES = 131_071;

const tools = new Map(
  Object.entries({ ...unitTools, ...relationTools, ...networkTools, ...secretTools, ...actionTools, ...storageTools }),
);

/** The names to put on a hook's `PATH`. */
export const hookTools: readonly string[] = [...tools.keys()].sort();

/** Whether this call reads its standard input. */
export function readsStdin(tool: string, args: readonly string[]): boolean {
  if (tool !== 'relation-set' && tool !== 'state-set') return false;
  return args.some((arg, index) => arg === '--file=-' || (arg === '--file' && args[index + 1] === '-'));
}

function help(name: string, tool: Tool): string {
  const options = [...optionsOf(tool)].map(
    ([option, { takesValue }]) => `${dashed(option)}${takesValue ? ' <value>' : ''}\n`,
  );
  return `Usage: ${name} [options] ${tool.usage}\n\nOptions:\n${options.join('')}`;
}

function output(context: HookContext, name: string, args: readonly string[], input: ToolInput): string {
  const tool = tools.get(name);
  if (!tool) throw new ModelError(`bad request: unknown command: ${name}`);
  for (const arg of args) {
    if (arg.includes('\0')) throw new ModelError('an argument holds a NUL byte');
    if (arg.length * 3 > MAX_ARGUMENT_BYTES && Buffer.byteLength(arg) > MAX_ARGUMENT_BYTES) {
      throw new ModelError('argument list too long');
    }
  }
  const call = new Call(tool, args, input);
  if (call.flag('help')) return help(name, tool);
  if (call.args.length > (tool.maxArgs ?? Infinity)) {
    const surplus = call.args.slice(tool.maxArgs).map((arg) => JSON.stringify(arg));
    throw new UsageError(`unrecognized args: [${surplus.join(' ')}]`);
  }
  if (!tool.formats) return (tool.run(context, call) as string | undefined) ?? '';
  const wanted = call.value('format') ?? tool.formats[0];
  const format = tool.formats.find((known) => known === wanted);
  if (!format) throw new UsageError(`invalid value "${wanted}" for option --format: unknown format "${wanted}"`);
  const value = tool.run(context, call);
  const text =
    name === 'relation-get' && value instanceof Map ? formattedBag(value as Bag, format) : formatted(value, format);
  const path = call.value('o');
  if (path === undefined) return text;
  try {
    if (!input.writeFile) throw new Error('no files here');
    input.writeFile(path, text);
  } catch (error) {
    throw new ModelError(`cannot write ${path}`, { cause: error });
  }
  return '';
}

export function callTool(context: HookContext, name: string, args: readonly string[], input: ToolInput): ToolResult {
  if (name === 'relation-model-get' && context.world.traits.relationModelGet === 'missing') {
    return { exitCode: 127, stdout: '', stderr: `${name}: command not found\n` };
  }
  try {
    return { exitCode: 0, stdout: output(context, name, args, input), stderr: '' };
  } catch (error) {
    if (!(error instanceof UsageError || error instanceof ModelError)) throw error;
    return { exitCode: error instanceof UsageError ? 2 : 1, stdout: '', stderr: `ERROR ${error.message}\n` };
  }
}
