import { dirname, join, resolve, sep } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { rolldown, type OutputChunk, type Plugin } from 'rolldown';
import { transformSync } from 'rolldown/utils';
import { PackError } from './error.js';
import { inside, kitRoot, packedUrl, sourceLabel } from './paths.js';

export interface BundleOptions {
  /** The charm's folder. */
  folder: string;
  /** The file name of the first chunk. */
  name: string;
  /** The path of a module, or source text that imports as if it lay in charmkit's lib/ folder. */
  entry: { path: string } | { source: string };
  /** Source text to stand in for lib/plan/compilers.ts. Without it, that is required from `./compilers.cjs`. */
  compilers?: string;
  /** Puts what is imported dynamically in chunks of its own. */
  split?: boolean;
}

export interface Bundle {
  chunks: OutputChunk[];
  /** The file behind each value that `import.meta.url` has in the chunks. */
  modules: Map<string, string>;
}

/** An entry imports the charm by this name, since its text goes into the source map and must hold no path. */
export const CHARM_MODULE = 'charmkit:charm';

const ENTRY = join(kitRoot, 'lib', 'packed-entry.js');
const COMPILERS = join(kitRoot, 'lib', 'plan', 'compilers.ts');
const INTERFACES = join(kitRoot, 'lib', 'interfaces', sep);
const TOOLING = /^(dist\/)?(lib\/(model|testing|local|pack|cli)|charms\/demo)\//;

function charmkitPlugin({ folder, entry, compilers }: BundleOptions, modules: Bundle['modules']): Plugin {
  return {
    name: 'charmkit',
    async resolveId(request, importer) {
      if (request === ENTRY) return ENTRY;
      if (request === CHARM_MODULE) return join(folder, 'src', 'charm.ts');
      // Every import of charmkit gets the packer's own TypeScript sources. So there is only one registry of
      // templates, and stack traces name TypeScript lines.
      if (request === 'charmkit') return join(kitRoot, 'lib', 'index.ts');
      if (request === 'charmkit/interfaces') return join(INTERFACES, 'index.ts');
      if (importer === ENTRY && request.endsWith('.cjs')) return { id: request, external: true };
      const refuse = (reason: string): never => this.error(`${sourceLabel(folder, importer ?? folder)} ${reason}`);
      if (request.startsWith('charmkit/')) refuse(`imports ${request}, which cannot go into a charm`);
      if (!request.endsWith('/compilers.js')) return null;
      const found = await this.resolve(request, importer);
      if (found?.id === COMPILERS) return compilers ? found : { id: './compilers.cjs', external: true };
      if (found && /[\\/]lib[\\/]plan[\\/]compilers\.[jt]s$/.test(found.id)) {
        refuse("is from another copy of charmkit; import from 'charmkit', or pack with that copy");
      }
      return found;
    },
    load: (id) => (id === ENTRY && 'source' in entry ? entry.source : id === COMPILERS ? compilers : null),
    transform: {
      filter: { code: 'import.meta.url' },
      handler(source, id) {
        const url = packedUrl(sourceLabel(folder, id));
        modules.set(url, id);
        const define = { 'import.meta.url': JSON.stringify(url) };
        const { code, map, errors } = transformSync(id, source, { define, sourcemap: true, tsconfig: false });
        return errors.length > 0 ? null : { code, map };
      },
    },
    buildEnd() {
      const isTooling = (id: string): boolean => TOOLING.test(inside(kitRoot, id) ?? '');
      for (const id of [...this.getModuleIds()].filter(isTooling)) {
        const { importers = [], dynamicImporters = [] } = this.getModuleInfo(id) ?? {};
        const from = [...importers, ...dynamicImporters].find((importer) => !isTooling(importer));
        if (from === undefined) continue;
        this.error(`${sourceLabel(folder, from)} imports ${sourceLabel(folder, id)}, which cannot go into a charm`);
      }
    },
  };
}

/** Bundles to CommonJS, which Node starts faster than modules and can load from a code cache. */
export async function bundle(options: BundleOptions): Promise<Bundle> {
  const { folder, name, entry, split = false } = options;
  const modules: Bundle['modules'] = new Map();
  const build = await rolldown({
    input: 'path' in entry ? entry.path : ENTRY,
    cwd: folder,
    platform: 'node',
    tsconfig: false,
    transform: { target: 'node20' },
    // Each interface declares schemas as it loads, which would keep all of them in a charm that uses one.
    treeshake: { moduleSideEffects: (id) => (id.startsWith(INTERFACES) ? false : undefined) },
    resolve: { extensionAlias: { '.js': ['.js', '.ts'] } },
    preserveEntrySignatures: 'allow-extension',
    plugins: [charmkitPlugin(options, modules)],
    onLog(_level, log, report) {
      // A library may import an optional package and cope without it. In a charm's own code, a missing import is a
      // mistake.
      const isOwn = !sourceLabel(folder, log.id ?? folder).startsWith('node_modules/');
      if (log.code === 'UNRESOLVED_IMPORT' && isOwn) report('error', log);
    },
  });
  try {
    const { output } = await build.generate({
      format: 'cjs',
      dir: folder,
      entryFileNames: name,
      chunkFileNames: '[name]-[hash].cjs',
      codeSplitting: split,
      dynamicImportInCjs: false,
      strict: true,
      // Names are not shortened, so that stack traces stay readable.
      minify: { compress: false, mangle: false, codegen: { removeWhitespace: true } },
      comments: { legal: true, annotation: false, jsdoc: false },
      sourcemap: split && 'hidden',
      sourcemapIgnoreList: false,
      sourcemapPathTransform: (source, map) => sourceLabel(folder, resolve(dirname(map), source)),
    });
    return { chunks: output.filter((file) => file.type === 'chunk'), modules };
  } catch (cause) {
    const { errors = [cause as Error] } = cause as { errors?: Error[] };
    const reasons = errors.slice(0, 5).map(({ message }) => stripVTControlCharacters(message).trim());
    throw new PackError(reasons.join('\n'), { cause });
  } finally {
    await build.close();
  }
}

/** Bundles to a single file. */
export async function bundleWhole(options: Omit<BundleOptions, 'split'>): Promise<string> {
  return (await bundle(options)).chunks.map(({ code }) => code).join('');
}
