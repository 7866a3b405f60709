import {
  copyFileSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { MIB } from '../input/files.js';

/** A file of this size or more is shared between units by a hard link. */
export const SHARED_FROM = 4 * MIB;

function statOf(path: string): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
}

function removeDropped(previous: string, next: string, target: string): void {
  for (const entry of readdirSync(previous, { withFileTypes: true })) {
    const [kept, installed] = [statOf(join(next, entry.name)), join(target, entry.name)];
    if (!kept) rmSync(installed, { recursive: true, force: true });
    else if (entry.isDirectory() && kept.isDirectory() && statOf(installed)?.isDirectory()) {
      removeDropped(join(previous, entry.name), join(next, entry.name), installed);
    }
  }
}

function placeFile(source: string, target: string): void {
  try {
    if (lstatSync(source).size >= SHARED_FROM) return linkSync(source, target);
  } catch {
    // The link fails across file systems, or when the file has too many links. A copy works as well.
  }
  copyFileSync(source, target);
}

function copyOver(source: string, target: string): void {
  if (!statOf(target)?.isDirectory()) rmSync(target, { force: true });
  if (!existsSync(target)) mkdirSync(target, { recursive: true });
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [join(source, entry.name), join(target, entry.name)];
    if (entry.isDirectory()) {
      copyOver(from, to);
      continue;
    }
    // The file is replaced and not overwritten, because it may be running or be shared with other units.
    rmSync(to, { recursive: true, force: true });
    if (entry.isSymbolicLink()) symlinkSync(readlinkSync(from), to);
    else placeFile(from, to);
  }
}

/**
 * Updates a unit's charm directory as Juju does. It removes the files that only the previous revision had, and keeps
 * the files that the charm made.
 */
export function installCharm(target: string, revision: number, source: string, previous?: string): void {
  if (previous !== undefined) removeDropped(previous, source, target);
  copyOver(source, target);
  rmSync(join(target, 'revision'), { recursive: true, force: true });
  writeFileSync(join(target, 'revision'), String(revision));
}
