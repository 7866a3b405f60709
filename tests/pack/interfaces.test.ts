import { expect, test } from '@jest/globals';
import { basename, join } from 'node:path';
import { loadCharm } from '../../lib/pack/load.js';
import { charmFolder, root } from './support.js';

/** The modules of charmkit/interfaces that every hook of the charm loads. */
async function loadedBy(folder: string): Promise<string[]> {
  const { chunks } = await loadCharm(folder);
  const loaded = new Set(chunks.filter(({ isEntry }) => isEntry));
  for (const { imports } of loaded) for (const chunk of chunks) if (imports.includes(chunk.fileName)) loaded.add(chunk);
  const ids = [...loaded].flatMap(({ modules }) => Object.keys(modules).filter((id) => modules[id].renderedLength > 0));
  return ids
    .filter((id) => /lib\/interfaces\/|@peculiar/.test(id))
    .map((id) => basename(id, '.ts'))
    .sort();
}

test('a charm loads only the interfaces that it uses', async () => {
  const source = `
    import { defineCharm } from 'charmkit';
    import { ingress } from 'charmkit/interfaces';
    export default defineCharm({
      name: 'site', summary: 'A site', description: 'A site.',
      requires: { ingress: { interface: ingress } },
      plan: () => ({}),
    });`;
  expect(await loadedBy(charmFolder({ 'src/charm.ts': () => source }))).toEqual(['ingress', 'part']);
});

test('the X.509 library is loaded only to sign', async () => {
  expect(await loadedBy(join(root, 'examples/authority'))).toEqual([
    'certificate-authority',
    'part',
    'tls-certificates',
  ]);
});
