// Runs every static check, side by side, and reports all that fail.
import { availableParallelism } from 'node:os';
import { execa } from 'execa';

/** The slowest come first. ESLint has no cache here, because its findings in one file depend on the others. */
const waiting = [
  'eslint .',
  'tsc --incremental --tsBuildInfoFile build/cache/tsc.json',
  'npm run -s generate -- --check',
  'prettier --check --log-level warn --cache --cache-location build/cache/prettier.json .',
  'npm run -s check:python',
];

async function work() {
  while (waiting.length > 0) {
    const command = waiting.shift();
    const { failed, all, durationMs } = await execa(command, {
      shell: true,
      preferLocal: true,
      all: true,
      reject: false,
    });
    console.log(`${failed ? 'FAILED' : 'ok'} in ${Math.round(durationMs / 1000)} s: ${command}`);
    if (all) console.log(all);
    if (failed) process.exitCode = 1;
  }
}

await Promise.all(Array.from({ length: availableParallelism() }, work));
