import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { compileFunction } from 'node:vm';
import type { OutputChunk } from 'rolldown';
import type { Charm } from '../charm/definition.js';
import type { declared, JsonSchema, TemplateSource } from '../plan/compiler-options.js';
import * as compilers from '../plan/compilers.js';
import { bundle, CHARM_MODULE } from './bundler.js';
import { PackError } from './error.js';
import { sourceLabel } from './paths.js';

/** A charm as bundled, and what its modules declared when they were run. */
export interface LoadedCharm {
  folder: string;
  charm: Charm;
  chunks: OutputChunk[];
  schemas: JsonSchema[];
  /** The file of each template, by the URL that it has in the packed charm. */
  templates: Map<string, URL>;
  assets: Map<string, URL>;
}

const MAIN = 'charm.cjs';
const requireBuiltin = createRequire(import.meta.url);

function chunkLoader(chunks: OutputChunk[], given: Record<string, object>): (request: string) => unknown {
  const modules = new Map(Object.entries(given).map(([request, exports]) => [request, { exports }]));
  return function load(request) {
    const chunk = chunks.find(({ fileName }) => `./${fileName}` === request);
    if (chunk && !modules.has(request)) {
      const module = { exports: {} };
      modules.set(request, module);
      const parameters = ['exports', 'require', 'module', '__filename', '__dirname'];
      const run = compileFunction(chunk.code, parameters, { filename: chunk.fileName });
      run(module.exports, load, module, `/${chunk.fileName}`, '/');
    }
    return modules.get(request)?.exports ?? requireBuiltin(request);
  };
}

/** Bundles the charm in a folder and runs the bundle's top level, so that what is inspected is what is shipped. */
export async function loadCharm(given: string): Promise<LoadedCharm> {
  if (!existsSync(join(given, 'src', 'charm.ts'))) {
    throw new PackError('there is no src/charm.ts; name the folder of a charm, whose src/charm.ts exports it');
  }
  const folder = realpathSync(given);
  const source = `
    import charm from '${CHARM_MODULE}';
    import { main } from './charm/main.js';
    export { declared } from './plan/compiler-options.js';
    export { charm };
    import { mainRecorded } from './charm/recording.js';
    export const record = (file) => mainRecorded(charm, file);
    export const run = () => main(charm);`;
  const { chunks, modules } = await bundle({ folder, name: MAIN, entry: { source }, split: true });

  function fileOf({ base, path }: TemplateSource): URL {
    const module = modules.get(base);
    if (module === undefined)
      throw new PackError(`${path}: the first argument of a template or an asset must be import.meta.url`);
    return new URL(path, pathToFileURL(module));
  }
  const compileTemplate: typeof compilers.compileTemplate = (template) =>
    compilers.compileTemplate({ base: fileOf(template).href, path: '' });
  const assetPath: typeof compilers.assetPath = (asset) => fileURLToPath(fileOf(asset));
  const load = chunkLoader(chunks, { './compilers.cjs': { ...compilers, compileTemplate, assetPath } });
  const isOwn = (id: string): boolean => !sourceLabel(folder, id).startsWith('node_modules/');

  let main: { charm: Charm | undefined; declared: typeof declared };
  try {
    main = load(`./${MAIN}`) as typeof main;
    // Modules that are imported on demand declare templates and validators too.
    for (const { fileName, facadeModuleId, moduleIds } of chunks) {
      if ((facadeModuleId ? [facadeModuleId] : moduleIds).some(isOwn)) load(`./${fileName}`);
    }
  } catch (cause) {
    throw new PackError(`the charm failed as it loaded: ${String(cause)}`, { cause });
  }
  if (typeof main.charm?.plan !== 'function') {
    throw new PackError('src/charm.ts does not give a charm; end it with: export default defineCharm({ ... })');
  }
  const { schemas, templates, assets } = main.declared;
  const filesOf = (sources: TemplateSource[]): Map<string, URL> =>
    new Map(sources.map((source) => [new URL(source.path, source.base).href, fileOf(source)]));
  return { folder, charm: main.charm, chunks, schemas, templates: filesOf(templates), assets: filesOf(assets) };
}
