import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../e2e/support/controller.js';

export const python = (path: string): string => join(ROOT, 'build/python', path);

/** A copy of one of the Python charms, with its libraries where charmcraft would put them. */
export function pythonCharm(kind: string, directory: string): string {
  const charm = join(directory, kind);
  cpSync(join(ROOT, 'tests/peers/charms', kind), charm, { recursive: true });
  cpSync(python(kind), join(charm, 'venv'), { recursive: true });
  return charm;
}
