import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { referencePage, syncPage } from '../../lib/pack/reference.js';
import { charmFolder } from './support.js';

const DECLARATION = `
import { defineCharm, defineInterface, option, schema } from 'charmkit';
export default defineCharm({
  name: 'site', summary: 'A site', description: 'Serves a site.',
  config: {
    mode: option.string({ description: 'One of a|b,\\nfor <host>.', default: 'a|b' }),
    page: option.string({ description: 'The page.', default: 'one\\ntwo' }),
  },
  requires: { db: { interface: defineInterface({ name: 'sql', provider: {}, requirer: {} }), limit: 1 } },
  actions: { greet: { description: 'Greets.', params: { who: schema.string({ description: 'Whom.' }) } } },
  run: { greet: () => ({}) },
  plan: () => ({}),
});`;

test('the reference page lists what a charm declares, and is stale when it differs', async () => {
  const folder = charmFolder({ 'src/charm.ts': () => DECLARATION });
  const page = await referencePage([folder], 'make');
  expect(page.split('\n')).toEqual(
    expect.arrayContaining([
      '| `mode` | string | `a\\|b` | One of a\\|b, for \\<host\\>. |',
      '| `page` | string | below | The page. |',
      'two',
      '| `db` | requires | `sql` | at most 1 |',
      '| `greet` | Greets. | `who` (string, required): Whom. |',
      expect.stringContaining('| `rollout-pause` |'),
    ]),
  );

  const file = join(folder, 'reference.md');
  writeFileSync(file, 'old');
  expect(syncPage(file, page, { write: false })).toBe(true);
  expect(readFileSync(file, 'utf8')).toBe('old');
  syncPage(file, page, { write: true });
  expect(syncPage(file, page, { write: false })).toBe(false);
});
