// Runs main.ts as one bundle. That is faster, and a long run goes on with the code that it began with.
import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { bundle } from '../../support/bundle.js';

/** Templates are found beside the modules that name them. */
const ownUrls = {
  name: 'own-urls',
  transform: (source: string, path: string) =>
    source.replaceAll('import.meta.url', JSON.stringify(pathToFileURL(path).href)),
};

const code = await bundle(fileURLToPath(new URL('main.ts', import.meta.url)), {
  format: 'esm',
  external: (request) => !/^(charmkit|[./])/.test(request),
  plugins: [ownUrls],
});
const folder = new URL('../../../build/', import.meta.url);
const script = fileURLToPath(new URL(`simulation-${process.pid}.js`, folder));
mkdirSync(folder, { recursive: true });
writeFileSync(script, code);
const args = ['--max-semi-space-size=64', script, ...process.argv.slice(2)];
const { status } = spawnSync(process.execPath, args, { stdio: 'inherit' });
rmSync(script);
process.exitCode = status ?? 1;
