import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { rolldown, type InputOptions, type OutputOptions, type Plugin } from 'rolldown';

const LIB = fileURLToPath(new URL('../../lib', import.meta.url));

interface Options extends Pick<InputOptions, 'external' | 'transform'>, Pick<OutputOptions, 'format' | 'minify'> {
  plugins?: Plugin[];
}

/** One script from a module's path, or from source text whose imports are relative to `folder`. */
export async function bundle(
  entry: string | { source: string; folder: string },
  { format = 'cjs', minify, plugins = [], ...options }: Options = {},
): Promise<string> {
  const input = typeof entry === 'string' ? entry : join(entry.folder, 'bundle-entry.js');
  const sources: Plugin = {
    name: 'sources',
    resolveId(request) {
      if (/^charmkit(\/|$)/.test(request)) return join(LIB, request.slice('charmkit'.length), 'index.ts');
      return request === input ? input : null;
    },
    load: (id) => (id === input && typeof entry !== 'string' ? entry.source : null),
  };
  const build = await rolldown({
    ...options,
    input,
    platform: 'node',
    tsconfig: false,
    logLevel: 'silent',
    resolve: { extensionAlias: { '.js': ['.js', '.ts'] } },
    plugins: [sources, ...plugins],
  });
  try {
    // The default of `sourcemapIgnoreList` is a RegExp, and the bundler rejects those that are made in Jest's sandbox.
    const { output } = await build.generate({ format, minify, codeSplitting: false, sourcemapIgnoreList: false });
    return output[0].code;
  } finally {
    await build.close();
  }
}
