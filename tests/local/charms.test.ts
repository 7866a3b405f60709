import { expect, test } from '@jest/globals';
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installCharm, SHARED_FROM } from '../../lib/local/charms/install.js';
import { storeCharm } from '../../lib/local/charms/store.js';
import { type Files, probeCharm, useScratch, zip } from './support/charms.js';

const { root, write, directory } = useScratch();
const LINK = 0o120777;
const store = directory();

async function stored(files: Files) {
  return join(store, (await storeCharm(write('x.charm', zip(probeCharm(files))), store)).ref);
}

test('an archive keeps its modes and links, and only hooks gain the exec bit', async () => {
  const charm = await stored({
    dispatch: 'x',
    'hooks/install': 'x',
    'hooks/notes': 'x',
    'bin/run': ['../dispatch', LINK],
  });
  const mode = (path: string) => statSync(join(charm, path)).mode & 0o777;
  expect(['dispatch', 'hooks/install', 'hooks/notes'].map(mode)).toEqual([0o644, 0o744, 0o644]);
  expect(readlinkSync(join(charm, 'bin/run'))).toBe('../dispatch');
});

test('a refresh drops what the old revision had, and keeps what the charm made', async () => {
  const old = await stored({ 'gone/a': '', 'lib/old': '', 'lib/both': '1', swap: '' });
  const next = await stored({ 'lib/both': '2', 'swap/file': '' });
  const unit = join(directory(), 'charm');
  installCharm(unit, 0, old);
  for (const made of ['gone/made', 'lib/made', '.unit-state.db']) writeFileSync(join(unit, made), '');
  installCharm(unit, 1, next, old);

  const exists = (path: string) => existsSync(join(unit, path));
  expect(['gone', 'lib/old'].filter(exists)).toEqual([]);
  expect(['lib/made', '.unit-state.db', 'swap/file'].every(exists)).toBe(true);
  expect(['lib/both', 'revision'].map((path) => readFileSync(join(unit, path), 'utf8'))).toEqual(['2', '1']);
  expect(readFileSync(join(old, 'lib/both'), 'utf8')).toBe('1');
});

test('charms and units share a large file, and a small one is private', async () => {
  const runtime: Files = { 'bin/node': [new Uint8Array(SHARED_FROM), 0o755] };
  const [a, b] = [join(directory(), 'charm'), join(directory(), 'charm')];
  const source = await stored({ ...runtime, name: 'a' });
  installCharm(a, 0, source);
  installCharm(b, 0, await stored({ ...runtime, name: 'b' }));
  writeFileSync(join(a, 'name'), 'edited');
  expect(statSync(join(a, 'bin/node')).ino).toBe(statSync(join(b, 'bin/node')).ino);
  expect(readFileSync(join(source, 'name'), 'utf8')).toBe('a');
});

const without = (name: string) => Object.fromEntries(Object.entries(probeCharm()).filter(([path]) => path !== name));
const withBadChecksum = () => {
  const bytes = Buffer.from(zip(probeCharm()));
  return bytes.fill(0, bytes.indexOf('PK\x01\x02') + 16, bytes.indexOf('PK\x01\x02') + 20);
};

test.each([
  ['not a zip file', Buffer.from('name: x')],
  ['"metadata.yaml" not found', zip(without('metadata.yaml'))],
  ['has no hooks nor dispatch file', zip(without('dispatch'))],
  ['cannot parse "config.yaml": line 1', zip(probeCharm({ 'config.yaml': 'a: b: c' }))],
  ['is damaged', withBadChecksum()],
  ['invalid relative path', zip(probeCharm({ '../outside': '' }))],
  ['symlink "l" is absolute', zip(probeCharm({ l: [root, LINK] }))],
  ['symlink "d/l" leads out of scope', zip(probeCharm({ 'd/l': ['../..', LINK] }))],
  ['already exists', zip(probeCharm({ l: ['.', LINK], 'l/file': '' }))],
])('a charm is refused, and nothing is stored: %s', async (message, bytes) => {
  const empty = directory();
  await expect(storeCharm(write('bad.charm', bytes), empty)).rejects.toThrow(message);
  expect(readdirSync(empty)).toEqual([]);
});

test('a directory is stored without its build output, and anew when it changes', async () => {
  for (const name of ['dispatch', 'build/x', '.git/x', 'src/build/x']) write(`source/${name}`, '');
  write('source/metadata.yaml', 'name: x');
  const { ref } = await storeCharm(join(root, 'source'), store);
  expect(readdirSync(join(store, ref), { recursive: true }).sort().join(' ')).toBe(
    'dispatch metadata.yaml src src/build src/build/x',
  );
  expect((await storeCharm(join(root, 'source'), store)).ref).toBe(ref);
  write('source/dispatch', 'new');
  expect((await storeCharm(join(root, 'source'), store)).ref).not.toBe(ref);
});
