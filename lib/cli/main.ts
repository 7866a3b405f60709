import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { inFolder, PackError } from '../pack/error.js';
import { kitRoot } from '../pack/paths.js';

const USAGE_ERROR = 2;
const orHere = (folders: string[]): string[] => (folders.length > 0 ? folders : ['.']);

async function packCommand(
  folders: string[],
  options: { output: string; node?: string; arch?: string; unpacked?: boolean },
) {
  const { pack } = await import('../pack/pack.js');
  const warn = (message: string): void => console.error(`WARNING ${message}`);
  const written = await pack(orHere(folders), { ...options, node: options.node ?? process.execPath, warn });
  for (const path of written) console.log(`Packed ${path}`);
}

async function charmcraftCommand(folders: string[], options: { check?: boolean; file?: string }, command: Command) {
  if (options.file && folders.length > 1) command.error('error: --file goes with one charm');
  const { syncCharmcraft } = await import('../pack/charmcraft.js');
  for (const folder of orHere(folders)) {
    const file = options.file ?? join(folder, 'charmcraft.yaml');
    const stale = await inFolder(folder, () => syncCharmcraft(folder, file, { write: !options.check }));
    if (stale && options.check) {
      const remedy = ['charmkit charmcraft', ...(options.file ? ['--file', file] : []), folder].join(' ');
      console.error(`ERROR ${file} differs from the charm's declaration; run: npx ${remedy}`);
      process.exitCode = 1;
    } else if (stale) console.log(`Wrote ${file}`);
  }
}

const { version } = JSON.parse(readFileSync(join(kitRoot, 'package.json'), 'utf8')) as { version: string };
const program = new Command('charmkit')
  .description('Build Juju charms written in TypeScript.')
  .version(version)
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : USAGE_ERROR));

program
  .command('init')
  .description('make a small working charm in a new folder')
  .argument('<folder>', 'its last part is the name of the charm')
  .action(async (folder: string) => console.log((await import('./init.js')).init(folder)));

program
  .command('pack')
  .description('write <name>.charm for the charm in each folder')
  .argument('[folders...]', 'folders that hold a src/charm.ts (default: this one)')
  .option('-o, --output <folder>', 'where to write', 'build')
  .option('--node <version|path>', 'the Node that units will run: 24, 24.11.1 or a Linux binary (default: this one)')
  .option('--arch <architecture>', "the units' architecture, for a Node that is fetched (default: amd64)")
  .option('--unpacked', 'write the folder <name>/ instead of an archive')
  .action(packCommand);

program
  .command('charmcraft')
  .description("write each charm's charmcraft.yaml from its declaration")
  .argument('[folders...]', 'folders that hold a src/charm.ts (default: this one)')
  .option('--check', 'write nothing, and exit 1 if a file is stale')
  .option('--file <path>', "the file to write (default: charmcraft.yaml in the charm's folder)")
  .action(charmcraftCommand);

/** Runs the command line. `quickstart` starts the demonstration, which reads its own flags from `process.argv`. */
export async function main({ quickstart }: { quickstart(): Promise<unknown> }): Promise<void> {
  program
    .command('quickstart')
    .description('deploy the Kubernetes charms on a local model, and change their subnet')
    .helpOption(false)
    .allowUnknownOption()
    .allowExcessArguments()
    .action(async (_options: object, { args }: Command) => {
      process.argv.splice(2, Infinity, ...args);
      await quickstart();
    });

  try {
    await program.parseAsync();
  } catch (error) {
    const isAboutAFile = error instanceof Error && 'syscall' in error;
    if (!(error instanceof PackError) && !isAboutAFile) throw error;
    console.error(`ERROR ${error.message}`);
    process.exitCode = 1;
  }
}
