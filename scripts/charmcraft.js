// Rewrites the charmcraft.yaml of each charm and of the root, and the reference page. With --check, fails on a stale
// one instead.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';

const charms = readdirSync('charms')
  .map((name) => `charms/${name}`)
  .filter((folder) => existsSync(`${folder}/src/charm.ts`));

for (const args of [charms, ['--file', 'charmcraft.yaml', 'charms/azure-integrator']]) {
  const command = ['bin/charmkit.js', 'charmcraft', ...process.argv.slice(2), ...args];
  if (spawnSync(process.execPath, command, { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}

const PAGE = 'docs/reference.md';
const { referencePage, syncPage } = await import('../dist/lib/pack/reference.js');
const write = !process.argv.includes('--check');
if (syncPage(PAGE, await referencePage(charms, 'npm run charmcraft'), { write })) {
  console.error(
    write ? `Wrote ${PAGE}` : `ERROR ${PAGE} differs from the charms' declarations; run: npm run charmcraft`,
  );
  if (!write) process.exitCode = 1;
}
