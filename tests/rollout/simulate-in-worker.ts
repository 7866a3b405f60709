import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { bundle } from '../support/bundle.js';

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
  const transform = (source: string, path: string) => {
    if (!path.endsWith(file)) return null;
    if (!source.includes(from)) throw new Error(`${file} no longer holds: ${from}`);
    return source.replace(from, to);
  };
  return { name: 'sabotage', transform };
}

/** Gives the number of seeds that passed, or throws at the first that fails. Jest's sandbox would triple the time. */
export async function simulateInWorker(from, to, fault) {
  const script = await bundle(
    { source: ENTRY, folder: here },
    {
      // A function, since the bundler does not recognise a RegExp that was made in the sandbox.
      external: (request) => !/^(charmkit|[./])/.test(request),
      transform: { define: { 'import.meta.url': JSON.stringify(import.meta.url) } },
      plugins: fault ? [sabotage(fault)] : [],
    },
  );
  const worker = new Worker(script, {
    eval: true,
    workerData: { from, to },
    resourceLimits: { maxYoungGenerationSizeMb: 192 },
  });
  const [passed] = await once(worker, 'message').catch(({ message }) => Promise.reject(new Error(message)));
  return passed;
}
