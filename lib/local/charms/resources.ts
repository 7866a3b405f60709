import { randomUUID } from 'node:crypto';
import { constants, copyFileSync, mkdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { CommandError } from '../errors.js';

/** Copies a resource's file beside the stored charms, as an upload would. Gives its path from there. */
export function storeResource(name: string, path: string, store: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new CommandError(`file for resource "${name}": "${path}" is not a file; give the path of one`);
  }
  const stored = join('resources', randomUUID(), basename(path));
  mkdirSync(dirname(join(store, stored)), { recursive: true });
  copyFileSync(path, join(store, stored), constants.COPYFILE_FICLONE);
  return stored;
}

/** Unlike `extname`, Go's `path.Ext` takes a leading dot for an extension too. */
const extensionOf = (path: string): string => /\.[^./]*$/.exec(path)?.[0] ?? '';

/** Juju takes only a file that ends as the resource's `filename` does. */
export function checkExtensions(
  filenames: ReadonlyMap<string, string> | undefined,
  given: Readonly<Record<string, string>> = {},
): void {
  for (const [name, path] of Object.entries(given)) {
    const expected = extensionOf(filenames?.get(name) ?? path);
    if (extensionOf(path) === expected) continue;
    throw new CommandError(
      `resource "${name}": incorrect extension on resource upload "${basename(path)}", expected "${expected}"; rename the file`,
    );
  }
}
