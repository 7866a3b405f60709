import { fileURLToPath } from 'node:url';
import { bundle } from '../../support/bundle.js';

/** One module for `node --input-type=module` on a machine. Its imports are relative to `lib/workload`. */
export function bundled(source: string): Promise<string> {
  const folder = fileURLToPath(new URL('../../../lib/workload', import.meta.url));
  return bundle({ source, folder }, { format: 'esm' });
}
