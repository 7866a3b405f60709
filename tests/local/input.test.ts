import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LogReader, LogWriter } from '../../lib/local/debug-log.js';
import { Home } from '../../lib/local/home.js';
import { parseDuration } from '../../lib/local/input/duration.js';
import { settingsFromFile, settingsFromPairs } from '../../lib/local/input/settings.js';
import { parseYamlDocuments, readYaml } from '../../lib/local/input/yaml.js';
import { Channel, connect, listen } from '../../lib/local/sockets.js';
import { useScratch } from './support/charms.js';

const { write, directory } = useScratch();

test.each([
  ['90s', 90_000],
  ['1h1m1.5s', 3_661_500],
  ['250ms', 250],
  ['0', 0],
  ['10', undefined],
  ['-1s', undefined],
  ['', undefined],
])('the duration "%s" is %s', (text, milliseconds) => expect(parseDuration(text)).toBe(milliseconds));

const SETTINGS = 'app:\n  name: café\n  text: |\n    a\n    b\n';
const utf16 = Buffer.from(`\uFEFF${SETTINGS}`, 'utf16le');

test.each([
  ['CRLF', SETTINGS.replaceAll('\n', '\r\n')],
  ['CR', SETTINGS.replaceAll('\n', '\r')],
  ['a BOM', `\uFEFF${SETTINGS}`],
  ['UTF-16LE', utf16],
  ['UTF-16BE', Buffer.from(utf16).swap16()],
  ['document marks', `---\n${SETTINGS}---\n`],
])('a file with %s reads like a clean one', async (_, content) => {
  expect(await settingsFromFile(write('settings.yaml', content), 'app')).toEqual({ name: 'café', text: 'a\nb\n' });
});

test('scalars are typed as Juju types them', () => {
  const text =
    '{on: yes, 010: 010, day: 2024-01-02, ratio: 1:30, dot: ., name: e2, big: .inf, none: ~, <<: {merged: 1}}';
  expect(parseYamlDocuments(text, 'f')).toEqual([
    { on: true, '010': 8, day: '2024-01-02', ratio: '1:30', dot: '.', name: 'e2', big: '.inf', none: null, merged: 1 },
  ]);
});

const bomb = [...'bcdefgh'].map((name, index) => `${name}: &${name} [${`*${'abcdefg'[index]},`.repeat(9)}]`).join('\n');

test.each([
  ['a: 1\nb: 2\na: 3', 'line 3: "a" is given twice'],
  ['a:\n\tb: 1', 'line 2: Tabs are not allowed'],
  ['['.repeat(500_000), 'nested deeper than the limit of 50'],
  [`a: &a [x]\n${bomb}`, 'Excessive alias count'],
  ['```yaml\na: 1\n```', 'line 1: remove the ``` lines'],
  ['a: 1\nb:\u00a02\nc: 3', 'line 2: replace the no-break space'],
  ['a:\n\u00a0\u00a0b: 1', 'line 2: replace the no-break space'],
  ['a: &a [*a]', 'an alias refers to itself'],
  [`a: ${'x'.repeat(1 << 20)}`, 'larger than the limit of 1 MiB'],
  [Buffer.from('a: café', 'latin1'), 'save it as UTF-8'],
  ['a: 1\n---\nb: 2', 'holds 2 YAML documents'],
])('bad YAML %# is refused', (content, message) => {
  expect(() => readYaml(write('bad.yaml', content))).toThrow(message);
});

test('a syntax error does not quote the line, which may hold a secret', () => {
  expect(() => readYaml(write('bad.yaml', 'password: "hunter2\nb: ['))).toThrow(/^(?![^]*hunter2)cannot parse/);
});

test('key=@file is verbatim, and a file without an end is refused', () => {
  expect(settingsFromPairs([`a=@${write('value', '\uFEFF x\r\n')}`, 'b==', 'c='])).toEqual({
    a: '\uFEFF x\r\n',
    b: '=',
    c: '',
  });
  expect(() => settingsFromPairs(['a=@/dev/zero'])).toThrow('larger than the limit of 5 MiB');
});

test('a socket with a long path works, is private, and carries any text', async () => {
  const folder = join(directory(), 'long'.repeat(40));
  mkdirSync(folder);
  const server = await listen(join(folder, 's'), async (socket) => {
    const channel = new Channel(socket);
    channel.send(...(await channel.receive()).reverse());
  });
  const client = new Channel(await connect(join(folder, 's')));
  const long = '🙂\0\n'.repeat(100_000);
  client.send('', long, 'x');
  expect(await client.receive()).toEqual(['x', long, '']);
  expect(statSync(join(folder, 's')).mode & 0o777).toBe(0o600);
  await once(server.close(), 'close');
  expect(readdirSync(folder)).toEqual([]);
});

test("removing a controller keeps the user's own files, and leaves a newer format alone", async () => {
  const home = new Home(directory());
  writeFileSync(join(home.path, 'notes'), '');
  home.create('default');
  expect(() => home.create('default')).toThrow('a controller already exists');

  const record = join(home.controller, 'controller.json');
  writeFileSync(record, '{"format":2}');
  expect(() => home.model()).toThrow('has format 2');
  await expect(home.remove(async () => {})).rejects.toThrow('has format 2');
  expect(readFileSync(record, 'utf8')).toBe('{"format":2}');

  writeFileSync(record, '{"form');
  await home.remove(async () => {});
  expect(readdirSync(home.path)).toEqual(['notes']);
});

test('a follower of the log misses nothing across a rotation', () => {
  const path = join(directory(), 'log');
  const [writer, reader] = [new LogWriter(path, 200), new LogReader(path)];
  const seen: number[] = [];
  for (let time = 0; time < 20; time++) {
    writer.write({ time, entity: 'unit-a-0', level: 'INFO', module: 'm', message: 'two\nlines' });
    if (time % 2 === 1) seen.push(...reader.read().map((record) => record.time));
  }
  expect(existsSync(`${path}.old`)).toBe(true);
  expect(seen).toEqual([...Array(20).keys()]);
});
