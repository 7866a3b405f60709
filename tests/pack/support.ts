import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from '@jest/globals';
import { execa } from 'execa';

export const root = fileURLToPath(new URL('../..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'charmkit-pack-'));
afterAll(() => rmSync(scratch, { recursive: true }));

export const freshFolder = () => mkdtempSync(join(scratch, 'a folder-'));

/** The fixture charm, outside the checkout, with some of its files edited. */
export function charmFolder(edits: Record<string, (text: string) => string> = {}) {
  const folder = freshFolder();
  cpSync(join(root, 'tests/pack/fixture'), folder, { recursive: true });
  for (const [path, edit] of Object.entries(edits)) {
    writeFileSync(join(folder, path), edit(readFileSync(join(folder, path), 'utf8')));
  }
  return folder;
}

export const charmkit = (args: string[], env = {}) =>
  execa(process.execPath, [join(root, 'bin/charmkit.js'), ...args], {
    reject: false,
    env: { XDG_CACHE_HOME: scratch, ...env },
  });

/** The headers of a Node binary without its 100 MB. */
export function runtimeFile({
  machine = 62,
  interpreter = '/lib64/ld-linux-x86-64.so.2',
  library = 'libc.so.6',
  symbol = 'GLIBC_2.28',
  version = '98.1.0',
  size = 2048,
} = {}) {
  const bytes = Buffer.alloc(size, 'padding');
  bytes.fill(0, 0, 2048).write('\x7fELF\x02\x01', 'latin1');
  const words = (at, ...values) => values.forEach((value, i) => bytes.writeBigUInt64LE(BigInt(value), at + i * 8));
  const loadedAt = 0x400000;
  bytes.writeUInt16LE(machine, 18);
  words(32, 64);
  bytes.writeUInt16LE(56, 54);
  bytes.writeUInt16LE(3, 56);
  words(64, 1, 0, loadedAt, 0, size);
  words(120, 2, 256, 0, 0, 64);
  words(176, 3, 512, 0, 0, 100);
  words(256, 1, 0, 5, loadedAt + 768, 0x6ffffffe, loadedAt + 400);
  words(400, 0, 16, 0, 128);
  bytes.write(interpreter, 512);
  bytes.write(library, 768);
  bytes.write(symbol, 768 + 128);
  bytes.write(`node.js/v${version}`, 1024);
  const path = join(freshFolder(), 'node');
  writeFileSync(path, bytes);
  return path;
}
