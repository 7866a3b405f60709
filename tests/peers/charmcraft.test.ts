import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { parse } from 'yaml';
import { packed, ROOT } from '../e2e/support/controller.js';
import { python } from './support.js';

const CHARMS = ['azure-integrator', 'kubernetes-control-plane', 'kubernetes-worker'];
const directory = mkdtempSync(`${tmpdir()}/charmkit-charmcraft-`);
afterAll(() => rmSync(directory, { recursive: true }));

const charmcraft = (cwd, ...args) =>
  execa(python('charmcraft/bin/charmcraft'), args, {
    cwd,
    env: { HOME: directory, CHARMCRAFT_DEVELOPER: '1' },
    reject: false,
    all: true,
  });

test.each(['.', ...CHARMS.map((name) => `charms/${name}`)])('charmcraft accepts %s/charmcraft.yaml', async (folder) => {
  expect(await charmcraft(folder, 'expand-extensions')).toMatchObject({
    exitCode: 0,
    all: expect.stringContaining('type: charm'),
  });
});

test('and refuses a broken one, so that means something', async () => {
  const broken = readFileSync('charmcraft.yaml', 'utf8').replace('\nsummary:', '\nsumary:');
  writeFileSync(`${directory}/charmcraft.yaml`, broken);
  expect(await charmcraft(directory, 'expand-extensions')).toMatchObject({
    failed: true,
    all: expect.stringContaining('sumary'),
  });
});

test.each(CHARMS)('charmcraft analyse finds no error in %s', async (name) => {
  const { stdout } = await charmcraft(directory, 'analyse', '--format=json', packed(name));
  const results = Object.fromEntries(JSON.parse(stdout).map((check) => [check.name, check.result]));
  expect(results).toMatchObject({ metadata: 'ok', entrypoint: 'ok', 'juju-config': 'ok', 'juju-actions': 'ok' });
  expect(Object.values(results).filter((result) => /error|fatal/.test(result))).toEqual([]);
});

test("the root file's build steps give the integrator", async () => {
  const [source, install, bin] = ['source', 'install', 'bin'].map((name) => `${directory}/${name}`);
  await execa('git', ['clone', '--quiet', ROOT, source]);
  // In place of the npm plugin, which downloads a Node.
  mkdirSync(bin);
  writeFileSync(`${bin}/craftctl`, '#!/bin/sh\n', { mode: 0o755 });
  cpSync(process.execPath, `${install}/bin/node`);
  const steps = parse(readFileSync('charmcraft.yaml', 'utf8')).parts.charm['override-build'];
  await execa('bash', ['-euc', steps], {
    cwd: source,
    env: { CRAFT_PART_INSTALL: install, PATH: `${bin}:${process.env.PATH}` },
  });

  expect(parse(readFileSync(`${install}/metadata.yaml`, 'utf8')).name).toBe('azure-integrator');
  expect(statSync(`${install}/dispatch`).mode & 0o111).toBe(0o111);
  expect([existsSync(`${install}/dist/charm.cjs`), existsSync(`${install}/bin/node`)]).toEqual([true, true]);
}, 300_000);
