// Dashboards travel in the .xz format, for which Node has no codec. The format also allows data to be stored as it is,
// which needs only its framing: https://tukaani.org/xz/xz-file-format.txt
import { crc32 } from 'node:zlib';

const CHUNK_BYTES = 0x10000;
/** Says that a block ends with the CRC32 of its data. */
const STREAM_FLAGS = Buffer.from([0, 1]);

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

const varint = (value: number): number[] => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...varint(value >>> 7)]);
const padded = (bytes: Buffer): Buffer => Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
const withSum = (bytes: Buffer): Buffer => Buffer.concat([bytes, uint32(crc32(bytes))]);

/** LZMA2 chunks of the uncompressed kind, and their end mark. */
function chunksOf(data: Buffer): Buffer[] {
  const chunks: Buffer[] = [];
  for (let start = 0; start < data.length; start += CHUNK_BYTES) {
    const chunk = data.subarray(start, start + CHUNK_BYTES);
    const last = chunk.length - 1;
    chunks.push(Buffer.from([1, last >> 8, last & 0xff]), chunk);
  }
  return [...chunks, Buffer.from([0])];
}

/** An .xz file that holds the data uncompressed. */
export function storedXz(data: Buffer): Buffer {
  // The header is 12 bytes long, and names one filter: LZMA2, with a dictionary of 64 KiB.
  const blockHeader = withSum(Buffer.from([2, 0, 0x21, 1, 8, 0, 0, 0]));
  const block = Buffer.concat([blockHeader, ...chunksOf(data)]);
  const index = withSum(padded(Buffer.from([0, 1, ...varint(block.length + 4), ...varint(data.length)])));
  const footer = Buffer.concat([uint32(index.length / 4 - 1), STREAM_FLAGS]);
  return Buffer.concat([
    Buffer.from('\xfd7zXZ\0', 'latin1'),
    withSum(STREAM_FLAGS),
    padded(block),
    uint32(crc32(data)),
    index,
    uint32(crc32(footer)),
    footer,
    Buffer.from('YZ'),
  ]);
}
