import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { archive, deflate } from './archive.js';
import { charmContents, RUNTIME_PATH } from './contents.js';
import { ARCHITECTURES, nodeBinary } from './download.js';
import { inFolder, PackError } from './error.js';
import { replaceFile, type CharmFile } from './files.js';
import { loadCharm } from './load.js';
import { endOfLifeWarning, readRuntime } from './runtime.js';

export interface PackOptions {
  /** The folder to write in. */
  output: string;
  /** The Node that goes into each charm: the path of a binary, or a version to fetch. */
  node: string;
  /** The units' architecture. Default: the binary's own, or amd64 for one that is fetched. */
  arch?: string;
  /** Writes the folder `<name>/` in place of `<name>.charm`. */
  unpacked?: boolean;
  warn(message: string): void;
}

function writeUnpacked(folder: string, files: readonly CharmFile[]): void {
  if (existsSync(folder) && readdirSync(folder).length > 0 && !existsSync(join(folder, `${RUNTIME_PATH}.sha256`))) {
    throw new PackError(`${folder} exists and is not an unpacked charm; choose another folder with --output`);
  }
  rmSync(folder, { recursive: true, force: true });
  for (const { path, content, executable } of files)
    replaceFile(join(folder, path), content, executable ? 0o755 : 0o644);
}

/** Packs the charm in each folder, and gives the paths that it wrote. If one is refused, none is written. */
export async function pack(folders: readonly string[], options: PackOptions): Promise<string[]> {
  const { arch } = options;
  if (arch !== undefined && !Object.hasOwn(ARCHITECTURES, arch))
    throw new PackError(`--arch is "${arch}", but it must be one of ${Object.keys(ARCHITECTURES).join(', ')}`);
  const runtime = readRuntime(await nodeBinary(options.node, arch ?? 'amd64'));
  if (arch !== undefined && arch !== runtime.architecture)
    throw new PackError(
      `--arch is ${arch}, but ${options.node} is for ${runtime.architecture}; add --node 24 to fetch one`,
    );
  const warning = endOfLifeWarning(runtime.version, new Date());
  if (warning) options.warn(warning);
  // The runtime is nearly all of each charm, so it is compressed once for all of them.
  const deflated = options.unpacked ? undefined : { [RUNTIME_PATH]: deflate(runtime.bytes) };

  const charms = new Map<string, CharmFile[]>();
  for (const folder of folders) {
    await inFolder(folder, async () => {
      const loaded = await loadCharm(folder);
      const { name } = loaded.charm;
      if (charms.has(name)) throw new PackError(`another of the charms is also named ${name}; pack them apart`);
      charms.set(name, await charmContents(loaded, runtime));
    });
  }

  const written: string[] = [];
  for (const [name, files] of charms) {
    const path = join(options.output, deflated ? `${name}.charm` : name);
    if (deflated) replaceFile(path, await archive(files, deflated));
    else writeUnpacked(path, files);
    written.push(path);
  }
  return written;
}
