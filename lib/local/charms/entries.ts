import { createHash } from 'node:crypto';
import { createReadStream, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import yauzl from 'yauzl';

const ENTRY_LIMIT = 100_000;
const [TYPE_BITS, LINK_BITS] = [0o170000, 0o120000];
const SKIPPED_ANYWHERE = new Set(['.git', '.svn', '.hg', '.bzr', '.tox']);
const SKIPPED_AT_ROOT = new Set(['build', 'revision', 'version']);

export interface CharmEntry {
  path: string;
  kind: 'file' | 'directory' | 'link';
  mode: number;
  size: number;
  /** The content, or a link's target. */
  open(): Promise<Readable>;
  /** The checksum that the archive promises for the content. */
  crc32?: number;
  /** A fingerprint of the content, which is found without decompressing it. */
  fingerprint(): Promise<string>;
}

export interface CharmEntries {
  entries: CharmEntry[];
  /** A fingerprint of the whole charm. */
  digest: string;
  close(): void;
}

async function digestOf(stream: Readable): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of stream) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

function checkCount(count: number): void {
  if (count > ENTRY_LIMIT) throw new Error(`it has more than the limit of ${ENTRY_LIMIT} files`);
}

function zipEntry(path: string, zip: yauzl.ZipFile, entry: yauzl.Entry): CharmEntry {
  const mode = entry.externalFileAttributes >>> 16;
  const kind = entry.fileName.endsWith('/') ? 'directory' : (mode & TYPE_BITS) === LINK_BITS ? 'link' : 'file';
  return {
    path: entry.fileName,
    kind,
    // An archive made on Windows has no modes.
    mode: mode & 0o777 || 0o644,
    size: entry.uncompressedSize,
    crc32: entry.crc32,
    open: () => zip.openReadStreamPromise(entry),
    async fingerprint() {
      const start = (await zip.readLocalFileHeaderPromise(entry, { minimal: true })).fileDataStart;
      const packed = createReadStream(path, { start, end: start + entry.compressedSize - 1, highWaterMark: 1 << 20 });
      return `${await digestOf(packed)}-${entry.compressionMethod}`;
    },
  };
}

export async function archiveEntries(path: string): Promise<CharmEntries> {
  const zip = await yauzl.openPromise(path, { autoClose: false });
  try {
    checkCount(zip.entryCount);
    const entries: CharmEntry[] = [];
    for await (const entry of zip.eachEntry()) entries.push(zipEntry(path, zip, entry));
    const digest = await digestOf(createReadStream(path, { highWaterMark: 1 << 20 }));
    return { entries, digest, close: () => zip.close() };
  } catch (error) {
    zip.close();
    throw error;
  }
}

function* walk(root: string, folder: string): Generator<CharmEntry> {
  for (const name of readdirSync(join(root, folder)).sort()) {
    if (SKIPPED_ANYWHERE.has(name) || (folder === '' && SKIPPED_AT_ROOT.has(name))) continue;
    const [path, full] = [join(folder, name), join(root, folder, name)];
    const stats = lstatSync(full);
    const kind = stats.isDirectory() ? 'directory' : stats.isSymbolicLink() ? 'link' : 'file';
    if (kind === 'file' && !stats.isFile()) throw new Error(`"${path}" is not a regular file`);
    const open = async (): Promise<Readable> =>
      kind === 'file' ? createReadStream(full) : Readable.from(kind === 'link' ? [readlinkSync(full, 'buffer')] : []);
    const mode = stats.mode & 0o100 ? 0o755 : 0o644;
    yield { path, kind, mode, size: stats.size, open, fingerprint: async () => digestOf(await open()) };
    if (kind === 'directory') yield* walk(root, path);
  }
}

/** What Juju 3 would put in the archive when it is given a directory. */
export async function directoryEntries(root: string): Promise<CharmEntries> {
  const entries: CharmEntry[] = [];
  for (const entry of walk(root, '')) checkCount(entries.push(entry));
  const hash = createHash('sha256');
  for (const entry of entries)
    hash.update(JSON.stringify([entry.path, entry.kind, entry.mode, await entry.fingerprint()]));
  return { entries, digest: hash.digest('hex'), close() {} };
}
