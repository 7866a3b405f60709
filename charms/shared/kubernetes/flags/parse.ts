import { isStop, refuse, type Stop } from 'charmkit';
import type { FlagEdit, FlagLayer } from './types.js';

/** The quoted flags travel as one argument of `snap set`, and Linux allows 128 KiB for one. */
const MAX_BYTES = 16 * 1024;

const GAP = /(?:\s+|#.*|\\(?=\s|$))*/y;
// A quote is special only at the start of a value, so `it's` and `\d` mean what they meant to the Python charms.
const ITEM = /([^\s=]*)(?:=(?:"((?:[^"\\]|\\[^])*)"|'([^']*)'|(?!["'])(\S*)))?(?=\s|$)/y;
const NAME = /^(?:--?)?([a-z][a-z0-9]*(?:[-_][a-z0-9]+)*)(-?)$/i;

interface Item {
  text: string;
  head: string;
  value?: string;
}

type Refuser = (value: string | undefined, rule: string, remedy: string) => Stop;

function split(text: string, refusal: Refuser): Item[] | Stop {
  const items: Item[] = [];
  for (let at = 0; ; at = ITEM.lastIndex) {
    GAP.lastIndex = at;
    GAP.exec(text);
    if (GAP.lastIndex === text.length) return items;
    ITEM.lastIndex = GAP.lastIndex;
    const match = ITEM.exec(text);
    if (!match) {
      const rule = 'a quoted value ends with the same quote, and then a space';
      return refusal(text.slice(GAP.lastIndex), rule, 'write name="some value"');
    }
    const [whole, head = '', doubleQuoted, singleQuoted, plain] = match;
    items.push({ text: whole, head, value: doubleQuoted?.replace(/\\(["\\])/g, '$1') ?? singleQuoted ?? plain });
  }
}

/** `--v 4` is a habit from the shell. Read as two flags, it would fail with a message about neither. */
function looksLikeItsValue(item: Item, next: Item): boolean {
  if (!/^-.*[^-]$/.test(item.text) || item.value !== undefined || next.head.startsWith('-')) return false;
  return !/^[a-z][a-z0-9_-]*(=|-$)/.test(next.text);
}

function toEdit(item: Item, next: Item | undefined, refusal: Refuser): FlagEdit | Stop {
  const [, name, removal] = NAME.exec(item.head) ?? [];
  if (!name || (removal && item.value !== undefined)) {
    const remedy = 'quote a value that has spaces, as in name="some value"';
    return refusal(item.text, 'each item is name=value, name, or name- to remove a flag', remedy);
  }
  if (next && looksLikeItsValue(item, next)) {
    return refusal(`${item.text} ${next.text}`, 'a value is joined to its flag by "="', `write ${name}=<value>`);
  }
  // Kubernetes reads `_` in a flag's name as `-`.
  return { name: name.toLowerCase().replaceAll('_', '-'), value: removal ? null : (item.value ?? 'true') };
}

/** Reads the syntax of a `*-extra-args` option. Texts that mean the same give equal layers. */
export function parseExtraArgs(option: string, text: string): FlagLayer | Stop {
  const refusal: Refuser = (value, rule, remedy) => refuse({ option, value, rule, remedy });
  if (Buffer.byteLength(text) > MAX_BYTES) {
    return refusal(undefined, `it is larger than ${MAX_BYTES / 1024} KiB`, 'move long values into a file');
  }
  if (text.includes('\0') || /\p{Surrogate}/u.test(text)) {
    return refusal(undefined, 'it holds bytes that no command line can carry', 'save the text as UTF-8');
  }
  const items = split(text, refusal);
  if (isStop(items)) return items;
  const edits: FlagEdit[] = [];
  for (const [index, item] of items.entries()) {
    const edit = toEdit(item, items[index + 1], refusal);
    if (isStop(edit)) return edit;
    edits.push(edit);
  }
  // The sort is stable, so the repeats of one flag keep their order.
  return { origin: option, edits: edits.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name)) };
}
