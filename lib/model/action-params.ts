import { parse } from 'yaml';
import { ACTION_NAME } from './charm-files.js';
import { isRecord } from './state.js';
import { ModelError } from './types.js';

const MAX_DEPTH = 50;

export interface ActionArgument {
  path: string[];
  text: string;
}

export interface ActionParamOptions {
  /** The content of `--params`, whose maps the client can send. */
  file?: Record<string, unknown>;
  stringArgs?: boolean;
  parseValue?(text: string, key: string): unknown;
}

/** Splits one `key.key=value` argument of `juju run`. */
export function actionArgument(word: string): ActionArgument {
  const at = word.indexOf('=');
  if (at < 0) throw new ModelError(`argument "${word}" must be of the form key.key.key...=value`);
  const path = word.slice(0, at).split('.');
  const bad = path.find((key) => !ACTION_NAME.test(key));
  if (bad !== undefined) {
    throw new ModelError(
      `key "${bad}" must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric and hyphens`,
    );
  }
  if (path.length > MAX_DEPTH) throw new ModelError(`key "${path[0]}…" is nested deeper than ${MAX_DEPTH} levels`);
  return { path, text: word.slice(at + 1) };
}

/** Stands for a value with a map in it, which the client cannot send unless a later argument replaces it. */
const UNSENDABLE = Symbol('a map');

function holdsMap(value: unknown): boolean {
  return isRecord(value) || (Array.isArray(value) && value.some(holdsMap));
}

function holdsUnsendable(value: unknown): boolean {
  return value === UNSENDABLE || (isRecord(value) && Object.values(value).some(holdsUnsendable));
}

function withValue(params: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const map = isRecord(params) ? params : {};
  return { ...map, [key]: withValue(Object.hasOwn(map, key) ? map[key] : undefined, rest, value) };
}

function parseYaml(text: string): unknown {
  try {
    return parse(text, { version: '1.1', logLevel: 'error' });
  } catch (error) {
    throw new ModelError(`yaml: ${(error as Error).message}`, { cause: error });
  }
}

/**
 * The parameters that Juju's client sends for these arguments.
 * https://github.com/juju/juju/blob/v3.6-rc1/cmd/juju/action/run.go
 */
export function actionParams(
  args: readonly ActionArgument[],
  options: ActionParamOptions = {},
): Record<string, unknown> {
  const { file = {}, stringArgs = false, parseValue = parseYaml } = options;
  let params: unknown = file;
  for (const { path, text } of args) {
    // Text with no YAML document in it, such as nothing or a comment, stays text.
    const value = stringArgs || /^\s*(#.*)?$/.test(text) ? text : (parseValue(text, path.join('.')) ?? null);
    params = withValue(params, path, holdsMap(value) ? UNSENDABLE : value);
  }
  if (holdsUnsendable(params)) throw new ModelError('json: unsupported type: map[interface {}]interface {}');
  return params as Record<string, unknown>;
}
