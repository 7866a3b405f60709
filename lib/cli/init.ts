import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { PackError } from '../pack/error.js';
import { kitRoot } from '../pack/paths.js';

const STARTER = join(kitRoot, 'starter');
const STARTER_NAME = 'my-charm';
const CHARM_NAME = /^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$/;
const MAX_NAME_LENGTH = 60;

interface Manifest {
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
}

const manifestIn = (folder: string): Manifest =>
  existsSync(join(folder, 'package.json'))
    ? (JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as Manifest)
    : {};

/** The new charm depends on charmkit from wherever this copy came: a tarball, a git URL or a checkout. */
function ownOrigin(): string {
  const project = dirname(dirname(kitRoot));
  const { dependencies, devDependencies } = basename(dirname(kitRoot)) === 'node_modules' ? manifestIn(project) : {};
  const origin = dependencies?.charmkit ?? devDependencies?.charmkit ?? `file:${kitRoot}`;
  return origin.startsWith('file:') ? `file:${resolve(project, origin.slice('file:'.length))}` : origin;
}

function packageJson(name: string): string {
  const ours = manifestIn(kitRoot).devDependencies ?? {};
  const manifest = {
    name,
    private: true,
    type: 'module',
    scripts: { test: 'tsc && node --import tsx --test tests/*.test.ts', pack: 'tsc && charmkit pack' },
    devDependencies: {
      '@types/node': ours['@types/node'],
      charmkit: ownOrigin(),
      tsx: '^4',
      typescript: ours.typescript,
    },
  };
  return `${JSON.stringify(manifest, null, 2)}\n`;
}

/** Writes the starter charm, and says what to do next. */
export function init(folder: string): string {
  const name = basename(resolve(folder));
  if (name.length > MAX_NAME_LENGTH || !CHARM_NAME.test(name)) {
    const rule = `up to ${MAX_NAME_LENGTH} lower-case letters, digits and single hyphens, with a letter first and in each part`;
    throw new PackError(
      `${JSON.stringify(name)} cannot name a charm, which takes ${rule}; choose one such as ${STARTER_NAME}`,
    );
  }
  if (existsSync(folder) && readdirSync(folder).some((entry) => entry !== '.git')) {
    throw new PackError(`${folder} is not empty, and nothing was written; name a new folder`);
  }

  const files = new Map([
    ['package.json', packageJson(name)],
    ['.gitignore', 'node_modules/\nbuild/\n'],
  ]);
  for (const entry of readdirSync(STARTER, { recursive: true, withFileTypes: true }).filter((each) => each.isFile())) {
    const path = join(entry.parentPath, entry.name);
    files.set(relative(STARTER, path), readFileSync(path, 'utf8').replaceAll(STARTER_NAME, name));
  }
  for (const [path, content] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return `Made the charm ${name}. Next:\n  cd ${folder}\n  npm install\n  npm test\n  npm run pack`;
}
