import { build } from 'esbuild';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';

const here = fileURLToPath(new URL('.', import.meta.url));

const ENTRY = `
import { parentPort, workerData } from 'node:worker_threads';
import { simulate } from './simulation.js';
(async () => {
  let passed = 0;
  for (let seed = workerData.from; seed <= workerData.to; seed++, passed++) await simulate(seed);
  parentPort.postMessage(passed);
})();
`;

/** Replaces one piece of one source file. */
function sabotage({ file, from, to }) {
  const setup = (bundler) =>
    bundler.onLoad({ filter: new RegExp(`${file}$`) }, ({ path }) => {
      const source = readFileSync(path, 'utf8');
      if (!source.includes(from)) throw new Error(`${file} no longer holds: ${from}`);
      return { contents: source.replace(from, to), loader: 'ts' };
    });
  return { name: 'sabotage', setup };
}

/** Gives the number of seeds that passed, or throws at the first that fails. Jest's sandbox would triple the time. */
export async function simulateInWorker(from, to, fault) {
  const { outputFiles } = await build({
    stdin: { contents: ENTRY, resolveDir: here },
    bundle: true,
    platform: 'node',
    packages: 'external',
    define: { 'import.meta.url': JSON.stringify(import.meta.url) },
    plugins: fault ? [sabotage(fault)] : [],
    write: false,
  });
  const worker = new Worker(outputFiles[0].text, {
    eval: true,
    workerData: { from, to },
    resourceLimits: { maxYoungGenerationSizeMb: 192 },
  });
  const [passed] = await once(worker, 'message').catch(({ message }) => Promise.reject(new Error(message)));
  return passed;
}
