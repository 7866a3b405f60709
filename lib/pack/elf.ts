/** What a Linux program asks of the machine that runs it. */
export interface ElfNeeds {
  /** The ELF `e_machine` number. */
  machine: number;
  interpreter?: string;
  libraries: string[];
  /** Symbol versions, such as `GLIBC_2.28`. */
  versions: string[];
}

const MAGIC_64_BIT = Buffer.from('\x7fELF\x02', 'latin1');
const SEGMENT = { load: 1, dynamic: 2, interpreter: 3 };
const TAG = { needed: 1, strings: 5, versionsNeeded: 0x6ffffffe };

/** Reads the headers that the dynamic loader reads. Undefined for anything but a whole 64-bit ELF file. */
export function readElf(bytes: Buffer): ElfNeeds | undefined {
  if (!bytes.subarray(0, MAGIC_64_BIT.length).equals(MAGIC_64_BIT)) return undefined;
  try {
    return readHeaders(bytes);
  } catch (error) {
    if ((error as Error).name === 'RangeError') return undefined;
    throw error;
  }
}

function readHeaders(bytes: Buffer): ElfNeeds {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const little = view.getUint8(5) === 1;
  const u16 = (at: number): number => view.getUint16(at, little);
  const u32 = (at: number): number => view.getUint32(at, little);
  const u64 = (at: number): number => Number(view.getBigUint64(at, little));
  const text = (at: number): string => bytes.toString('latin1', at, bytes.indexOf(0, at));

  const segments = Array.from({ length: u16(56) }, (_, index) => {
    const at = u64(32) + index * u16(54);
    return { type: u32(at), offset: u64(at + 8), address: u64(at + 16), size: u64(at + 32) };
  });
  if (segments.some(({ offset, size }) => offset + size > bytes.length)) throw new RangeError('cut short');
  const ofType = (type: number): typeof segments => segments.filter((segment) => segment.type === type);

  const tags = ofType(SEGMENT.dynamic).flatMap(({ offset, size }) =>
    Array.from({ length: size / 16 }, (_, index) => ({
      tag: u64(offset + index * 16),
      value: u64(offset + index * 16 + 8),
    })),
  );
  const valuesOf = (wanted: number): number[] => tags.filter(({ tag }) => tag === wanted).map(({ value }) => value);

  function inFile(address: number): number {
    const segment = ofType(SEGMENT.load).find((each) => address >= each.address && address < each.address + each.size);
    if (!segment) throw new RangeError('an address outside the file');
    return address - segment.address + segment.offset;
  }

  /** The entries of a list in which each holds the distance to the next at byte 12. */
  function chain(first: number): number[] {
    const entries = [first];
    for (let at = first; u32(at + 12) !== 0;) entries.push((at += u32(at + 12)));
    return entries;
  }

  const [strings = 0] = valuesOf(TAG.strings).map(inFile);
  return {
    machine: u16(18),
    interpreter: ofType(SEGMENT.interpreter).map(({ offset }) => text(offset))[0],
    libraries: valuesOf(TAG.needed).map((name) => text(strings + name)),
    versions: valuesOf(TAG.versionsNeeded)
      .flatMap((address) => chain(inFile(address)))
      .flatMap((library) => chain(library + u32(library + 8)))
      .map((version) => text(strings + u32(version + 8))),
  };
}
