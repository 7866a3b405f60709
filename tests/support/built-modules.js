// A Jest transformer that replaces a module of lib/ or charms/ with the same exports from dist/, loaded by Node itself.
// Jest would load the three charms anew for each test file, and V8 would optimise them anew: several seconds a file.
// This way a worker does both once. The built code sees the real `process`, and `jest.mock` cannot reach it.
import { hash } from 'node:crypto';
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = new URL('../../', import.meta.url);

async function reexports(source) {
  const built = new URL(`dist/${relative(fileURLToPath(root), source).replace(/\.ts$/, '.js')}`, root);
  const names = Object.keys(await import(built));
  const exports = names.map((name) =>
    name === 'default' ? 'export default built.default;' : `export const ${name} = built.${name};`,
  );
  return [`const built = await importOutsideSandbox(${JSON.stringify(built)});`, ...exports].join('\n');
}

export default {
  getCacheKeyAsync: async (_text, source) => hash('sha256', await reexports(source)),
  processAsync: async (_text, source) => ({ code: await reexports(source) }),
};
