// Strips the types from lib/ and charms/ into dist/, and copies the files that the code reads. `npm run check` checks the types.
import { transform } from 'esbuild';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

function filesUnder(folder) {
  if (!existsSync(join(root, folder))) return [];
  return readdirSync(join(root, folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)));
}

async function compile(from, to) {
  if (!from.endsWith('.ts')) return readFileSync(from);
  const options = {
    loader: 'ts',
    format: 'esm',
    target: 'node20',
    sourcemap: 'inline',
    sourcefile: relative(dirname(to), from),
  };
  return (await transform(readFileSync(from, 'utf8'), options)).code;
}

async function build(source) {
  const output = join('dist', source.replace(/\.ts$/, '.js'));
  const [from, to] = [join(root, source), join(root, output)];
  if (existsSync(to) && statSync(to).mtimeMs > statSync(from).ctimeMs) return output;
  // Renamed into place, since a running juju-local may load the file at any moment.
  const draft = `${to}.${process.pid}.draft`;
  mkdirSync(dirname(to), { recursive: true });
  writeFileSync(draft, await compile(from, to));
  chmodSync(draft, statSync(from).mode);
  renameSync(draft, to);
  return output;
}

const sources = [
  ...filesUnder('lib'),
  ...filesUnder('charms').filter((file) => !/[\\/]build[\\/]|\.charm$/.test(file)),
];
const built = new Set(await Promise.all(sources.map(build)));
for (const file of filesUnder('dist')) {
  if (!built.has(file) && !/\.(d\.ts|draft)$/.test(file)) rmSync(join(root, file), { force: true });
}
