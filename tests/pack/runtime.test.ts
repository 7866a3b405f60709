import { truncateSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { endOfLifeWarning, readRuntime } from '../../lib/pack/runtime.js';
import { root, runtimeFile } from './support.js';

test('the architecture and version come from the file', () => {
  const path = runtimeFile({ machine: 183, interpreter: '/lib/ld-linux-aarch64.so.1', version: '24.11.1' });
  expect(readRuntime(path)).toMatchObject({ architecture: 'arm64', version: '24.11.1' });
});

test.each([
  [{ library: 'libnode.so.109' }, 'needs libnode.so.109, which a plain Ubuntu 22.04 lacks'],
  [{ library: 'libatomic.so.1' }, 'needs libatomic.so.1'],
  [{ symbol: 'GLIBC_2.40' }, 'needs GLIBC_2.40'],
  [{ symbol: 'GLIBCXX_3.4.34' }, 'needs GLIBCXX_3.4.34'],
  [{ interpreter: '/lib/ld-musl-x86_64.so.1' }, 'needs /lib/ld-musl-x86_64.so.1'],
  [{ machine: 243 }, 'is not for amd64, arm64, ppc64el or s390x'],
  [{ version: '20.9.0' }, 'is version 20.9.0, but a charm needs 20.20 or later'],
  [{ version: '' }, 'is not Node'],
])('refuses a runtime with %j', (headers, reason) => {
  const path = runtimeFile(headers);
  expect(() => readRuntime(path)).toThrow(`the Node runtime ${path} ${reason}`);
  expect(() => readRuntime(path)).toThrow('give --node');
});

test.each(['GLIBC_2.35', 'GLIBC_2.4', 'GLIBCXX_3.4.9', 'GLIBC_PRIVATE'])('accepts a need for %s', (symbol) => {
  expect(readRuntime(runtimeFile({ symbol })).architecture).toBe('amd64');
});

test('refuses a missing file, a script and a download that was cut short', () => {
  const cut = runtimeFile();
  truncateSync(cut, 1500);
  expect(() => readRuntime(`${cut}.missing`)).toThrow('cannot be read (ENOENT)');
  expect(() => readRuntime(`${root}/hooks/dispatch`)).toThrow('is not a whole 64-bit Linux program');
  expect(() => readRuntime(cut)).toThrow('is not a whole 64-bit Linux program');
});

test.each([
  ['20.20.2', '2026-04-30'],
  ['23.11.0', '2025-06-01'],
  ['24.1.0', '2028-04-30'],
  ['27.0.0', '2030-04-30'],
])('warns about Node %s after %s', (version, date) => {
  expect(endOfLifeWarning(version, new Date(date))).toBeUndefined();
  expect(endOfLifeWarning(version, new Date(Date.parse(date) + 86_400_000))).toContain(`since ${date}`);
});
