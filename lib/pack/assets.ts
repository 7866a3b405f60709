import { readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PackError } from './error.js';
import { sha256, type CharmFile } from './files.js';
import type { LoadedCharm } from './load.js';
import { sourceLabel } from './paths.js';

const MAX_MIB = 512;

/** Each asset's file in the packed charm, by its URL. The path follows the content, so it serves as a step's input. */
export function assetFiles({ folder, assets }: LoadedCharm): Map<string, CharmFile> {
  const entries = [...assets].map(([url, source]): [string, CharmFile] => {
    const file = fileURLToPath(source);
    const refusal = (reason: string): Error => new PackError(`asset ${sourceLabel(folder, file)} ${reason}`);
    const stat = statSync(file, { throwIfNoEntry: false });
    if (!stat) throw refusal('does not exist');
    if (!stat.isFile()) throw refusal('is not a file; declare each file of a folder');
    if (stat.size > MAX_MIB * 2 ** 20) throw refusal(`is larger than ${MAX_MIB} MiB; make it a Juju resource`);
    const content = readFileSync(file);
    return [url, { path: `assets/${sha256(content).slice(0, 16)}/${basename(file)}`, content }];
  });
  return new Map(entries);
}
