import type { LogLevel, ModelSettings } from '../model/index.js';
import { atLeast, inModule, levelNamed, LEVELS } from './debug-log.js';
import { CommandError } from './errors.js';
import { parseDuration } from './input/duration.js';
import { BRIDGE_ADDRESS } from './machines/network.js';

export const MODEL_DEFAULTS = {
  'automatically-retry-hooks': true,
  'juju-ftp-proxy': '',
  'juju-http-proxy': '',
  'juju-https-proxy': '',
  'juju-no-proxy': '127.0.0.1,localhost,::1',
  'logging-config': '<root>=INFO',
  mode: 'requires-prompts',
  'update-status-hook-interval': '5m',
};

export type ModelConfig = typeof MODEL_DEFAULTS;
type Key = keyof ModelConfig;

/** The most specific module first; the root is the empty name. */
function loggingLevels(config: string): [module: string, level: LogLevel | undefined][] {
  return config
    .split(/[;:]/)
    .filter((entry) => entry.trim() !== '')
    .map((entry): [string, LogLevel | undefined] => {
      const at = entry.indexOf('=');
      const module = entry.slice(0, Math.max(at, 0)).trim().toLowerCase();
      return [module === '<root>' ? '' : module, levelNamed(entry.slice(at + 1))];
    })
    .reverse()
    .sort(([a], [b]) => b.length - a.length);
}

export function isLogged(config: ModelConfig, module: string, level: LogLevel): boolean {
  const rule = loggingLevels(config['logging-config']).find(([name]) => name === '' || inModule(module, name));
  return atLeast(level, rule?.[1] ?? 'WARNING');
}

function parsed(key: Key, value: unknown): string | boolean {
  const text = String(value).trim();
  const refuse = (rule: string): CommandError =>
    new CommandError(`${key} is ${JSON.stringify(value)}, but must be ${rule}`);
  if (typeof value === 'object') throw refuse('a single value');
  if (key === 'automatically-retry-hooks') {
    if (!/^(true|false)$/i.test(text)) throw refuse('true or false');
    return text.toLowerCase() === 'true';
  }
  const interval = parseDuration(text) ?? 0;
  if (key === 'update-status-hook-interval' && (interval < 1000 || interval > 3_600_000)) {
    throw refuse('a duration from 1s to 60m, such as 5m');
  }
  if (key === 'logging-config' && loggingLevels(text).some(([, level]) => !level)) {
    throw refuse(`a list such as "<root>=INFO;unit=DEBUG", with the levels ${LEVELS.join(', ')}`);
  }
  if (key === 'mode' && text !== '' && text !== MODEL_DEFAULTS.mode) throw refuse(`"${MODEL_DEFAULTS.mode}" or empty`);
  return text;
}

export function modelKey(key: string): Key {
  if (Object.hasOwn(MODEL_DEFAULTS, key)) return key as Key;
  throw new CommandError(`juju-local has no model key "${key}"; it has: ${Object.keys(MODEL_DEFAULTS).join(', ')}`);
}

/** Applies all the changes, or throws and applies none. The value `null` resets a key. */
export function changeModelConfig(config: ModelConfig, changes: Record<string, unknown>): ModelConfig {
  const changed = Object.entries(changes).map(([name, value]) => {
    const key = modelKey(name);
    return [key, value === null ? MODEL_DEFAULTS[key] : parsed(key, value)];
  });
  return { ...config, ...Object.fromEntries(changed) };
}

export function modelSettings(config: ModelConfig): Partial<ModelSettings> {
  return {
    retryHooks: config['automatically-retry-hooks'],
    updateStatusMs: parseDuration(config['update-status-hook-interval']),
    hookEnvironment: {
      // Where Juju's API would be. Nothing listens there.
      JUJU_API_ADDRESSES: `${BRIDGE_ADDRESS}:17070`,
      JUJU_CHARM_FTP_PROXY: config['juju-ftp-proxy'],
      JUJU_CHARM_HTTP_PROXY: config['juju-http-proxy'],
      JUJU_CHARM_HTTPS_PROXY: config['juju-https-proxy'],
      JUJU_CHARM_NO_PROXY: config['juju-no-proxy'],
    },
  };
}
