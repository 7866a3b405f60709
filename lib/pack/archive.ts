import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';
import { Zip, type ZipInputFile } from 'fflate';
import type { CharmFile } from './files.js';

const deflateBlock = promisify(deflateRaw);
const BLOCK_BYTES = 4 * 1024 * 1024;
// The default level, 6, takes twice as long over the runtime and saves 7%.
const LEVEL = 3;

/**
 * Compresses a large file in blocks, on every core. Each block ends on a byte boundary, so the blocks join into one
 * stream.
 */
export async function deflate(bytes: Buffer): Promise<Buffer> {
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

/**
 * Makes a zip whose bytes depend only on the files' paths, modes and contents.
 * `deflated` holds, by path, the files that the caller has already compressed.
 */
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
