// The manual holds together: its links lead somewhere, and it stays short enough to read.
import { expect, test } from '@jest/globals';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

const MAX_WORDS = 27_000;
const GENERATED = ['docs/reference/api.md', 'docs/reference/charms.md'];
const SOURCE_FOLDERS = ['bin', 'charms', 'examples', 'hooks', 'lib', 'scripts', 'starter', 'tests'];

const read = (path: string): string => readFileSync(path, 'utf8');

function filesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !['node_modules', 'build'].includes(name))
    .flatMap((entry) => (entry.isDirectory() ? filesIn(join(folder, entry.name)) : [join(folder, entry.name)]));
}

const pages = [...readdirSync('.'), ...filesIn('docs')].filter((path) => path.endsWith('.md'));

/** A page without its code blocks, where `#` begins a comment and brackets make no link. */
const proseOf = (page: string): string => read(page).replace(/^ *(```|~~~).*?^ *\1$/gms, '');

/** GitHub makes an anchor of each heading, and numbers the repeats. */
function anchorsOf(page: string): string[] {
  const names = [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
  return names.map((name, index) => {
    const earlier = names.slice(0, index).filter((other) => other === name).length;
    return earlier === 0 ? name : `${name}-${earlier}`;
  });
}

function relativeLinksOf(page: string): string[] {
  const text = proseOf(page).replace(/`[^`\n]*`/g, '');
  return [...text.matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)].map(([, link = '']) => link);
}

function resolves(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  if (!existsSync(target)) return false;
  return anchor === undefined || (statSync(target).isFile() && anchorsOf(target).includes(anchor));
}

test('every relative link and anchor resolves', () => {
  const links = pages.flatMap((page) => relativeLinksOf(page).map((link) => ({ page, link })));
  expect(links.length).toBeGreaterThan(0);
  expect(links.filter(({ page, link }) => !resolves(page, link))).toEqual([]);
});

test('every page that the source names exists', () => {
  const sources = ['eslint.config.js', ...SOURCE_FOLDERS.flatMap(filesIn)];
  const mentions = sources.flatMap((file) =>
    [...read(file).matchAll(/(?<![\w/-])docs\/[\w/-]+\.md/g)].map(([page]) => ({ file, page })),
  );
  expect(mentions.length).toBeGreaterThan(0);
  expect(mentions.filter(({ page }) => !existsSync(page))).toEqual([]);
});

test(`the hand-written pages have at most ${MAX_WORDS} words`, () => {
  const words = pages.filter((page) => !GENERATED.includes(page)).flatMap((page) => read(page).match(/\S+/g) ?? []);
  expect(words.length).toBeLessThanOrEqual(MAX_WORDS);
});
