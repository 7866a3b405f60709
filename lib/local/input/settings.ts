import { CommandError, isRecord, UsageError } from '../errors.js';
import { readVerbatim } from './files.js';

export type Settings = Record<string, unknown>;

export function splitPair(pair: string): [key: string, value: string] {
  const at = pair.indexOf('=');
  if (at < 1) throw new UsageError(`expected "key=value", got "${pair}"`);
  return [pair.slice(0, at), pair.slice(at + 1)];
}

/** `key=value` and `key=@file` arguments. */
export function settingsFromPairs(pairs: readonly string[]): Record<string, string> {
  const settings = new Map<string, string>();
  for (const [key, value] of pairs.map(splitPair)) {
    if (settings.has(key)) throw new UsageError(`key "${key}" specified more than once`);
    settings.set(key, value.startsWith('@') ? readVerbatim(value.slice(1)) : value);
  }
  return Object.fromEntries(settings);
}

export async function readMapFile(path: string): Promise<Settings> {
  const { readYaml } = await import('./yaml.js');
  const content = readYaml(path) ?? {};
  if (!isRecord(content)) throw new CommandError(`"${path}" must hold a YAML map, with lines such as "key: value"`);
  return content;
}

/** A file keyed by application name, or one that `config <application>` printed. */
export async function settingsFromFile(path: string, application: string): Promise<Settings> {
  const content = await readMapFile(path);
  const own = Object.hasOwn(content, application) ? content[application] : undefined;
  if (isRecord(own)) return own;
  if (!isRecord(content.settings)) {
    throw new CommandError(
      `no settings found for "${application}": in "${path}", indent the options under a line "${application}:"`,
    );
  }
  return Object.fromEntries(
    Object.entries(content.settings).flatMap(([key, setting]) => {
      if (!isRecord(setting)) throw new CommandError(`in "${path}", settings.${key} must be a map with a "value" key`);
      return 'value' in setting ? [[key, setting.value]] : [];
    }),
  );
}

/** Juju's `--config`, given once for each pair and at most once for a file. Pairs win. */
export async function settingsFromFlags(
  flags: readonly string[],
  readFile: (path: string) => Promise<Settings>,
): Promise<Settings> {
  const [file, surplus] = flags.filter((flag) => !flag.includes('='));
  if (surplus !== undefined) throw new UsageError('only a single config YAML file can be specified');
  const pairs = settingsFromPairs(flags.filter((flag) => flag.includes('=')));
  return { ...(file === undefined ? {} : await readFile(file)), ...pairs };
}
