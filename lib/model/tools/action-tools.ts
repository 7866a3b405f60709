import { ACTION_NAME } from '../charm-files.js';
import type { HookContext } from '../context.js';
import { isRecord } from '../state.js';
import { ModelError, type Task } from '../types.js';
import { ALL_FORMATS, UsageError, type Tool } from './command.js';

const RESERVED_KEYS = ['stdout', 'stderr', 'stdout-encoding', 'stderr-encoding'];

function runningAction({ task }: HookContext): Task {
  if (!task?.action) throw new ModelError('not running an action');
  return task;
}

function member(value: unknown, key: string): unknown {
  return isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

function parseResult(arg: string): { path: string[]; value: string } {
  const split = arg.indexOf('=');
  if (split < 0) throw new UsageError(`argument "${arg}" must be of the form key...=value`);
  const path = arg.slice(0, split).split('.');
  for (const key of path) {
    if (RESERVED_KEYS.includes(key)) throw new UsageError(`cannot set reserved action key "${key}"`);
    if (ACTION_NAME.test(key)) continue;
    throw new UsageError(
      `key "${key}" must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric, hyphens and periods`,
    );
  }
  return { path, value: arg.slice(split + 1) };
}

function setAt(results: Record<string, unknown>, [key = '', ...rest]: string[], value: string): void {
  const existing = member(results, key);
  const inner = isRecord(existing) ? existing : {};
  results[key] = rest.length === 0 ? value : inner;
  if (rest.length > 0) setAt(inner, rest, value);
}

export const actionTools: Record<string, Tool> = {
  'action-get': {
    usage: '[<key>[.<key>.<key>...]]',
    formats: ALL_FORMATS,
    maxArgs: 1,
    run: (context, { args }) =>
      (args[0]?.split('.') ?? []).reduce<unknown>(member, runningAction(context).action?.params),
  },
  'action-set': {
    usage: '<key>=<value> [<key>=<value> ...]',
    run(context, { args }) {
      const given = args.map(parseResult);
      const { results } = runningAction(context);
      for (const { path, value } of given) setAt(results, path, value);
    },
  },
  'action-fail': {
    usage: '["<failure message>"]',
    maxArgs: 1,
    run(context, { args }) {
      runningAction(context);
      context.actionFailure = args[0] ?? 'action failed without reason given, check action for errors';
    },
  },
  'action-log': {
    usage: '<message>',
    run(context, call) {
      call.required(0, 'no message specified');
      const task = runningAction(context);
      task.log.push({ time: context.world.now(), message: call.args.join(' ') });
      context.world.notify({ kind: 'task-logged', task });
    },
  },
};
