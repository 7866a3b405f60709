// Strips the types from lib/ and charms/ into dist/, and copies the files that the code reads. `npm run check` checks the types.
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
import { stripTypes, withInlineMap } from './strip-types.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const AZURE_SDK = join('charms', 'shared', 'azure', 'sdk.ts');

function filesUnder(folder) {
  if (!existsSync(join(root, folder))) return [];
  return readdirSync(join(root, folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)));
}

const isNewer = (output, source) =>
  statSync(join(root, output), { throwIfNoEntry: false })?.mtimeMs > statSync(join(root, source)).ctimeMs;

/** The file is renamed into place, since a running juju-local may load it at any moment. */
function write(output, content, mode = 0o644) {
  const draft = join(root, `${output}.${process.pid}.draft`);
  mkdirSync(dirname(draft), { recursive: true });
  writeFileSync(draft, content);
  chmodSync(draft, mode);
  renameSync(draft, join(root, output));
}

function build(source) {
  const output = join('dist', source.replace(/\.ts$/, '.js'));
  if (isNewer(output, source)) return output;
  const bytes = readFileSync(join(root, source));
  const compile = () => withInlineMap(stripTypes(relative(dirname(output), source), bytes.toString()));
  write(output, source.endsWith('.ts') ? compile() : bytes, statSync(join(root, source)).mode);
  return output;
}

/** What package.json's `imports` calls `#azure-sdk`. */
async function buildAzureSdk() {
  const [bundle, licences] = ['azure-sdk.cjs', 'azure-sdk.LICENSES.txt'].map((name) => join('dist', 'vendor', name));
  if (![AZURE_SDK, 'package-lock.json', 'scripts/vendor.js'].every((source) => isNewer(bundle, source))) {
    const { vendor } = await import('./vendor.js');
    const { code, notices } = await vendor(root, AZURE_SDK);
    write(licences, notices);
    write(bundle, code);
  }
  return [bundle, licences];
}

const sources = [
  ...filesUnder('lib'),
  ...filesUnder('charms').filter((file) => file !== AZURE_SDK && !/[\\/]build[\\/]|\.charm$/.test(file)),
];
const built = new Set([...sources.map(build), ...(await buildAzureSdk())]);
for (const file of filesUnder('dist')) {
  if (!built.has(file) && !/\.(d\.ts|draft)$/.test(file)) rmSync(join(root, file), { force: true });
}
