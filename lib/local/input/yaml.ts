import type { Scalar } from 'yaml';
import { yamlDocuments, YamlError } from '../../plan/yaml-documents.js';
import { CommandError } from '../errors.js';
import { MIB, readDocument } from './files.js';

const SIZE_LIMIT = MIB;

/** Juju reads dates and `1:30` as text. A NaN stays text too: JSON would make it a null, which resets an option. */
function keepAsText(scalar: Scalar): void {
  const { value } = scalar;
  const isNotJson = typeof value === 'number' && !Number.isFinite(value);
  if (isNotJson || value instanceof Date || scalar.format === 'TIME') scalar.value = scalar.source;
}

/** The documents in YAML 1.1 text, without the empty ones. */
export function parseYamlDocuments(text: string, name: string): unknown[] {
  try {
    const rules = { maxDepth: 50, maxAliasCount: 1000, options: { stringKeys: true }, onScalar: keepAsText };
    return yamlDocuments(text, rules).filter((value) => value !== null);
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw new CommandError(`cannot parse "${name}": line ${error.position.line}: ${error.message}`);
  }
}

/** A blank file is refused, because a failed export leaves one. A file with only comments is accepted. */
export function readYamlDocuments(path: string): unknown[] {
  const text = readDocument(path, SIZE_LIMIT);
  if (text.trim() === '') throw new CommandError(`cannot read "${path}": it is empty`);
  return parseYamlDocuments(text, path);
}

export function readYaml(path: string, name = path): unknown {
  const [first, ...others] = parseYamlDocuments(readDocument(path, SIZE_LIMIT), name);
  if (others.length > 0)
    throw new CommandError(`"${name}" holds ${others.length + 1} YAML documents; merge them into one`);
  return first;
}
