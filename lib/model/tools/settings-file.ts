import { isAlias, isMap, isScalar, isSeq, parseDocument } from 'yaml';
import { ModelError } from '../types.js';

const NULL = /^(|~|null|Null|NULL)$/;
const FORBIDDEN = /[^\t\n\r -~\u0085\u00a0-\ufffd]/;
const LINE_BREAKS = /[\u0085\u2028\u2029]/;
const SUSPECT_ESCAPE = /\\(\/|u[dD][89a-fA-F])/;

/** JSON allows two escapes that Juju's YAML 1.1 parser does not. */
function checkEscapes(quoted: string): void {
  if (!SUSPECT_ESCAPE.test(quoted)) return;
  for (const [, escape = ''] of quoted.matchAll(/\\(u[dD][89a-fA-F]|.)/gs)) {
    if (escape === '/') throw new ModelError('yaml: found unknown escape character');
    if (escape.length > 1) throw new ModelError('yaml: found invalid Unicode character escape code');
  }
}

function fromJson(text: string): Map<string, string> | undefined {
  if (!text.startsWith('{') || LINE_BREAKS.test(text)) return undefined;
  let entries: [string, unknown][];
  try {
    entries = Object.entries(JSON.parse(text) as object);
  } catch {
    return undefined;
  }
  // A number must keep its source text, which only the YAML parser gives.
  if (!entries.every(([, value]) => typeof value === 'string' || value === null)) return undefined;
  checkEscapes(text);
  return new Map(entries.map(([key, value]) => [key, (value as string | null) ?? '']));
}

function fromYaml(given: string): Map<string, string> {
  const text = given.replaceAll('\u0085', '\n').replace(/ *([\u2028\u2029]) */g, '$1');
  const document = parseDocument(text, { version: '1.1', schema: 'failsafe', uniqueKeys: false, prettyErrors: false });
  if (document.errors[0]) throw new ModelError(`yaml: ${document.errors[0].message}`);
  const mismatch = (node: unknown, wanted: string): Error => {
    const tag = isSeq(node) ? 'seq' : isMap(node) ? 'map' : 'str';
    return new ModelError(`yaml: unmarshal errors:\n  cannot unmarshal !!${tag} into ${wanted}`);
  };
  const textOf = (given: unknown): string => {
    const node = isAlias(given) ? given.resolve(document) : given;
    if (node === null) return '';
    if (!isScalar(node)) throw mismatch(node, 'string');
    if (node.type === 'QUOTE_DOUBLE') checkEscapes(text.slice(node.range?.[0], node.range?.[1]));
    return node.type === 'PLAIN' && NULL.test(String(node.value)) ? '' : String(node.value);
  };
  const { contents } = document;
  if (isMap(contents)) return new Map(contents.items.map(({ key, value }) => [textOf(key), textOf(value)]));
  if (isSeq(contents) || textOf(contents) !== '') throw mismatch(contents, 'map[string]string');
  return new Map();
}

/**
 * The `--file` of `relation-set` and `state-set`: a YAML map whose scalars keep their source text.
 * https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/runner/jujuc/relation-set.go
 */
export function parseSettings(text: string): Map<string, string> {
  if (text === '') return new Map();
  if (FORBIDDEN.test(text)) throw new ModelError('yaml: control characters are not allowed');
  return fromJson(text) ?? fromYaml(text);
}
