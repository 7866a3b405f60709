import { buildSync } from 'esbuild';
import { fileURLToPath } from 'node:url';

/** One module for `node --input-type=module` on a machine. Its imports are relative to `lib/workload`. */
export function bundled(contents: string): string {
  const resolveDir = fileURLToPath(new URL('../../../lib/workload', import.meta.url));
  const banner = { js: "const require = (await import('node:module')).createRequire('/');" };
  const options = { bundle: true, platform: 'node', format: 'esm', banner, write: false };
  return buildSync({ stdin: { contents, resolveDir }, ...options }).outputFiles[0].text;
}
