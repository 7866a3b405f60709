import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { CommandError } from '../errors.js';
import { readBytes, readVerbatim, VALUE_LIMIT } from '../input/files.js';
import { readYamlDocuments } from '../input/yaml.js';
import { type Bundle, mergeBundle } from './merge.js';
import { type BundlePart, bundlePart } from './schema.js';

export const isLocalPath = (charm: string): boolean => /^[./]/.test(charm);

function withInclude(value: unknown, directory: string, option: string): unknown {
  const [, kind, name] = (typeof value === 'string' && /^include-(file|base64):\/\/(.*)$/s.exec(value)) || [];
  if (name === undefined) return value;
  const path = resolve(directory, name);
  if (!existsSync(path)) throw new CommandError(`processing option ${option}: include file "${path}" not found`);
  return kind === 'file' ? readVerbatim(path) : readBytes(path, VALUE_LIMIT).toString('base64');
}

/** A path is relative to the file that names it, so paths are made absolute before the files are merged. */
function readParts(file: string): BundlePart[] {
  const parts = readYamlDocuments(file).map((document) => bundlePart(document, file));
  for (const [name, application] of parts.flatMap((part) => Object.entries(part.applications))) {
    if (!application) continue;
    if (application.charm && isLocalPath(application.charm))
      application.charm = resolve(dirname(file), application.charm);
    application.options &&= Object.fromEntries(
      Object.entries(application.options).map(([key, value]) => [
        key,
        withInclude(value, dirname(file), `"${key}" of application "${name}"`),
      ]),
    );
  }
  return parts;
}

export function readBundle(file: string, overlays: readonly string[]): Bundle {
  const [first, ...later] = readParts(file);
  if (!first) throw new CommandError(`invalid bundle "${file}": it is empty`);
  return mergeBundle(first, [...later, ...overlays.flatMap(readParts)]);
}
