import { execa } from 'execa';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
/** The first release. */
const COMMIT = '85a6f18';

/** Packs a release's Kubernetes charms with that release's own packer, once. Gives the directory that has them. */
export async function packFirstRelease(charms: string[]): Promise<string> {
  const output = join(ROOT, 'build', `release-${COMMIT}`);
  if (charms.every((charm) => existsSync(join(output, `${charm}.charm`)))) return output;
  const source = mkdtempSync(join(tmpdir(), 'charmkit-release-'));
  const draft = `${output}.draft`;
  try {
    await execa('git', ['archive', '--output', join(source, 'source.tar'), COMMIT], { cwd: ROOT });
    const run = execa({ cwd: source });
    await run('tar', ['-xf', 'source.tar']);
    symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
    mkdirSync(draft, { recursive: true });
    await run(process.execPath, ['scripts/build.js']);
    await run(process.execPath, [
      'bin/charmkit.js',
      'pack',
      '--output',
      draft,
      ...charms.map((name) => `charms/${name}`),
    ]);
    rmSync(output, { recursive: true, force: true });
    renameSync(draft, output);
    return output;
  } finally {
    rmSync(source, { recursive: true, force: true });
  }
}
