import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';

const root = mkdtempSync(join(tmpdir(), 'charmkit-api-'));
afterAll(() => rmSync(root, { recursive: true }));

const GREET = `
interface Title { short: string }
export interface Person {
  /** How to address them. */
  title?: Title;
  /** @internal */
  row: Row;
}
interface Row { id: number }

/**
 * Greets a person.
 *
 * @example
 * greet(ada);
 */
export const greet = (person: Person) => [person.title?.short ?? 'you'];`;

test('the page has each export with its comment, example and inferred type, and the types that it reaches', async () => {
  const exports = { './extra': { types: './dist/lib/extra.d.ts' } };
  writeFileSync(join(root, 'package.json'), JSON.stringify({ name: 'kit', type: 'module', exports }));
  mkdirSync(join(root, 'lib'));
  writeFileSync(join(root, 'lib/extra.ts'), "export { greet } from './greet.js';");
  writeFileSync(join(root, 'lib/greet.ts'), GREET);

  // In a process of its own, because the compiler is slow in Jest's sandbox.
  const script = "console.log(await (await import('./scripts/api-reference.js')).apiPage(process.argv[1], 'make'))";
  const { stdout } = await execa('node', ['--input-type=module', '--eval', script, root]);
  expect(stdout.match(/^##.*/gm)).toEqual([
    '## `kit/extra`',
    '### `greet`',
    '## Other types',
    '### `Person`',
    '### `Title`',
  ]);
  expect(stdout).toContain(
    'Greets a person.\n\n```ts\ngreet(ada);\n```\n\n```ts\nconst greet: (person: Person) => string[];',
  );
  expect(stdout).toContain('/** How to address them. */\n  title?: Title;\n}');
});
