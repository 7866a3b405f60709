import { existsSync, readFileSync } from 'node:fs';
import { isMap, parseDocument } from 'yaml';
import { declaredFiles, YAML_OPTIONS } from './declaration.js';
import { PackError } from './error.js';
import { replaceFile } from './files.js';
import { loadCharm } from './load.js';
import { BASE } from './runtime.js';

/** Keys that always come from the declaration, so one that it no longer has is removed. */
const DECLARED_KEYS = ['subordinate', 'provides', 'requires', 'peers', 'storage', 'resources', 'extra-bindings'];

function firstVersion(name: string): string {
  return `# \`charmkit charmcraft\` writes the charm's metadata, config and actions here, from src/charm.ts. Other keys are yours.
# To pack with charmcraft, first run in this folder: charmkit pack --unpacked --output build .

type: charm
base: ${BASE.name}@${BASE.channel}
platforms:
  amd64:
parts:
  charm:
    plugin: dump
    source: build/${name}
`;
}

/** Brings a charmcraft.yaml in line with a charm's declaration, and says whether it was stale. */
export async function syncCharmcraft(folder: string, file: string, { write }: { write: boolean }): Promise<boolean> {
  const { charm } = await loadCharm(folder);
  const { metadata, config, actions } = declaredFiles(charm);
  const text = existsSync(file) ? readFileSync(file, 'utf8').trim() : '';
  const document = parseDocument(text || firstVersion(charm.name), YAML_OPTIONS);
  if (document.errors.length > 0 || !isMap(document.contents)) {
    const reason = document.errors[0]?.message.split('\n')[0] ?? 'it is not a mapping';
    throw new PackError(`${file} cannot be read (${reason}); put it right, or remove it to get a new one`);
  }

  const declared: Record<string, unknown> = { ...metadata, config, actions };
  const current = document.toJS() as Record<string, unknown>;
  const stale = [...new Set([...Object.keys(declared), ...DECLARED_KEYS])].filter(
    (key) => JSON.stringify(current[key]) !== JSON.stringify(declared[key]),
  );
  if (write && stale.length > 0) {
    for (const key of stale) {
      if (declared[key] === undefined) document.delete(key);
      else document.set(key, document.createNode(declared[key], YAML_OPTIONS));
    }
    replaceFile(file, document.toString(YAML_OPTIONS));
  }
  return stale.length > 0;
}
