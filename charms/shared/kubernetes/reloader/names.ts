// The value of a `reload` annotation. RE2 has Go's syntax, which Reloader's users write, and matches in linear time.
import { RE2JS } from 're2js';

const MAX_LIST_LENGTH = 16_384;
const MAX_PATTERN_LENGTH = 253;
/** Matching takes this many steps for each character, at worst. `app-.*` is 8. */
const MAX_INSTRUCTIONS = 1000;
const KEPT_LISTS = 200;
const KEPT_VERDICTS = 2000;

const OBJECT_NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;

export interface Names {
  exact: ReadonlySet<string>;
  hasPatterns: boolean;
  includes(name: string): boolean;
  problems: string[];
}

export const splitList = (text = ''): string[] =>
  text
    .split(/[,\r\n]/)
    .map((item) => item.trim())
    .filter(Boolean);

function compile(text: string): Names {
  const exact = new Set<string>();
  const patterns: RE2JS[] = [];
  const problems: string[] = [];
  let instructions = 0;
  if (text.length > MAX_LIST_LENGTH) problems.push(`it is longer than ${MAX_LIST_LENGTH} characters; use a pattern`);
  for (const item of problems.length > 0 ? [] : splitList(text)) {
    if (item.length > MAX_PATTERN_LENGTH) {
      problems.push(`an entry is longer than ${MAX_PATTERN_LENGTH} characters; shorten it`);
    } else if (OBJECT_NAME.test(item.toLowerCase())) {
      exact.add(item.toLowerCase());
    } else if (instructions <= MAX_INSTRUCTIONS) {
      try {
        const pattern = RE2JS.compile(item);
        instructions += pattern.programSize();
        if (instructions <= MAX_INSTRUCTIONS) patterns.push(pattern);
        else problems.push(`the patterns from "${item}" on exceed ${MAX_INSTRUCTIONS} RE2 instructions; simplify them`);
      } catch (error) {
        problems.push(`"${item}" is neither a name nor an RE2 pattern (${(error as Error).message}); correct it`);
      }
    }
  }
  const verdicts = new Map<string, boolean>();
  function includes(name: string): boolean {
    if (exact.has(name) || patterns.length === 0) return exact.has(name);
    const verdict = verdicts.get(name) ?? patterns.some((pattern) => pattern.matcher(name).matches());
    if (verdicts.size < KEPT_VERDICTS) verdicts.set(name, verdict);
    return verdict;
  }
  return { exact, hasPatterns: patterns.length > 0, includes, problems };
}

const compiled = new Map<string, Names>();

export function namesIn(text: string): Names {
  const names = compiled.get(text) ?? compile(text);
  if (compiled.size > KEPT_LISTS) compiled.clear();
  compiled.set(text, names);
  return names;
}
