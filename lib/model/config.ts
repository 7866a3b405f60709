import { createHash } from 'node:crypto';
import { secretIdOf } from './secret-content.js';
import type { Application } from './state.js';
import { ModelError, type ConfigChanges, type ConfigValue, type OptionSpec } from './types.js';

type OptionType = OptionSpec['type'];
type Options = ReadonlyMap<string, OptionSpec>;
type Configuration = Pick<Application, 'settings' | 'trust' | 'configHash'>;

const ACCEPTS: Record<OptionType, (value: unknown) => boolean> = {
  string: (value) => typeof value === 'string',
  int: (value) => Number.isSafeInteger(value),
  float: (value) => Number.isFinite(value),
  boolean: (value) => typeof value === 'boolean',
  secret: (value) => value === '' || (typeof value === 'string' && value.startsWith('secret:') && !!secretIdOf(value)),
};

export function isOptionType(type: unknown): type is OptionType {
  return typeof type === 'string' && Object.hasOwn(ACCEPTS, type);
}

/** Go's `ParseBool`. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(1|t|T|TRUE|true|True)$/.test(text)) return true;
  return /^(0|f|F|FALSE|false|False)$/.test(text) ? false : undefined;
}

function fromText(type: OptionType, text: string): unknown {
  if (type === 'boolean') return parseBoolean(text);
  if (type === 'int') return /^[+-]?\d+$/.test(text) ? Number(text) : undefined;
  if (type === 'float') return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;
  return text;
}

export function typedValue(name: string, type: OptionType, given: unknown): ConfigValue {
  const value = typeof given === 'string' ? fromText(type, given) : given;
  if (type === 'secret' && typeof value === 'string' && !ACCEPTS.secret(value)) {
    throw new ModelError(`invalid secret URI for option "${name}": secret URI ${JSON.stringify(value)} not valid`);
  }
  if (!ACCEPTS[type](value)) throw new ModelError(`option "${name}" expected ${type}, got ${JSON.stringify(given)}`);
  return value as ConfigValue;
}

/** Settings that `options` no longer accepts are dropped, as on a refresh. */
export function reconfigured(
  current: Pick<Application, 'settings' | 'trust'>,
  options: Options,
  changes: ConfigChanges,
): Configuration {
  const settings = new Map<string, ConfigValue>();
  for (const [name, value] of current.settings) {
    const option = options.get(name);
    if (option && ACCEPTS[option.type](value)) settings.set(name, value);
  }
  let { trust } = current;
  for (const [name, given] of Object.entries(changes)) {
    const option = options.get(name);
    if (given === undefined) continue;
    if (name === 'trust') trust = given !== null && typedValue(name, 'boolean', given) === true;
    else if (!option) throw new ModelError(`unknown option "${name}"`);
    else if (given === null) settings.delete(name);
    else settings.set(name, typedValue(name, option.type, given));
  }
  const content = JSON.stringify([trust, [...settings].sort(([a], [b]) => (a < b ? -1 : 1))]);
  return { settings, trust, configHash: createHash('sha256').update(content).digest('hex') };
}

/** Options with neither a value nor a default are left out. */
export function effectiveConfig(options: Options, settings: Application['settings']): Map<string, ConfigValue> {
  const config = new Map<string, ConfigValue>();
  for (const [name, option] of options) {
    const value = settings.get(name) ?? option.default;
    if (value !== undefined) config.set(name, value);
  }
  return config;
}
