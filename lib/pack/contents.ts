import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { assetFiles } from './assets.js';
import { bundleWhole } from './bundler.js';
import { declaredFiles, toYaml } from './declaration.js';
import { PackError } from './error.js';
import { sha256, type CharmFile } from './files.js';
import type { LoadedCharm } from './load.js';
import { kitRoot } from './paths.js';
import { precompile } from './precompile.js';
import { DEFAULT_BASE, type Runtime } from './runtime.js';

export const RUNTIME_PATH = 'bin/node';
const COPIED = ['LICENSE', 'README.md', 'icon.svg'];

/** The loader takes the last 64 characters as the key of the chunk's code cache. */
function chunkFile(name: string, code: string): CharmFile {
  return { path: `dist/${name}`, content: `${code}\n// ${sha256(code)}` };
}

async function generatedChunk(name: string, source: string): Promise<CharmFile> {
  return chunkFile(name, await bundleWhole({ folder: kitRoot, name, entry: { source } }));
}

let libraryChunks: Promise<CharmFile[]> | undefined;

async function programFiles(folder: string, name: string, module: string, compilers: string): Promise<CharmFile[]> {
  if (!/^[a-z0-9][a-z0-9-]*$/.test(name)) {
    throw new PackError(`the program name "${name}" must be made of lower-case letters, digits and hyphens`);
  }
  const given = resolve(folder, module);
  const path = [given, given.replace(/\.js$/, '.ts')].find((candidate) => existsSync(candidate));
  if (!path) throw new PackError(`program ${name}: ${module} does not exist; give its path from the charm's folder`);
  const content = await bundleWhole({ folder, name: `${name}.cjs`, entry: { path }, compilers });
  return [
    { path: `programs/${name}.cjs`, content },
    { path: `programs/${name}.sha256`, content: sha256(content) },
  ];
}

async function codeFiles(loaded: LoadedCharm): Promise<CharmFile[]> {
  const { folder, charm, chunks } = loaded;
  const compilers = precompile(loaded);
  const assets = assetFiles(loaded);
  libraryChunks ??= Promise.all([
    generatedChunk('ajv.cjs', "export { Ajv } from 'ajv';"),
    generatedChunk('yaml.cjs', "module.exports = require('yaml');"),
  ]);
  const generated = await Promise.all([
    libraryChunks,
    generatedChunk('compilers.cjs', compilers({ ajv: './ajv.cjs', yaml: './yaml.cjs' }, assets)),
    ...Object.entries(charm.programs ?? {}).map(([name, module]) =>
      programFiles(folder, name, module, compilers({ ajv: 'ajv', yaml: 'yaml' })),
    ),
  ]);
  return [
    ...generated.flat(),
    ...new Map([...assets.values()].map((file) => [file.path, file])).values(),
    ...chunks.map(({ fileName, code }) => chunkFile(fileName, code)),
    ...chunks.flatMap(({ fileName, map }) => (map ? [{ path: `dist/${fileName}.map`, content: map.toString() }] : [])),
  ];
}

/** Every file of a packed charm. */
export async function charmContents(loaded: LoadedCharm, runtime: Runtime): Promise<CharmFile[]> {
  const { metadata, config, actions } = declaredFiles(loaded.charm);
  const { bases = [DEFAULT_BASE] } = loaded.charm;
  const manifest = {
    bases: bases.map((channel) => ({ name: 'ubuntu', channel, architectures: [runtime.architecture] })),
  };
  // A checkout on Windows may have turned the line ends into CRLF, which would break the shebang.
  const hookFile = (name: string): string => readFileSync(join(kitRoot, 'hooks', name), 'utf8').replaceAll('\r', '');
  return [
    ...Object.entries({ metadata, manifest, config, actions }).map(([name, content]) => ({
      path: `${name}.yaml`,
      content: toYaml(content),
    })),
    { path: 'dispatch', content: hookFile('dispatch'), executable: true },
    // `charmcraft analyse` wants the last word of `dispatch` to be executable.
    { path: 'dist/load.cjs', content: hookFile('load.cjs'), executable: true },
    { path: 'dist/debug.cjs', content: hookFile('debug.cjs') },
    { path: RUNTIME_PATH, content: runtime.bytes, executable: true },
    { path: `${RUNTIME_PATH}.sha256`, content: runtime.sha256 },
    ...COPIED.filter((path) => existsSync(join(loaded.folder, path))).map((path) => ({
      path,
      content: readFileSync(join(loaded.folder, path)),
    })),
    ...(await codeFiles(loaded)),
  ];
}
