import { execa } from 'execa';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** `npm run simulate`, without its build. Outside Jest's sandbox it is faster, and a failure replays exactly. */
export function runSimulate(...args: string[]) {
  const launch = ['--import', './scripts/register.js', 'tests/charms/simulation/launch.ts'];
  return execa(process.execPath, [...launch, ...args], { cwd: ROOT, reject: false, all: true });
}
