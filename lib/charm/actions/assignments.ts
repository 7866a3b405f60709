// The `set` parameter of a preview: what would follow `juju config APPLICATION` on a command line.
import { refuse, type Stop } from '../../plan/outcome.js';
import type { Option } from '../options.js';

const MAX_LENGTH = 256 * 1024;
const FORM = `write it as set='option=value other="two words"'`;
/** One piece of a word: in single quotes, in double quotes, an escaped character, or plain. Or what lies between words. */
const PIECE = /'([^']*)'|"((?:[^"\\]|\\[^])*)"|\\([^])|([^\s'"\\]+)|(\s+)/y;

/** A value of `null` resets its option. */
export type Assignment = [name: string, value: string | null];

const refused = (rule: string, remedy = FORM): Stop => refuse({ option: 'set', rule, remedy });

/** Splits as a shell does, and expands nothing. Undefined if a quote is left open. */
function wordsOf(text: string): string[] | undefined {
  const words = [''];
  let isOpen = false;
  for (PIECE.lastIndex = 0; PIECE.lastIndex < text.length;) {
    const match = PIECE.exec(text);
    if (!match) return undefined;
    const [, single, double, escaped, plain, gap] = match;
    if (escaped === '\n') continue;
    if (gap && isOpen) words.push('');
    isOpen = !gap;
    words[words.length - 1] += single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? escaped ?? plain ?? '';
  }
  return isOpen ? words : words.slice(0, -1);
}

/** No message shows a value or a stray word, since either may be part of a password. */
export function assignmentsOf(text: string): Assignment[] | Stop {
  if (text.length > MAX_LENGTH) return refused(`it is longer than ${MAX_LENGTH / 1024} KiB`, 'preview less at once');
  const words = wordsOf(text.replace(/\r\n/g, '\n'));
  if (!words) return refused('it has a quote that is never closed, or ends with a backslash');

  const assignments: Assignment[] = [];
  for (let index = 0; index < words.length; index++) {
    const word = words[index] === '--reset' ? `--reset=${words[++index] ?? ''}` : (words[index] as string);
    const [, name, value = ''] = /^([^=]+)=([^]*)$/.exec(word) ?? [];
    if (name === undefined) return refused(`its word ${index + 1} is not option=value`);
    if (value.startsWith('@'))
      return refused('a unit cannot read the file that follows an @', "put the file's text in quotes instead");
    if (name === '--reset') assignments.push(...value.split(',').map((each): Assignment => [each.trim(), null]));
    else assignments.push([name, value]);
  }
  const names = new Set(assignments.map(([name]) => name));
  return names.size < assignments.length ? refused('it names an option twice', 'keep one of them') : assignments;
}

const BOOLEANS: Record<string, boolean> = Object.fromEntries([
  ...['1', 't', 'T', 'true', 'True', 'TRUE'].map((word) => [word, true] as const),
  ...['0', 'f', 'F', 'false', 'False', 'FALSE'].map((word) => [word, false] as const),
]);

/** Juju's own reading of a typed value, so that a preview refuses what `juju config` would. */
export function typedValue(name: string, { type }: Option, text: string): unknown {
  if (type === 'string' || type === 'secret') return text;
  if (type === 'boolean' && Object.hasOwn(BOOLEANS, text)) return BOOLEANS[text];
  if (type === 'int' && /^[-+]?\d+$/.test(text)) return Number(text);
  if (type === 'float' && /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text)) return Number(text);
  const expected = { boolean: 'true or false', int: 'a whole number', float: 'a number' }[type];
  return refuse({ option: name, value: text, rule: `Juju takes only ${expected} for it`, remedy: 'give such a value' });
}
