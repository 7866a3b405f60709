// Installs the pinned Python peers under build/python: `node scripts/python.js tools ops …`.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
// The one that local machines have, so that what is compiled for it loads there.
const PYTHON = '/usr/bin/python3';
/** These go into a charm as its `venv/`. The others are virtual environments. */
const FOR_CHARMS = ['ops', 'reactive'];

const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 'inherit', 'inherit'] });

function install(name) {
  const [folder, requirements] = [`${root}build/python/${name}`, `${root}tests/peers/requirements/${name}.txt`];
  const [stamp, wanted] = [`${folder}/.installed`, readFileSync(requirements, 'utf8')];
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  rmSync(folder, { recursive: true, force: true });
  const pip = ['install', '--quiet', '--disable-pip-version-check', '--requirement', requirements];
  if (FOR_CHARMS.includes(name)) {
    install('tools');
    run(`${root}build/python/tools/bin/pip`, ...pip, '--target', folder);
  } else {
    run(existsSync(PYTHON) ? PYTHON : 'python3', '-m', 'venv', folder);
    run(`${folder}/bin/pip`, ...pip);
  }
  writeFileSync(stamp, wanted);
}

process.argv.slice(2).forEach(install);
