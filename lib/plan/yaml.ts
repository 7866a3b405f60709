import type { Tags } from 'yaml';
import { TOO_DEEP, yamlDocuments, YamlError } from './yaml-documents.js';

const MAX_BYTES = 256 * 1024;
const MAX_DEPTH = 32;

function tooDeep(value: unknown, room: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => tooDeep(inner, room - 1));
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

function documentsOf(text: string): unknown[] {
  // JSON is the common case, and spares the hook the loading of a YAML parser.
  try {
    return [JSON.parse(text)];
  } catch {
    return yamlDocuments(text, { maxDepth: MAX_DEPTH, options: { customTags } });
  }
}

/**
 * Reads YAML 1.1 as a person typed it, up to 256 KiB and 32 levels deep. Empty text gives `null`.
 * A problem never quotes the text, so it is safe to show in a status.
 *
 * @example
 * const parsed = parseYaml(config.labels);
 * if (parsed.problem !== undefined) return blocked(`labels is refused: ${parsed.problem}`);
 */
export function parseYaml(text: string): { value: unknown; problem?: undefined } | { problem: string } {
  if (Buffer.byteLength(text) > MAX_BYTES) return { problem: `it is larger than ${MAX_BYTES / 1024} KiB` };
  const clean = text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  if (clean.trim() === '') return { value: null };
  const deep = { problem: `it nests more than ${MAX_DEPTH} levels deep` };
  try {
    const [value, ...others] = documentsOf(clean);
    if (others.length > 0) return { problem: 'it is not valid YAML (it holds more than one document)' };
    return tooDeep(value, MAX_DEPTH) ? deep : { value };
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    const { fault, position } = error;
    if (fault === TOO_DEEP) return deep;
    return { problem: `it is not valid YAML (${fault} at line ${position.line}, column ${position.col})` };
  }
}
