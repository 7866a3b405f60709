import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { syncCharmcraft } from '../../lib/pack/charmcraft.js';
import { charmFolder, charmkit } from './support.js';

test("charmcraft.yaml follows the declaration, and keeps the author's own keys and comments", async () => {
  const folder = charmFolder();
  const file = join(folder, 'charmcraft.yaml');
  const text = () => readFileSync(file, 'utf8');
  expect(await syncCharmcraft(folder, file, { write: true })).toBe(true);
  expect(parse(text(), { version: '1.1' })).toMatchObject({
    type: 'charm',
    name: 'site',
    base: 'ubuntu@24.04',
    parts: { charm: { plugin: 'dump', source: 'build/site' } },
    config: { options: { mode: { default: 'on' } } },
  });

  writeFileSync(file, `\ufeff${text()}# Mine.\ntitle: .\n`.replaceAll('\n', '\r\n'));
  expect(await syncCharmcraft(folder, file, { write: false })).toBe(false);

  const stale = `${text().replace('A web site', 'Old')}provides: {old: http}\r\n`;
  writeFileSync(file, stale);
  expect(await charmkit(['charmcraft', '--check', folder])).toMatchObject({
    exitCode: 1,
    stderr: `ERROR ${file} differs from the charm's declaration; run: npx charmkit charmcraft ${folder}`,
  });
  expect(text()).toBe(stale);

  await syncCharmcraft(folder, file, { write: true });
  expect(text()).toContain('# Mine.\ntitle: .');
  expect(parse(text()).summary).toBe('A web site');
  expect(parse(text()).provides).toBeUndefined();
});

test('a charmcraft.yaml that cannot be read is left as it is', async () => {
  const folder = charmFolder();
  const file = join(folder, 'charmcraft.yaml');
  writeFileSync(file, 'parts: [');
  await expect(syncCharmcraft(folder, file, { write: true })).rejects.toThrow('cannot be read');
  expect(readFileSync(file, 'utf8')).toBe('parts: [');
});
