import type { Socket } from 'node:net';
import { parseArgs } from 'node:util';
import type { ToolResult } from '../../juju/boundary.js';
import type { ExecOptions } from '../../model/index.js';
import { CommandError, messageOf, UsageError } from '../errors.js';
import { Channel } from '../sockets.js';
import type { ModelRunner } from './model-runner.js';
import { AGENT_STARTED } from './guest.js';
import { callHookTool } from './hook-tools.js';
import { linksIn } from './links.js';
import type { Ending } from './process.js';

const EXEC_OPTIONS = {
  unit: { type: 'string', short: 'u' },
  relation: { type: 'string', short: 'r' },
  'remote-unit': { type: 'string' },
  'remote-app': { type: 'string' },
  'force-remote-unit': { type: 'boolean' },
  'no-context': { type: 'boolean' },
} as const;

function parseExec(args: string[]): ExecOptions & { unit?: string; command: string } {
  let parsed;
  try {
    parsed = parseArgs({ args, options: EXEC_OPTIONS, allowPositionals: true });
  } catch (cause) {
    throw new UsageError(messageOf(cause), { cause });
  }
  const { values, positionals } = parsed;
  const unit = values['no-context'] ? undefined : (values.unit ?? positionals.shift());
  if (!values['no-context'] && !unit) throw new UsageError('missing unit-name');
  const [command, ...surplus] = positionals;
  if (command === undefined) throw new UsageError('missing commands');
  if (surplus.length > 0) throw new UsageError(`unrecognized args: ${JSON.stringify(surplus)}`);
  const relation = values.relation?.replace(/.*:/, '');
  if (relation !== undefined && !/^\d+$/.test(relation))
    throw new UsageError(`invalid relation id "${values.relation}"`);
  const relationId = relation === undefined ? undefined : Number(relation);
  return { unit: unit?.replace(/^unit-(.+)-(\d+)$/, '$1/$2'), command, relationId, remoteUnit: values['remote-unit'] };
}

const resultOf = (ending: Ending): ToolResult => ({
  ...ending,
  exitCode: ending.exitCode === 'killed' ? 137 : ending.exitCode,
});

async function jujuExec(runner: ModelRunner, machine: string, context: string, args: string[]): Promise<ToolResult> {
  if (context !== '') throw new UsageError(`juju-exec cannot be called from within a hook, have context "${context}"`);
  const { unit, command, ...options } = parseExec(args);
  if (unit === undefined) return resultOf(await runner.execOnMachine(machine, command));
  if (!runner.model.machine(machine).units.includes(unit))
    throw new CommandError(`unit "${unit}" not found on this machine`);
  const { ending, outcome } = await runner.execLocally(unit, command, options);
  if (ending.exitCode !== 0 || outcome.result === 'done') return resultOf(ending);
  // The command succeeded, but its changes were not committed. It must fail, or a timer's service would not try again.
  return { ...ending, exitCode: 1, stderr: `${ending.stderr}ERROR ${outcome.error ?? 'the commit failed'}\n` };
}

async function agentStarted(runner: ModelRunner, machine: string, [links = '[]']: string[]): Promise<ToolResult> {
  await runner.restartAgent(machine, linksIn(links));
  return { exitCode: 0, stdout: '', stderr: '' };
}

/** Serves one hook tool, `juju-exec` or start of `jujud` on a machine. */
export async function serveAgentSocket(runner: ModelRunner, machine: string, socket: Socket): Promise<void> {
  const client = new Channel(socket);
  const [tool = '', context = '', ...args] = await client.receive();
  let answer: Promise<ToolResult>;
  if (tool === 'juju-exec') answer = jujuExec(runner, machine, context, args);
  else if (tool === AGENT_STARTED) answer = agentStarted(runner, machine, args);
  else answer = callHookTool(client, () => runner.runOf(machine, context), tool, args);
  const { exitCode, stdout, stderr } = await answer.catch((error: unknown) => ({
    exitCode: error instanceof UsageError ? 2 : 1,
    stdout: '',
    stderr: `ERROR ${messageOf(error)}\n`,
  }));
  client.send('exit', String(exitCode), stdout, stderr);
  runner.changed();
}
