import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

function packageAbove(folder: string): string {
  return existsSync(join(folder, 'package.json')) ? folder : packageAbove(dirname(folder));
}

/** charmkit's own folder, whether this module runs from lib/ or from dist/lib/. */
export const kitRoot = packageAbove(dirname(fileURLToPath(import.meta.url)));

const slashed = (path: string): string => path.split(sep).join('/');

export function inside(folder: string, file: string): string | undefined {
  const path = relative(folder, file);
  return path.startsWith(`..${sep}`) || isAbsolute(path) ? undefined : slashed(path);
}

/** A name for a source file that says nothing of the machine that packed it. */
export function sourceLabel(charmFolder: string, file: string): string {
  const [own, kit] = [inside(charmFolder, file), inside(kitRoot, file)];
  const isOurs = (path: string | undefined): path is string => path !== undefined && !path.includes('node_modules/');
  if (isOurs(own)) return own;
  if (isOurs(kit)) return `charmkit/${kit}`;
  const installed = slashed(file).lastIndexOf('node_modules/');
  return installed >= 0 ? slashed(file).slice(installed) : slashed(relative(charmFolder, file));
}

/**
 * The value of `import.meta.url` in a packed charm. No file is at that URL: it is only the key of a module's templates.
 */
export function packedUrl(label: string): string {
  return new URL(label.split('/').map(encodeURIComponent).join('/'), 'file:///packed/charm/').href;
}
