import { parseBoolean } from '../config.js';
import type { HookContext, JoinedRelation } from '../context.js';
import { ModelError, type ToolInput } from '../types.js';
import type { Format } from './output.js';

/** Exit code 2. A ModelError is exit code 1. */
export class UsageError extends Error {
  override name = 'UsageError';
}

export interface Tool {
  /** The positional arguments, for `--help`. */
  usage: string;
  /** Names, with synonyms after `|`. Those that end in `=` take a value. */
  options?: readonly string[];
  /** The first is the default. Without any, the tool takes no `--format`, and prints only what text it returns. */
  formats?: readonly Format[];
  maxArgs?: number;
  run(context: HookContext, call: Call): unknown;
}

export const ALL_FORMATS: readonly Format[] = ['smart', 'json', 'yaml'];
export const RELATION_OPTION = 'r|relation=';

const optionTables = new WeakMap<Tool, Map<string, { name: string; takesValue: boolean }>>();

export function optionsOf(tool: Tool): ReadonlyMap<string, { name: string; takesValue: boolean }> {
  let table = optionTables.get(tool);
  if (table) return table;
  optionTables.set(tool, (table = new Map()));
  for (const spec of ['help|h', ...(tool.options ?? []), ...(tool.formats ? ['format=', 'o|output='] : [])]) {
    const names = spec.replace('=', '').split('|');
    for (const name of names) table.set(name, { name: names[0] ?? name, takesValue: spec.endsWith('=') });
  }
  return table;
}

export function dashed(name: string): string {
  return name.length === 1 ? `-${name}` : `--${name}`;
}

/** One command line, parsed as Juju does: options may follow positionals, and `--` ends them. */
export class Call {
  readonly args: string[] = [];
  readonly #values = new Map<string, string>();

  constructor(
    tool: Tool,
    words: readonly string[],
    private readonly input: ToolInput,
  ) {
    const options = optionsOf(tool);
    const rest = [...words];
    for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
      if (word === '--') this.args.push(...rest.splice(0));
      else if (word === '-' || !word.startsWith('-')) this.args.push(word);
      else {
        const [, name = '', attached] = /^--([^=]*)(?:=(.*))?$/s.exec(word) ?? /^-(.)(?:=?(.+))?$/s.exec(word) ?? [];
        const option = options.get(name);
        if (!option) throw new UsageError(`option provided but not defined: ${word.split('=')[0]}`);
        const value = attached ?? (option.takesValue ? rest.shift() : 'true');
        if (value === undefined) throw new UsageError(`option needs an argument: ${dashed(name)}`);
        if (!option.takesValue && parseBoolean(value) === undefined) {
          throw new UsageError(`invalid value "${value}" for option ${dashed(name)}: parse error`);
        }
        this.#values.set(option.name, value);
      }
    }
  }

  value(option: string): string | undefined {
    return this.#values.get(option);
  }

  flag(option: string): boolean {
    const value = this.#values.get(option);
    return value !== undefined && parseBoolean(value) === true;
  }

  required(index: number, complaint: string): string {
    const arg = this.args[index];
    if (arg === undefined) throw new UsageError(complaint);
    return arg;
  }

  /** The first argument, unless it is absent or `-`, which ask for every key. */
  get key(): string | undefined {
    return this.args[0] === '-' ? undefined : this.args[0] || undefined;
  }

  /** `key=value` arguments, both sides trimmed. */
  pairs(): Map<string, string> {
    const pairs = new Map<string, string>();
    for (const arg of this.args) {
      const split = arg.indexOf('=');
      const key = arg.slice(0, Math.max(split, 0)).trim();
      if (key === '') throw new UsageError(`expected "key=value", got ${JSON.stringify(arg)}`);
      if (pairs.has(key)) throw new UsageError(`key "${key}" specified more than once`);
      pairs.set(key, arg.slice(split + 1).trim());
    }
    return pairs;
  }

  readFile(path: string): string {
    try {
      if (this.input.readFile) return this.input.readFile(path);
    } catch {
      // Reported below, in Juju's words.
    }
    throw new ModelError(`open ${path}: no such file or directory`);
  }

  /** The content of `--file`, where `-` is the standard input. */
  fileOption(): string {
    const path = this.value('file');
    if (path === undefined) return '';
    return path === '-' ? (this.input.stdin ?? '') : this.readFile(path);
  }

  /** The relation that `-r` names, or else the hook's. */
  relation(context: HookContext): JoinedRelation {
    const given = this.value('r') ?? context.relationId?.toString();
    if (given === undefined) throw new UsageError('no relation id specified');
    const id = given.slice(given.lastIndexOf(':') + 1);
    if (!/^\d+$/.test(id)) throw new UsageError(`invalid value "${given}" for option -r: invalid relation id`);
    const joined = context.joined(Number(id));
    if (!joined) throw new UsageError(`invalid value "${given}" for option -r: relation not found`);
    return joined;
  }
}
