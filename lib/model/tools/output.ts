import { stringify } from 'yaml';
import { isRecord, type Bag } from '../state.js';

export type Format = 'smart' | 'json' | 'yaml';

function json(value: unknown): string {
  if (Array.isArray(value))
    return typeof value[0] === 'string' ? JSON.stringify(value) : `[${value.map(json).join(',')}]`;
  if (!isRecord(value)) return JSON.stringify(value ?? null);
  const entries = value instanceof Map ? [...(value as Map<string, unknown>)] : Object.entries(value);
  const members = entries
    .filter(([, member]) => member !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, member]) => `${JSON.stringify(key)}:${json(member)}`);
  return `{${members.join(',')}}`;
}

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

const printedBags = new WeakMap<object, string>();

/** Prints a bag once, however many units read it. That is safe because a write replaces a bag and never changes it. */
export function formattedBag(bag: Bag, format: Format): string {
  if (format !== 'json') return formatted(bag, format);
  if (!printedBags.has(bag)) printedBags.set(bag, formatted(bag, format));
  return printedBags.get(bag) as string;
}

/** Prints a value as Juju's tools do. A Map is printed as an object. */
export function formatted(value: unknown, format: Format): string {
  if (format === 'json') return `${json(value).replace(/[<>&\u2028\u2029]/g, escaped)}\n`;
  if (value === null || value === undefined) return '';
  if (format === 'smart') {
    if (typeof value === 'boolean') return value ? 'True\n' : 'False\n';
    const lines = Array.isArray(value) && value.every((item) => typeof item === 'string');
    const text = lines ? value.join('\n') : value;
    if (typeof text === 'string') return text === '' ? '' : `${text}\n`;
  }
  const plain: unknown = JSON.parse(json(value));
  return stringify(plain, { version: '1.1', indentSeq: false, lineWidth: 0, sortMapEntries: true });
}

export function timestamp(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}
