import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';
import { Zip, type ZipInputFile } from 'fflate';
import { cacheFolder, replaceFile, sha256, type CharmFile } from './files.js';

const deflateBlock = promisify(deflateRaw);
const BLOCK_BYTES = 4 * 1024 * 1024;
// The default level, 6, takes twice as long over the runtime and saves 7%.
const LEVEL = 3;
const KEPT_RUNTIMES = 3;
const DIGEST_BYTES = 64;

/** Blocks that end on a byte boundary join into one stream, so every core can work on a large file. */
async function deflate(bytes: Buffer): Promise<Buffer> {
  const count = Math.max(1, Math.ceil(bytes.length / BLOCK_BYTES));
  const blocks = Array.from({ length: count }, (_, index) =>
    deflateBlock(bytes.subarray(index * BLOCK_BYTES, (index + 1) * BLOCK_BYTES), {
      level: LEVEL,
      chunkSize: BLOCK_BYTES,
      finishFlush: index === count - 1 ? constants.Z_FINISH : constants.Z_SYNC_FLUSH,
    }),
  );
  return Buffer.concat(await Promise.all(blocks));
}

function readCached(path: string): Buffer | undefined {
  try {
    const stored = readFileSync(path);
    const deflated = stored.subarray(DIGEST_BYTES);
    return stored.toString('latin1', 0, DIGEST_BYTES) === sha256(deflated) ? deflated : undefined;
  } catch {
    return undefined;
  }
}

/** The runtime is nearly all of a charm and seldom changes, so it is compressed once and kept. */
export async function deflateRuntime(bytes: Buffer, digest: string): Promise<Buffer> {
  const folder = join(cacheFolder(), 'runtimes-v1');
  const path = join(folder, sha256([digest, process.versions.zlib, LEVEL, BLOCK_BYTES].join()));
  const cached = readCached(path);
  if (cached) return cached;
  const deflated = await deflate(bytes);
  try {
    replaceFile(path, Buffer.concat([Buffer.from(sha256(deflated)), deflated]));
    const newestFirst = readdirSync(folder)
      .map((name) => join(folder, name))
      .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    for (const old of newestFirst.slice(KEPT_RUNTIMES)) rmSync(old);
  } catch {
    // A cache that cannot be written only costs the next run some time.
  }
  return deflated;
}

/** A zip whose bytes depend on the files' paths, modes and contents alone. `deflated` has those already compressed. */
export async function archive(files: readonly CharmFile[], deflated: Record<string, Promise<Buffer>>): Promise<Buffer> {
  const sorted = files.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  const entries = await Promise.all(
    sorted.map(async (file) => {
      const bytes = typeof file.content === 'string' ? Buffer.from(file.content) : file.content;
      return { ...file, bytes, compressed: await (deflated[file.path] ?? deflate(bytes)) };
    }),
  );
  const parts: Uint8Array[] = [];
  const zip = new Zip((error, part) => {
    if (error) throw error;
    parts.push(part);
  });
  for (const { path, executable, bytes, compressed } of entries) {
    const entry: ZipInputFile = {
      filename: path,
      size: bytes.length,
      crc: crc32(bytes),
      compression: 8,
      // A zip holds local time, so a local date gives the same bytes in every time zone.
      mtime: new Date(2000, 0, 1, 12),
      os: 3,
      attrs: (executable ? 0o100755 : 0o100644) * 0x10000,
    };
    zip.add(entry);
    entry.ondata?.(null, compressed as Uint8Array<ArrayBuffer>, true);
  }
  zip.end();
  return Buffer.concat(parts);
}
