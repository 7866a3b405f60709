// The parameters of a preview, read as `juju config` would read the same values.
import { nearest } from '../../plan/mistake.js';
import { isStop, refuse, type Stop } from '../../plan/outcome.js';
import { parseYaml } from '../../plan/yaml.js';
import { optionsOf } from '../built-ins.js';
import type { Charm } from '../definition.js';
import type { Option } from '../options.js';
import type { Values } from '../stored.js';
import { assignmentsOf, typedValue } from './assignments.js';

const FORM = "write it as set='option=value'";
const MAX_NAME_LENGTH = 64;

export interface Overrides {
  values: Values;
  /** On text that YAML took for a number, and so may have changed: `1.30` arrives as `1.3`. */
  notes: string[];
}

/** With no space after its colon, a value becomes part of the name. It may be a secret, so it is not shown. */
function unknownOption(charm: Charm, param: 'set' | 'config', given: string): Stop {
  const known = Object.keys(optionsOf(charm));
  const name = /^[\w.-]*/.exec(given)?.[0] ?? '';
  if (name.length > MAX_NAME_LENGTH) return refuse({ option: param, rule: 'it has no option name', remedy: FORM });
  const option = `an option in ${param}`;
  const separator = param === 'set' ? 'an equals sign' : 'a colon and a space';
  if (name !== given) return refuse({ option, value: name, rule: `${separator} must follow it`, remedy: FORM });
  const match = nearest(name.toLowerCase(), known);
  const remedy = match ? `the nearest is ${match}` : 'juju config lists its options';
  return refuse({ option, value: name, rule: `${charm.name} has no such option`, remedy });
}

/** `null` resets an option. What does not fit is left for the option itself to refuse. */
function asTypeOf({ type }: Option, value: unknown): unknown {
  if (typeof value !== 'string') return type === 'string' && value !== null ? JSON.stringify(value) : value;
  const text = value.trim().toLowerCase();
  if (type === 'boolean' && (text === 'true' || text === 'false')) return text === 'true';
  return (type === 'int' || type === 'float') && text !== '' && Number.isFinite(Number(text)) ? Number(text) : value;
}

function mapOf(given: unknown): object | Stop {
  const parsed = typeof given === 'string' ? parseYaml(given) : { value: given, problem: undefined };
  const map = parsed.problem === undefined ? (parsed.value ?? {}) : undefined;
  if (typeof map === 'object' && !Array.isArray(map)) return map;
  return refuse({ option: 'config', rule: parsed.problem ?? 'it must be a map of options to values', remedy: FORM });
}

export function overridesOf(charm: Charm, params: Values): Overrides | Stop {
  const map = mapOf(params.config);
  if (isStop(map)) return map;
  const assignments = assignmentsOf((params.set as string | undefined) ?? '');
  if (isStop(assignments)) return assignments;
  const given = [
    ...Object.entries(map).map(([name, value]: [string, unknown]) => ['config', name, value] as const),
    ...assignments.map(([name, value]) => ['set', name, value] as const),
  ];

  const options = optionsOf(charm);
  const overrides: Overrides = { values: {}, notes: [] };
  for (const [param, name, value] of given) {
    const declared = Object.hasOwn(options, name) ? options[name] : undefined;
    if (!declared) return unknownOption(charm, param, name);
    // Juju refuses this before a charm sees it. The value may be the password itself.
    if (declared.type === 'secret' && value && !/^secret:/.test(String(value)))
      return refuse({ option: name, rule: 'it must be the URI of a secret', remedy: 'make one with juju add-secret' });
    const typed = param === 'set' && value !== null ? typedValue(name, declared, value) : asTypeOf(declared, value);
    if (isStop(typed)) return typed;
    overrides.values[name] = typed;
    if (declared.type === 'string' && typeof value === 'number')
      overrides.notes.push(`YAML read ${name} as a number; put it in quotes to keep every digit`);
  }
  return overrides;
}
