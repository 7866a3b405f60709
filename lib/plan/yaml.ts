import type { Tags } from 'yaml';
import { loadYaml } from './compilers.js';

const MAX_BYTES = 256 * 1024;
const MAX_DEPTH = 32;
/** What comes along from a web page, and is hard to see. */
const PASTE_MARKS = [
  [/^```/m, 'a Markdown fence'],
  [/\u00a0/, 'a non-breaking space'],
] as const;

function tooDeep(value: unknown, room: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => tooDeep(inner, room - 1));
}

/** The parser takes seconds over what is only brackets. The margin is for those inside strings. */
function opensTooMany(text: string): boolean {
  let depth = 0;
  return (text.match(/[[\]{}]/g) ?? []).some((bracket) => (depth += '[{'.includes(bracket) ? 1 : -1) > 10 * MAX_DEPTH);
}

/** A date stays text, and so does a bare `.`, which the library would take for a float. */
function customTags(tags: Tags): Tags {
  return tags.flatMap((each) => {
    if (typeof each === 'string' || !('test' in each) || !each.test) return each;
    if (each.tag.endsWith('timestamp')) return [];
    return each.tag.endsWith('float')
      ? { ...each, test: new RegExp(`(?=.*[\\dfFnN])(?![-+]?[eE])${each.test.source}`) }
      : each;
  });
}

function parse(text: string): unknown {
  // JSON is the common case, and spares the hook the loading of a YAML parser.
  try {
    return JSON.parse(text);
  } catch {
    return loadYaml().parse(text, { version: '1.1', logLevel: 'error', customTags });
  }
}

/** Reads YAML 1.1 as a person typed it. Empty text gives `null`. The problem never quotes the text. */
export function parseYaml(text: string): { value: unknown; problem?: undefined } | { problem: string } {
  if (Buffer.byteLength(text) > MAX_BYTES) return { problem: `it is larger than ${MAX_BYTES / 1024} KiB` };
  const clean = text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  if (clean.trim() === '') return { value: null };
  const deep = { problem: `it nests more than ${MAX_DEPTH} levels deep` };
  if (opensTooMany(clean)) return deep;
  try {
    const value = parse(clean);
    return tooDeep(value, MAX_DEPTH) ? deep : { value };
  } catch (error) {
    const { code, linePos } = error as { code?: string; linePos?: { line: number; col: number }[] };
    if (error instanceof RangeError || code === 'RESOURCE_EXHAUSTION') return deep;
    const pasted = PASTE_MARKS.find(([mark]) => mark.test(clean))?.[1];
    if (pasted) return { problem: `it is not valid YAML (it holds ${pasted})` };
    const where = linePos?.[0] ? ` at line ${linePos[0].line}, column ${linePos[0].col}` : '';
    return { problem: `it is not valid YAML (${(code ?? 'bad alias').toLowerCase().replaceAll('_', ' ')}${where})` };
  }
}
