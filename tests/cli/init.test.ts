import { afterAll, expect, test } from '@jest/globals';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { init } from '../../lib/cli/init.js';

const directory = mkdtempSync(`${tmpdir()}/charmkit-test-`);
afterAll(() => rmSync(directory, { recursive: true }));

test('init names the charm after its folder, and never overwrites', () => {
  init(`${directory}/web2`);
  const charm = readFileSync(`${directory}/web2/src/charm.ts`, 'utf8');
  expect(charm).toContain("name: 'web2'");
  expect(charm).not.toContain('my-charm');
  expect(JSON.parse(readFileSync(`${directory}/web2/package.json`, 'utf8')).devDependencies.charmkit).toBe(
    `file:${process.cwd()}`,
  );
  expect(() => init(`${directory}/web2`)).toThrow('is not empty');
});

test.each(['My Charm', 'web-2', '2web', "it's", 'a'.repeat(61)])(
  'init refuses the name %s and writes nothing',
  (name) => {
    expect(() => init(`${directory}/${name}`)).toThrow(/cannot name a charm, .* choose one such as/);
    expect(readdirSync(directory)).not.toContain(name);
  },
);
