import { randomUUID } from 'node:crypto';
import { constants, copyFileSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { CommandError } from '../errors.js';

/** Copies a resource's file beside the stored charms, as an upload would. Gives its path from there. */
export function storeResource(name: string, path: string, store: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new CommandError(`file for resource "${name}": "${path}" is not a file; give the path of one`);
  }
  const stored = join('resources', randomUUID());
  mkdirSync(join(store, 'resources'), { recursive: true });
  copyFileSync(path, join(store, stored), constants.COPYFILE_FICLONE);
  return stored;
}
