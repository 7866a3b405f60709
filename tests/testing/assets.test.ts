import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { asset, defineCharm } from '../../lib/index.js';
import { runHook } from '../../lib/testing/index.js';

const folder = mkdtempSync(join(tmpdir(), 'assets-'));
afterAll(() => rmSync(folder, { recursive: true }));

test('a plan reads an asset as clean text, and a step copies it as it is', async () => {
  const saved = '\ufeffone\r\ntwo\r\n';
  writeFileSync(join(folder, 'a page'), saved);
  const page = asset(import.meta.url, join(folder, 'a page'));
  const charm = defineCharm({
    ...{ name: 'site', summary: '', description: '' },
    plan: () => ({
      files: [{ path: '/srv/text', content: page.text() }],
      steps: [
        {
          name: 'copy',
          inputs: page.path,
          run: async ({ machine }) => machine.copyFile(page.path, '/srv/copy', 0o644),
        },
      ],
    }),
  });
  const { machine } = await runHook(charm, 'config-changed');
  expect([machine.readFile('/srv/text'), machine.readFile('/srv/copy')]).toEqual(['one\ntwo\n', saved]);
});
