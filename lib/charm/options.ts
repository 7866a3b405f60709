import { checkKeys } from '../plan/mistake.js';
import { isStop, refuse, type Stop } from '../plan/outcome.js';
import { schema, validator, type Schema, type Validator } from '../plan/schema.js';

export type ConfigValue = string | number | boolean;

export interface Option<T = unknown> {
  readonly type: 'string' | 'int' | 'float' | 'boolean' | 'secret';
  readonly description: string;
  readonly default?: ConfigValue;
  readonly sensitive?: boolean;
  readonly choices?: readonly string[];
  /** Says in words what a valid value is. */
  readonly rule?: string;
  readonly validate: Validator;
  /** Turns a valid value into what the charm sees. */
  readonly parse?: (value: string) => unknown;
  /** For inference only; never set. */
  readonly value?: [T];
}

interface Spec<T> {
  description: string;
  default?: T;
  /** Says in words what a valid value is, for the message when one is refused. */
  rule?: string;
}
interface StringSpec extends Spec<string> {
  pattern?: string;
  /** Keeps the value out of logs, status and action output. */
  sensitive?: boolean;
}
interface NumberSpec extends Spec<number> {
  minimum?: number;
  maximum?: number;
}
type OptionOf<S, T> = Option<S extends { default: unknown } ? T : T | undefined>;
type StringOption<S> = S extends { sensitive: true } ? OptionOf<S, string> & { sensitive: true } : OptionOf<S, string>;

const SPEC_KEYS = ['description', 'default', 'rule', 'pattern', 'sensitive', 'minimum', 'maximum', 'choices'];

function declare<T>(type: Option['type'], spec: Spec<ConfigValue>, accepted: Schema): Option<T> {
  checkKeys('an option', spec, SPEC_KEYS);
  return { ...spec, type, validate: validator(accepted) };
}

const DURATION = String.raw`^\s*(\d{1,6}\s*|(\d{1,6}\s*[hmsHMS]\s*){1,3})$`;
const UNIT_SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, '': 1 };
const MAX_DURATION_SECONDS = 24 * 3600;

function secondsIn(duration: string): number {
  const parts = [...duration.toLowerCase().matchAll(/(\d+)\s*([hms]?)/g)];
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_SECONDS[unit] ?? 0), 0);
}

function declareDuration(spec: Spec<string> & { default: string }): Option<number> {
  const rule = 'it must be a duration of at most 24h, such as 30s, 2m or 1m30s';
  const text = declare<number>('string', { rule, ...spec }, schema.string({ pattern: DURATION }));
  const isValid = (value: unknown): boolean =>
    text.validate(value).length === 0 && secondsIn(value as string) <= MAX_DURATION_SECONDS;
  return { ...text, parse: secondsIn, validate: (value) => (isValid(value) ? [] : [rule]) };
}

/**
 * Declares a config option. A value that breaks its rule blocks the unit, and the last good config keeps running.
 *
 * @example
 * config: { port: option.int({ description: 'The port to listen on.', default: 80, minimum: 1, maximum: 65535 }) }
 */
export const option = {
  string: <S extends StringSpec>(spec: S): StringOption<S> =>
    declare('string', spec, schema.string({ pattern: spec.pattern })) as StringOption<S>,
  /** One of some lower-case words. Users may type it in any letter case, with stray spaces. */
  choice: <const T extends string>(spec: Spec<NoInfer<T>> & { choices: readonly T[]; default: string }): Option<T> =>
    declare('string', spec, schema.oneOf(spec.choices)),
  int: <S extends NumberSpec>(spec: S): OptionOf<S, number> =>
    declare('int', spec, schema.integer({ minimum: spec.minimum, maximum: spec.maximum })),
  float: <S extends NumberSpec>(spec: S): OptionOf<S, number> =>
    declare('float', spec, schema.number({ minimum: spec.minimum, maximum: spec.maximum })),
  boolean: <S extends Spec<boolean>>(spec: S): OptionOf<S, boolean> => declare('boolean', spec, schema.boolean()),
  /** Users type it as `30s`, `2m` or `1h30m`. The charm sees a number of seconds. */
  duration: declareDuration,
  /** The URI of a user secret, for `secrets.latest`. */
  secret: (spec: { description: string }): Option<string | undefined> => declare('secret', spec, schema.string()),
};

function readOption(name: string, declared: Option, given: unknown, application: string): unknown {
  if (given === undefined || given === null || (declared.type === 'secret' && given === '')) return declared.default;
  const value = declared.choices || declared.parse ? String(given).trim().toLowerCase() || declared.default : given;
  const [problem] = declared.validate(value);
  if (problem === undefined) return value;
  return refuse({
    option: name,
    value: declared.sensitive ? undefined : given,
    rule: declared.rule ?? `it ${problem}`,
    remedy: `set another with: juju config ${application} ${name}=<value>`,
  });
}

/** The typed config. A refused value gives way to its default, and the first refusal comes with it. */
export function readConfig(
  options: Record<string, Option>,
  given: Record<string, unknown>,
  application: string,
): { values: Record<string, unknown>; refusal?: Stop } {
  const values: Record<string, unknown> = {};
  let refusal: Stop | undefined;
  for (const [name, declared] of Object.entries(options)) {
    const value = readOption(name, declared, given[name], application);
    if (isStop(value)) refusal ??= value;
    const valid = isStop(value) ? declared.default : value;
    values[name] = declared.parse ? declared.parse(valid as string) : valid;
  }
  return { values, refusal };
}
