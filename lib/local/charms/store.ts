import {
  chmodSync,
  createWriteStream,
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, normalize } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { crc32 } from 'node:zlib';
import type { CharmSource } from '../../model/index.js';
import { codeOf, CommandError, isRecord, messageOf } from '../errors.js';
import { MIB } from '../input/files.js';
import { readYaml } from '../input/yaml.js';
import { archiveEntries, type CharmEntry, directoryEntries } from './entries.js';
import { SHARED_FROM } from './install.js';

const SIZE_LIMIT = 4096 * MIB;
const LINK_LIMIT = 4096;
const HOOK_NAME =
  /^hooks\/(install|start|stop|remove|config-changed|upgrade-charm|update-status|(leader|secret)-[a-z-]+|[\w-]+-(relation|storage)-[a-z]+)$/;

export interface StoredCharm extends CharmSource {
  name: string;
  /** Such as `ubuntu@24.04`, from the manifest. */
  bases: string[];
}

async function writeEntry(entry: CharmEntry, target: string, mode: number): Promise<void> {
  let sum = 0;
  async function* summed(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      sum = crc32(chunk, sum);
      yield chunk;
    }
  }
  await pipeline(await entry.open(), summed, createWriteStream(target, { flags: 'wx' }));
  if (entry.crc32 !== undefined && entry.crc32 !== sum) throw new Error(`"${entry.path}" is damaged (checksum error)`);
  chmodSync(target, mode);
}

/** Charms that carry the same runtime share one copy of it. */
async function writeShared(entry: CharmEntry, target: string, mode: number, store: string): Promise<void> {
  const shared = join(store, `file-${await entry.fingerprint()}-${mode.toString(8)}`);
  if (existsSync(shared)) return linkSync(shared, target);
  await writeEntry(entry, target, mode);
  try {
    linkSync(target, shared);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}

async function linkTarget(entry: CharmEntry): Promise<string> {
  if (entry.size > LINK_LIMIT) throw new Error(`symlink "${entry.path}" is too long`);
  const target = await text(await entry.open());
  if (isAbsolute(target)) throw new Error(`symlink "${entry.path}" is absolute`);
  if (/^\.\.(\/|$)/.test(join(dirname(entry.path), target)))
    throw new Error(`symlink "${entry.path}" leads out of scope`);
  return target;
}

async function unpack(entries: readonly CharmEntry[], root: string, store: string): Promise<void> {
  if (entries.reduce((sum, entry) => sum + entry.size, 0) > SIZE_LIMIT) {
    throw new Error(`it unpacks to more than the limit of ${SIZE_LIMIT / MIB} MiB`);
  }
  // Links are made last, when every directory exists, so that nothing is ever written through one.
  const links: [target: string, path: string][] = [];
  for (const entry of entries) {
    const path = join(root, entry.path);
    mkdirSync(entry.kind === 'directory' ? path : dirname(path), { recursive: true });
    const mode = HOOK_NAME.test(normalize(entry.path)) ? entry.mode | 0o100 : entry.mode;
    if (entry.kind === 'link') links.push([await linkTarget(entry), path]);
    else if (entry.kind === 'directory') continue;
    else if (entry.size >= SHARED_FROM) await writeShared(entry, path, mode, store);
    else await writeEntry(entry, path, mode);
  }
  for (const [target, path] of links) symlinkSync(target, path);
}

function basesOf(manifest: unknown): string[] {
  const bases: unknown[] = isRecord(manifest) && Array.isArray(manifest.bases) ? manifest.bases : [];
  return bases.filter(isRecord).map(({ name, channel }) => {
    if (typeof channel !== 'string') throw new Error('a channel in manifest.yaml is not a string; put it in quotes');
    return `${String(name)}@${channel.split('/')[0]}`;
  });
}

function describe(root: string, ref: string): StoredCharm {
  const read = (name: string): unknown =>
    existsSync(join(root, name)) ? (readYaml(join(root, name), name) ?? {}) : undefined;
  const metadata = read('metadata.yaml');
  if (metadata === undefined) throw new Error('archive file "metadata.yaml" not found');
  if (!isRecord(metadata) || typeof metadata.name !== 'string') throw new Error('metadata.yaml has no name');
  if (!existsSync(join(root, 'dispatch')) && !existsSync(join(root, 'hooks'))) {
    throw new Error('has no hooks nor dispatch file');
  }
  const bases = basesOf(read('manifest.yaml'));
  return { name: metadata.name, metadata, config: read('config.yaml'), actions: read('actions.yaml'), bases, ref };
}

/** Unpacks a `.charm` file or copies a charm directory to `<store>/<ref>`, once for each content. */
export async function storeCharm(path: string, store: string): Promise<StoredCharm> {
  if (!existsSync(path)) throw new CommandError(`no charm was found at "${path}"`);
  const isDirectory = statSync(path).isDirectory();
  if (isDirectory && !existsSync(join(path, 'metadata.yaml'))) {
    throw new CommandError(
      `no charm was found at "${path}": it has no metadata.yaml; pack it, and give the .charm file`,
    );
  }
  mkdirSync(store, { recursive: true });
  const draft = mkdtempSync(join(store, 'draft-'));
  try {
    const charm = await (isDirectory ? directoryEntries(path) : archiveEntries(path));
    const root = join(store, charm.digest);
    try {
      if (existsSync(root)) return describe(root, charm.digest);
      await unpack(charm.entries, draft, store);
    } finally {
      charm.close();
    }
    const stored = describe(draft, charm.digest);
    try {
      renameSync(draft, root);
    } catch (error) {
      // Another command may have stored the same charm meanwhile.
      if (!existsSync(root)) throw error;
    }
    return stored;
  } catch (cause) {
    throw new CommandError(`invalid charm "${basename(path)}": ${messageOf(cause).replaceAll(`${draft}/`, '')}`, {
      cause,
    });
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
