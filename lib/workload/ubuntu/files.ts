import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { MachineError } from '../../plan/machine.js';

export function changing(path: string, change: () => void): void {
  try {
    change();
  } catch (error) {
    throw new MachineError(`cannot change ${path}: ${(error as Error).message.split(',')[0]}`, { cause: error });
  }
}

function reading<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw new MachineError((error as Error).message, { cause: error });
  }
}

function sync(path: string): void {
  const descriptor = fs.openSync(path, 'r');
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

function discard(path: string): void {
  if (fs.lstatSync(path, { throwIfNoEntry: false })) fs.unlinkSync(path);
}

/** The draft is hidden and has a fixed name, so no reader of the directory takes it up and kills leave at most one. */
export function replace(path: string, mode: number, fill: (draft: string) => void): void {
  const draft = join(dirname(path), `.${basename(path)}.charmkit`);
  changing(path, () => {
    fs.mkdirSync(dirname(path), { recursive: true });
    discard(draft);
    try {
      fill(draft);
      fs.chmodSync(draft, mode);
      sync(draft);
      fs.renameSync(draft, path);
    } finally {
      discard(draft);
    }
    sync(dirname(path));
  });
}

/** Reads in blocks, since a resource can be larger than the memory. */
function sha256Of(path: string): string {
  const [sum, block, descriptor] = [createHash('sha256'), Buffer.allocUnsafe(1 << 20), fs.openSync(path, 'r')];
  try {
    for (let length; (length = fs.readSync(descriptor, block)) > 0;) sum.update(block.subarray(0, length));
    return sum.digest('hex');
  } finally {
    fs.closeSync(descriptor);
  }
}

export const files = {
  fileDigest: (path: string): string | undefined => reading(() => sha256Of(path)),
  readFile: (path: string): string | undefined => reading(() => fs.readFileSync(path, 'utf8')),
  fileMode: (path: string): number | undefined => reading(() => fs.statSync(path).mode & 0o7777),
  listDirectory: (path: string): string[] => reading(() => fs.readdirSync(path).sort()) ?? [],
  writeFile: (path: string, content: string, mode: number): void =>
    replace(path, mode, (draft) => fs.writeFileSync(draft, content, { mode: 0o600, flag: 'wx' })),
  copyFile: (from: string, to: string, mode: number): void =>
    replace(to, mode, (draft) => fs.copyFileSync(from, draft, fs.constants.COPYFILE_FICLONE)),
  remove: (path: string): void => changing(path, () => fs.rmSync(path, { force: true, recursive: true })),
};
