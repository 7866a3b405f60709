import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BinaryCache } from '../../../lib/local/machines/cache.js';
import { goEntry, goPrograms } from '../../../lib/local/machines/go-programs.js';

let scratch: string;
beforeEach(() => {
  scratch = mkdtempSync(join(tmpdir(), 'go-programs-'));
});
afterEach(() => rmSync(scratch, { recursive: true }));

test.each(['kubelet', 'constructor', ''])('refuses to build %j, and lists what it can', (name) => {
  expect(() => goPrograms([name])).toThrow(
    /is not a program that can be built; choose from .*cloud-controller-manager/,
  );
});

test('a new version of a program is a new entry of the cache', () => {
  const [program] = goPrograms(['cloud-controller-manager']);
  expect(goEntry({ ...program, version: 'v1.34.4' }).name).not.toBe(goEntry(program).name);
});

test('without Go, says what to do', async () => {
  const cache = new BinaryCache(scratch, ['sh', '-c', 'shift; PATH=/nonexistent exec /bin/sh "$@"', 'prefix']);
  const [program] = goPrograms(['cloud-controller-manager']);
  await expect(cache.ensure(goEntry(program))).rejects.toThrow(
    'Go is not on PATH; install it, or set JUJU_LOCAL_CACHE',
  );
});
