import { afterEach, beforeEach, expect, test } from '@jest/globals';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BinaryCache, cacheDirectory, kubernetesEntry } from '../../../lib/local/machines/cache.js';

let scratch, directory;
beforeEach(() => {
  scratch = mkdtempSync(join(tmpdir(), 'cache-'));
  directory = join(scratch, 'cache');
});
afterEach(() => rmSync(scratch, { recursive: true }));

function entryThat(ending = '') {
  const script = join(scratch, 'fetch.sh');
  writeFileSync(script, `echo run >>"$2"; mkdir "$1/out"; echo whole >"$1/out/program"; ${ending}`);
  return { name: 'tool', title: 'the tool', script, args: [join(scratch, 'runs')] };
}
const runs = () => readFileSync(join(scratch, 'runs'), 'utf8').split('\n').length - 1;

test('fetches an entry once, however often it is wanted', async () => {
  const [cache, entry] = [new BinaryCache(directory), entryThat()];
  await Promise.all([cache.ensure(entry), cache.ensure(entry)]);
  const path = await new BinaryCache(directory).ensure(entry);
  expect(readFileSync(join(path, 'program'), 'utf8')).toBe('whole\n');
  expect(runs()).toBe(1);
});

test('two runs that fetch the same entry at once both succeed', async () => {
  const entry = entryThat('until [ $(wc -l <"$2") -eq 2 ]; do sleep 0.01; done');
  await Promise.all([new BinaryCache(directory).ensure(entry), new BinaryCache(directory).ensure(entry)]);
  expect(readdirSync(directory, { recursive: true }).sort()).toEqual(['.drafts', 'tool', 'tool/program']);
});

test('a failed fetch says why, leaves nothing, and is tried again', async () => {
  const cache = new BinaryCache(directory);
  await expect(cache.ensure(entryThat('echo disk full >&2; exit 1'))).rejects.toThrow(
    'cannot fetch the tool: disk full',
  );
  expect(readdirSync(directory, { recursive: true })).toEqual(['.drafts']);
  expect(existsSync(await cache.ensure(entryThat()))).toBe(true);
});

test('removes the draft of a run killed long ago, and spares one still at work', async () => {
  for (const name of ['old', 'recent']) mkdirSync(join(directory, '.drafts', name), { recursive: true });
  utimesSync(join(directory, '.drafts/old'), 0, 0);
  await new BinaryCache(directory).ensure(entryThat());
  expect(readdirSync(join(directory, '.drafts'))).toEqual(['recent']);
});

test.each(['1.34/stable', '1.34.3', '../1.34', '--help', ''])('refuses %j as a minor version', (minor) => {
  expect(() => kubernetesEntry(minor)).toThrow('give one such as 1.34');
});

test("the directory that the user names wins over the user's cache directory", () => {
  expect(cacheDirectory({ XDG_CACHE_HOME: '/c', JUJU_LOCAL_CACHE: '' })).toBe('/c/juju-local/v1');
  expect(cacheDirectory({ XDG_CACHE_HOME: '/c', JUJU_LOCAL_CACHE: ' /mine/ ' })).toBe('/mine/v1');
});
