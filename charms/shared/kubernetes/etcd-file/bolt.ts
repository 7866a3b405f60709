// The pages of a bbolt file, which is what etcd stores its data in. Numbers are little-endian on amd64 and arm64.
// https://github.com/etcd-io/bbolt/blob/v1.3.6/page.go
import { fstatSync, fsyncSync, readSync, writeSync } from 'node:fs';

const MAGIC = 0xed0cdaed;
const PAGE_HEADER = 16;
const ELEMENT = 16;
/** The id of a bucket's root page, and its sequence. With an id of 0, the bucket's only page follows inline. */
const BUCKET_HEADER = 16;
const [BRANCH, LEAF] = [1, 2];
/** Offsets in each of the two meta pages. */
const META = { magic: 16, pageSize: 24, root: 32, transaction: 64, end: 72 };
/** Far deeper than the tree of any file that fits on a disk. */
const MAX_DEPTH = 32;

export interface Entry {
  flags: number;
  key: Buffer;
  value: Buffer;
}

const idAt = (bytes: Buffer, offset: number): number => Number(bytes.readBigUInt64LE(offset));
const elementsOf = (page: Buffer): number[] =>
  Array.from({ length: page.readUInt16LE(10) }, (_, index) => PAGE_HEADER + index * ELEMENT);

function entriesOf(leaf: Buffer): Entry[] {
  return elementsOf(leaf).map((element) => {
    const keyStart = element + leaf.readUInt32LE(element + 4);
    const valueStart = keyStart + leaf.readUInt32LE(element + 8);
    const value = leaf.subarray(valueStart, valueStart + leaf.readUInt32LE(element + 12));
    return { flags: leaf.readUInt32LE(element), key: leaf.subarray(keyStart, valueStart), value };
  });
}

/** The same leaf with one entry added or replaced. */
function withEntry(leaf: Buffer, entry: Entry): Buffer {
  const entries = [...entriesOf(leaf).filter(({ key }) => !key.equals(entry.key)), entry];
  entries.sort((a, b) => a.key.compare(b.key));
  const head = Buffer.alloc(PAGE_HEADER + entries.length * ELEMENT);
  leaf.copy(head, 0, 0, PAGE_HEADER);
  head.writeUInt16LE(entries.length, 10);
  let position = head.length;
  for (const [index, { flags, key, value }] of entries.entries()) {
    const element = PAGE_HEADER + index * ELEMENT;
    for (const [field, number] of [flags, position - element, key.length, value.length].entries())
      head.writeUInt32LE(number, element + field * 4);
    position += key.length + value.length;
  }
  return Buffer.concat([head, ...entries.flatMap(({ key, value }) => [key, value])]);
}

/** A file that no program has open. Its methods throw on anything that is not a whole bbolt file. */
export class BoltFile {
  private readonly size: number;
  private readonly pageSize: number;
  private readonly root: number;

  constructor(private readonly descriptor: number) {
    this.size = fstatSync(descriptor).size;
    const first = this.read(0, META.end);
    if (first.readUInt32LE(META.magic) !== MAGIC) throw new Error('it is not an etcd database');
    this.pageSize = first.readUInt32LE(META.pageSize);
    const second = this.read(this.pageSize, META.end);
    this.root = idAt(idAt(second, META.transaction) > idAt(first, META.transaction) ? second : first, META.root);
  }

  private read(position: number, length: number): Buffer {
    if (position + length > this.size) throw new Error('it is cut short');
    const bytes = Buffer.allocUnsafe(length);
    readSync(this.descriptor, bytes, 0, length, position);
    return bytes;
  }

  /** With the pages that it overflows into. */
  private page(id: number): Buffer {
    const page = this.read(id * this.pageSize, this.pageSize);
    const overflow = page.readUInt32LE(12);
    return overflow === 0 ? page : this.read(id * this.pageSize, (overflow + 1) * this.pageSize);
  }

  private *leaves(page: Buffer, depth = 0): Generator<Buffer> {
    const kind = page.readUInt16LE(8);
    if (kind === LEAF) return yield page;
    if (kind !== BRANCH || depth > MAX_DEPTH) throw new Error('its pages do not form a tree');
    for (const element of elementsOf(page)) yield* this.leaves(this.page(idAt(page, element + 8)), depth + 1);
  }

  private findBucket(name: string): { leaf: Buffer; entry: Entry } {
    for (const leaf of this.leaves(this.page(this.root))) {
      const entry = entriesOf(leaf).find(({ key }) => key.toString() === name);
      if (entry) return { leaf, entry };
    }
    throw new Error(`it has no bucket named ${name}`);
  }

  /** In the order of their keys. */
  *entries(bucket: string): Generator<Entry> {
    const { value } = this.findBucket(bucket).entry;
    const root = idAt(value, 0) === 0 ? value.subarray(BUCKET_HEADER) : this.page(idAt(value, 0));
    for (const leaf of this.leaves(root)) yield* entriesOf(leaf);
  }

  /** Only for a bucket that is small enough to lie inline. It is not atomic, so use it on a copy. */
  put(bucket: string, key: string, value: Buffer): void {
    const { leaf, entry } = this.findBucket(bucket);
    if (idAt(entry.value, 0) !== 0) throw new Error(`its bucket ${bucket} is not inline`);
    const inline = withEntry(entry.value.subarray(BUCKET_HEADER), { flags: 0, key: Buffer.from(key), value });
    const page = withEntry(leaf, { ...entry, value: Buffer.concat([entry.value.subarray(0, BUCKET_HEADER), inline]) });
    if (page.length > leaf.length) throw new Error(`its bucket ${bucket} has no room`);
    writeSync(this.descriptor, page, 0, page.length, idAt(leaf, 0) * this.pageSize);
    fsyncSync(this.descriptor);
  }
}
