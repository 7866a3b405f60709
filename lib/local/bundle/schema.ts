import { closest, distance } from 'fastest-levenshtein';
import { CommandError, isRecord } from '../errors.js';
import { MACHINE_LIMIT } from '../limits.js';

/** In one document, `null` is a field left empty: an overlay uses it to clear or remove. */
export interface ApplicationPart {
  charm?: string;
  base?: string;
  constraints?: string;
  units?: number;
  to?: string[];
  trust?: boolean;
  options?: Record<string, unknown> | null;
}

export interface BundleMachine {
  base?: string;
  constraints?: string;
}

export interface BundlePart {
  base?: string;
  applications: Record<string, ApplicationPart | null>;
  machines?: Record<string, BundleMachine>;
  relations: [string, string][];
}

// Juju takes the keys after the first line of each list too. They mean nothing on a local machine.
// prettier-ignore
const TOP_KEYS = [
  'applications', 'machines', 'relations', 'default-base',
  'series', 'description', 'name', 'tags', 'docs', 'issues', 'source', 'website', 'variables',
];
// prettier-ignore
const APPLICATION_KEYS = [
  'charm', 'base', 'constraints', 'num_units', 'to', 'trust', 'options',
  'series', 'channel', 'revision', 'expose', 'exposed-endpoints', 'bindings', 'annotations',
];
const MACHINE_KEYS = ['base', 'constraints', 'series', 'annotations'];
const UNSUPPORTED_KEYS = ['saas', 'offers', 'resources', 'storage', 'devices', 'scale', 'bundle'];

/** A value with the place where it stands, for messages. */
class Field {
  constructor(
    readonly value: unknown,
    readonly file: string,
    readonly path = '',
  ) {}

  get empty(): boolean {
    return this.value === null || this.value === undefined;
  }

  refuse(problem: string): CommandError {
    return new CommandError(`invalid bundle "${this.file}": ${this.path || 'the document'} ${problem}`);
  }

  mismatch(expected: string): CommandError {
    const found = Array.isArray(this.value) ? 'a list' : isRecord(this.value) ? 'a map' : JSON.stringify(this.value);
    // Long text is not quoted, because it is usually a mis-indented option and may hold a secret.
    return this.refuse(`is ${found.length > 24 ? 'text' : found}, but must be ${expected}`);
  }

  map(known?: readonly string[]): Record<string, unknown> {
    if (this.empty) return {};
    if (!isRecord(this.value)) throw this.mismatch('a map of "key: value" lines');
    const stray = known && Object.keys(this.value).find((key) => !known.includes(key));
    if (known === undefined || stray === undefined) return this.value;
    if (UNSUPPORTED_KEYS.includes(stray))
      throw this.refuse(`has "${stray}", which juju-local does not simulate; remove it`);
    const guess = closest(stray.toLowerCase(), known);
    const remedy =
      distance(stray.toLowerCase(), guess) <= 2 ? `did you mean "${guess}"?` : `use one of: ${known.join(', ')}`;
    throw this.refuse(`has the unknown key "${stray}"; ${remedy}`);
  }

  at(key: string): Field {
    return new Field(this.map()[key], this.file, this.path ? `${this.path}.${key}` : key);
  }

  each<T>(read: (field: Field) => T): Record<string, T> {
    return Object.fromEntries(Object.keys(this.map()).map((key) => [key, read(this.at(key))]));
  }

  list(): Field[] {
    if (this.empty) return [];
    if (!Array.isArray(this.value)) throw this.mismatch('a list');
    return this.value.map((item, index) => new Field(item, this.file, `${this.path}[${index}]`));
  }

  /** A machine's id may be written as the number `0` or as the text `"0"`. */
  text(): string | undefined {
    if (this.empty) return undefined;
    if (typeof this.value !== 'string' && !Number.isInteger(this.value)) throw this.mismatch('text');
    return String(this.value).trim();
  }

  flag(): boolean | undefined {
    if (this.empty) return undefined;
    if (typeof this.value !== 'boolean') throw this.mismatch('true or false, without quotes');
    return this.value;
  }

  count(): number | undefined {
    if (this.empty) return undefined;
    const { value } = this;
    if (typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= MACHINE_LIMIT) return value;
    throw this.mismatch(`a whole number from 0 to ${MACHINE_LIMIT}, without quotes`);
  }
}

function applicationOf(field: Field): ApplicationPart | null {
  if (Object.keys(field.map(APPLICATION_KEYS)).length === 0) return null;
  const [options, to] = [field.at('options'), field.at('to')];
  return {
    charm: field.at('charm').text(),
    base: field.at('base').text(),
    constraints: field.at('constraints').text(),
    units: field.at('num_units').count(),
    to: to.value === undefined ? undefined : to.list().map((place) => place.text() ?? 'new'),
    trust: field.at('trust').flag(),
    options: options.value === undefined ? undefined : Object.keys(options.map()).length > 0 ? options.map() : null,
  };
}

function machineOf(field: Field): BundleMachine {
  field.map(MACHINE_KEYS);
  return { base: field.at('base').text(), constraints: field.at('constraints').text() };
}

function relationOf(field: Field): [string, string] {
  const [a, b, surplus] = field.list().map((end) => end.text());
  if (!a || !b || surplus !== undefined) throw field.refuse('must name two endpoints, as in ["a:db", "b:db"]');
  return [a, b];
}

/** Checks the shape of one YAML document of a bundle or an overlay. */
export function bundlePart(document: unknown, file: string): BundlePart {
  const top = new Field(document, file);
  top.map(TOP_KEYS);
  return {
    base: top.at('default-base').text(),
    applications: top.at('applications').each(applicationOf),
    machines: top.at('machines').value === undefined ? undefined : top.at('machines').each(machineOf),
    relations: top.at('relations').list().map(relationOf),
  };
}
