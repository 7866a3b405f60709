#!/usr/bin/env node
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

function isStale(folder) {
  return readdirSync(join(root, folder), { withFileTypes: true }).some((entry) => {
    const source = join(folder, entry.name);
    if (entry.isDirectory()) return isStale(source);
    const built = statSync(join(root, 'dist', source.replace(/\.ts$/, '.js')), { throwIfNoEntry: false });
    return entry.isFile() && !(built?.mtimeMs > statSync(join(root, source)).ctimeMs);
  });
}

// A checkout builds itself. An installed package has no scripts/, and comes built.
if (existsSync(join(root, 'scripts/build.js')) && (!existsSync(join(root, 'node_modules')) || isStale('lib'))) {
  const { spawnSync } = await import('node:child_process');
  for (const script of ['scripts/setup.js', 'scripts/build.js']) {
    const { status } = spawnSync(process.execPath, [join(root, script)], { stdio: ['ignore', 'ignore', 'inherit'] });
    if (status !== 0) process.exit(status ?? 1);
  }
}

await import('../dist/lib/local/cli/main.js');
