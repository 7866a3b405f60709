import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { readFileSync } from 'node:fs';

test('a misspelt option, endpoint, relation key or action parameter does not compile', async () => {
  const { stdout, exitCode } = await execa('node', ['node_modules/typescript/bin/tsc', '-p', 'tests/types'], {
    reject: false,
  });
  expect([stdout, exitCode]).toEqual(['', 0]);
});

test.each([
  ['lib/index.ts', 'docs/api.md'],
  ['lib/testing/index.ts', 'docs/api.md'],
])('every export of %s is in %s', (source, page) => {
  const lists = readFileSync(source, 'utf8').match(/(?<=\{)[^}]+/g);
  const names = lists.flatMap((list) => list.match(/\w+/g)).filter((word) => word !== 'type');
  const text = readFileSync(page, 'utf8');
  expect(names.length).toBeGreaterThan(5);
  expect(names.filter((name) => !new RegExp(`\`${name}\\b`).test(text))).toEqual([]);
});
