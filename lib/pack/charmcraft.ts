import { existsSync, readFileSync } from 'node:fs';
import { isMap, parseDocument, type YAMLMap } from 'yaml';
import { declaredFiles, toYaml } from './declaration.js';
import { PackError } from './error.js';
import { replaceFile } from './files.js';
import { loadCharm } from './load.js';
import { DEFAULT_BASE } from './runtime.js';

/** Keys that always come from the declaration, so one that it no longer has is removed. */
const DECLARED_KEYS = ['subordinate', 'provides', 'requires', 'peers', 'storage', 'resources', 'extra-bindings'];

function firstVersion(name: string): string {
  return `# \`charmkit charmcraft\` writes the charm's metadata, config and actions here, from src/charm.ts. Other keys are yours.
# To pack with charmcraft, first run in this folder: charmkit pack --unpacked --output build .

type: charm
base: ubuntu@${DEFAULT_BASE}
platforms:
  amd64:
parts:
  charm:
    plugin: dump
    source: build/${name}
`;
}

function readMapping(file: string, text: string): { map: YAMLMap.Parsed; values: Record<string, unknown> } {
  const document = parseDocument(text, { version: '1.1' });
  const { contents, errors } = document;
  if (errors.length === 0 && isMap(contents) && !contents.flow) {
    return { map: contents, values: document.toJS() as Record<string, unknown> };
  }
  const reason = errors[0]?.message.split('\n')[0] ?? 'it is not a block mapping';
  throw new PackError(`${file} cannot be read (${reason}); put it right, or remove it to get a new one`);
}

/** Edits the text, since writing the whole document again would respell the author's own values. */
function withEntry(text: string, map: YAMLMap.Parsed, key: string, value: unknown): string {
  const entry = value === undefined ? '' : toYaml({ [key]: value });
  const pair = map.items.find((item) => String(item.key) === key);
  if (!pair) return text + entry;
  const end = text.indexOf('\n', (pair.value ?? pair.key).range[1] - 1) + 1;
  return text.slice(0, pair.key.range[0]) + entry + text.slice(end);
}

/** Brings a charmcraft.yaml in line with a charm's declaration, and says whether it was stale. */
export async function syncCharmcraft(folder: string, file: string, { write }: { write: boolean }): Promise<boolean> {
  const { charm } = await loadCharm(folder);
  const { metadata, config, actions } = declaredFiles(charm);
  const saved = existsSync(file) ? readFileSync(file, 'utf8').trim().replaceAll('\r\n', '\n') : '';
  let text = saved ? `${saved}\n` : firstVersion(charm.name);

  const declared: Record<string, unknown> = { ...metadata, config, actions };
  const { values } = readMapping(file, text);
  const stale = [...new Set([...Object.keys(declared), ...DECLARED_KEYS])].filter(
    (key) => JSON.stringify(values[key]) !== JSON.stringify(declared[key]),
  );
  if (write && stale.length > 0) {
    for (const key of stale) text = withEntry(text, readMapping(file, text).map, key, declared[key]);
    replaceFile(file, text);
  }
  return stale.length > 0;
}
