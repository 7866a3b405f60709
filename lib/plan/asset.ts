import { readFileSync } from 'node:fs';
import { declared } from './compiler-options.js';
import { assetPath } from './compilers.js';

/** A file that is packed with the charm. */
export interface Asset {
  /** Where the file is on the unit, for `machine.copyFile`. A refresh replaces it, so no service should read it there. */
  readonly path: string;
  /** The file as UTF-8, with no byte order mark and with Unix line ends. */
  text(): string;
  bytes(): Uint8Array;
}

/**
 * Declares a file to pack with the charm. Call it as the module loads, with `import.meta.url` as `base`.
 * The file is read only when it is used, and a plan may read it.
 *
 * @example
 * const page = asset(import.meta.url, '../assets/index.html');
 * const files = [{ path: '/var/www/index.html', content: page.text() }];
 */
export function asset(base: string, path: string): Asset {
  const source = { base, path };
  declared.assets.push(source);
  const bytes = (): Uint8Array => readFileSync(assetPath(source));
  let text: string | undefined;
  return {
    get path() {
      return assetPath(source);
    },
    text: () => (text ??= new TextDecoder().decode(bytes()).replaceAll('\r\n', '\n')),
    bytes,
  };
}
