// Rewrites every generated file: the charmcraft.yaml of each charm and of the root, and the two reference pages.
// With --check, it writes nothing and fails if one is stale.
import { existsSync, readdirSync } from 'node:fs';
import { syncCharmcraft } from '../dist/lib/pack/charmcraft.js';
import { referencePage, syncPage } from '../dist/lib/pack/reference.js';
import { apiPage } from './api-reference.js';

const COMMAND = 'npm run generate';
const write = !process.argv.includes('--check');
const charms = readdirSync('charms')
  .map((name) => `charms/${name}`)
  .filter((folder) => existsSync(`${folder}/src/charm.ts`));

const charmcraft = (folder) => (file) => syncCharmcraft(folder, file, { write });
const page = (make) => async (file) => syncPage(file, await make(), { write });

const files = {
  ...Object.fromEntries(charms.map((folder) => [`${folder}/charmcraft.yaml`, charmcraft(folder)])),
  'charmcraft.yaml': charmcraft('charms/azure-integrator'),
  'docs/reference/charms.md': page(() => referencePage(charms, COMMAND)),
  'docs/reference/api.md': page(() => apiPage(process.cwd(), COMMAND)),
};

for (const [file, sync] of Object.entries(files)) {
  if (!(await sync(file))) continue;
  console.error(write ? `Wrote ${file}` : `ERROR ${file} is stale; run: ${COMMAND}`);
  if (!write) process.exitCode = 1;
}
